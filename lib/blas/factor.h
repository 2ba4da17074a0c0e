/* LU and Cholesky by recursion over libmm67's level 3, and the solves with their factors. The
 * matrices are in the memory of the context's device. Narrow panels are factored on the host, by
 * the program's own LAPACK. */
#ifndef MM67_BLAS_FACTOR_H
#define MM67_BLAS_FACTOR_H

#include "blas/view.h"

#define MM67_BLAS_TRY(call)                                                                        \
    do {                                                                                           \
        const mm67_status tried = (call);                                                          \
        if (tried != MM67_OK)                                                                      \
            return tried;                                                                          \
    } while (0)

struct mm67_blas_factoring {
    mm67_context *ctx;
    struct mm67_blas_call panel; /* getrf or potrf, with its `next` and its triangle */
    int64_t width;               /* of a panel, at most */
    void *buffer;                /* on the host, with room for one */
    int64_t *pivots;             /* counted from 0 */
    int64_t info;                /* as LAPACK's */
    int32_t precision;
};

/* The first `done` columns must be as a finished factorisation leaves them, with their pivots, and
 * the rest untouched. Cholesky's matrix is the lower triangle of its view. */
mm67_status mm67_blas_lu(struct mm67_blas_factoring *f, struct mm67_blas_view a, int64_t done);
mm67_status mm67_blas_cholesky(struct mm67_blas_factoring *f, struct mm67_blas_view a,
                               int64_t done);

/* B = inverse(op(A)) B. */
mm67_status mm67_blas_lu_solve(const struct mm67_blas_factoring *f, struct mm67_blas_view lu,
                               int trans, struct mm67_blas_view b);
/* B = inverse(L L*) B, where L is `l` with its structure. */
mm67_status mm67_blas_cholesky_solve(const struct mm67_blas_factoring *f, struct mm67_blas_view l,
                                     struct mm67_blas_view b);

/* unblocked.c: these factor a panel on the host, and return LAPACK's info. LU's is no wider than it
 * is tall. */
int64_t mm67_blas_unblocked_lu(struct mm67_blas_view a, int64_t *pivots);
int64_t mm67_blas_unblocked_cholesky(struct mm67_blas_view a);

#endif
