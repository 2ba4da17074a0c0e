/* The family of last resort: it refuses nothing and needs no scratch. A row is named after the type
 * of its sums. */
#include "kernels/general/general.h"
#include "device/launch.h"
#include "plan/tiled.h"
#include "plan/tiles.h"

extern struct mm67_entry mm67_general_f32_entry, mm67_general_f64_entry, mm67_general_i32_entry;

#define ROW(sum, input_types)                                                                      \
    {                                                                                              \
        .name = "general_" #sum, .types = (input_types), .tile_m = MM67_GENERAL_TILE,              \
        .tile_n = MM67_GENERAL_TILE, .tile_k = MM67_GENERAL_TILE_K,                                \
        .entry = MM67_IF_CUDA(&mm67_general_##sum##_entry)                                         \
    }

static const struct mm67_kernel kernels[] = {
    ROW(f32, MM67_TYPE_BIT(MM67_F32) | MM67_TYPE_BIT(MM67_F16) | MM67_TYPE_BIT(MM67_BF16) |
                 MM67_TYPE_BIT(MM67_F8E4M3) | MM67_TYPE_BIT(MM67_F8E5M2)),
    ROW(f64, MM67_TYPE_BIT(MM67_F64)),
    ROW(i32, MM67_TYPE_BIT(MM67_I8)),
};

static struct mm67_estimate estimate(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                                     const struct mm67_target *target)
{
    /* Microseconds, on the slow side: a tuned kernel that applies should win. */
    const double launch_time = 5;
    const double store_time = 3;
    const double step_time = p->a.type != MM67_F64 ? 1 : mm67_has_fast_f64(target) ? 2 : 64;
    const double steps = (double)mm67_ceil_div(p->k, kernel->tile_k);
    const double waves =
        (double)mm67_ceil_div(mm67_count_tiles(kernel, p), mm67_usable_sms(p, target));
    return (struct mm67_estimate){launch_time + waves * (steps * step_time + store_time), 0};
}

static mm67_status launch(const struct mm67_kernel *kernel, const struct mm67_call *call)
{
    const struct mm67_problem *p = call->problem;
    const int32_t sms = mm67_usable_sms(p, call->target);
    const int64_t most_blocks = sms < call->target->sm_count ? sms : INT32_MAX;
    const int64_t tiles = mm67_count_tiles(kernel, p);
    const struct mm67_geometry geometry = {
        .grid = {(uint32_t)(tiles < most_blocks ? tiles : most_blocks)},
        .block = {MM67_GENERAL_THREADS},
    };
    return mm67_launch(call, kernel->entry, &geometry, p);
}

const struct mm67_family mm67_general_family = {
    .kernels = kernels,
    .count = sizeof kernels / sizeof *kernels,
    .persistent = true,
    .invariant = true,
    .estimate = estimate,
    .launch = launch,
};
