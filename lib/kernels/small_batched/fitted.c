/* Fitted to an H100 by tools/tune/fit.py, which rewrites the values. */
#include "kernels/small_batched/fitted.h"

/* clang-format off */
struct mm67_small_batched_constants mm67_small_batched_fitted = {
    .launch = 1.49,
    .latency = {0.813, 0.631},
    .pointer = 0.5,
    .issue = 3.65e-5,
    .chain = 0.00105,
    .last_block = 0.979,
    .last_wave = 0.00779,
    .warp = 4.72,
    .crowd = 0.571,
    .part = 123,
    .run = {24.8, 12.6},
    .ends = {41.2, 21},
    .chunk = {24.6, 0.888},
    .finish = 150,
    .bulk = {57.1, 12.8},
    .tile = {104, 187},
    .vectors = 150,
    .element = 8.13,
    .k_block = {2.39, 15.4},
    .word = {9.29, 10.9, 5.97, 6.3, 0.733, 6.03, 5.41, 2.77, 2.93},
    .gather = 1.5,
    .sum = {0.549, 1.76, 0.39, 0.396, 6.86, 1.01, 0.607, 1.4, 1.61},
    .conflict = {2.56, 1.46},
    .read = 0.023,
    .write = 0.0228,
    .read_waste = 11.1,
    .write_waste = {4.93, 153},
    .hardness = {0.582, 0.0383, 0.418},
};
/* clang-format on */
