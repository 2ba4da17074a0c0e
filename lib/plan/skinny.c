/* Products with a few rows or a few columns (lib/kernels/multistage/skinny.cuh). */
#include "plan/tiled.h"

#include <math.h>

MM67_SKINNY_K_TILES(MM67_TILED_ENTRY)
MM67_SKINNY_N_TILES(MM67_TILED_ENTRY)
MM67_SKINNY_UNALIGNED_TILES(MM67_TILED_ENTRIES)

#define ROW(id, type, m, n, k, warps, block_count, peak_share, is_along_k, kind)                   \
    {MM67_TILED_ROW(id, type, m, n, k), .variant = &(const struct mm67_tiled_row){                 \
                                            .threads = 32 * (warps),                               \
                                            .teams = 1,                                            \
                                            .blocks = (block_count),                               \
                                            .stages = 2,                                           \
                                            .share = (peak_share),                                 \
                                            .reorders = true,                                      \
                                            .odd = (kind),                                         \
                                            .along_k = (is_along_k),                               \
                                            .short_side = true,                                    \
                                        }},
#define TYPE_OF(T) (sizeof(T) == 8 ? MM67_F64 : MM67_F32)
/* A step of k is what a block has in flight. */
#define ALONG_K(id, T, m, n, depth, warps, blocks)                                                 \
    ROW(id, TYPE_OF(T), m, n, (depth)*32 * MM67_VECTOR_BYTES / (int)sizeof(T), warps, blocks,      \
        0.4F, true, MM67_NOT_ODD)
#define ALONG_N(id, T, m, n, depth, warps, blocks)                                                 \
    ROW(id, TYPE_OF(T), m, n, (depth)*32 * (warps)*MM67_VECTOR_BYTES / (int)sizeof(T) / (n),       \
        warps, blocks, 0.4F, false, MM67_NOT_ODD)
#define ODD(id, type, m, n, depth, warps, blocks, along_k, share)                                  \
    ROW(id, type, m, n, (depth) * ((along_k) ? 32 : (warps)), warps, blocks, share, along_k,       \
        (along_k) ? MM67_ODD_ALONG_K : MM67_ODD_ALONG_N)
#define BOTH_ODD(f16, bf16, ...) ODD(f16, MM67_F16, __VA_ARGS__) ODD(bf16, MM67_BF16, __VA_ARGS__)
static const struct mm67_kernel kernels[] = {MM67_SKINNY_K_TILES(ALONG_K) MM67_SKINNY_N_TILES(
    ALONG_N) MM67_SKINNY_UNALIGNED_TILES(BOTH_ODD)};

/* With 16 bits and an aligned B, an H100's tensor cores are faster beyond this. */
static const double most_aligned_microseconds = 3;

/* A row takes any strides, but is fast only if it reads the long operand along its lines. */
static struct mm67_estimate estimate(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                                     const struct mm67_target *t)
{
    const struct mm67_tiled_row *tile = kernel->variant;
    const struct mm67_panel b = mm67_tiled_b_of(kernel, p);
    struct mm67_estimate estimate = mm67_tiled_estimate(kernel, p, t);
    if (!b.k_major == tile->along_k ||
        (tile->odd && b.aligned && estimate.microseconds > most_aligned_microseconds))
        estimate.microseconds = INFINITY;
    return estimate;
}

const struct mm67_family mm67_skinny_family = {
    .kernels = kernels,
    .count = sizeof kernels / sizeof kernels[0],
    .shared_bytes = mm67_tiled_shared_bytes,
    .refusal = mm67_tiled_refusal,
    .estimate = estimate,
    .launch = mm67_tiled_launch,
};
