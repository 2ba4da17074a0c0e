/* LU and Cholesky through libmm67-blas, judged by the residuals of LAPACK's xGET01 and xPOT01. */
#include "blas/call.h"
#include "emulated/gpu.h"
#include "support/data.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { N = 1400 };
static const double THRESHOLD = 30; /* as in LAPACK's own input files */

static uint64_t *fallbacks;
static double emulated; /* multiply-adds that were planned so */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(mm67_gemm) __real_mm67_gemm, __wrap_mm67_gemm;

mm67_status __wrap_mm67_gemm(mm67_context *ctx, double alpha, const mm67_matrix *a,
                             const mm67_matrix *b, double beta, const mm67_matrix *c,
                             const mm67_options *options)
{
    if (!fallbacks)
        return __real_mm67_gemm(ctx, alpha, a, b, beta, c, options);
    mm67_options counting = *options;
    mm67_gemm_info info;
    counting.fallbacks = fallbacks;
    ck_assert_ok(mm67_gemm_query(ctx, alpha, a, b, beta, c, options, &info, sizeof info));
    if (is_emulating(info.kernel))
        emulated += (double)(c->rows * c->cols * a->cols) * (c->type == MM67_F64 ? 1 : 4) /
                    (options->c_structure ? 2 : 1);
    return __real_mm67_gemm(ctx, alpha, a, b, beta, c, &counting);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static int parts_of(const mm67_matrix *x)
{
    return x->type == MM67_F64 ? 1 : 2;
}

static mm67_matrix new_matrix(mm67_type type)
{
    return mm67_col_major(test_calloc((size_t)N * N, mm67_type_size(type)), type, N, N);
}

static double norm_of(const mm67_matrix *x)
{
    double most = 0;
    for (int j = 0; j < N; j++) {
        double sum = 0;
        for (int i = 0; i < N; i++) {
            const double *element = test_element(x, 0, i, j);
            sum += parts_of(x) == 1 ? fabs(*element) : hypot(element[0], element[1]);
        }
        most = sum <= most ? most : sum; /* which keeps NaN */
    }
    return most;
}

/* Random, with columns that fall from `size` to size / condition. */
static mm67_matrix graded(mm67_type type, double size, double condition, uint64_t seed)
{
    const mm67_matrix x = new_matrix(type);
    for (int j = 0; j < N; j++) {
        double *column = test_element(&x, 0, 0, j);
        const double scale = size * pow(condition, -(double)j / N);
        for (int i = 0; i < N * parts_of(&x); i++)
            column[i] = scale * (test_random_uniform(&seed) - 0.5);
    }
    return x;
}

/* C = A B + beta C, natively. */
static void multiply(mm67_matrix a, uint32_t a_structure, mm67_matrix b, uint32_t b_structure,
                     double beta, mm67_matrix c)
{
    mm67_options options = MM67_OPTIONS_INIT;
    options.a_structure = a_structure;
    options.b_structure = b_structure;
    ck_assert_ok(mm67_gemm(test_context(), 1, &a, &b, beta, &c, &options));
}

/* Returns the share of the large updates that did not fall back. */
static double factor(const mm67_matrix *x, enum mm67_blas_operation operation, int32_t *pivots)
{
    const struct mm67_target before = pretend_slow_f64(true);
    int32_t info = -1;
    uint64_t count = 0;
    const struct mm67_blas_call call = {.operation = operation,
                                        .type = x->type,
                                        .lower = true,
                                        .m = N,
                                        .n = N,
                                        .k = N,
                                        .ldc = N,
                                        .c = x->data,
                                        .pivots = pivots,
                                        .info = &info,
                                        .next.integer_bits = 32};
    ck_assert_ok(mm67_alloc(test_context(), (void **)&fallbacks, sizeof count));
    ck_assert_ok(mm67_copy(test_context(), fallbacks, &count, sizeof count, NULL));
    emulated = 0;
    ck_assert_ok(mm67_blas_lapack(test_context(), &call, MM67_PRECISION_EMULATED));
    ck_assert_ok(mm67_copy(test_context(), &count, fallbacks, sizeof count, NULL));
    mm67_free(test_context(), fallbacks);
    fallbacks = NULL;
    restore_target(before);
    ck_assert_int_eq(info, 0);
    return 1 - (double)count / emulated;
}

/* LAPACK's kinds: well and badly conditioned, and scaled near underflow and overflow. */
static const struct {
    double size, condition;
} kinds[] = {{1, 2}, {1, 1e7}, {1, 1e13}, {1e-290, 2}, {1e290, 2}};

static void check(enum mm67_blas_operation operation, int index)
{
    const bool is_lu = operation == MM67_BLAS_GETRF;
    const mm67_type type = index % 2 ? MM67_CF64 : MM67_F64;
    const double size = sqrt(kinds[index / 2].size), condition = sqrt(kinds[index / 2].condition);
    const mm67_matrix a = new_matrix(type), factors = new_matrix(type);
    const mm67_matrix left = graded(type, size, is_lu ? condition : sqrt(condition), 1),
                      right = graded(type, size, condition, 2);
    int32_t pivots[N];
    multiply(left, 0, mm67_transposed(is_lu ? right : left), MM67_CONJUGATE, 0, a);
    const double norm = norm_of(&a);
    memcpy(factors.data, a.data, (size_t)N * N * mm67_type_size(type));

    const double share = factor(&factors, operation, pivots);
    if (is_lu) {
        int64_t rows[N];
        for (int i = 0; i < N; i++)
            rows[i] = pivots[i] - 1;
        ck_assert_ok(mm67_swap_rows(test_context(), &a, rows, N, NULL));
        multiply(factors, MM67_LOWER | MM67_UNIT_DIAGONAL, factors, MM67_UPPER, -1, a);
    } else {
        multiply(factors, MM67_LOWER, mm67_transposed(factors), MM67_UPPER | MM67_CONJUGATE, -1, a);
    }
    const double ratio = norm_of(&a) / N / norm / (DBL_EPSILON / 2);
    ck_assert_msg(ratio < THRESHOLD, "the residual is %g", ratio);
    ck_assert_msg(share > 0.9, "%g was emulated", share);
    free(a.data);
    free(factors.data);
    free(left.data);
    free(right.data);
}

START_TEST(lu_passes_its_residual_test)
{
    check(MM67_BLAS_GETRF, _i);
}
END_TEST

START_TEST(cholesky_passes_its_residual_test)
{
    check(MM67_BLAS_POTRF, _i);
}
END_TEST

void add_lapack_tests(Suite *suite)
{
    TCase *tcase = test_add_tcase(suite, "lu");
    tcase_add_loop_test(tcase, lu_passes_its_residual_test, 0, 2 * TEST_COUNT(kinds));
    tcase = test_add_tcase(suite, "cholesky");
    tcase_add_loop_test(tcase, cholesky_passes_its_residual_test, 0, 2 * TEST_COUNT(kinds));
}
