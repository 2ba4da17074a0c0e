/* libmm67-blas: sgemm and dgemm, for programs that know nothing of libmm67. */
#ifndef MM67_BLAS_GEMM_H
#define MM67_BLAS_GEMM_H

#include <mm67.h>
#include <stdbool.h>

/* The values of cblas.h. */
enum { CBLAS_ROW_MAJOR = 101, CBLAS_COL_MAJOR };
enum { CBLAS_NO_TRANS = 111, CBLAS_TRANS, CBLAS_CONJ_TRANS, CBLAS_CONJ_NO_TRANS };

/* One valid call, in Fortran's terms: a row-major call has become C' = B' A'. */
struct mm67_blas_gemm {
    mm67_type type; /* MM67_F32 or MM67_F64 */
    bool trans_a, trans_b;
    int m, n, k, lda, ldb, ldc;
    double alpha, beta;
    const void *a, *b;
    void *c;
    int cblas_layout;   /* as the caller gave it; 0 for a Fortran call */
    const void *caller; /* an address in the calling code */
};

/* Computes the product, through mm67_gemm or the next BLAS. */
void mm67_blas_dispatch(const struct mm67_blas_gemm *call);

/* Computes it on the next BLAS or, if there is none, on libmm67's CPU path. */
void mm67_blas_forward(const struct mm67_blas_gemm *call);
/* Whether this thread is inside that: the reference's cblas_dgemm calls dgemm_, which is ours. */
bool mm67_blas_is_forwarding(void);

/* mm67_gemm on the call's operands. */
mm67_status mm67_blas_multiply(mm67_context *ctx, const struct mm67_blas_gemm *call,
                               const mm67_options *options);

/* The same, but on failure the next BLAS computes what is missing from C. */
mm67_status mm67_blas_multiply_or_forward(mm67_context *ctx, const struct mm67_blas_gemm *call,
                                          int32_t precision);

#endif
