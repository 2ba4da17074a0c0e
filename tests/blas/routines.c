/* Every routine against the system's BLAS and LAPACK, whole and with a failure at each of the calls
 * that it makes of libmm67. */
#include "blas/view.h"
#include "support/data.h"
#include "support/harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- Failures ---- */

static uint64_t seed;
static int calls, failing_call; /* on the context under test, counted from 1 */

static int64_t below(int64_t limit)
{
    return test_random_below(&seed, limit);
}

/* A fault is sticky. */
static bool fails(const mm67_context *ctx)
{
    return ctx == test_context() && ++calls >= failing_call && failing_call;
}

/* The linker sends the library's calls here. */
__typeof__(mm67_gemm) __real_mm67_gemm, __wrap_mm67_gemm;
__typeof__(mm67_trmm) __real_mm67_trmm, __wrap_mm67_trmm, __real_mm67_trsm, __wrap_mm67_trsm;
__typeof__(mm67_alloc) __real_mm67_alloc, __wrap_mm67_alloc;
__typeof__(mm67_copy_matrix) __real_mm67_copy_matrix, __wrap_mm67_copy_matrix;
__typeof__(mm67_swap_rows) __real_mm67_swap_rows, __wrap_mm67_swap_rows;

static struct mm67_blas_view copy_of(const mm67_matrix *x)
{
    const struct mm67_blas_view original = {*x, 0};
    struct mm67_blas_view copy = mm67_blas_like(original, NULL, MM67_MEMORY_HOST, 1);
    copy.matrix.data = test_calloc(mm67_blas_bytes(copy) + 1, 1);
    mm67_blas_copy_on_host(copy, original, 0, 0);
    return copy;
}

/* Gives C some blocks of its result, from a grid of that many rows, and frees the result. */
static mm67_status deliver_some(struct mm67_blas_view result, const mm67_matrix *c, int rows,
                                const mm67_options *options)
{
    enum { COLS = 4 };
    for (int i = 0; i < rows * COLS; i++) {
        const int64_t top = c->rows * (i / COLS) / rows, bottom = c->rows * (i / COLS + 1) / rows;
        const int64_t left = c->cols * (i % COLS) / COLS, right = c->cols * (i % COLS + 1) / COLS;
        if (below(2) || top == bottom || left == right)
            continue;
        mm67_blas_copy_on_host(
            mm67_blas_block((struct mm67_blas_view){*c, 0}, top, bottom, left, right),
            mm67_blas_block(result, top, bottom, left, right), 0, 0);
        options->progress(options->progress_user,
                          &(mm67_progress){0.5, 0, top, left, 1, bottom - top, right - left});
    }
    free(result.matrix.data);
    return MM67_ERROR_DEVICE;
}

static mm67_options without_progress(const mm67_options *options)
{
    mm67_options quiet = *options;
    quiet.progress = NULL;
    return quiet;
}

mm67_status __wrap_mm67_gemm(mm67_context *ctx, double alpha, const mm67_matrix *a,
                             const mm67_matrix *b, double beta, const mm67_matrix *c,
                             const mm67_options *options)
{
    if (!fails(ctx))
        return __real_mm67_gemm(ctx, alpha, a, b, beta, c, options);
    if (!options->progress)
        return MM67_ERROR_DEVICE;
    const struct mm67_blas_view result = copy_of(c);
    const mm67_options quiet = without_progress(options);
    ck_assert_ok(__real_mm67_gemm(ctx, alpha, a, b, beta, &result.matrix, &quiet));
    return deliver_some(result, c, 3, options);
}

static mm67_status in_place(__typeof__(mm67_trsm) *real, mm67_context *ctx, double alpha,
                            const mm67_matrix *a, const mm67_matrix *b, const mm67_options *options)
{
    if (!fails(ctx))
        return real(ctx, alpha, a, b, options);
    if (!options->progress)
        return MM67_ERROR_DEVICE;
    const struct mm67_blas_view result = copy_of(b);
    const mm67_options quiet = without_progress(options);
    ck_assert_ok(real(ctx, alpha, a, &result.matrix, &quiet));
    return deliver_some(result, b, 1, options);
}

