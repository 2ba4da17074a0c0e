/* Fitted to an H100 by tools/tune/fit.py, which rewrites the values. */
#include "kernels/common/fitted.h"

/* clang-format off */
struct mm67_common_constants mm67_common_fitted = {
    /* Each in the order of struct mm67_grid_constants: its times, then its factors on memory. */
    .grids[MM67_GRID_FMA] = {
        0.782, 0.6, 0.519, 0.00943, 0.00129, 0.075, 0.344, 0.00372, {0.141, 0.3},
        0.748, 0.292, 3.57, {1.16, 0.456}},
    .grids[MM67_GRID_DMMA] = {
        0.801, 0.766, 1.25, 0.483, 0.00706, 0.0727, 0.00203, 0.00675, {0.215, 0.401},
        1.11, 0.58, 9.2, {0.179, 0.288}},
    .grids[MM67_GRID_DMMA_F32] = {
        1.74, 0.254, 0.355, 0.537, 0.0117, 0.0854, 0.206, 2.66, {0.0386, 0.164},
        1.11, 0.842, 8.84, {0.175, 0.31}},
    .grids[MM67_GRID_TF32] = {
        1.78, 0.084, 0.712, 0.622, 0.0026, 0.304, 0.0397, 0.159, {0.172, 0.305},
        1.16, 1.34, 2.03, {0.148, 0.301}},
    .grids[MM67_GRID_HMMA] = {
        1.87, 0.211, 0.511, 0.248, 0.00142, 0.1, 0.0386, 1.71, {0.111, 0.226},
        0.473, 0.608, 3.78, {0.182, 1.44}},
    .grids[MM67_GRID_UNALIGNED] = {
        2, 0.271, 0.00342, 1.11, 0.00342, 0.103, 0.00387, 0.63, {0.0703, 0.129},
        0.438, 0.0945, 83.2, {4.64, 0.314}},
    .grids[MM67_GRID_SKINNY] = {
        1.11, 0.768, 0.885, 0.12, 0.00323, 0.322, 6.13, 0.0917, {3.59, 2.89},
        1.05, 18.3, 11.4, {0.0104, 0.446}},
    .grids[MM67_GRID_SKINNY_UNALIGNED] = {
        1.68, 0.427, 0.0147, 0.302, 0.00538, 0.0105, 3.28, 0.586, {2.24, 1.34},
        1.14, 1.05, 25.6, {1.63, 0.423}},
    .repack = {.launch = 1.99, .mib = 0.302, .item = 0.038},
    .reduce = {.launch = 1.76, .mib = 0.312, .item = 0.0101},
    .fixup = {.launch = 1.86, .mib = 0.106, .item = 0.00671},
    .halving = {.launch = 17.6, .mib = 0.513, .item = 1.13},
    .split_sectors = {0.756, 0.69},
    .strided_row = 19.5,
    .reread = 0.172,
    .strided_c = 1.9,
    .transposing = {2.22, 0.0656},
    .transposed_tile = {0.00397, 0.00123},
    .split = 0.0123,
    .cluster = {.launch = 0.416, .block = 0.118, .kib = 0.0325},
};
/* clang-format on */
