/* Fitted to an H100 by tools/tune/fit.py, which rewrites the values. */
#include "kernels/common/fitted.h"

/* clang-format off */
struct mm67_common_constants mm67_common_fitted = {
    /* Each in the order of struct mm67_grid_constants: its times, then its factors on memory. */
    .grids[MM67_GRID_FMA] = {
        1.25, 1.15, 0.719, 0.00891, 0.00282, 0.0864, 0.201, 0.00554, {0.113, 0.552},
        0.609, 0.146, 10.9, {1.42, 0.551}},
    .grids[MM67_GRID_DMMA] = {
        2.5, 0.403, 1.63, 0.82, 0.00816, 0.184, 0.00491, 0.0126, {0.241, 0.935},
        1.12, 0.68, 1.14, {0.159, 0.195}},
    .grids[MM67_GRID_HMMA] = {
        1.02, 0.634, 1.21, 0.285, 0.00211, 0.1, 0.0858, 2.69, {0.111, 0.227},
        0.776, 0.552, 11.6, {0.188, 0.51}},
    .grids[MM67_GRID_UNALIGNED] = {
        2.12, 0.527, 0.00768, 1.09, 0.00511, 0.098, 0.00907, 0.623, {0.0691, 0.18},
        0.571, 0.153, 52, {3.88, 0.392}},
    .grids[MM67_GRID_SKINNY] = {
        2.13, 0.0737, 0.72, 0.887, 0.00418, 0.242, 1.8, 2.46, {0.125, 2.9},
        0.948, 1.55, 17.8, {0.0455, 0.313}},
    .grids[MM67_GRID_SKINNY_UNALIGNED] = {
        1.35, 0.622, 0.0257, 0.418, 0.00858, 0.0115, 3.86, 1.71, {0.468, 0.406},
        1.08, 0.99, 27.7, {0.851, 0.391}},
    .grids[MM67_GRID_SMALL_BATCHED] = {
        2.66, 0.214, 0.0283, 0.0644, 0.0625, 0.137, 3.95, 1.06, {0.00214, 0.535},
        1.22, 1.45, 0.83, {1.12, 0.0209}},
    .repack = {.launch = 1.54, .mib = 0.279, .item = 0.012},
    .reduce = {.launch = 1.59, .mib = 0.316, .item = 0.0139},
    .fixup = {.launch = 1.13, .mib = 0.12, .item = 0.00627},
    .halving = {.launch = 19.3, .mib = 0.457, .item = 1.1},
    .small_batched = 3.11,
    .strided_row = 10.8,
    .transposed_tile = 0.00417,
    .split = 0.0665,
};
/* clang-format on */