mm67_status __wrap_mm67_trmm(mm67_context *ctx, double alpha, const mm67_matrix *a,
                             const mm67_matrix *b, const mm67_options *options)
{
    return in_place(__real_mm67_trmm, ctx, alpha, a, b, options);
}

mm67_status __wrap_mm67_trsm(mm67_context *ctx, double alpha, const mm67_matrix *a,
                             const mm67_matrix *b, const mm67_options *options)
{
    return in_place(__real_mm67_trsm, ctx, alpha, a, b, options);
}

mm67_status __wrap_mm67_alloc(mm67_context *ctx, void **data, size_t bytes)
{
    return fails(ctx) ? MM67_ERROR_DEVICE : __real_mm67_alloc(ctx, data, bytes);
}

mm67_status __wrap_mm67_swap_rows(mm67_context *ctx, const mm67_matrix *x, const int64_t *pivots,
                                  int64_t count, void *stream)
{
    return fails(ctx) ? MM67_ERROR_DEVICE : __real_mm67_swap_rows(ctx, x, pivots, count, stream);
}

/* A copy that fails leaves anything. */
mm67_status __wrap_mm67_copy_matrix(mm67_context *ctx, const mm67_matrix *to,
                                    const mm67_matrix *from, void *stream)
{
    if (!fails(ctx))
        return __real_mm67_copy_matrix(ctx, to, from, stream);
    if (to->memory == MM67_MEMORY_HOST)
        memset(to->data, 0xff, mm67_type_size(to->type));
    return MM67_ERROR_DEVICE;
}

/* ---- A call and its operands ---- */

/* Each matrix lies in a square of `edge` elements a side, which is all compared. */
struct problem {
    struct mm67_blas_call call;
    int64_t edge;
    mm67_matrix parts; /* the real numbers of A, B and C, as one row */
    int32_t *pivots, info;
};

static int64_t parts_of(mm67_type type)
{
    return mm67_blas_is_complex(type) ? 2 : 1;
}

enum { A, B, C };

static int64_t index_of(const struct problem *p, int matrix, int64_t row, int64_t col)
{
    return ((matrix * p->edge + col) * p->edge + row) * parts_of(p->call.type);
}

static void set(const struct problem *p, int matrix, int64_t row, int64_t col, double value)
{
    test_set(&p->parts, 0, 0, index_of(p, matrix, row, col), value);
    if (mm67_blas_is_complex(p->call.type))
        test_set(&p->parts, 0, 0, index_of(p, matrix, row, col) + 1, 0);
}

static void allocate(struct problem *p)
{
    const mm67_type type = mm67_blas_is_double(p->call.type) ? MM67_F64 : MM67_F32;
    const int64_t count = index_of(p, C + 1, 0, 0);
    p->parts = mm67_row_major(NULL, type, 1, count);
    p->parts.data = test_calloc((size_t)count, mm67_type_size(type));
    p->call.a = test_element(&p->parts, 0, 0, index_of(p, A, 0, 0));
    p->call.b = test_element(&p->parts, 0, 0, index_of(p, B, 0, 0));
    p->call.c = test_element(&p->parts, 0, 0, index_of(p, C, 0, 0));
    p->call.pivots = p->pivots = test_calloc((size_t)p->edge, sizeof *p->pivots);
    p->call.info = &p->info;
}

static void duplicate(struct problem *copy, const struct problem *p)
{
    *copy = *p;
    allocate(copy);
    memcpy(copy->parts.data, p->parts.data, (size_t)p->parts.cols * mm67_type_size(p->parts.type));
    memcpy(copy->pivots, p->pivots, (size_t)p->edge * sizeof *p->pivots);
}

static void release(const struct problem *p)
{
    free(p->parts.data);
    free(p->pivots);
}

static void set_routine(struct mm67_blas_call *call, enum mm67_blas_routine routine)
{
    call->symbol.routine = routine;
    call->operation = mm67_blas_routines[routine].operation;
    call->type = mm67_blas_routines[routine].type;
    call->next = mm67_blas_next(call->symbol, &seed);
}

