/* Fitted to an H100 by tools/tune/fit.py, which rewrites the values. */
#include "kernels/small_batched/fitted.h"

/* clang-format off */
struct mm67_small_batched_constants mm67_small_batched_fitted = {
    .launch = 1.49,
    .latency = {0.848, 0.661},
    .pointer = 0.5,
    .issue = 4.15e-5,
    .chain = 0.00106,
    .last_block = 0.928,
    .last_wave = 0.00526,
    .warp = 3.21,
    .crowd = 0.43,
    .part = 135,
    .run = {25.8, 6.63},
    .ends = {46.2, 132},
    .chunk = {18.4, 0.397},
    .finish = 150,
    .bulk = {56.5, 11.9},
    .tile = {114, 194},
    .vectors = 150,
    .element = 10.2,
    .k_block = {2.6, 17},
    .word = {7.37, 15.3, 7.23, 5.57, 0.653, 7.65, 6.25, 2.65, 3.13},
    .gather = 2.71,
    .sum = {2.44, 1.22, 0.311, 0.316, 6.89, 1.06, 0.517, 1.6, 1.67},
    .conflict = {2.64, 1.76},
    .read = 0.0261,
    .write = 0.0241,
    .read_waste = 16.4,
    .write_waste = {14.5, 103},
    .hardness = {0.669, 0.0458, 0.455},
};
/* clang-format on */
