/* Host operands on a GPU: tiles, budgets, pinned memory, progress, and failures on the way. */
#include "support/harness.h"
#include "support/product.h"

#include <cuda_runtime_api.h>
#include <stdatomic.h>
#include <stdlib.h>

/* The linker sends the library's copies here, so that one of them can be made to fail. */
static atomic_int copies_until_fault, direct_copies;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(cudaMemcpyAsync) __real_cudaMemcpyAsync, __wrap_cudaMemcpyAsync;
__typeof__(cudaMemcpy2DAsync) __real_cudaMemcpy2DAsync, __wrap_cudaMemcpy2DAsync;

cudaError_t __wrap_cudaMemcpyAsync(void *to, const void *from, size_t bytes,
                                   enum cudaMemcpyKind kind, cudaStream_t stream)
{
    if (kind == cudaMemcpyDeviceToHost && --copies_until_fault == 0)
        return cudaErrorLaunchFailure;
    return __real_cudaMemcpyAsync(to, from, bytes, kind, stream);
}

cudaError_t __wrap_cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                                     size_t width, size_t height, enum cudaMemcpyKind kind,
                                     cudaStream_t stream)
{
    direct_copies++;
    return __real_cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, stream);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static const struct test_layout on_host = {.on_host = true};

static bool one_in(uint64_t *state, int64_t n)
{
    return test_random_below(state, n) == 0;
}

static struct test_layout random_layout(uint64_t *state, bool input)
{
    struct test_layout layout = {.on_host = !one_in(state, 5)};
    layout.col_major = one_in(state, 2);
    layout.pad = one_in(state, 2) ? 3 : 0;
    layout.gap = one_in(state, 2) ? 5 : 0;
    layout.offset = one_in(state, 3);
    layout.skip = one_in(state, 6);
    layout.shared = input && one_in(state, 3);
    layout.same_rows = input && one_in(state, 12);
    layout.same_cols = input && one_in(state, 12);
    return layout;
}

static struct test_vector random_vector(uint64_t *state, enum test_extent extent)
{
    const struct test_vector vector = {one_in(state, 4) ? TEST_SCALAR : extent,
                                       .layout.on_host = true};
    return one_in(state, 2) ? vector : (struct test_vector){TEST_ABSENT};
}

static struct test_case random_case(uint64_t *state)
{
    static const mm67_type types[] = {MM67_F64,  MM67_F32,    MM67_F16,
                                      MM67_BF16, MM67_F8E4M3, MM67_I8};
    static const int64_t sizes[] = {1, 2, 17, 64, 129, 300};
    struct test_case spec = {.seed = test_random(state), .alpha = 1};
    spec.type = types[test_random_below(state, TEST_COUNT(types))];
    spec.m = sizes[test_random_below(state, TEST_COUNT(sizes))];
    spec.n = sizes[test_random_below(state, TEST_COUNT(sizes))];
    spec.k = one_in(state, 15) ? 0 : sizes[test_random_below(state, TEST_COUNT(sizes))];
    spec.batch =
        one_in(state, 3) ? 2 + test_random_below(state, 20000 / (spec.m * spec.n + 300) + 2) : 1;
    spec.beta = one_in(state, 2);
    spec.flags = one_in(state, 5) ? MM67_FLAG_BATCH_INVARIANT : 0;
    spec.a = random_layout(state, true);
    spec.b = random_layout(state, true);
    spec.c = random_layout(state, false);
    if (spec.type != MM67_I8 && one_in(state, 2)) {
        spec.alpha = -0.5;
        spec.row_scale = random_vector(state, TEST_PER_ROW);
        spec.col_scale = random_vector(state, TEST_PER_COL);
        spec.bias = random_vector(state, one_in(state, 2) ? TEST_PER_ROW : TEST_PER_COL);
        spec.activation = MM67_ACTIVATION_RELU;
    }
    return spec;
}

START_TEST(any_layout_in_any_budget)
{
    static const uint64_t budgets[] = {0, 128 << 10, 512 << 10, 2 << 20};
    struct test_product p = {.ctx = test_context()};
    uint64_t state = 67;
    for (int i = 0; i < 300; i++) {
        const struct test_case spec = random_case(&state);
        test_prepare(&p, &spec);
        p.options.memory_budget = budgets[i % TEST_COUNT(budgets)];
        if (spec.flags)
            p.options.memory_budget *= 8;
        ck_assert_ok(test_product_run(&p));
        test_assert_right(&p);
    }
    test_product_release(&p);
}
END_TEST

