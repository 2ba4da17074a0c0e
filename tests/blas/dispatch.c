/* libmm67-blas over a pretended GPU, which can be made to fail half-way. The library keeps its
 * state for the life of a process, so each test needs one of its own. */
#include "blas/policy.h"
#include "support/data.h"
#include "support/harness.h"

#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);
__typeof__(cblas_dgemm) cblas_dgemmt;

static struct {
    int starts, device, calls;
    int32_t precision;
    mm67_status failure;
    mm67_context *context; /* really the CPU's */
} gpu;

/* The linker sends the library's calls here. */
__typeof__(mm67_context_create) __real_mm67_context_create, __wrap_mm67_context_create;
__typeof__(mm67_gemm) __real_mm67_gemm, __wrap_mm67_gemm;

mm67_status __wrap_mm67_context_create(mm67_context **ctx, int device)
{
    const mm67_status status = __real_mm67_context_create(ctx, MM67_DEVICE_CPU);
    if (device != MM67_DEVICE_CPU) {
        gpu.starts++;
        gpu.device = device;
        gpu.context = *ctx;
    }
    return status;
}

int __wrap_mm67_context_device(const mm67_context *ctx)
{
    return ctx == gpu.context ? 0 : MM67_DEVICE_CPU;
}

mm67_status __wrap_mm67_device_count(int *count)
{
    *count = 4;
    return MM67_OK;
}

mm67_status __wrap_mm67_device_query(int device, mm67_device_info *info, size_t size)
{
    ck_assert(device == 0 && size == sizeof *info);
    *info = (mm67_device_info){.capability = 90, .sm_count = 132};
    return MM67_OK;
}

static mm67_matrix part_of(const mm67_matrix *x, int64_t row, int64_t col, int64_t rows,
                           int64_t cols)
{
    mm67_matrix part = *x;
    part.data = test_element(x, 0, row, col);
    part.rows = rows;
    part.cols = cols;
    return part;
}

mm67_status __wrap_mm67_gemm(mm67_context *ctx, double alpha, const mm67_matrix *a,
                             const mm67_matrix *b, double beta, const mm67_matrix *c,
                             const mm67_options *options)
{
    static const mm67_progress written[] = {
        {0.1, 0, 10, 3, 1, 10, 5}, {0.2, 0, 0, 0, 1, 4, 6}, {0.3, 0, 4, 5, 1, 6, 25}};
    if (ctx == gpu.context) {
        gpu.calls++;
        errno = ENOENT;
        feraiseexcept(FE_INVALID);
        gpu.precision = options->precision;
    }
    if (ctx != gpu.context || !gpu.failure)
        return __real_mm67_gemm(ctx, alpha, a, b, beta, c, options);
    for (int i = 0; i < TEST_COUNT(written) && gpu.failure == MM67_ERROR_DEVICE; i++) {
        const mm67_progress *w = &written[i];
        const mm67_matrix rows = part_of(a, w->first_row, 0, w->rows, a->cols);
        const mm67_matrix cols = part_of(b, 0, w->first_col, b->rows, w->cols);
        const mm67_matrix block = part_of(c, w->first_row, w->first_col, w->rows, w->cols);
        ck_assert_ok(__real_mm67_gemm(ctx, alpha, &rows, &cols, beta, &block, NULL));
        options->progress(options->progress_user, w);
    }
    return gpu.failure;
}

/* C = 2 A B + 3 C, in which an element that is computed twice or not at all shows. */
static void multiply_and_check(bool trans_a, bool trans_b)
{
    enum { M = 20, N = 30, K = 9, LD = 33 };
    static double a[LD * LD], b[LD * LD], c[LD * LD], expected[LD * LD];
    uint64_t state = 3;
    for (int i = 0; i < LD * LD; i++) {
        a[i] = test_draw(&state, TEST_INTEGERS, MM67_F64);
        b[i] = test_draw(&state, TEST_INTEGERS, MM67_F64);
        expected[i] = c[i] = test_draw(&state, TEST_INTEGERS, MM67_F64);
    }
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++) {
            expected[i + j * LD] *= 3;
            for (int l = 0; l < K; l++)
                expected[i + j * LD] +=
                    2 * a[trans_a ? l + i * LD : i + l * LD] * b[trans_b ? j + l * LD : l + j * LD];
        }
    const int m = M, n = N, k = K, ld = LD;
    const double alpha = 2, beta = 3;
    dgemm_(trans_a ? "t" : "n", trans_b ? "C" : "N", &m, &n, &k, &alpha, a, &ld, b, &ld, &beta, c,
           &ld);
    int wrong = 0;
    for (int i = 0; i < LD * LD; i++)
        wrong += c[i] != expected[i];
    ck_assert_int_eq(wrong, 0);
}

