/* Fitted to an H100 by tools/tune/fit.py, which rewrites the values. */
#include "kernels/common/fitted.h"

/* clang-format off */
struct mm67_common_constants mm67_common_fitted = {
    /* Each in the order of struct mm67_grid_constants: its times, then its factors on memory. */
    .grids[MM67_GRID_FMA] = {
        0.778, 0.558, 0.504, 0.00971, 0.00141, 0.0743, 0.334, 0.0038, {0.136, 0.297},
        0.738, 0.362, 3.08, {1.24, 0.452}},
    .grids[MM67_GRID_DMMA] = {
        0.82, 0.723, 1.26, 0.469, 0.00702, 0.075, 0.00178, 0.00756, {0.212, 0.405},
        1.1, 0.608, 9.49, {0.184, 0.287}},
    .grids[MM67_GRID_DMMA_F32] = {
        1.75, 0.227, 0.382, 0.527, 0.0117, 0.0864, 0.193, 2.61, {0.0313, 0.166},
        1.09, 0.937, 7.82, {0.182, 0.309}},
    .grids[MM67_GRID_TF32] = {
        1.31, 0.0628, 0.816, 0.435, 0.00252, 0.291, 0.0344, 2.97, {0.128, 0.233},
        1.18, 1.25, 2.1, {0.25, 0.275}},
    .grids[MM67_GRID_HMMA] = {
        1.78, 0.213, 0.679, 0.181, 0.00145, 0.1, 0.0239, 1.45, {0.107, 0.358},
        0.454, 0.594, 4.67, {0.188, 1.55}},
    .grids[MM67_GRID_UNALIGNED] = {
        2.04, 0.26, 0.00328, 1.08, 0.00267, 0.0783, 0.00319, 0.615, {0.067, 0.13},
        0.377, 0.094, 82.7, {4.69, 0.315}},
    .grids[MM67_GRID_SKINNY] = {
        1.01, 0.76, 1.04, 0.135, 0.00233, 0.326, 7.08, 0.0469, {4.05, 2.28},
        1.06, 13.3, 10, {0.00543, 0.458}},
    .grids[MM67_GRID_SKINNY_UNALIGNED] = {
        1.71, 0.441, 0.00958, 0.315, 0.00166, 0.00862, 5.63, 0.586, {2.71, 1.38},
        1.12, 1.07, 27.2, {1.59, 0.577}},
    .repack = {.launch = 1.84, .mib = 0.313, .item = 0.038},
    .reduce = {.launch = 1.77, .mib = 0.304, .item = 0.011},
    .fixup = {.launch = 1.88, .mib = 0.108, .item = 0.00674},
    .halving = {.launch = 17.2, .mib = 0.504, .item = 1.48},
    .split_sectors = {0.785, 0.697},
    .split_lines = 0.1,
    .sliced_kib = 0.006,
    .strided_row = 25.5,
    .reread = 0.17,
    .strided_c = 1.9,
    .transposing = {0.2, 0.02},
    .transposed_tile = {0.001, 0.000941},
    .split = 0.0114,
    .cluster = {.launch = 0.433, .block = 0.118, .kib = 0.0316, .queue = 0.05},
};
/* clang-format on */
