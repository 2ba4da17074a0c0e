/* Running out of device memory, and not causing that. */
#include "gpu/fixture.h"

#include <malloc.h>

enum { MOST_BLOCKS = 256 };

/* Takes all that is left, in ever smaller blocks, and returns how many. */
static int take_all_memory(void *blocks[MOST_BLOCKS])
{
    int count = 0;
    for (size_t bytes = (size_t)1 << 40; bytes >= (size_t)1 << 16; bytes /= 2)
        while (count < MOST_BLOCKS && mm67_alloc(test_context(), &blocks[count], bytes) == MM67_OK)
            count++;
    return count;
}

/* Returns whether the call failed, which it must do cleanly. */
static bool fails_or_is_right(struct test_product *p)
{
    const mm67_status status = test_product_run(p);
    if (status == MM67_OK) {
        test_assert_right(p);
        return false;
    }
    ck_assert_msg(status == MM67_ERROR_MEMORY, "error %d: %s", status, mm67_last_error());
    test_assert_untouched(p);
    return true;
}

/* The first product has host operands, so at least that one cannot do without memory. */
START_TEST(no_memory_is_a_clean_error)
{
    static struct test_product products[PATHS];
    void *blocks[MOST_BLOCKS];
    for (int path = 0; path < PATHS; path++) {
        struct test_case spec = path_case(path);
        spec.beta = 1;
        spec.a.on_host = spec.c.on_host = path == PATH_PLAIN;
        spec.workspace = path == PATH_ODD;
        ck_assert_ok(mm67_context_create(&products[path].ctx, test_device()));
        prepare_path(&products[path], spec);
    }
    ck_assert_ok(test_product_run(&products[PATH_ODD]));
    ck_assert_ok(test_product_fill(&products[PATH_ODD]));

    const int count = take_all_memory(blocks);
    bool failed[PATHS];
    for (int path = 0; path < PATHS; path++)
        failed[path] = fails_or_is_right(&products[path]);
    for (int i = 0; i < count; i++)
        ck_assert_ok(mm67_free(test_context(), blocks[i]));

    ck_assert_msg(failed[PATH_PLAIN], "host operands were staged without memory");
    ck_assert_msg(!failed[PATH_ODD], "a call with a workspace needed more");
    for (int path = 0; path < PATHS; path++) {
        ck_assert_msg(!failed[path] || !fails_or_is_right(&products[path]),
                      "path %d still fails: %s", path, mm67_last_error());
        test_product_release(&products[path]);
        mm67_context_destroy(products[path].ctx);
    }
}
END_TEST

struct usage {
    int64_t device, heap; /* bytes */
};

static struct usage measure(void)
{
    size_t available = 0;
    size_t total = 0;
    ck_assert_cuda(cudaDeviceSynchronize());
    ck_assert_cuda(cudaMemGetInfo(&available, &total));
    const struct mallinfo2 heap = mallinfo2();
    return (struct usage){(int64_t)(total - available), (int64_t)(heap.uordblks + heap.hblkhd)};
}

/* The first pass lets pools and the driver's tables reach their size. */
static void assert_no_growth(void (*pass)(struct test_product *), struct test_product *products,
                             int64_t heap_allowance)
{
    pass(products);
    const struct usage before = measure();
    pass(products);
    const struct usage after = measure();
    ck_assert_int_le(after.device, before.device);
    ck_assert_int_le(after.heap, before.heap + heap_allowance);
}

enum { CALLS = 10000, CONTEXTS = 100 };

static void many_calls(struct test_product *products)
{
    mm67_status status = MM67_OK;
    for (int call = 0; call < CALLS && status == MM67_OK; call++)
        status = test_product_run(&products[call % 100 ? call % PATHS : PATHS]);
    ck_assert_ok(status);
}

static void many_contexts(struct test_product *products)
{
    for (int i = 0; i < CONTEXTS; i++) {
        struct test_product *p = &products[i % 10 ? PATH_DEEP : PATHS];
        ck_assert_ok(mm67_context_create(&p->ctx, test_device()));
        ck_assert_ok(test_product_run(p));
        mm67_context_destroy(p->ctx);
        p->ctx = test_context();
    }
}

START_TEST(memory_does_not_grow)
{
    static struct test_product products[PATHS + 1]; /* the last has host operands */
    use_test_device();
    for (int path = 0; path <= PATHS; path++) {
        struct test_case spec = path_case(path % PATHS);
        spec.a.on_host = spec.c.on_host = path == PATHS;
        products[path].ctx = test_context();
        test_prepare(&products[path], &spec);
    }
    /* Less than the smallest block that malloc gives, for each call; or than a context. */
    assert_no_growth(many_calls, products, INT64_C(16) * CALLS);
    assert_no_growth(many_contexts, products, INT64_C(256) * CONTEXTS);
    for (int path = 0; path <= PATHS; path++) {
        test_assert_right(&products[path]);
        test_product_release(&products[path]);
    }
}
END_TEST

START_TEST(a_host_product_gives_its_memory_back)
{
    enum { SIDE = 16384, KEPT = 128 << 20 };
    float *ones = test_calloc(SIDE, sizeof *ones),
          *c_data = test_calloc((size_t)SIDE * SIDE, sizeof *ones);
    for (int i = 0; i < SIDE; i++)
        ones[i] = 1;
    const mm67_matrix a = mm67_row_major(ones, MM67_F32, SIDE, 1), b = mm67_transposed(a),
                      c = mm67_row_major(c_data, MM67_F32, SIDE, SIDE);
    const mm67_options options = {.size = sizeof options,
                                  .stream = _i ? cudaStreamPerThread : NULL};
    mm67_gemm_info info;
    ck_assert_ok(mm67_gemm_query(test_context(), 1, &a, &b, 0, &c, &options, &info, sizeof info));
    ck_assert_uint_gt(info.workspace_size, 2 * KEPT);
    use_test_device();
    const int64_t before = measure().device;
    size_t available = 0, total = 0;
    ck_assert_ok(mm67_gemm(test_context(), 1, &a, &b, 0, &c, &options));
    ck_assert_cuda(cudaMemGetInfo(&available, &total)); /* without a wait, as under libmm67-blas */
    ck_assert_int_le((int64_t)(total - available) - before, KEPT + (16 << 20));
    ck_assert_float_eq(c_data[(size_t)SIDE * SIDE - 1], 1);
    free(ones);
    free(c_data);
}
END_TEST

void add_exhaustion_tests(Suite *suite)
{
    TCase *tcase = test_add_tcase(suite, "exhaustion");
    tcase_add_test(tcase, no_memory_is_a_clean_error);
    tcase_add_test(tcase, memory_does_not_grow);
    tcase_add_loop_test(tcase, a_host_product_gives_its_memory_back, 0, 2);
}
