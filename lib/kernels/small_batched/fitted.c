/* Fitted to an H100 by tools/tune/fit.py, which rewrites the values. */
#include "kernels/small_batched/fitted.h"

/* clang-format off */
struct mm67_small_batched_constants mm67_small_batched_fitted = {
    .launch = 1.49,
    .latency = {0.836, 0.624},
    .pointer = 0.5,
    .issue = 3.65e-5,
    .chain = 0.00109,
    .last_block = 0.962,
    .last_wave = 0.0085,
    .warp = 5.2,
    .crowd = 0.603,
    .part = 117,
    .run = {24.2, 12.2},
    .ends = {43.3, 16.8},
    .chunk = {26.5, 1.19},
    .finish = 150,
    .bulk = {54.8, 12.9},
    .tile = {99.5, 182},
    .vectors = 150,
    .element = 7.05,
    .k_block = {2.34, 13.2},
    .word = {9.25, 11.2, 5.96, 6.19, 0.729, 5.71, 5.2, 2.64, 2.8},
    .gather = 1.39,
    .sum = {0.533, 1.83, 0.415, 0.408, 6.64, 1.05, 0.6, 1.38, 1.57},
    .conflict = {2.48, 1.48},
    .read = 0.0232,
    .write = 0.0232,
    .read_waste = 11.5,
    .write_waste = {4.36, 153},
    .hardness = {0.575, 0.0383, 0.423},
};
/* clang-format on */
