/* Inputs whose rows overlap, as the windows of a convolution do. The kernel suite cannot lay them
 * out, since it draws each row on its own. */
#include "gpu/fixture.h"

enum { M = 70, N = 44, K = 75, SIGNAL = 8 * (M + K) };

static const int64_t layouts[][2] = {{1, 1}, {3, 1}, {8, 1}, {1, 3}, {1, 8}};

static mm67_matrix windows(void *signal, int64_t rows, const int64_t strides[2])
{
    mm67_matrix x = mm67_row_major(signal, MM67_F16, rows, K);
    x.row_stride = strides[0];
    x.col_stride = strides[1];
    return x;
}

static void assert_product(const float *c, const double *signal, const int64_t strides[2],
                           const char *kernel)
{
    for (int i = 0; i < M * N; i++) {
        double sum = 0;
        for (int l = 0; l < K; l++)
            sum += signal[i / N * strides[0] + l * strides[1]] *
                   signal[i % N * strides[0] + l * strides[1]];
        if (c[i] != sum)
            ck_abort_msg("%s: element %d is %g, not %g", kernel, i, c[i], sum);
    }
}

START_TEST(rows_may_overlap)
{
    const int64_t *const strides = layouts[_i];
    static double signal[SIGNAL];
    static uint16_t halves[SIGNAL];
    static float result[M * N];
    mm67_context *ctx = test_context();
    uint64_t state = 1;
    for (int i = 0; i < SIGNAL; i++)
        signal[i] = (double)test_random_below(&state, 9) - 4; /* so that sums are exact */
    ck_assert_ok(mm67_convert(halves, MM67_F16, signal, MM67_F64, SIGNAL));

    void *x, *sums;
    use_test_device();
    ck_assert_cuda(cudaMalloc(&x, sizeof halves));
    ck_assert_cuda(cudaMalloc(&sums, sizeof result));
    ck_assert_cuda(cudaMemcpy(x, halves, sizeof halves, cudaMemcpyHostToDevice));
    const mm67_matrix a = windows(x, M, strides), b = mm67_transposed(windows(x, N, strides)),
                      c = mm67_row_major(sums, MM67_F32, M, N);
    mm67_options options = MM67_OPTIONS_INIT;
    int ran = 0;
    for (int i = 0; (options.kernel = mm67_kernel_name(ctx, i)); i++) {
        ck_assert_cuda(cudaMemset(sums, 0xff, sizeof result));
        const mm67_status status = mm67_gemm(ctx, 1, &a, &b, 0, &c, &options);
        if (status == MM67_ERROR_UNSUPPORTED)
            continue;
        ck_assert_ok(status);
        ck_assert_cuda(cudaMemcpy(result, sums, sizeof result, cudaMemcpyDeviceToHost));
        assert_product(result, signal, strides, options.kernel);
        ran++;
    }
    ck_assert_int_gt(ran, 0);
    ck_assert_cuda(cudaFree(x));
    ck_assert_cuda(cudaFree(sums));
}
END_TEST

void add_window_tests(Suite *suite)
{
    tcase_add_loop_test(test_add_tcase(suite, "windows"), rows_may_overlap, 0, TEST_COUNT(layouts));
}
