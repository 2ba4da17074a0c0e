/* Types and layouts in cuBLAS's terms. */
#ifndef MM67_BENCH_ARITHMETIC_H
#define MM67_BENCH_ARITHMETIC_H

#include "bench/cublas.h"
#include "bench/shape.h"

/* Its arguments that depend on the type alone. */
struct bench_arithmetic {
    int compute, scale_type;
    const void *one, *zero;
};

struct bench_arithmetic bench_arithmetic_of(const struct bench_type *type);
int bench_cuda_type(mm67_type type);

static inline int bench_cublas_operation(bool transposed)
{
    return transposed ? BENCH_CUBLAS_OP_T : BENCH_CUBLAS_OP_N;
}

static inline int bench_leading(const mm67_matrix *x, bool transposed)
{
    return (int)(transposed ? x->col_stride : x->row_stride);
}

#endif
