/* F32 and F64 products with a few rows or a few columns (lib/kernels/simt/skinny.cu). */
#include "plan/tiled.h"

#include <math.h>

MM67_SKINNY_K_TILES(MM67_TILED_ENTRY)
MM67_SKINNY_N_TILES(MM67_TILED_ENTRY)

#define ROW(id, T, m, n, k, warps, block_count)                                                    \
    {MM67_TILED_ROW(id, sizeof(T) == 8 ? MM67_F64 : MM67_F32, m, n, k),                            \
     .variant = &(const struct mm67_tiled_row){                                                    \
         .threads = 32 * (warps),                                                                  \
         .teams = 1,                                                                               \
         .blocks = (block_count),                                                                  \
         .stages = 2,                                                                              \
         .share = 0.4F,                                                                            \
         .reorders = true,                                                                         \
         .short_side = true,                                                                       \
     }},
/* A step of k is what a block has in flight. */
#define ALONG_K(id, T, m, n, depth, warps, blocks)                                                 \
    ROW(id, T, m, n, (depth)*32 * MM67_VECTOR_BYTES / (int)sizeof(T), warps, blocks)
#define ALONG_N(id, T, m, n, depth, warps, blocks)                                                 \
    ROW(id, T, m, n, (depth)*32 * (warps)*MM67_VECTOR_BYTES / (int)sizeof(T) / (n), warps, blocks)
static const struct mm67_kernel kernels[] = {MM67_SKINNY_K_TILES(ALONG_K)
                                                 MM67_SKINNY_N_TILES(ALONG_N)};

#define ONE(...) +1 /* NOLINT(bugprone-macro-parentheses): a term of a sum */
enum { ALONG_K_ROWS = MM67_SKINNY_K_TILES(ONE) };

/* A row takes any strides, but is fast only if it reads the long operand along its lines. */
static struct mm67_estimate estimate(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                                     const struct mm67_target *t)
{
    struct mm67_estimate estimate = mm67_tiled_estimate(kernel, p, t);
    if (mm67_tiled_reads_b_along_k(kernel, p) != (kernel - kernels < ALONG_K_ROWS))
        estimate.microseconds = INFINITY;
    return estimate;
}

const struct mm67_family mm67_skinny_family = {
    .kernels = kernels,
    .count = sizeof kernels / sizeof kernels[0],
    .refusal = mm67_tiled_refusal,
    .estimate = estimate,
    .launch = mm67_tiled_launch,
};
