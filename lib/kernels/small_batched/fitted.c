/* Fitted to an H100 by tools/tune/fit.py, which rewrites the values. */
#include "kernels/small_batched/fitted.h"

/* clang-format off */
struct mm67_small_batched_constants mm67_small_batched_fitted = {
    .launch = 1.91,
    .latency = {0.785, 0.605},
    .pointer = 0.5,
    .issue = 4.2e-5,
    .chain = 0.0012,
    .last_block = 1.07,
    .last_wave = 0.013,
    .warp = 8.01,
    .crowd = 0.738,
    .part = 113,
    .run = {22, 23.5},
    .ends = {33.4, 8.75},
    .chunk = {20.7, 5.91},
    .finish = 150,
    .bulk = {30.6, 21.7},
    .tile = {87, 146},
    .vectors = 150,
    .element = 6.04,
    .k_block = {2.22, 11.6},
    .word = {7, 8.92, 4.32, 4.72, 0.929, 5.21, 3.64, 2.36, 2.35},
    .gather = 1.44,
    .sum = {0.587, 1.33, 0.544, 0.434, 5.42, 1.35, 0.564, 1.11, 1.43},
    .conflict = {2.07, 1.34},
    .read = 0.0213,
    .write = 0.0205,
    .read_waste = 8.92,
    .write_waste = {3.17, 161},
    .hardness = {0.565, 0.0353, 0.404},
};
/* clang-format on */
