/* Fitted to an H100 by tools/tune/fit.py, which rewrites the values. */
#include "kernels/common/fitted.h"

/* clang-format off */
struct mm67_common_constants mm67_common_fitted = {
    /* Each in the order of struct mm67_grid_constants: its times, then its factors on memory. */
    .grids[MM67_GRID_FMA] = {
        0.695, 0.631, 0.532, 0.0093, 0.00136, 0.0761, 0.302, 0.0037, {0.133, 0.312},
        0.742, 0.294, 3.55, {1.24, 0.459}},
    .grids[MM67_GRID_DMMA] = {
        0.801, 0.788, 1.26, 0.448, 0.00726, 0.07, 0.00213, 0.00654, {0.209, 0.379},
        1.11, 0.629, 8.99, {0.182, 0.287}},
    .grids[MM67_GRID_DMMA_F32] = {
        1.84, 0.262, 0.288, 0.496, 0.012, 0.0878, 0.189, 2.6, {0.0455, 0.17},
        1.09, 0.819, 12.1, {0.175, 0.302}},
    .grids[MM67_GRID_TF32] = {
        1.86, 0.0963, 0.784, 0.615, 0.0027, 0.309, 0.0391, 0.13, {0.177, 0.323},
        1.13, 1.28, 2.08, {0.136, 0.346}},
    .grids[MM67_GRID_HMMA] = {
        1.85, 0.273, 0.54, 0.26, 0.00145, 0.1, 0.0435, 1.54, {0.12, 0.24},
        0.46, 0.586, 3.61, {0.174, 1.54}},
    .grids[MM67_GRID_UNALIGNED] = {
        1.98, 0.308, 0.0035, 1.11, 0.0037, 0.107, 0.00414, 0.635, {0.0701, 0.138},
        0.471, 0.095, 77.1, {4.56, 0.331}},
    .grids[MM67_GRID_SKINNY] = {
        1.33, 0.704, 0.752, 0.104, 0.00608, 0.281, 2.54, 0.129, {0.956, 2.97},
        1.05, 23.7, 10.7, {0.0132, 0.379}},
    .grids[MM67_GRID_SKINNY_UNALIGNED] = {
        1.69, 0.375, 0.0171, 0.299, 0.00748, 0.0117, 2.45, 0.667, {2.34, 1.39},
        1.1, 1.04, 29.5, {1.35, 0.356}},
    .repack = {.launch = 1.91, .mib = 0.299, .item = 0.0378},
    .reduce = {.launch = 1.77, .mib = 0.259, .item = 0.0101},
    .fixup = {.launch = 1.84, .mib = 0.129, .item = 0.00583},
    .halving = {.launch = 16.3, .mib = 0.491, .item = 1.31},
    .split_sectors = {0.721, 0.654},
    .strided_row = 12.9,
    .reread = 0.19,
    .strided_c = 1.63,
    .transposing = {2.24, 0.164},
    .transposed_tile = {0.00337, 0.00169},
    .split = 0.00981,
    .cluster = {.launch = 0.372, .block = 0.122, .kib = 0.0325},
};
/* clang-format on */
