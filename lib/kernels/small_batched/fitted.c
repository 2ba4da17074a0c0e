/* Fitted to an H100 by tools/tune/fit.py, which rewrites the values. */
#include "kernels/small_batched/fitted.h"

/* clang-format off */
struct mm67_small_batched_constants mm67_small_batched_fitted = {
    .launch = 1.51,
    .latency = {0.84, 0.639},
    .pointer = 0.5,
    .issue = 4.15e-5,
    .chain = 0.00106,
    .last_block = 0.913,
    .last_wave = 0.00482,
    .warp = 3.04,
    .crowd = 0.413,
    .part = 144,
    .run = {26, 5.93},
    .ends = {45.8, 148},
    .chunk = {16.6, 0.369},
    .finish = 150,
    .bulk = {61.1, 10.8},
    .tile = {114, 199},
    .vectors = 150,
    .element = 10.2,
    .k_block = {2.56, 17.8},
    .word = {7.11, 15.6, 7.49, 5.7, 0.629, 8.15, 6.22, 2.66, 3.26},
    .gather = 2.83,
    .sum = {2.48, 1.19, 0.301, 0.304, 6.93, 1.06, 0.523, 1.67, 1.71},
    .conflict = {2.64, 1.69},
    .read = 0.0263,
    .write = 0.0236,
    .read_waste = 15.5,
    .write_waste = {16.6, 96.9},
    .hardness = {0.667, 0.0474, 0.453},
};
/* clang-format on */