/* Enough bytes for several threads, and more than one tile of the usual size. */
static const struct {
    int64_t m, n, k, batch;
    uint64_t budget;
} large[] = {
    {2100, 4200, 300, 1, 0},       {1500, 1300, 1100, 1, 9 << 20}, {3000, 2600, 260, 1, 12 << 20},
    {40, 50, 100000, 1, 0},        {1000000, 3, 5, 1, 0},          {1, 3000000, 1, 1, 0},
    {12, 10, 14, 30000, 16 << 20},
};

START_TEST(many_threads_and_tiles)
{
    struct test_product p = {.ctx = test_context()};
    for (int i = 0; i < TEST_COUNT(large); i++) {
        const struct test_case spec = {.type = MM67_F32,
                                       .m = large[i].m,
                                       .n = large[i].n,
                                       .k = large[i].k,
                                       .batch = large[i].batch,
                                       .alpha = 2,
                                       .beta = i % 2,
                                       .a = on_host,
                                       .b = {.on_host = true, .col_major = i % 3 == 1},
                                       .c = {.on_host = true, .col_major = i % 3 == 2}};
        test_prepare(&p, &spec);
        p.options.memory_budget = large[i].budget;
        ck_assert_ok(test_product_run(&p));
        test_assert_right(&p);
    }
    test_product_release(&p);
}
END_TEST

static struct test_case all_on_host(int64_t m, int64_t n, int64_t k)
{
    return (struct test_case){.type = MM67_F64,
                              .m = m,
                              .n = n,
                              .k = k,
                              .alpha = 1,
                              .beta = 1,
                              .a = on_host,
                              .b = {.on_host = true, .pad = 5},
                              .c = {.on_host = true, .pad = 1, .col_major = true}};
}

START_TEST(pinned_operands_skip_the_buffers)
{
    struct test_product p = {.ctx = test_context()};
    const struct test_case spec = all_on_host(2200, 700, 500);
    test_prepare(&p, &spec);
    struct test_operand *operands[] = {&p.a, &p.b, &p.c};
    unsigned char *pinned[3];
    ck_assert_int_eq(cudaSetDevice(test_device()), cudaSuccess);
    for (int i = 0; i < 3; i++) {
        ck_assert_int_eq(cudaMallocHost((void **)&pinned[i], operands[i]->bytes), cudaSuccess);
        memcpy(pinned[i], operands[i]->before, operands[i]->bytes);
    }
    const mm67_matrix a = test_operand_in(&p.a, pinned[0]), b = test_operand_in(&p.b, pinned[1]);
    const mm67_matrix c = test_operand_in(&p.c, pinned[2]);
    copies_until_fault = 1;
    ck_assert_ok(mm67_gemm(p.ctx, 1, &a, &b, 1, &c, NULL));
    ck_assert_int_ge(direct_copies, 4);
    memcpy(p.c.after, pinned[2], p.c.bytes);
    test_assert_right(&p);
    for (int i = 0; i < 3; i++)
        cudaFreeHost(pinned[i]);
    test_product_release(&p);
}
END_TEST

START_TEST(the_budget_bounds_the_workspace)
{
    struct test_product p = {.ctx = test_context()};
    const struct test_case spec = all_on_host(600, 500, 700);
    test_prepare(&p, &spec);
    p.options.memory_budget = 1 << 20;
    p.options.flags = MM67_FLAG_NO_ALLOC;
    ck_assert_fails(test_product_run(&p), MM67_ERROR_MEMORY, "workspace");
    test_assert_untouched(&p);

    mm67_gemm_info info;
    ck_assert_ok(test_product_query(&p, &info));
    ck_assert_uint_lt(info.workspace_size, p.options.memory_budget + 256);
    ck_assert_ok(mm67_alloc(p.ctx, &p.options.workspace, info.workspace_size));
    p.options.workspace_size = info.workspace_size;
    ck_assert_ok(test_product_run(&p));
    test_assert_right(&p);

    p.options.memory_budget = 100;
    ck_assert_fails(test_product_run(&p), MM67_ERROR_MEMORY, "memory_budget is 100");
    ck_assert_ok(mm67_free(p.ctx, p.options.workspace));
    test_product_release(&p);
}
END_TEST

struct coverage {
    int64_t cols;
    unsigned char *times; /* that each element was reported */
    double fraction;
};

static void cover(void *user, const mm67_progress *block)
{
    struct coverage *coverage = user;
    ck_assert_double_gt(block->fraction, coverage->fraction);
    coverage->fraction = block->fraction;
    for (int64_t i = block->first_row; i < block->first_row + block->rows; i++)
        for (int64_t j = block->first_col; j < block->first_col + block->cols; j++)
            coverage->times[i * coverage->cols + j]++;
}

