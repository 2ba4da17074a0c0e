/* Fitted to an H100 by tools/tune/fit.py, which rewrites the values. */
#include "kernels/common/fitted.h"

/* clang-format off */
struct mm67_common_constants mm67_common_fitted = {
    /* Each in the order of struct mm67_grid_constants: its times, then its factors on memory. */
    .grids[MM67_GRID_FMA] = {
        1.07, 0.461, 0.526, 0.00968, 0.00138, 0.0695, 0.902, 0.00392, {0.127, 0.255},
        0.744, 0.7, 2.56, {0.51, 0.416}},
    .grids[MM67_GRID_DMMA] = {
        0.758, 0.606, 1.28, 0.51, 0.00788, 0.064, 0.00161, 0.00896, {0.135, 0.279},
        1.1, 0.849, 7.4, {0.21, 0.315}},
    .grids[MM67_GRID_DMMA_F32] = {
        1.94, 0.263, 0.241, 0.538, 0.0113, 0.0792, 0.253, 2.1, {0.0272, 0.12},
        1.07, 0.767, 11.4, {0.18, 0.294}},
    .grids[MM67_GRID_TF32] = {
        1.38, 0.0575, 0.805, 0.443, 0.0028, 0.216, 0.0399, 3.01, {0.0967, 0.198},
        1.16, 1.22, 1.73, {0.243, 0.237}},
    .grids[MM67_GRID_HMMA] = {
        1.85, 0.158, 0.6, 0.165, 0.00237, 0.1, 0.0178, 1.6, {0.104, 0.311},
        0.425, 0.52, 3.44, {0.232, 1.81}},
    .grids[MM67_GRID_UNALIGNED] = {
        2.08, 0.14, 0.00343, 1.1, 0.00297, 0.0985, 0.003, 0.429, {0.0512, 0.115},
        0.438, 0.0937, 64.4, {4.38, 0.423}},
    .grids[MM67_GRID_SKINNY] = {
        0.982, 0.712, 1.15, 0.0995, 0.00194, 0.287, 7.68, 0.0324, {3.65, 2.07},
        1.06, 7.95, 9.51, {0.00367, 0.481}},
    .grids[MM67_GRID_SKINNY_UNALIGNED] = {
        1.73, 0.504, 0.00809, 0.329, 0.000812, 0.008, 7.52, 0.594, {2.51, 1.12},
        1.18, 1.09, 23.8, {1.61, 0.572}},
    .repack = {.launch = 2.36, .mib = 0.323, .item = 0.0242},
    .reduce = {.launch = 1.72, .mib = 0.315, .item = 0.0116},
    .fixup = {.launch = 1.8, .mib = 0.125, .item = 0.00795},
    .halving = {.launch = 17.4, .mib = 0.509, .item = 1.44},
    .split_sectors = {0.852, 0.803},
    .split_lines = 0.243,
    .split_stores = 0.105,
    .sliced_kib = 0.01,
    .strided_row = 30.6,
    .reread = 0.177,
    .strided_c = 2.38,
    .transposing = {0.191, 0.0128},
    .transposed_tile = {0.00463, 0.000788},
    .split = 0.0134,
    .cluster = {.launch = 0.387, .block = 0.117, .kib = 0.029, .queue = 0.0619},
};
/* clang-format on */
