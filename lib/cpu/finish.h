#ifndef MM67_CPU_FINISH_H
#define MM67_CPU_FINISH_H

#include "base/problem.h"

/* Turns `count` sums into elements of C, from (row, col) along the row: the function of
 * kernels/common/epilogue.cuh. With gating, `up` has the sums of B's second half; else it is NULL.
 * Overwrites them and `scratch`, which is as long. */
void mm67_cpu_finish(const struct mm67_problem *p, int64_t batch, int64_t row, int64_t col,
                     int64_t count, double *sums, double *up, double *scratch);

#endif
