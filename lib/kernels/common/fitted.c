/* Fitted to an H100 by tools/tune/fit.py, which rewrites the values. */
#include "kernels/common/fitted.h"

/* clang-format off */
struct mm67_common_constants mm67_common_fitted = {
    /* Each in the order of struct mm67_grid_constants: its times, then its factors on memory. */
    .grids[MM67_GRID_FMA] = {
        1.24, 1.02, 0.712, 0.00791, 0.00272, 0.0855, 0.167, 0.00378, {0.126, 0.556},
        0.633, 0.081, 12.9, {1.45, 0.429}},
    .grids[MM67_GRID_DMMA] = {
        2.36, 0.283, 1.67, 0.868, 0.00661, 0.18, 0.00351, 0.00941, {0.252, 0.973},
        1.14, 0.649, 1.01, {0.134, 0.19}},
    .grids[MM67_GRID_HMMA] = {
        1.61, 0.583, 0.884, 0.326, 0.00181, 0.1, 0.0989, 2.77, {0.103, 0.228},
        0.665, 0.782, 7.19, {0.177, 0.71}},
    .grids[MM67_GRID_UNALIGNED] = {
        2.19, 0.511, 0.00469, 1.08, 0.00452, 0.1, 0.00654, 0.58, {0.0661, 0.148},
        0.564, 0.0983, 47.7, {3.88, 0.416}},
    .grids[MM67_GRID_SKINNY] = {
        2.22, 0.0836, 0.899, 0.903, 0.012, 0.213, 1.65, 1.6, {0.124, 5.8},
        0.957, 1.55, 15, {0.0126, 0.343}},
    .grids[MM67_GRID_SKINNY_UNALIGNED] = {
        1.57, 0.623, 0.0228, 0.352, 0.00694, 0.0123, 4.26, 1.27, {0.612, 0.404},
        1.09, 0.984, 25, {0.953, 0.407}},
    .grids[MM67_GRID_SMALL_BATCHED] = {
        2.75, 0.159, 0.0218, 0.0792, 0.0482, 0.116, 3.69, 0.977, {0.0015, 0.522},
        1.2, 1.44, 0.846, {0.954, 0.0202}},
    .repack = {.launch = 1.52, .mib = 0.285, .item = 0.0125},
    .reduce = {.launch = 1.53, .mib = 0.303, .item = 0.0141},
    .fixup = {.launch = 1.09, .mib = 0.11, .item = 0.00541},
    .halving = {.launch = 19.1, .mib = 0.453, .item = 1.02},
    .small_batched = 2.23,
    .strided_row = 10.2,
    .transposed_tile = 0.00401,
    .split = 0.0644,
};
/* clang-format on */
