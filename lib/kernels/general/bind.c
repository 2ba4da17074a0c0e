/* The family of last resort: it refuses nothing, and needs scratch only for the partials of
 * gating. A row is named after the type of its accumulators. */
#include "base/family.h"
#include "kernels/general/general.h"

extern const struct mm67_family mm67_general_family;
extern struct mm67_entry mm67_general_f32_entry, mm67_general_f64_entry, mm67_general_i32_entry;

#define ROW(accumulator, types)                                                                    \
    {                                                                                              \
        "general_" #accumulator, &mm67_general_family, (types), (types),                           \
            MM67_ANY_LAYOUT | MM67_INPUT_POINTERS | MM67_ANY_OUTPUT | MM67_NO_K | MM67_INVARIANT | \
                MM67_BLOCK_SCALES | MM67_GROUPED,                                                  \
            .tile_m = MM67_GENERAL_TILE, .tile_n = MM67_GENERAL_TILE,                              \
            .tile_k = MM67_GENERAL_TILE_K,                                                         \
            .entry = MM67_IF_CUDA(&mm67_general_##accumulator##_entry)                             \
    }

static const struct mm67_kernel kernels[] = {
    ROW(f32, MM67_TYPE_BIT(MM67_F32) | MM67_TYPE_BIT(MM67_F16) | MM67_TYPE_BIT(MM67_BF16) |
                 MM67_TYPE_BIT(MM67_F8E4M3) | MM67_TYPE_BIT(MM67_F8E5M2)),
    ROW(f64, MM67_TYPE_BIT(MM67_F64)),
    ROW(i32, MM67_TYPE_BIT(MM67_I8)),
};

/* Microseconds, on the slow side: a tuned kernel that applies should win. */
static struct mm67_cost cost(const struct mm67_config *config, const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    const double launch_time = 5, store_time = 3;
    const double margin = x->target->code_arch >= 75 ? 2 : 1; /* there each type has tuned tiles */
    const double k_block_time = margin * (p->a.type != MM67_F64          ? 1
                                          : mm67_has_fast_f64(x->target) ? 2
                                                                         : 64);
    const double k_blocks = (double)mm67_ceil_div(p->k, MM67_GENERAL_TILE_K);
    const double waves = (double)mm67_ceil_div(mm67_count_tiles(config->kernel, p), x->sms);
    return (struct mm67_cost){.microseconds =
                                  launch_time + waves * (k_blocks * k_block_time + store_time)};
}

static void bind(struct mm67_launch *launch, const struct mm67_config *config,
                 const struct mm67_product *x, void *workspace)
{
    (void)workspace;
    const int64_t most = x->sms < x->target->sm_count ? x->sms : INT32_MAX;
    *(struct mm67_problem *)mm67_params_of(launch) = x->problem;
    launch->geometry = (struct mm67_geometry){
        .grid = {(uint32_t)mm67_min(mm67_count_tiles(config->kernel, &x->problem), most)},
        .block = {MM67_GENERAL_THREADS}};
}

const struct mm67_family mm67_general_family = {kernels, MM67_COUNT(kernels), .persistent = true,
                                                .cost = cost, .bind = bind};
