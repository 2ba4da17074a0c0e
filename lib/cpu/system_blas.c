#include "cpu/system_blas.h"

#include "base/transform.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>

/* sgemm_ or dgemm_, with the lengths that Fortran passes for its two strings. */
typedef void fortran_gemm(const char *trans_a, const char *trans_b, const int *m, const int *n,
                          const int *k, const void *alpha, const void *a, const int *lda,
                          const void *b, const int *ldb, const void *beta, void *c, const int *ldc,
                          size_t, size_t);

static fortran_gemm *sgemm, *dgemm;

static void open_once(void)
{
    char names[] = MM67_BLAS_LIBRARIES, *rest = NULL;
    for (const char *name = strtok_r(names, ":", &rest); name && !(sgemm && dgemm);
         name = strtok_r(NULL, ":", &rest)) {
        /* A lookup through the handle finds that library's functions, never libmm67-blas's. */
        void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
        if (library) {
            *(void **)&sgemm = dlsym(library, "sgemm_");
            *(void **)&dgemm = dlsym(library, "dgemm_");
        }
    }
}

bool mm67_system_blas_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_once);
    return sgemm && dgemm;
}

/* The leading dimension of `lines` contiguous lines of `length` elements; 0 if they are not that.
 */
static int leading_dimension(int64_t lines, int64_t line_stride, int64_t length, int64_t stride)
{
    const int64_t leading = lines == 1 ? length : line_stride;
    const bool fits = lines <= INT_MAX && leading <= INT_MAX && leading >= length;
    return fits && (length == 1 || stride == 1) ? (int)leading : 0;
}

/* How Fortran, which computes C' = B' A', is to read an operand. */
struct layout {
    char trans;
    int leading; /* 0 if it cannot */
};

static struct layout layout_of(const struct mm67_operand *x, int64_t rows, int64_t cols)
{
    const int by_rows = leading_dimension(rows, x->row_stride, cols, x->col_stride);
    if (by_rows)
        return (struct layout){'N', by_rows};
    return (struct layout){'T', leading_dimension(cols, x->col_stride, rows, x->row_stride)};
}

bool mm67_system_blas_takes(const struct mm67_problem *p)
{
    if ((p->a.type != MM67_F32 && p->a.type != MM67_F64) || p->k == 0 || MM67_IS_FUSED(p) ||
        p->flags & MM67_FLAG_GATED)
        return false;
    return layout_of(&p->a, p->m, p->k).leading && layout_of(&p->b, p->k, p->n).leading &&
           layout_of(&p->c, p->m, p->n).trans == 'N';
}

void mm67_system_blas_gemm(const struct mm67_problem *p, int64_t batch, int64_t first_row,
                           int64_t rows)
{
    const struct layout a = layout_of(&p->a, p->m, p->k), b = layout_of(&p->b, p->k, p->n);
    const int m = (int)rows, n = (int)p->n, k = (int)p->k;
    const int ldc = layout_of(&p->c, p->m, p->n).leading;
    const bool is_double = p->a.type == MM67_F64;
    const float alpha = (float)p->alpha, beta = (float)p->beta;
    (is_double ? dgemm : sgemm)(
        &b.trans, &a.trans, &n, &m, &k, is_double ? (const void *)&p->alpha : &alpha,
        mm67_element(&p->b, batch, 0, 0), &b.leading, mm67_element(&p->a, batch, first_row, 0),
        &a.leading, is_double ? (const void *)&p->beta : &beta,
        mm67_element(&p->c, batch, first_row, 0), &ldc, 1, 1);
}
