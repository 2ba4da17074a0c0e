/* F32 kernels that teach, one idea a rung. They run only when asked for by name. */
#include "base/family.h"
#include "kernels/ladder/ladder.h"

#include <math.h>

extern const struct mm67_family mm67_ladder_family;
extern struct mm67_entry mm67_naive_entry, mm67_coalesced_entry, mm67_tiled_entry,
    mm67_tiled_extern_fma_entry, mm67_registers_entry;

#define RUNG(name, tile, k, function)                                                              \
    {                                                                                              \
        (name), &mm67_ladder_family, MM67_TYPE_BIT(MM67_F32), MM67_TYPE_BIT(MM67_F32),             \
            MM67_ANY_LAYOUT, .tile_m = (tile), .tile_n = (tile), .tile_k = (k),                    \
                             .entry = MM67_IF_CUDA(function)                                       \
    }

static const struct mm67_kernel kernels[] = {
    RUNG("naive", MM67_LADDER_SIDE, 1, &mm67_naive_entry),
    RUNG("coalesced", MM67_LADDER_SIDE, 1, &mm67_coalesced_entry),
    RUNG("tiled", MM67_LADDER_SIDE, MM67_LADDER_SIDE, &mm67_tiled_entry),
#if MM67_HAVE_RDC || !MM67_HAVE_CUDA
    RUNG("tiled-extern-fma", MM67_LADDER_SIDE, MM67_LADDER_SIDE, &mm67_tiled_extern_fma_entry),
#endif
    RUNG("registers", MM67_REGISTERS_TILE, MM67_REGISTERS_TILE_K, &mm67_registers_entry),
};

static const char *refusal(const struct mm67_kernel *kernel, const struct mm67_product *x)
{
    return mm67_count_tiles(kernel, &x->problem) > INT32_MAX
               ? "needs C to have fewer than 2^31 tiles"
               : NULL;
}

static struct mm67_cost cost(const struct mm67_config *config, const struct mm67_product *x)
{
    (void)config, (void)x;
    return (struct mm67_cost){.microseconds = INFINITY};
}

static void bind(struct mm67_launch *launch, const struct mm67_config *config,
                 const struct mm67_product *x, void *workspace)
{
    (void)workspace;
    *(struct mm67_problem *)mm67_params_of(launch) = x->problem;
    launch->geometry =
        (struct mm67_geometry){.grid = {(uint32_t)mm67_count_tiles(config->kernel, &x->problem)},
                               .block = {MM67_LADDER_SIDE, MM67_LADDER_SIDE}};
}

const struct mm67_family mm67_ladder_family = {kernels, MM67_COUNT(kernels), .refusal = refusal,
                                               .cost = cost, .bind = bind};
