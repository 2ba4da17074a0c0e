/* The system's BLAS, opened on first need, so that programs with a GPU never load it. */
#ifndef MM67_CPU_SYSTEM_BLAS_H
#define MM67_CPU_SYSTEM_BLAS_H

#include "base/problem.h"

/* Whether there is one. Opens it. */
bool mm67_system_blas_open(void);

/* Whether the problem is, as it lies in memory, a call of sgemm or dgemm for each matrix. */
bool mm67_system_blas_takes(const struct mm67_problem *p);

/* Computes `rows` rows of one matrix of a problem that the open BLAS takes. */
void mm67_system_blas_gemm(const struct mm67_problem *p, int64_t batch, int64_t first_row,
                           int64_t rows);

#endif
