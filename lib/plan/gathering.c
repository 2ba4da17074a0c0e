/* F16 and BF16 from lines of any alignment, without repacking them
 * (lib/kernels/multistage/hmma_unaligned.cu). */
#include "plan/repack.h"
#include "plan/tiled.h"

#include <math.h>

MM67_UNALIGNED_TILES(MM67_TILED_ENTRIES)

#define ROW(id, type, m, n, k, wm, wn, slices, stage_count, block_count, kind_share)               \
    {MM67_TILED_ROW(id, type, m, n, k), .min_arch = 80,                                            \
     .variant = &(const struct mm67_tiled_row){                                                    \
         .threads = (m) / (wm) * ((n) / (wn)) * (slices)*32,                                       \
         .teams = 1,                                                                               \
         .blocks = (block_count),                                                                  \
         .stages = (stage_count),                                                                  \
         .stage_bytes = MM67_UNALIGNED_TILE_BYTES(m, k) + MM67_UNALIGNED_TILE_BYTES(n, k),         \
         .odd = MM67_ODD_GATHERING,                                                                \
         .share = (kind_share),                                                                    \
         .short_side = (m) < (n),                                                                  \
     }},
#define ROWS(f16, bf16, ...) ROW(f16, MM67_F16, __VA_ARGS__) ROW(bf16, MM67_BF16, __VA_ARGS__)
/* NOLINTNEXTLINE(bugprone-branch-clone): a tile may be as wide as it is deep */
static const struct mm67_kernel kernels[] = {MM67_UNALIGNED_TILES(ROWS)};

static const char *refusal(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                           const struct mm67_target *t)
{
    if (!mm67_tiled_panel_of(p, true).dense || !mm67_tiled_panel_of(p, false).dense)
        return "needs A and B to have contiguous rows or columns, under 2^24 elements apart";
    return mm67_tiled_refusal(kernel, p, t);
}

/* Other kernels are as fast or faster where nothing would have to be repacked for them. */
static struct mm67_estimate estimate(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                                     const struct mm67_target *t)
{
    struct mm67_estimate total = mm67_tiled_estimate(kernel, p, t);
    if (!mm67_repack_estimate(p, false).workspace)
        total.microseconds = INFINITY;
    return total;
}

const struct mm67_family mm67_gathering_family = {
    .kernels = kernels,
    .count = sizeof kernels / sizeof *kernels,
    .shared_bytes = mm67_tiled_shared_bytes,
    .refusal = refusal,
    .estimate = estimate,
    .launch = mm67_tiled_launch,
};
