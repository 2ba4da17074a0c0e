#include "blas/factor.h"

/* ---- Steps on the device ---- */

/* B = inverse(A) B */
static mm67_status solve(const struct mm67_blas_factoring *f, struct mm67_blas_view a,
                         struct mm67_blas_view b)
{
    mm67_options options = MM67_OPTIONS_INIT;
    options.precision = f->precision;
    options.a_structure = a.structure;
    return mm67_trsm(f->ctx, 1, &a.matrix, &b.matrix, &options);
}

/* C = C - A B */
static mm67_status subtract(const struct mm67_blas_factoring *f, struct mm67_blas_view a,
                            struct mm67_blas_view b, struct mm67_blas_view c)
{
    mm67_options options = MM67_OPTIONS_INIT;
    options.precision = f->precision;
    options.b_structure = b.structure;
    options.c_structure = c.structure;
    return mm67_gemm(f->ctx, -1, &a.matrix, &b.matrix, 1, &c.matrix, &options);
}

static mm67_status swap_rows(const struct mm67_blas_factoring *f, struct mm67_blas_view x,
                             const int64_t *pivots, int64_t count)
{
    return mm67_swap_rows(f->ctx, &x.matrix, pivots, count, NULL);
}

/* ---- Steps on the host ---- */

/* Returns LAPACK's info. */
static int64_t factor_on_host(const struct mm67_blas_factoring *f, struct mm67_blas_view x,
                              int64_t *pivots)
{
    const bool is_lu = f->panel.operation == MM67_BLAS_GETRF;
    if (!f->panel.next.function)
        return is_lu ? mm67_blas_unblocked_lu(x, pivots) : mm67_blas_unblocked_cholesky(x);
    int64_t info = 0;
    struct mm67_blas_call call = f->panel;
    call.m = call.ldc = x.matrix.rows;
    call.n = x.matrix.cols;
    call.c = x.matrix.data;
    call.pivots = pivots;
    call.info = &info;
    mm67_blas_forward(&call);
    /* From the last, since they may widen in place. */
    for (int64_t i = call.n - 1; is_lu && i >= 0; i--)
        pivots[i] = mm67_blas_load(pivots, i, call.next.integer_bits) - 1;
    return info;
}

/* `first` is the panel's place on the diagonal. */
static mm67_status factor_panel(struct mm67_blas_factoring *f, struct mm67_blas_view x,
                                int64_t first)
{
    const struct mm67_blas_view copy = mm67_blas_like(x, f->buffer, MM67_MEMORY_HOST, 1);
    MM67_BLAS_TRY(mm67_copy_matrix(f->ctx, &copy.matrix, &x.matrix, NULL));
    const int64_t info = factor_on_host(f, copy, f->pivots + first);
    if (info && !f->info)
        f->info = first + info;
    return mm67_copy_matrix(f->ctx, &x.matrix, &copy.matrix, NULL);
}

/* About half, in whole panels. */
static int64_t split(const struct mm67_blas_factoring *f, int64_t columns)
{
    return (columns + f->width - 1) / f->width / 2 * f->width;
}

/* ---- LU ----
 *
 * A block's pivots count from its own first row, until its caller takes them over. */

static void shift(int64_t *pivots, int64_t count, int64_t rows)
{
    for (int64_t i = 0; i < count; i++)
        pivots[i] += rows;
}

static mm67_status lu(struct mm67_blas_factoring *f, struct mm67_blas_view a, int64_t first);

/* Factors columns from `done` on, given that those before are factored among themselves. */
static mm67_status lu_rest(struct mm67_blas_factoring *f, struct mm67_blas_view a, int64_t first,
                           int64_t done)
{
    const int64_t m = a.matrix.rows, n = a.matrix.cols, j = mm67_blas_min(done, m);
    const struct mm67_blas_view l11 = mm67_blas_block(a, 0, j, 0, j);
    const struct mm67_blas_view l21 = mm67_blas_block(a, j, m, 0, j);
    const struct mm67_blas_view a12 = mm67_blas_block(a, 0, j, done, n);
    const struct mm67_blas_view a22 = mm67_blas_block(a, j, m, done, n);
    int64_t *pivots = f->pivots + first;
    MM67_BLAS_TRY(swap_rows(f, mm67_blas_columns(a, done, n), pivots, j));
    MM67_BLAS_TRY(solve(f, mm67_blas_structured(l11, MM67_LOWER | MM67_UNIT_DIAGONAL), a12));
    if (j == m)
        return MM67_OK;
    MM67_BLAS_TRY(subtract(f, l21, a12, a22));
    MM67_BLAS_TRY(lu(f, a22, first + j));
    const int64_t count = mm67_blas_min(m, n) - j;
    MM67_BLAS_TRY(swap_rows(f, l21, pivots + j, count));
    shift(pivots + j, count, j);
    return MM67_OK;
}