static FILE *messages;

static void start_clean(void)
{
    clearenv();
    messages = tmpfile();
    ck_assert_ptr_nonnull(messages);
    dup2(fileno(messages), STDERR_FILENO);
}

static int count_messages(void)
{
    int lines = 0;
    rewind(messages);
    for (int c; (c = getc(messages)) != EOF;)
        lines += c == '\n';
    return lines;
}

static const struct {
    mm67_status status;
    int calls, messages; /* over two products */
} failures[] = {
    {MM67_OK, 2, 0},           {MM67_ERROR_DEVICE, 1, 1},   {MM67_ERROR_MEMORY, 2, 1},
    {MM67_ERROR_FORKED, 1, 0}, {MM67_ERROR_ARGUMENT, 2, 0},
};

START_TEST(c_is_whole_after_any_failure)
{
    setenv("MM67_BLAS_THRESHOLD", "8", 1);
    gpu.failure = failures[_i / 4].status;
    multiply_and_check(_i & 1, _i & 2);
    multiply_and_check(_i & 1, _i & 2);
    ck_assert_int_eq(gpu.calls, failures[_i / 4].calls);
    ck_assert_int_eq(count_messages(), failures[_i / 4].messages);
}
END_TEST

START_TEST(small_calls_do_not_start_cuda)
{
    static const char *const thresholds[] = {"", "18", "many", "-1"}; /* the call is 17.5 cubed */
    setenv("MM67_BLAS_THRESHOLD", thresholds[_i], 1);
    for (int i = 0; i < 20; i++)
        multiply_and_check(false, false);
    ck_assert_int_eq(gpu.starts, 0);
    ck_assert_int_eq(count_messages(), _i >= 2);
}
END_TEST

START_TEST(the_environment_gives_rank_and_precision)
{
    setenv("MM67_BLAS_THRESHOLD", "17", 1);
    setenv("MM67_BLAS_PRECISION", _i ? "emulated" : "split", 1);
    setenv("OMPI_COMM_WORLD_LOCAL_RANK", "6", 1);
    if (_i)
        setenv("MM67_DEVICE", "1", 1);
    multiply_and_check(false, false);
    ck_assert_int_eq(gpu.device, _i ? MM67_DEVICE_AUTO : 2);
    ck_assert_int_eq(gpu.precision, _i ? MM67_PRECISION_EMULATED : MM67_PRECISION_SPLIT);
}
END_TEST

START_TEST(a_gpu_call_keeps_errno_and_the_exception_flags)
{
    setenv("MM67_BLAS_THRESHOLD", "8", 1);
    const double one[100] = {1};
    double c[100];
    feclearexcept(FE_ALL_EXCEPT);
    feraiseexcept(FE_DIVBYZERO);
    errno = EDOM;
    cblas_dgemm(CBLAS_COL_MAJOR, CBLAS_NO_TRANS, CBLAS_NO_TRANS, 10, 10, 10, 1, one, 10, one, 10, 0,
                c, 10);
    const int error = errno, flags = fetestexcept(FE_ALL_EXCEPT);
    ck_assert_int_eq(gpu.calls, 1);
    ck_assert_int_eq(error, EDOM);
    ck_assert_int_eq(flags, FE_DIVBYZERO);
}
END_TEST

START_TEST(directed_rounding_and_traps_keep_a_call_from_the_gpu)
{
    setenv("MM67_BLAS_THRESHOLD", "8", 1);
    /* Many Arm cores cannot trap. */
    const bool asked = _i ? feenableexcept(FE_OVERFLOW) != -1 : fesetround(FE_UPWARD) == 0;
    multiply_and_check(false, false);
    ck_assert_int_eq(gpu.calls, !asked);
}
END_TEST

static void *multiply_in_thread(void *unused)
{
    multiply_and_check(false, false);
    return unused;
}

