/* Fitted to an H100 by tools/tune/fit.py, which rewrites the values. */
#include "kernels/small_batched/fitted.h"

/* clang-format off */
struct mm67_small_batched_constants mm67_small_batched_fitted = {
    .launch = 1.34,
    .latency = {0.865, 0.7},
    .pointer = 0.5,
    .issue = 3.8e-5,
    .chain = 0.000987,
    .last_block = 1.04,
    .last_wave = 0.00624,
    .warp = 3.65,
    .crowd = 0.47,
    .part = 126,
    .run = {22.5, 9.26},
    .ends = {51.9, 72.2},
    .chunk = {23.3, 0.518},
    .finish = 150,
    .bulk = {58.2, 12.7},
    .tile = {98.6, 184},
    .vectors = 150,
    .element = 8.43,
    .k_block = {2.81, 15.3},
    .word = {8.31, 10.7, 6.15, 6.45, 0.767, 6.62, 5.64, 2.71, 2.93},
    .gather = 2.4,
    .sum = {1.1, 2.03, 0.332, 0.362, 6.98, 0.971, 0.471, 1.43, 1.61},
    .conflict = {2.66, 1.54},
    .read = 0.0231,
    .write = 0.0229,
    .read_waste = 15.6,
    .write_waste = {8.26, 130},
    .hardness = {0.584, 0.0409, 0.42},
};
/* clang-format on */