#define IS(call, ...) is_one_of((call)->operation, (const int[]){__VA_ARGS__, -1})

static bool is_one_of(int operation, const int *list)
{
    while (*list >= 0 && *list != operation)
        list++;
    return *list >= 0;
}

static struct mm67_blas_scalar draw_scalar(bool complex)
{
    return (struct mm67_blas_scalar){(double)(2 + below(2)), complex ? (double)below(3) - 1 : 0};
}

static void draw_options(struct mm67_blas_call *call, int64_t most)
{
    const bool complex = mm67_blas_is_complex(call->type);
    const bool hermitian = IS(call, MM67_BLAS_HERK, MM67_BLAS_HER2K);
    const bool update = hermitian || IS(call, MM67_BLAS_SYRK, MM67_BLAS_SYR2K);
    const bool triangular = IS(call, MM67_BLAS_TRMM, MM67_BLAS_TRSM);
    const bool general = IS(call, MM67_BLAS_GEMM, MM67_BLAS_GEMMT);
    call->lower = below(2);
    call->unit = below(2);
    call->right = (triangular || IS(call, MM67_BLAS_SYMM, MM67_BLAS_HEMM)) && below(2);
    call->trans_a = call->trans_b = CBLAS_NO_TRANS;
    if (update)
        *(below(2) ? &call->trans_a : &call->trans_b) = hermitian ? CBLAS_CONJ_TRANS : CBLAS_TRANS;
    if (general || triangular || IS(call, MM67_BLAS_GETRS))
        call->trans_a += (int)below(3);
    if (general)
        call->trans_b += (int)below(3);
    call->m = most - below(most / 2);
    call->n =
        update || IS(call, MM67_BLAS_GEMMT, MM67_BLAS_POTRF) ? call->m : most - below(most / 2);
    call->k = update || general ? most - below(most / 2) : call->right ? call->n : call->m;
    call->alpha = draw_scalar(complex && !IS(call, MM67_BLAS_HERK));
    call->beta = draw_scalar(complex && !hermitian);
}

/* Every matrix is well conditioned, with pivots that no rounding changes: it has one large element
 * in each column, which for LU is in a random row. A `singular` one has a column of zeros. */
static void draw_operands(struct problem *p, bool singular)
{
    const struct mm67_blas_call *call = &p->call;
    const int factored = IS(call, MM67_BLAS_GETRF, MM67_BLAS_POTRF) ? C : A;
    const bool cholesky = IS(call, MM67_BLAS_POTRF, MM67_BLAS_POTRS, MM67_BLAS_POSV);
    for (int64_t i = 0; i < p->parts.cols; i++)
        test_set(&p->parts, 0, 0, i, (test_random_uniform(&seed) - 0.5) / (double)p->edge);
    const int64_t order = mm67_blas_is_lapack(call->operation) ? call->m : call->k;
    int64_t *rows = test_calloc((size_t)order, sizeof *rows);
    for (int64_t i = 0; i < order; i++) {
        const int64_t j = IS(call, MM67_BLAS_GETRF, MM67_BLAS_GESV) ? below(i + 1) : i;
        rows[i] = rows[j];
        rows[j] = i;
        p->pivots[i] = (int32_t)(1 + i + below(order - i));
    }
    for (int64_t j = 0; j < order; j++)
        set(p, factored, rows[j], j, 2);
    free(rows);
    /* After a column of zeros LU's pivots would be small, so there it is the last. */
    const int64_t last = (factored == C ? mm67_blas_min(call->m, call->n) : order) - 1;
    const int64_t zeros = cholesky ? below(order) : last;
    for (int64_t i = 0; singular && i < order; i++)
        set(p, factored, i, zeros, 0);
}

