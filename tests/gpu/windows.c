/* Inputs whose rows overlap, as the windows of a convolution do. The kernel suite cannot lay them
 * out, since it draws each row on its own. */
#include "gpu/fixture.h"

enum { M = 70, N = 68, K = 75, SIGNAL = 8 * (M + K) };

static const int64_t layouts[][2] = {{1, 1}, {3, 1}, {8, 1}, {1, 3}, {1, 8}};
static const mm67_type types[] = {MM67_F16, MM67_F32};

static mm67_matrix windows(void *signal, mm67_type type, int64_t rows, const int64_t strides[2])
{
    mm67_matrix x = mm67_row_major(signal, type, rows, K);
    x.row_stride = strides[0];
    x.col_stride = strides[1];
    return x;
}

/* A and B are both views of the signal. */
static void assert_each_kernel(const mm67_matrix *a, const mm67_matrix *b, const mm67_matrix *c,
                               const double *signal)
{
    static float expected[M * N], result[M * N];
    for (int i = 0; i < M * N; i++) {
        expected[i] = 0;
        for (int l = 0; l < K; l++)
            expected[i] += (float)(signal[i / N * a->row_stride + l * a->col_stride] *
                                   signal[l * b->row_stride + i % N * b->col_stride]);
    }

    mm67_context *ctx = test_context();
    mm67_options options = MM67_OPTIONS_INIT;
    options.precision = a->type == MM67_F32 ? MM67_PRECISION_TF32 : MM67_PRECISION_DEFAULT;
    int ran = 0;
    for (int i = 0; (options.kernel = mm67_kernel_name(ctx, i)); i++) {
        ck_assert_cuda(cudaMemset(c->data, 0xff, sizeof result));
        const mm67_status status = mm67_gemm(ctx, 1, a, b, 0, c, &options);
        if (status == MM67_ERROR_UNSUPPORTED)
            continue;
        ck_assert_ok(status);
        ck_assert_cuda(cudaMemcpy(result, c->data, sizeof result, cudaMemcpyDeviceToHost));
        for (int j = 0; j < M * N; j++)
            if (result[j] != expected[j])
                ck_abort_msg("%s: element %d is %g, not %g", options.kernel, j, result[j],
                             expected[j]);
        ran++;
    }
    ck_assert_int_gt(ran, 0);
}

START_TEST(rows_may_overlap)
{
    const mm67_type type = types[_i];
    static double signal[SIGNAL];
    static float elements[SIGNAL];
    uint64_t state = 1;
    for (int i = 0; i < SIGNAL; i++)
        signal[i] = (double)test_random_below(&state, 9) - 4; /* so that sums are exact */
    ck_assert_ok(mm67_convert(elements, type, signal, MM67_F64, SIGNAL));

    void *x, *sums;
    use_test_device();
    ck_assert_cuda(cudaMalloc(&x, sizeof elements));
    ck_assert_cuda(cudaMalloc(&sums, sizeof(float[M * N])));
    ck_assert_cuda(cudaMemcpy(x, elements, sizeof elements, cudaMemcpyHostToDevice));
    const mm67_matrix c = mm67_row_major(sums, MM67_F32, M, N);
    for (int i = 0; i < (int)TEST_COUNT(layouts); i++)
        for (int j = 0; j < (int)TEST_COUNT(layouts); j++) {
            const mm67_matrix a = windows(x, type, M, layouts[i]),
                              b = mm67_transposed(windows(x, type, N, layouts[j]));
            assert_each_kernel(&a, &b, &c, signal);
        }
    ck_assert_cuda(cudaFree(x));
    ck_assert_cuda(cudaFree(sums));
}
END_TEST

void add_window_tests(Suite *suite)
{
    tcase_add_loop_test(test_add_tcase(suite, "windows"), rows_may_overlap, 0, TEST_COUNT(types));
}
