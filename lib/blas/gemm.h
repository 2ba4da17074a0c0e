/* libmm67-blas: sgemm and dgemm, for programs that know nothing of libmm67. */
#ifndef MM67_BLAS_GEMM_H
#define MM67_BLAS_GEMM_H

#include "blas/next.h"

/* The values of cblas.h. */
enum { CBLAS_ROW_MAJOR = 101, CBLAS_COL_MAJOR };
enum { CBLAS_NO_TRANS = 111, CBLAS_TRANS, CBLAS_CONJ_TRANS, CBLAS_CONJ_NO_TRANS };

union mm67_blas_scalar {
    float f32;
    double f64;
};

/* Arguments as they came, for integers of either width. */
union mm67_blas_arguments {
    struct mm67_blas_fortran {
        const char *trans_a, *trans_b;
        const void *m, *n, *k, *alpha, *a, *lda, *b, *ldb, *beta;
        void *c;
        const void *ldc;
        size_t length_a, length_b; /* of the strings; anything, if the caller is not Fortran */
    } fortran;
    /* Each integer is its whole register or stack slot, of which an int fills half. */
    struct mm67_blas_cblas {
        long layout, trans_a, trans_b, m, n, k, lda, ldb, ldc;
        union mm67_blas_scalar alpha, beta;
        const void *a, *b;
        void *c;
    } cblas;
};

/* One call, in Fortran's terms: a row-major call has become C' = B' A'. */
struct mm67_blas_gemm {
    mm67_type type; /* MM67_F32 or MM67_F64 */
    bool trans_a, trans_b;
    int64_t m, n, k, lda, ldb, ldc;
    double alpha, beta;
    const void *a, *b;
    void *c;
    struct mm67_blas_next next;
    const union mm67_blas_arguments *given; /* NULL if they are not for `next` */
};

/* Computes a valid product, through mm67_gemm or the next BLAS. */
void mm67_blas_dispatch(const struct mm67_blas_gemm *call);
/* Counts a call as forwarded, and forwards it. */
void mm67_blas_decline(const struct mm67_blas_gemm *call);

/* Computes it on the next BLAS or, if there is none, on libmm67's CPU path. */
void mm67_blas_forward(const struct mm67_blas_gemm *call);
/* The function that this thread is thus in, or NULL. The reference's cblas_dgemm calls dgemm_,
 * which is ours. */
const void *mm67_blas_forwarding_to(void);
/* Forwards without noting that, for a call that may end in an xerbla that never returns. */
void mm67_blas_call_next(const struct mm67_blas_gemm *call);

/* mm67_gemm on the call's operands. */
mm67_status mm67_blas_multiply(mm67_context *ctx, const struct mm67_blas_gemm *call,
                               const mm67_options *options);

/* The same, but on failure the next BLAS computes what is missing from C. */
mm67_status mm67_blas_multiply_or_forward(mm67_context *ctx, const struct mm67_blas_gemm *call,
                                          int32_t precision);

#endif
