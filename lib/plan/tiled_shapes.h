/* The tile shapes of the kernels outside sm90/. Each list makes both the kernels and their rows in
 * the kernel table, so that the two cannot disagree.
 *
 * `blocks` is how many an SM's registers must hold. `share` is the part of the SM's peak rate that
 * the main loop reached on an H100; in the ODD and GATHERING lists, its rate over the one that
 * odd_cost.c has for its kind. */
#ifndef MM67_PLAN_TILED_SHAPES_H
#define MM67_PLAN_TILED_SHAPES_H

/* clang-format off */
/* A thread sums tm x tn of a tile of m x n, in steps of k; see lib/kernels/simt/fma.cuh.
 *    name                    type     m    n   k  tm  tn slices stages teams blocks share */
#define MM67_FMA_F32_TILES(X) \
    X(fma_f32_128x128x32,     float,  128, 128, 32, 16,  8, 1, 3, 1,  2, 0.86) \
    X(fma_f32_128x128x16,     float,  128, 128, 16, 16,  8, 1, 2, 1,  2, 0.80) \
    X(fma_f32_128x64x64,      float,  128,  64, 64, 16,  8, 4, 3, 1,  1, 0.77) \
    X(fma_f32_64x64x32,       float,   64,  64, 32,  8,  8, 2, 3, 1,  3, 0.74) \
    X(fma_f32_64x64x16,       float,   64,  64, 16,  8,  4, 1, 2, 1,  4, 0.67) \
    X(fma_f32_64x32x64,       float,   64,  32, 64,  8,  8, 8, 2, 1,  1, 0.60) \
    X(fma_f32_16x32x64,       float,   16,  32, 64,  4,  2, 1, 2, 1,  6, 0.34)
#define MM67_FMA_F64_TILES(X) \
    X(fma_f64_64x64x16,       double,  64,  64, 16,  4,  4, 1, 2, 1,  2, 0.66)
#define MM67_FMA_SMALL_TILES(X) \
    X(fma_f32_32x32x32,       float,   32,  32, 32,  4,  4, 1, 2, 1, 10, 0.50) \
    X(fma_f32_16x16x16,       float,   16,  16, 16,  4,  2, 1, 2, 4,  6, 0.22) \
    X(fma_f32_8x8x8,          float,    8,   8,  8,  2,  2, 1, 2, 8,  7, 0.12) \
    X(fma_f64_16x16x8,        double,  16,  16,  8,  4,  2, 1, 2, 4,  5, 0.35) \
    X(fma_f64_8x8x8,          double,   8,   8,  8,  2,  2, 1, 2, 8,  5, 0.20)

/* A warp sums wm x wn; see lib/kernels/mma/core.cuh.
 *    name                      m    n   k  wm  wn stages blocks share */
#define MM67_DMMA_TILES(X) \
    X(mma_f64_128x64x16,      128,  64, 16, 64, 32, 4, 2, 0.90) \
    X(mma_f64_64x64x16,        64,  64, 16, 32, 32, 4, 3, 0.90) \
    X(mma_f64_64x32x32,        64,  32, 32, 16, 16, 4, 2, 0.60) \
    X(mma_f64_32x32x16,        32,  32, 16, 16, 16, 4, 5, 0.55)
/* The same, in steps of 16. */
#define MM67_DMMA_TMA_TILES(X) \
    X(mma_f64_tma_128x64,     128,  64,     64, 32, 4, 2, 0.95) \
    X(mma_f64_tma_128x64_solo, 128, 64,     32, 32, 8, 1, 0.93)
#define MM67_HMMA_TILES(X) \
    X(mma_f16_128x256x32, mma_bf16_128x256x32, 128, 256, 32, 64, 64, 4, 1, 0.46) \
    X(mma_f16_128x128x32, mma_bf16_128x128x32, 128, 128, 32, 64, 64, 4, 2, 0.44) \
    X(mma_f16_64x64x64,   mma_bf16_64x64x64,    64,  64, 64, 32, 32, 4, 3, 0.30) \
    X(mma_f16_16x64x64,   mma_bf16_16x64x64,    16,  64, 64, 16, 16, 5, 4, 0.10)
/* The same, loading an element at a time. */
#define MM67_HMMA_ODD_TILES(X) \
    X(mma_f16_16x64x64_odd,       mma_bf16_16x64x64_odd,        16,  64, 64, 16, 16, 2,  4, 1.16) \
    X(mma_f16_32x64x64_odd,       mma_bf16_32x64x64_odd,        32,  64, 64, 32, 16, 2,  3, 1.15) \
    X(mma_f16_32x32x32_odd,       mma_bf16_32x32x32_odd,        32,  32, 32, 16, 32, 2, 10, 1.11) \
    X(mma_f16_32x32x32_quick_odd, mma_bf16_32x32x32_quick_odd,  32,  32, 32, 16, 16, 2,  8, 1.33) \
    X(mma_f16_64x64x32_odd,       mma_bf16_64x64x32_odd,        64,  64, 32, 32, 32, 2,  3, 0.84) \
    X(mma_f16_128x128x32_odd,     mma_bf16_128x128x32_odd,     128, 128, 32, 32, 32, 2,  1, 0.70) \
    X(mma_f16_128x64x32_odd,      mma_bf16_128x64x32_odd,      128,  64, 32, 32, 32, 2,  2, 0.53)