static void draw(struct problem *p, enum mm67_blas_routine routine, int64_t most, bool singular)
{
    *p = (struct problem){.edge = most + 2, .info = -99};
    set_routine(&p->call, routine);
    draw_options(&p->call, most);
    p->call.lda = p->call.ldb = p->call.ldc = p->edge;
    allocate(p);
    draw_operands(p, singular && IS(&p->call, MM67_BLAS_GETRF, MM67_BLAS_GESV, MM67_BLAS_POTRF,
                                    MM67_BLAS_POSV));
}

/* ---- Judging ---- */

/* Few libraries have gemmt, so it is gemm with the other triangle put back. */
static void compute_expected(struct problem *expected, const struct problem *p)
{
    duplicate(expected, p);
    struct mm67_blas_call *call = &expected->call;
    if (call->operation == MM67_BLAS_GEMMT)
        set_routine(call, mm67_blas_routine_for(MM67_BLAS_GEMM, call->type));
    mm67_blas_forward(call);
    for (int64_t j = 0; p->call.operation == MM67_BLAS_GEMMT && j < call->n; j++)
        for (int64_t i = call->lower ? 0 : j + 1; i < (call->lower ? j : call->m); i++)
            memcpy(test_element(&expected->parts, 0, 0, index_of(p, C, i, j)),
                   test_element(&p->parts, 0, 0, index_of(p, C, i, j)), mm67_type_size(call->type));
}

/* Past the minor that fails, Cholesky's triangle holds anything. */
static bool is_defined(const struct problem *p, int matrix, int64_t row, int64_t col)
{
    const struct mm67_blas_call *call = &p->call;
    const bool in_factor = matrix == (IS(call, MM67_BLAS_POTRF) ? C : A) &&
                           (call->lower ? row >= col : row <= col) &&
                           mm67_blas_max(row, col) < call->m;
    return !IS(call, MM67_BLAS_POTRF, MM67_BLAS_POSV) || !p->info || !in_factor ||
           mm67_blas_max(row, col) < p->info - 1;
}

static void compare(const struct problem *got, const struct problem *expected)
{
    const struct mm67_blas_call *call = &got->call;
    char name[200];
    snprintf(name, sizeof name,
             "%s of %d x %d x %d, right %d, lower %d, unit %d, trans %d %d, failing at call %d",
             mm67_blas_routines[call->symbol.routine].name, (int)call->m, (int)call->n,
             (int)call->k, call->right, call->lower, call->unit, call->trans_a, call->trans_b,
             failing_call);
    ck_assert_msg(got->info == expected->info, "%s: info is %d, not %d", name, got->info,
                  expected->info);
    ck_assert_msg(memcmp(got->pivots, expected->pivots, (size_t)got->edge * sizeof *got->pivots) ==
                      0,
                  "%s: the pivots differ", name);
    const double epsilon = mm67_blas_is_double(call->type) ? 0x1p-53 : 0x1p-24;
    const int64_t edge = got->edge;
    for (int64_t i = 0; i < got->parts.cols; i++) {
        const int64_t element = i / parts_of(call->type);
        const int64_t row = element % edge, col = element / edge % edge;
        const int matrix = (int)(element / edge / edge);
        const double x = test_get(&got->parts, 0, 0, i), y = test_get(&expected->parts, 0, 0, i);
        /* An element is a sum of about `edge` terms, few of which pass its size or 1 / edge. */
        const double bound = 16 * epsilon * (double)edge * (fabs(y) + 1 / (double)edge);
        if (!(fabs(x - y) <= bound) && is_defined(got, matrix, row, col))
            ck_abort_msg("%s: %c(%d, %d) has %g, not %g", name, 'A' + matrix, (int)row, (int)col, x,
                         y);
    }
}

