/* Fitted to an H100 by tools/tune/fit.py, which rewrites the values. */
#include "kernels/common/fitted.h"

/* clang-format off */
struct mm67_common_constants mm67_common_fitted = {
    /* Each in the order of struct mm67_grid_constants: its times, then its factors on memory. */
    .grids[MM67_GRID_FMA] = {
        1.03, 0.501, 0.539, 0.00964, 0.00148, 0.0724, 0.928, 0.00402, {0.127, 0.256},
        0.804, 0.761, 2.42, {0.499, 0.356}},
    .grids[MM67_GRID_DMMA] = {
        0.743, 0.611, 1.31, 0.515, 0.00789, 0.0649, 0.00155, 0.0104, {0.129, 0.276},
        1.1, 0.861, 7, {0.209, 0.319}},
    .grids[MM67_GRID_DMMA_F32] = {
        1.94, 0.259, 0.246, 0.52, 0.0112, 0.0825, 0.261, 2.1, {0.026, 0.118},
        1.07, 0.874, 11.4, {0.181, 0.297}},
    .grids[MM67_GRID_TF32] = {
        1.39, 0.0538, 0.828, 0.393, 0.00274, 0.218, 0.039, 3.06, {0.0953, 0.198},
        1.15, 1.23, 1.56, {0.232, 0.245}},
    .grids[MM67_GRID_HMMA] = {
        1.82, 0.144, 0.602, 0.152, 0.00246, 0.1, 0.0152, 1.67, {0.104, 0.308},
        0.431, 0.528, 3.75, {0.243, 1.75}},
    .grids[MM67_GRID_UNALIGNED] = {
        2.08, 0.127, 0.00346, 1.09, 0.00279, 0.103, 0.00291, 0.443, {0.05, 0.11},
        0.397, 0.0934, 57.7, {4.38, 0.555}},
    .grids[MM67_GRID_SKINNY] = {
        0.936, 0.722, 1.19, 0.0896, 0.00189, 0.294, 8.08, 0.0283, {3.32, 1.96},
        1.06, 6.27, 9.41, {0.00311, 0.488}},
    .grids[MM67_GRID_SKINNY_UNALIGNED] = {
        1.79, 0.476, 0.00745, 0.309, 0.000646, 0.00775, 7.6, 0.583, {2.28, 1.04},
        1.18, 1.1, 24.5, {1.66, 0.577}},
    .repack = {.launch = 2.4, .mib = 0.323, .item = 0.021},
    .reduce = {.launch = 1.74, .mib = 0.318, .item = 0.0117},
    .fixup = {.launch = 1.83, .mib = 0.129, .item = 0.00779},
    .halving = {.launch = 17.1, .mib = 0.504, .item = 1.43},
    .split_sectors = {0.857, 0.805},
    .split_lines = 0.245,
    .split_stores = 0.0606,
    .sliced_kib = 0.0101,
    .strided_row = 31.5,
    .reread = 0.179,
    .strided_c = 2.43,
    .transposing = {0.172, 0.0108},
    .transposed_tile = {0.00464, 0.000771},
    .split = 0.0129,
    .cluster = {.launch = 0.389, .block = 0.116, .kib = 0.0295, .queue = 0.0621},
};
/* clang-format on */
