/* libmm67-blas: level 3 of the BLAS and LAPACK's LU and Cholesky, for programs that know nothing of
 * libmm67.
 *
 * A call passes from exports.c to interface.c, which has arguments.c read it, and on to dispatch.c.
 * That gives it to level3.c or lapack.c, or to the next library through forward.c. */
#ifndef MM67_BLAS_CALL_H
#define MM67_BLAS_CALL_H

#include "blas/next.h"

/* The values of cblas.h. */
enum { CBLAS_ROW_MAJOR = 101, CBLAS_COL_MAJOR };
enum { CBLAS_NO_TRANS = 111, CBLAS_TRANS, CBLAS_CONJ_TRANS, CBLAS_CONJ_NO_TRANS };
enum { CBLAS_UPPER = 121, CBLAS_LOWER };
enum { CBLAS_NON_UNIT = 131, CBLAS_UNIT };
enum { CBLAS_LEFT = 141, CBLAS_RIGHT };

/* An argument as it came. A word is a whole register or stack slot: an address, or an integer of
 * either width, of which an int fills half. */
union mm67_blas_argument {
    void *word;
    float f32;
    double f64;
};

struct mm67_blas_export {
    struct mm67_blas_symbol symbol;
    /* Calls a function that has this one's parameters. */
    void (*pass)(void *function, const union mm67_blas_argument *arguments);
};

struct mm67_blas_scalar {
    double real, imag;
};

/* One call, in Fortran's terms: a row-major one has been transposed. The matrix that is written is
 * the m x n `c`, whatever the routine calls it; gesv and posv write `a` too. A square A has order
 * k.
 */
struct mm67_blas_call {
    struct mm67_blas_symbol symbol;
    enum mm67_blas_operation operation;
    mm67_type type;
    bool right, lower, unit;
    int trans_a, trans_b; /* CBLAS_NO_TRANS, CBLAS_TRANS or CBLAS_CONJ_TRANS */
    int64_t m, n, k, lda, ldb, ldc;
    struct mm67_blas_scalar alpha, beta;
    void *a, *b, *c;
    void *pivots, *info; /* integers of the caller's width */

    struct mm67_blas_next next;
    const struct mm67_blas_export *export;
    const union mm67_blas_argument *given; /* NULL if they are not for `next` */
};

static inline int64_t mm67_blas_load(const void *integers, int64_t i, int bits)
{
    return bits == 64 ? ((const int64_t *)integers)[i] : ((const int32_t *)integers)[i];
}

static inline void mm67_blas_store(void *integers, int64_t i, int bits, int64_t value)
{
    if (bits == 64)
        ((int64_t *)integers)[i] = value;
    else
        ((int32_t *)integers)[i] = (int32_t)value;
}

static inline bool mm67_blas_equals(struct mm67_blas_scalar x, double real)
{
    return x.real == real && x.imag == 0;
}

/* ---- exports.c ---- */

enum { MM67_BLAS_MOST_WORDS = 16 };

/* Calls any of the Fortran routines, which ignore the words that they have no parameter for. */
void mm67_blas_pass_fortran(void *function, const union mm67_blas_argument x[MM67_BLAS_MOST_WORDS]);

/* ---- interface.c ---- */

/* Deals with a call that returns to `caller`. */
void mm67_blas_enter(const struct mm67_blas_export *export,
                     const union mm67_blas_argument *arguments, const void *caller);

/* ---- arguments.c ---- */

/* Fills in a call that has its routine and its `next`. Returns the position of the first bad
 * argument, counted from 1, or 0. */
int mm67_blas_read(struct mm67_blas_call *call, const union mm67_blas_argument *arguments);

/* Calls the Fortran function call->next with new arguments, whose integers suit either width. */
void mm67_blas_call_fortran(const struct mm67_blas_call *call);

/* ---- dispatch.c ---- */

/* Completes a valid call, through libmm67 or the next library. */
void mm67_blas_dispatch(const struct mm67_blas_call *call);

/* ---- forward.c ---- */

/* Gives a call to the next library or, if there is none, to libmm67's CPU path. */
void mm67_blas_forward(const struct mm67_blas_call *call);
/* The function that this thread is thus in, or NULL. The reference's cblas_dgemm calls dgemm_,
 * which is ours. */
const void *mm67_blas_forwarding_to(void);
/* Forwards without noting that: for a call that may end in an xerbla that never returns, or whose
 * own calls may yet be taken. */
void mm67_blas_call_next(const struct mm67_blas_call *call);

/* libmm67's CPU path. */
mm67_context *mm67_blas_cpu(void);
/* With nowhere left to turn and no way to return an error, to go on would be to give a wrong
 * result. */
_Noreturn void mm67_blas_abort(const char *cause, const char *consequence);
/* Aborts unless the CPU path, which is the last resort, has succeeded. */
void mm67_blas_insist(mm67_status status);

/* ---- level3.c and lapack.c ---- */

/* What solves and factorisations take of a precision: only one that keeps the default's bound. */
static inline int32_t mm67_blas_solving_precision(int32_t precision)
{
    return precision == MM67_PRECISION_EMULATED ? precision : MM67_PRECISION_DEFAULT;
}

/* These complete the call whatever happens, and return why libmm67 did not do all of it. */
mm67_status mm67_blas_level3(mm67_context *ctx, const struct mm67_blas_call *call,
                             int32_t precision);
mm67_status mm67_blas_lapack(mm67_context *ctx, const struct mm67_blas_call *call,
                             int32_t precision);

/* For a call that no other library has. */
void mm67_blas_level3_on_cpu(const struct mm67_blas_call *call);
void mm67_blas_lapack_on_cpu(const struct mm67_blas_call *call);

#endif