START_TEST(a_small_stack_keeps_a_call_from_the_gpu)
{
    setenv("MM67_BLAS_THRESHOLD", "8", 1);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    ck_assert_int_eq(pthread_attr_setstacksize(&attributes, _i ? 4 << 20 : 192 << 10), 0);
    ck_assert_int_eq(pthread_create(&thread, &attributes, multiply_in_thread, NULL), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    ck_assert_int_eq(gpu.calls, _i);
}
END_TEST

START_TEST(conjugating_a_real_matrix_changes_nothing)
{
    const double a[] = {1, 2, 3, 4}, b[] = {1, 0};
    double c[2];
    cblas_dgemm(CBLAS_ROW_MAJOR, CBLAS_CONJ_NO_TRANS, CBLAS_CONJ_NO_TRANS, 2, 1, 2, 1, a, 2, b, 1,
                0, c, 1);
    ck_assert(c[0] == 1 && c[1] == 3);
}
END_TEST

/* C' = B' A' is then C's other triangle. */
START_TEST(gemmt_by_rows_writes_its_own_triangle)
{
    const double a[] = {1, 2}, b[] = {3, 4};
    double c[] = {-1, -1, -1, -1};
    cblas_dgemmt(CBLAS_ROW_MAJOR, CBLAS_LOWER, CBLAS_NO_TRANS, CBLAS_TRANS, 2, 1, 1, a, 1, b, 1, 0,
                 c, 2);
    ck_assert(c[0] == 3 && c[1] == -1 && c[2] == 6 && c[3] == 8);
}
END_TEST

static bool repays(enum mm67_blas_operation operation, int m, int n, int k,
                   const mm67_device_info *card, int cores)
{
    const struct mm67_blas_call call = {.operation = operation,
                                        .type = MM67_F64,
                                        .m = m,
                                        .n = n,
                                        .k = k,
                                        .alpha = {1},
                                        .beta = {1}};
    return mm67_blas_gpu_seconds(&call, mm67_blas_gpu_rate(call.type, card), cores) <
           mm67_blas_flops(&call) / mm67_blas_guess_cpu_rate(&call, cores);
}

START_TEST(the_model_knows_what_repays_the_bus)
{
    const mm67_device_info h100 = {.capability = 90, .sm_count = 132};
    const mm67_device_info t4 = {.capability = 75, .sm_count = 40};
    for (enum mm67_blas_operation operation = 0; operation <= MM67_BLAS_POSV; operation++) {
        ck_assert(repays(operation, 8192, 8192, 8192, &h100, 16));
        ck_assert(!repays(operation, 8192, 8192, 8192, &t4, 16));
        ck_assert(!repays(operation, 256, 256, 256, &h100, 16));
    }
    ck_assert(repays(MM67_BLAS_GEMM, 4096, 4096, 4096, &h100, 16));
    ck_assert(!repays(MM67_BLAS_GEMM, 20000, 20000, 32, &h100, 16));
    ck_assert(!repays(MM67_BLAS_GEMM, 20000, 1, 20000, &h100, 1));
    ck_assert(!repays(MM67_BLAS_GETRS, 20000, 1, 20000, &h100, 1));
    ck_assert(!repays(MM67_BLAS_GETRF, 100000, 64, 100000, &h100, 16));
}
END_TEST

int main(void)
{
    setenv("CK_FORK", "yes", 1);
    Suite *suite = suite_create("blas");
    TCase *tcase = test_add_tcase(suite, "dispatch");
    tcase_add_checked_fixture(tcase, start_clean, NULL);
    tcase_add_loop_test(tcase, c_is_whole_after_any_failure, 0, 4 * TEST_COUNT(failures));
    tcase_add_loop_test(tcase, small_calls_do_not_start_cuda, 0, 4);
    tcase_add_loop_test(tcase, the_environment_gives_rank_and_precision, 0, 2);
    tcase_add_test(tcase, a_gpu_call_keeps_errno_and_the_exception_flags);
    tcase_add_loop_test(tcase, directed_rounding_and_traps_keep_a_call_from_the_gpu, 0, 2);
    tcase_add_loop_test(tcase, a_small_stack_keeps_a_call_from_the_gpu, 0, 2);
    tcase_add_test(tcase, conjugating_a_real_matrix_changes_nothing);
    tcase_add_test(tcase, gemmt_by_rows_writes_its_own_triangle);
    tcase_add_test(tcase, the_model_knows_what_repays_the_bus);
    return test_run(suite);
}