static mm67_status lu(struct mm67_blas_factoring *f, struct mm67_blas_view a, int64_t first)
{
    const int64_t m = a.matrix.rows, n = a.matrix.cols;
    if (n <= m && n <= f->width)
        return factor_panel(f, a, first);
    const int64_t half = n > m ? m : split(f, n);
    MM67_BLAS_TRY(lu(f, mm67_blas_columns(a, 0, half), first));
    return lu_rest(f, a, first, half);
}

mm67_status mm67_blas_lu(struct mm67_blas_factoring *f, struct mm67_blas_view a, int64_t done)
{
    const int64_t m = a.matrix.rows, n = a.matrix.cols, later = mm67_blas_min(m, n) - done;
    if (m == 0 || done == n)
        return MM67_OK;
    if (done == 0)
        return lu(f, a, 0);
    /* The later pivots will be chosen anew, and rounding may make them differ. */
    if (later > 0) {
        shift(f->pivots + done, later, -done);
        MM67_BLAS_TRY(swap_rows(f, mm67_blas_block(a, done, m, 0, done), f->pivots + done, -later));
    }
    if (f->info > done)
        f->info = 0;
    return lu_rest(f, a, 0, done);
}

mm67_status mm67_blas_lu_solve(const struct mm67_blas_factoring *f, struct mm67_blas_view lu,
                               int trans, struct mm67_blas_view b)
{
    const struct mm67_blas_view l = mm67_blas_structured(lu, MM67_LOWER | MM67_UNIT_DIAGONAL);
    const struct mm67_blas_view u = mm67_blas_structured(lu, MM67_UPPER);
    if (trans == CBLAS_NO_TRANS) {
        MM67_BLAS_TRY(swap_rows(f, b, f->pivots, b.matrix.rows));
        MM67_BLAS_TRY(solve(f, l, b));
        return solve(f, u, b);
    }
    MM67_BLAS_TRY(solve(f, mm67_blas_transposed(u, trans), b));
    MM67_BLAS_TRY(solve(f, mm67_blas_transposed(l, trans), b));
    return swap_rows(f, b, f->pivots, -b.matrix.rows);
}

/* ---- Cholesky ---- */

static mm67_status cholesky(struct mm67_blas_factoring *f, struct mm67_blas_view a, int64_t first);

/* Factors what is below and to the right of the first j columns, which are final. */
static mm67_status cholesky_rest(struct mm67_blas_factoring *f, struct mm67_blas_view a,
                                 int64_t first, int64_t j)
{
    const int64_t n = a.matrix.rows;
    const struct mm67_blas_view l21 = mm67_blas_block(a, j, n, 0, j);
    const struct mm67_blas_view a22 = mm67_blas_block(a, j, n, j, n);
    MM67_BLAS_TRY(subtract(f, l21, mm67_blas_transposed(l21, CBLAS_CONJ_TRANS),
                           mm67_blas_structured(a22, MM67_LOWER | MM67_HERMITIAN)));
    return cholesky(f, a22, first + j);
}

static mm67_status cholesky(struct mm67_blas_factoring *f, struct mm67_blas_view a, int64_t first)
{
    const int64_t n = a.matrix.rows, j = split(f, n);
    if (n <= f->width)
        return factor_panel(f, a, first);
    const struct mm67_blas_view a11 = mm67_blas_block(a, 0, j, 0, j);
    MM67_BLAS_TRY(cholesky(f, a11, first));
    if (f->info)
        return MM67_OK;
    /* L21 L11* = A21, transposed. */
    MM67_BLAS_TRY(solve(f, mm67_blas_structured(a11, MM67_LOWER | MM67_CONJUGATE),
                        mm67_blas_transposed(mm67_blas_block(a, j, n, 0, j), CBLAS_TRANS)));
    return cholesky_rest(f, a, first, j);
}

mm67_status mm67_blas_cholesky(struct mm67_blas_factoring *f, struct mm67_blas_view a, int64_t done)
{
    if (done == a.matrix.rows)
        return MM67_OK;
    return done == 0 ? cholesky(f, a, 0) : cholesky_rest(f, a, 0, done);
}

mm67_status mm67_blas_cholesky_solve(const struct mm67_blas_factoring *f, struct mm67_blas_view l,
                                     struct mm67_blas_view b)
{
    MM67_BLAS_TRY(solve(f, l, b));
    return solve(f, mm67_blas_transposed(l, CBLAS_CONJ_TRANS), b);
}