/* A warp takes wm x wn of a slice of each step; see lib/kernels/mma/gathering.cu.
 *    names                                                      m    n    k  wm  wn slices stages blocks share */
#define MM67_GATHERING_TILES(X) \
    X(mma_f16_8x16x256_gathering,  mma_bf16_8x16x256_gathering,   8,  16, 256,  8, 16, 8, 5, 2, 1.05) \
    X(mma_f16_8x32x256_gathering,  mma_bf16_8x32x256_gathering,   8,  32, 256,  8, 32, 8, 4, 2, 0.87) \
    X(mma_f16_8x64x128_gathering,  mma_bf16_8x64x128_gathering,   8,  64, 128,  8, 32, 4, 4, 2, 0.95) \
    X(mma_f16_8x64x64_gathering,   mma_bf16_8x64x64_gathering,    8,  64,  64,  8, 32, 2, 4, 5, 0.85) \
    X(mma_f16_8x128x32_gathering,  mma_bf16_8x128x32_gathering,   8, 128,  32,  8, 32, 1, 4, 5, 0.90) \
    X(mma_f16_8x32x64_gathering,   mma_bf16_8x32x64_gathering,    8,  32,  64,  8, 16, 2, 4, 8, 1.01) \
    X(mma_f16_16x16x128_gathering, mma_bf16_16x16x128_gathering, 16,  16, 128, 16, 16, 4, 4, 4, 1.10) \
    X(mma_f16_16x32x256_gathering, mma_bf16_16x32x256_gathering, 16,  32, 256, 16, 32, 8, 3, 2, 1.04) \
    X(mma_f16_16x32x128_gathering, mma_bf16_16x32x128_gathering, 16,  32, 128, 16, 32, 4, 3, 4, 1.21) \
    X(mma_f16_16x64x64_gathering,  mma_bf16_16x64x64_gathering,  16,  64,  64, 16, 32, 2, 4, 4, 1.08)

/* A thread has `depth` loads of each of its lines in flight; see lib/kernels/simt/skinny.cu.
 *    name                    type    m    n depth warps blocks */
#define MM67_SKINNY_K_TILES(X) \
    X(skinny_f32_1x16_along_k,  float,  1,  16, 4, 4, 4) \
    X(skinny_f32_4x16_along_k,  float,  4,  16, 2, 4, 4) \
    X(skinny_f64_1x8_along_k,   double, 1,   8, 4, 4, 6) \
    X(skinny_f64_4x16_along_k,  double, 4,  16, 2, 4, 3)
#define MM67_SKINNY_N_TILES(X) \
    X(skinny_f32_4x32_along_n,  float,  4,  32, 8, 8, 2) \
    X(skinny_f64_4x16_along_n,  double, 4,  16, 8, 8, 2)
/* The same, in loads of one element; see lib/kernels/simt/skinny_odd.cu.
 *    names                                                          m    n depth warps blocks along k, share */
#define MM67_SKINNY_ODD_TILES(X) \
    X(skinny_f16_1x4_along_k,        skinny_bf16_1x4_along_k,        1,   4, 16,  4, 8, true,  0.95) \
    X(skinny_f16_1x8_along_k,        skinny_bf16_1x8_along_k,        1,   8, 12,  4, 8, true,  1.17) \
    X(skinny_f16_1x16_along_k,       skinny_bf16_1x16_along_k,       1,  16,  4,  4, 8, true,  1.40) \
    X(skinny_f16_4x16_along_k,       skinny_bf16_4x16_along_k,       4,  16,  8,  4, 4, true,  0.63) \
    X(skinny_f16_1x32_short_along_n, skinny_bf16_1x32_short_along_n, 1,  32, 16,  4, 8, false, 0.90) \
    X(skinny_f16_1x32_along_n,       skinny_bf16_1x32_along_n,       1,  32, 16, 16, 2, false, 0.95) \
    X(skinny_f16_1x64_along_n,       skinny_bf16_1x64_along_n,       1,  64, 16,  8, 4, false, 0.98) \
    X(skinny_f16_4x128_along_n,      skinny_bf16_4x128_along_n,      4, 128,  8,  8, 2, false, 0.84)
/* clang-format on */

/* Shared memory for one step of k. The kernels assert that it is enough. */
#define MM67_LARGER(a, b) ((a) > (b) ? (a) : (b))
#define MM67_FMA_STAGE_BYTES(size, m, n, k, stages)                                                \
    (((m) + (n)) * (k) * (int)(size) +                                                             \
     2 * ((stages) > 2 ? 16 * (k) : MM67_LARGER(128, (k) * (int)(size))))
#define MM67_MMA_STAGE_BYTES(size, m, n, k) (((m) + (n)) * (k) * (int)(size))
#define MM67_GATHERING_TILE_BYTES(x, k) (2 * (x) * (k) + 16 * MM67_LARGER(x, k))

#endif