/* With positive data every element that is written changes. */
START_TEST(c_changes_in_the_reported_blocks_alone)
{
    struct test_product p = {.ctx = test_context()};
    struct test_case spec = all_on_host(2100, 4200, 8);
    spec.data = TEST_POSITIVE;
    test_prepare(&p, &spec);
    struct coverage coverage = {spec.n, test_calloc((size_t)(spec.m * spec.n), 1), 0};
    p.options.progress = cover;
    p.options.progress_user = &coverage;
    copies_until_fault = _i ? 8 + 4 * _i : 0; /* after more chunks than there are buffers */
    if (_i == 0)
        ck_assert_ok(test_product_run(&p));
    else
        ck_assert_fails(test_product_run(&p), MM67_ERROR_DEVICE, "copy a tile");
    ck_assert(coverage.fraction > 0 && (coverage.fraction == 1) == (_i == 0));

    const mm67_matrix before = test_operand_in(&p.c, p.c.before);
    int64_t wrong = 0;
    for (int64_t j = 0; j < spec.n; j++)
        for (int64_t i = 0; i < spec.m; i++) {
            const bool changed = *(double *)test_element(&before, 0, i, j) !=
                                 *(double *)test_element(&p.c.view, 0, i, j);
            wrong += coverage.times[i * spec.n + j] != changed;
        }
    ck_assert_int_eq(wrong, 0);
    free(coverage.times);
    test_product_release(&p);
}
END_TEST

START_TEST(a_capturing_stream_is_refused)
{
    struct test_product p = {.ctx = test_context()};
    const struct test_case spec = all_on_host(9, 8, 7);
    test_prepare(&p, &spec);
    cudaStream_t stream;
    cudaGraph_t graph;
    ck_assert_int_eq(cudaSetDevice(test_device()), cudaSuccess);
    ck_assert_int_eq(cudaStreamCreate(&stream), cudaSuccess);
    ck_assert_int_eq(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    p.options.stream = stream;
    ck_assert_fails(test_product_run(&p), MM67_ERROR_UNSUPPORTED, "captured");
    ck_assert_int_eq(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    ck_assert_ok(test_product_run(&p));
    test_assert_right(&p);
    cudaGraphDestroy(graph);
    cudaStreamDestroy(stream);
    test_product_release(&p);
}
END_TEST

START_TEST(device_memory_is_not_taken_for_the_hosts)
{
    struct test_product p = {.ctx = test_context()};
    test_prepare(&p, &(struct test_case){.type = MM67_F32, .m = 4, .n = 4, .k = 4, .alpha = 1});
    mm67_context *cpu;
    ck_assert_ok(mm67_context_create(&cpu, MM67_DEVICE_CPU));
    ck_assert_fails(mm67_gemm(cpu, 1, &p.a.view, &p.b.view, 0, &p.c.view, NULL),
                    MM67_ERROR_ARGUMENT, "a.data is memory of a GPU");
    p.b.view.memory = MM67_MEMORY_HOST;
    ck_assert_fails(test_product_run(&p), MM67_ERROR_ARGUMENT, "b.memory is MM67_MEMORY_HOST");
    mm67_context_destroy(cpu);
    test_product_release(&p);
}
END_TEST

/* Large enough for an H100 to do half of k for all of C first; see staging/partition.h. */
START_TEST(sums_may_wait_on_the_device)
{
    test_check(test_context(), &(struct test_case){.type = MM67_F64,
                                                   .m = 4100,
                                                   .n = 4111,
                                                   .k = 7001,
                                                   .alpha = 2,
                                                   .beta = _i * -0.5,
                                                   .a = on_host,
                                                   .b = on_host,
                                                   .c = on_host});
}
END_TEST

static void no_fault(void)
{
    copies_until_fault = 0;
}

int main(void)
{
    Suite *suite = suite_create("host operands");
    TCase *tcase = test_add_tcase(suite, "host");
    tcase_add_checked_fixture(tcase, NULL, no_fault);
    tcase_add_test(tcase, any_layout_in_any_budget);
    tcase_add_test(tcase, many_threads_and_tiles);
    tcase_add_loop_test(tcase, sums_may_wait_on_the_device, 0, 2);
    tcase_add_test(tcase, pinned_operands_skip_the_buffers);
    tcase_add_test(tcase, the_budget_bounds_the_workspace);
    tcase_add_loop_test(tcase, c_changes_in_the_reported_blocks_alone, 0, 3);
    tcase_add_test(tcase, a_capturing_stream_is_refused);
    tcase_add_test(tcase, device_memory_is_not_taken_for_the_hosts);
    return test_run_on_gpus(suite);
}
