/* F32 kernels that teach, one idea a rung. They run only when asked for by name. */
#include "kernels/ladder/ladder.h"
#include "device/launch.h"
#include "plan/tiles.h"

#include <math.h>

extern struct mm67_entry mm67_naive_entry, mm67_coalesced_entry, mm67_tiled_entry,
    mm67_tiled_extern_fma_entry, mm67_registers_entry;

#define RUNG(rung, tile, step, function)                                                           \
    {                                                                                              \
        .name = (rung), .types = MM67_TYPE_BIT(MM67_F32), .tile_m = (tile), .tile_n = (tile),      \
        .tile_k = (step), .entry = MM67_IF_CUDA(function)                                          \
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

static const char *refusal(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                           const struct mm67_target *target)
{
    (void)target;
    return mm67_count_tiles(kernel, p) > INT32_MAX ? "needs C to have fewer than 2^31 tiles" : NULL;
}

static struct mm67_estimate estimate(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                                     const struct mm67_target *target)
{
    (void)kernel, (void)p, (void)target;
    return (struct mm67_estimate){INFINITY, 0};
}

static mm67_status launch(const struct mm67_kernel *kernel, const struct mm67_call *call)
{
    const struct mm67_geometry geometry = {
        .grid = {(uint32_t)mm67_count_tiles(kernel, call->problem)},
        .block = {MM67_LADDER_SIDE, MM67_LADDER_SIDE},
    };
    return mm67_launch(call, kernel->entry, &geometry, call->problem);
}

const struct mm67_family mm67_ladder_family = {
    .kernels = kernels,
    .count = sizeof kernels / sizeof *kernels,
    .refusal = refusal,
    .estimate = estimate,
    .launch = launch,
};
