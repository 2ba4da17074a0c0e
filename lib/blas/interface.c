/* The four exported functions, and their argument errors as the reference BLAS reports them. */
#include "blas/gemm.h"

#include <stdio.h>
#include <string.h>

/* The program's or its BLAS's, if either has them. */
extern void xerbla_(const char *name, const int *position, size_t length) __attribute__((weak));
extern void cblas_xerbla(int position, const char *name, const char *form, ...)
    __attribute__((weak));
extern int RowMajorStrg __attribute__((weak));

/* The position of the first bad size among Fortran's arguments, or 0. */
static int first_bad_size(const struct mm67_blas_gemm *g)
{
    if (g->m < 0)
        return 3;
    if (g->n < 0)
        return 4;
    if (g->k < 0)
        return 5;
    if (g->lda < (g->trans_a ? g->k : g->m))
        return 8;
    if (g->ldb < (g->trans_b ? g->n : g->k))
        return 10;
    return g->ldc < g->m ? 13 : 0;
}

/* The reference refuses a leading dimension of 0 for an empty matrix, and OpenBLAS takes it. So
 * that a program behaves as it did, its own BLAS decides. */
static void submit(const struct mm67_blas_gemm *g)
{
    if (g->lda == 0 || g->ldb == 0 || g->ldc == 0)
        mm67_blas_forward(g);
    else
        mm67_blas_dispatch(g);
}

static void report(const char *name, int position)
{
    if (xerbla_)
        xerbla_(name, &position, strlen(name));
    else
        fprintf(stderr, " ** On entry to %s parameter number %2d had an illegal value\n", name,
                position);
}

/* ---- Fortran ---- */

static bool read_letter(char letter, bool *trans)
{
    *trans = letter == 'T' || letter == 't' || letter == 'C' || letter == 'c';
    return *trans || letter == 'N' || letter == 'n';
}

static void from_fortran(struct mm67_blas_gemm *g, char trans_a, char trans_b)
{
    const int bad = !read_letter(trans_a, &g->trans_a)   ? 1
                    : !read_letter(trans_b, &g->trans_b) ? 2
                                                         : first_bad_size(g);
    if (bad)
        report(g->type == MM67_F64 ? "DGEMM " : "SGEMM ", bad);
    else
        submit(g);
}

/* ---- CBLAS ---- */

/* The last is OpenBLAS's. */
static bool is_transposition(int value)
{
    return value >= CBLAS_NO_TRANS && value <= CBLAS_CONJ_NO_TRANS;
}

static struct mm67_blas_gemm transposed(const struct mm67_blas_gemm *g)
{
    struct mm67_blas_gemm t = *g;
    t.trans_a = g->trans_b;
    t.trans_b = g->trans_a;
    t.m = g->n;
    t.n = g->m;
    t.a = g->b;
    t.b = g->a;
    t.lda = g->ldb;
    t.ldb = g->lda;
    return t;
}

/* The reference counts a row-major call's positions after the exchange of A with B, and its
 * cblas_xerbla undoes that when RowMajorStrg is set. */
static void report_cblas(const struct mm67_blas_gemm *g, int position)
{
    const char *name = g->type == MM67_F64 ? "cblas_dgemm" : "cblas_sgemm";
    const bool row_major = g->cblas_layout == CBLAS_ROW_MAJOR;
    if (cblas_xerbla && &RowMajorStrg) {
        RowMajorStrg = row_major;
        cblas_xerbla(position, name, "");
        RowMajorStrg = 0;
        return;
    }
    static const int exchanged[15] = {[4] = 5, [5] = 4, [9] = 11, [11] = 9};
    if (row_major && exchanged[position])
        position = exchanged[position];
    if (cblas_xerbla)
        cblas_xerbla(position, name, "");
    else
        report(name, position);
}

static void from_cblas(struct mm67_blas_gemm *g, int layout, int trans_a, int trans_b)
{
    g->cblas_layout = layout;
    g->trans_a = trans_a == CBLAS_TRANS || trans_a == CBLAS_CONJ_TRANS;
    g->trans_b = trans_b == CBLAS_TRANS || trans_b == CBLAS_CONJ_TRANS;
    if (layout == CBLAS_ROW_MAJOR)
        *g = transposed(g);
    if (layout != CBLAS_ROW_MAJOR && layout != CBLAS_COL_MAJOR)
        report_cblas(g, 1);
    else if (!is_transposition(trans_a))
        report_cblas(g, 2);
    else if (!is_transposition(trans_b))
        report_cblas(g, 3);
    else if (first_bad_size(g))
        report_cblas(g, first_bad_size(g) + 1);
    else
        submit(g);
}

/* ---- Exports. `value` is * where the arguments come by reference. ---- */

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-non-const-parameter) */
#define CALL_OF(element_type, value)                                                               \
    (struct mm67_blas_gemm)                                                                        \
    {                                                                                              \
        .type = (element_type), .m = value m, .n = value n, .k = value k, .lda = value lda,        \
        .ldb = value ldb, .ldc = value ldc, .alpha = value alpha, .beta = value beta, .a = a,      \
        .b = b, .c = c, .caller = __builtin_return_address(0)                                      \
    }

MM67_API void sgemm_(const char *trans_a, const char *trans_b, const int *m, const int *n,
                     const int *k, const float *alpha, const float *a, const int *lda,
                     const float *b, const int *ldb, const float *beta, float *c, const int *ldc)
{
    from_fortran(&CALL_OF(MM67_F32, *), *trans_a, *trans_b);
}

MM67_API void dgemm_(const char *trans_a, const char *trans_b, const int *m, const int *n,
                     const int *k, const double *alpha, const double *a, const int *lda,
                     const double *b, const int *ldb, const double *beta, double *c, const int *ldc)
{
    from_fortran(&CALL_OF(MM67_F64, *), *trans_a, *trans_b);
}

MM67_API void cblas_sgemm(int layout, int trans_a, int trans_b, int m, int n, int k, float alpha,
                          const float *a, int lda, const float *b, int ldb, float beta, float *c,
                          int ldc)
{
    from_cblas(&CALL_OF(MM67_F32, ), layout, trans_a, trans_b);
}

MM67_API void cblas_dgemm(int layout, int trans_a, int trans_b, int m, int n, int k, double alpha,
                          const double *a, int lda, const double *b, int ldb, double beta,
                          double *c, int ldc)
{
    from_cblas(&CALL_OF(MM67_F64, ), layout, trans_a, trans_b);
}
/* NOLINTEND(bugprone-macro-parentheses,readability-non-const-parameter) */
