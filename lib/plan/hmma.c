/* F16 and BF16 by mma.sync (lib/kernels/multistage/mma.cuh), for every card and build without
 * wgmma. Operands that cannot be read 16 bytes at a time are repacked first, or read by the `_odd`
 * rows an element at a time. */
#include "plan/repack.h"
#include "plan/tiled.h"

#include <math.h>

MM67_HMMA_TILES(MM67_TILED_ENTRIES)

#define ROW(id, type, arch, is_odd, m, n, k, wm, wn, stage_count, block_count, peak_share)         \
    {MM67_TILED_ROW(id, type, m, n, k), .min_arch = (arch),                                        \
     .variant = &(const struct mm67_tiled_row){                                                    \
         .threads = (m) / (wm) * ((n) / (wn)) * 32,                                                \
         .teams = 1,                                                                               \
         .blocks = (block_count),                                                                  \
         .stages = (stage_count),                                                                  \
         .stage_bytes = MM67_MMA_STAGE_BYTES(2, m, n, k),                                          \
         .share = (peak_share),                                                                    \
         .mma = true,                                                                              \
         .reorders = (is_odd),                                                                     \
         .odd = (is_odd) ? MM67_ODD_MMA : MM67_NOT_ODD,                                            \
         .short_side = ((is_odd) || (m) <= 32) && (m) < (n),                                       \
     }},
#define ROWS(f16, bf16, ...)                                                                       \
    ROW(f16, MM67_F16, 75, false, __VA_ARGS__) ROW(bf16, MM67_BF16, 80, false, __VA_ARGS__)
static const struct mm67_kernel kernels[] = {MM67_HMMA_TILES(ROWS)};

static bool goes_by_elements(const struct mm67_kernel *kernel)
{
    return ((const struct mm67_tiled_row *)kernel->variant)->odd;
}

static struct mm67_estimate estimate(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                                     const struct mm67_target *target)
{
    if (goes_by_elements(kernel)) {
        struct mm67_estimate direct = mm67_tiled_estimate(kernel, p, target);
        if (!mm67_repack_estimate(p, false).workspace)
            direct.microseconds = INFINITY;
        return direct;
    }
    /* On an H100 these rows take up to twice the shared model's time. */
    struct mm67_estimate total = mm67_tiled_estimate_repacked(kernel, p, target);
    total.microseconds *= target->sm90a ? 2 : 1;
    return total;
}

static mm67_status launch(const struct mm67_kernel *kernel, const struct mm67_call *call)
{
    return goes_by_elements(kernel) ? mm67_tiled_launch(kernel, call)
                                    : mm67_tiled_launch_repacked(kernel, call, mm67_tiled_launch);
}

const struct mm67_family mm67_hmma_family = {
    .kernels = kernels,
    .count = sizeof kernels / sizeof kernels[0],
    .invariant = true,
    .shared_bytes = mm67_tiled_shared_bytes,
    .refusal = mm67_tiled_refusal,
    .estimate = estimate,
    .launch = launch,
};
