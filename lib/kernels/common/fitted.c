/* Fitted to an H100 by tools/tune/fit.py, which rewrites the values. */
#include "kernels/common/fitted.h"

/* clang-format off */
struct mm67_common_constants mm67_common_fitted = {
    /* Each in the order of struct mm67_grid_constants: its times, then its factors on memory. */
    .grids[MM67_GRID_FMA] = {
        1.23, 1.24, 0.494, 0.0086, 0.00128, 0.0679, 0.185, 0.00369, {0.114, 0.265},
        0.688, 0.243, 4.54, {1.68, 0.463}},
    .grids[MM67_GRID_DMMA] = {
        2.07, 0.0507, 1.47, 0.287, 0.00797, 0.0648, 0.00267, 0.00632, {0.192, 0.374},
        1.08, 0.626, 9.91, {0.216, 0.279}},
    .grids[MM67_GRID_DMMA_F32] = {
        2.71, 0.137, 0.339, 0.773, 0.0125, 0.0934, 0.129, 3.26, {0.0246, 0.137},
        1.08, 0.812, 10.2, {0.157, 0.279}},
    .grids[MM67_GRID_TF32] = {
        2.11, 0.144, 1.63, 0.77, 0.00266, 0.334, 0.0466, 0.0792, {0.184, 0.199},
        1.13, 1.13, 3.06, {0.109, 0.29}},
    .grids[MM67_GRID_HMMA] = {
        1.7, 0.433, 0.828, 0.419, 0.00118, 0.1, 0.0937, 2.34, {0.0969, 0.222},
        0.699, 0.849, 3.13, {0.257, 0.7}},
    .grids[MM67_GRID_UNALIGNED] = {
        2.2, 0.316, 0.00365, 1.12, 0.00329, 0.141, 0.00546, 0.657, {0.104, 0.296},
        0.604, 0.0955, 54.1, {4.42, 0.355}},
    .grids[MM67_GRID_SKINNY] = {
        1.73, 0.2, 1.43, 0.768, 0.0106, 0.248, 1.68, 0.323, {0.123, 5.03},
        0.994, 1.99, 6.08, {0.0109, 0.438}},
    .grids[MM67_GRID_SKINNY_UNALIGNED] = {
        1.73, 0.442, 0.0192, 0.308, 0.00735, 0.0152, 3.32, 1.36, {0.534, 0.609},
        0.994, 1.01, 27.1, {1.21, 0.51}},
    .repack = {.launch = 1.56, .mib = 0.309, .item = 0.0164},
    .reduce = {.launch = 1.59, .mib = 0.339, .item = 0.0101},
    .fixup = {.launch = 1.53, .mib = 0.167, .item = 0.00641},
    .halving = {.launch = 16.9, .mib = 0.506, .item = 1.17},
    .split_sectors = {0.631, 0.57},
    .strided_row = 14.9,
    .transposing = 1.66,
    .transposed_tile = 0.00329,
    .split = 0.00489,
    .cluster = {.launch = 0.153, .block = 0.306, .kib = 0.0262},
};
/* clang-format on */
