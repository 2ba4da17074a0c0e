/* Fitted to an H100 by tools/tune/fit.py, which rewrites the values. */
#include "kernels/common/fitted.h"

/* clang-format off */
struct mm67_common_constants mm67_common_fitted = {
    /* Each in the order of struct mm67_grid_constants: its times, then its factors on memory. */
    .grids[MM67_GRID_FMA] = {
        1.18, 1.08, 0.69, 0.00924, 0.00271, 0.082, 0.168, 0.00599, {0.117, 0.555},
        0.543, 0.162, 12.4, {1.46, 0.549}},
    .grids[MM67_GRID_DMMA] = {
        2.4, 0.436, 1.6, 0.837, 0.01, 0.184, 0.00564, 0.0141, {0.241, 0.948},
        1.11, 0.656, 1.15, {0.133, 0.224}},
    .grids[MM67_GRID_HMMA] = {
        1.01, 0.649, 1.23, 0.287, 0.00208, 0.1, 0.088, 2.73, {0.113, 0.228},
        0.791, 0.632, 12, {0.177, 0.485}},
    .grids[MM67_GRID_UNALIGNED] = {
        2.14, 0.527, 0.00896, 1.06, 0.00493, 0.099, 0.0101, 0.585, {0.0684, 0.169},
        0.587, 0.171, 51.4, {4.08, 0.374}},
    .grids[MM67_GRID_SKINNY] = {
        2.18, 0.0747, 0.629, 0.889, 0.00464, 0.248, 1.71, 2.59, {0.125, 2.34},
        0.947, 1.52, 15.1, {0.0609, 0.337}},
    .grids[MM67_GRID_SKINNY_UNALIGNED] = {
        1.41, 0.6, 0.028, 0.386, 0.0089, 0.0113, 4.24, 1.87, {0.438, 0.411},
        1.03, 0.993, 31.1, {0.75, 0.427}},
    .grids[MM67_GRID_SMALL_BATCHED] = {
        2.6, 0.222, 0.0323, 0.0661, 0.0508, 0.138, 4.22, 1.05, {0.00206, 0.547},
        1.22, 1.48, 0.824, {1.11, 0.0214}},
    .repack = {.launch = 1.54, .mib = 0.285, .item = 0.0112},
    .reduce = {.launch = 1.54, .mib = 0.308, .item = 0.014},
    .fixup = {.launch = 1.14, .mib = 0.12, .item = 0.00524},
    .halving = {.launch = 19.1, .mib = 0.454, .item = 1.15},
    .small_batched = 2.7,
    .strided_row = 9.56,
    .transposed_tile = 0.00392,
    .split = 0.0631,
};
/* clang-format on */
