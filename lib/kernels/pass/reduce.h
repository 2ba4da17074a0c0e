/* The pass that adds up the slices of a product whose k was cut, and finishes C. */
#ifndef MM67_KERNELS_PASS_REDUCE_H
#define MM67_KERNELS_PASS_REDUCE_H

#include "core/problem.h"

enum { MM67_REDUCE_THREADS = 256 };

struct mm67_reduce_params {
    struct mm67_problem problem;
    struct mm67_operand sums; /* slice s of product b is matrix b * slices + s */
    int32_t slices;
};

#endif
