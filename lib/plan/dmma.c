/* F64 by mma.sync (lib/kernels/multistage/dmma.cu). */
#include "plan/tiled.h"

#include <math.h>

MM67_DMMA_TILES(MM67_TILED_ENTRY)

#define ROW(id, m, n, k, wm, wn, stage_count, block_count, peak_share)                             \
    {MM67_TILED_ROW(id, MM67_F64, m, n, k), .min_arch = 80,                                        \
     .variant = &(const struct mm67_tiled_row){                                                    \
         .threads = (m) / (wm) * ((n) / (wn)) * 32,                                                \
         .teams = 1,                                                                               \
         .blocks = (block_count),                                                                  \
         .stages = (stage_count),                                                                  \
         .stage_bytes = MM67_MMA_STAGE_BYTES(8, m, n, k),                                          \
         .share = (peak_share),                                                                    \
         .mma = true,                                                                              \
     }},
static const struct mm67_kernel kernels[] = {MM67_DMMA_TILES(ROW)};

static struct mm67_estimate estimate(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                                     const struct mm67_target *t)
{
    struct mm67_estimate estimate = mm67_tiled_estimate(kernel, p, t);
    if (!mm67_has_fast_f64(t))
        estimate.microseconds = INFINITY;
    return estimate;
}

const struct mm67_family mm67_dmma_family = {
    .kernels = kernels,
    .count = sizeof kernels / sizeof kernels[0],
    .invariant = true,
    .shared_bytes = mm67_tiled_shared_bytes,
    .refusal = mm67_tiled_refusal,
    .estimate = estimate,
    .launch = mm67_tiled_launch,
};