/* Fails at every `stride`-th call in turn, or at none if that is 0. */
static void check(enum mm67_blas_routine routine, int64_t most, bool singular, int stride)
{
    struct problem p, expected, got;
    draw(&p, routine, most, singular);
    compute_expected(&expected, &p);
    /* As for a program that has no other library. OpenBLAS's own gemmt cannot serve with a
     * conjugated B: 0.3.26 gives wrong values, and 0.3.28 changes B. */
    if (stride && (below(3) == 0 || (IS(&p.call, MM67_BLAS_GEMMT) && parts_of(p.call.type) == 2)))
        p.call.next.function = NULL;
    for (failing_call = stride ? 1 + (int)below(stride) : 0;; failing_call += stride) {
        duplicate(&got, &p);
        calls = 0;
        const mm67_status status =
            mm67_blas_is_lapack(p.call.operation)
                ? mm67_blas_lapack(test_context(), &got.call, MM67_PRECISION_DEFAULT)
                : mm67_blas_level3(test_context(), &got.call, MM67_PRECISION_DEFAULT);
        const bool failed = failing_call && calls >= failing_call;
        ck_assert_msg(status == (failed ? MM67_ERROR_DEVICE : MM67_OK), "%s gave %d: %s",
                      mm67_blas_routines[routine].name, status, mm67_last_error());
        compare(&got, &expected);
        release(&got);
        if (!failed)
            break;
    }
    release(&p);
    release(&expected);
}

/* A test has a process, and so a start of CUDA, to itself. Each takes all routines of a type. */
static const mm67_type types[] = {MM67_F32, MM67_F64, MM67_CF32, MM67_CF64};

START_TEST(results_are_whole_after_any_failure)
{
    const bool on_cpu = test_device() == MM67_DEVICE_CPU;
    for (enum mm67_blas_routine routine = 0; routine < MM67_BLAS_ROUTINE_COUNT; routine++) {
        const struct mm67_blas_routine_info *info = &mm67_blas_routines[routine];
        const int stride = on_cpu || !mm67_blas_is_lapack(info->operation) ? 1 : 7;
        for (int i = 0; info->type == types[_i] && i < (on_cpu ? 8 : 2); i++)
            check(routine, 20, i % 4 == 1, stride);
    }
}
END_TEST

START_TEST(larger_matrices_agree)
{
    for (enum mm67_blas_routine routine = 0; routine < MM67_BLAS_ROUTINE_COUNT; routine++)
        if (mm67_blas_routines[routine].type == types[_i])
            check(routine, test_device() == MM67_DEVICE_CPU ? 70 : 300, false, 0);
}
END_TEST

/* Large enough for several threads. */
START_TEST(a_copy_takes_a_triangle_whole_and_nothing_else)
{
    enum { N = 900, BELOW = 5 };
    double *from = test_calloc((size_t)N * N, sizeof *from),
           *to = test_calloc((size_t)N * N, sizeof *to);
    for (int i = 0; i < N * N; i++)
        from[i] = i + 1;
    mm67_blas_copy_on_host(mm67_blas_view(to, MM67_F64, N, N, N),
                           mm67_blas_view(from, MM67_F64, N, N, N), MM67_LOWER, BELOW);
    int wrong = 0;
    for (int i = 0; i < N * N; i++)
        wrong += to[i] != (i % N + BELOW >= i / N ? from[i] : 0);
    ck_assert_int_eq(wrong, 0);
    free(from);
    free(to);
}
END_TEST

int main(void)
{
    /* OpenBLAS's threads would spin in each child. */
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    if (!mm67_blas_next((struct mm67_blas_symbol){.routine = MM67_BLAS_zgetrf}, &seed).function ||
        !mm67_blas_next((struct mm67_blas_symbol){.routine = MM67_BLAS_zgemm}, &seed).function) {
        puts("SKIP: there is no BLAS and LAPACK to compare with");
        return TEST_SKIP;
    }
    Suite *suite = suite_create("blas routines");
    tcase_add_loop_test(test_add_tcase(suite, "failures"), results_are_whole_after_any_failure, 0,
                        TEST_COUNT(types));
    tcase_add_loop_test(test_add_tcase(suite, "larger"), larger_matrices_agree, 0,
                        TEST_COUNT(types));
    tcase_add_test(test_add_tcase(suite, "copy"), a_copy_takes_a_triangle_whole_and_nothing_else);
#ifdef ON_GPUS
    return test_run_on_gpus(suite);
#else
    return test_run(suite);
#endif
}
