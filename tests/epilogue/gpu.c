/* A user's epilogue, from its cubin and from its PTX, behind every kernel. */
#include "device/runtime.h"
#include "function.h"
#include "gpu/planning.h"
#include "support/harness.h"
#include "support/product.h"

#include <stdlib.h>

static mm67_module *load(const char *path, uint32_t flags)
{
    mm67_module *module;
    const mm67_module_options options = {sizeof options, flags | MM67_MODULE_NO_CACHE, 0};
    ck_assert_ok(mm67_module_load(test_context(), &module, path, &options));
    return module;
}

static mm67_module *load_function(bool from_ptx)
{
    return load("tests/epilogue/function", from_ptx ? MM67_MODULE_NO_CUBIN : 0);
}

/* Undoes the epilogue, so that what is left can be judged as an ordinary product, and takes the one
 * visit that each element should have had from its count. A group counts as a matrix. */
static void remove_weights(const struct test_product *p, uint32_t *counts)
{
    const mm67_matrix c = test_operand_in(&p->c, p->c.after);
    for (int64_t batch = 0, end = 0; batch < p->spec.batch; batch++)
        for (int64_t i = test_rows_of(p, batch, &end); i < end; i++)
            for (int64_t j = 0; j < c.cols; j++) {
                test_set(&c, batch, i, j, test_get(&c, batch, i, j) / TEST_WEIGHT(batch, i, j));
                counts[(batch * c.rows + i) * c.cols + j]--;
            }
}

/* False if the named kernel does not take the product. */
static bool check(struct test_product *p, const struct test_case *spec, const mm67_module *module,
                  uint64_t budget)
{
    mm67_gemm_info info;
    ck_assert_ok(test_product_place(p, spec));
    p->options.epilogue = module;
    p->options.memory_budget = budget;
    if (spec->kernel && test_product_query(p, &info) == MM67_ERROR_UNSUPPORTED)
        return false;
    ck_assert_ok(test_product_fill(p));

    const size_t elements = (size_t)(p->spec.batch * spec->m * p->c.view.cols);
    const size_t bytes = sizeof(struct test_extents) + (elements + 1) * sizeof(uint32_t);
    struct test_extents *data = test_calloc(bytes, 1);
    *data =
        (struct test_extents){(int32_t)p->spec.batch, (int32_t)spec->m, (int32_t)p->c.view.cols};
    ck_assert_ok(mm67_alloc(p->ctx, &p->options.epilogue_data, bytes));
    ck_assert_ok(mm67_copy(p->ctx, p->options.epilogue_data, data, bytes, NULL));
    ck_assert_ok(test_product_run(p));
    ck_assert_ok(mm67_copy(p->ctx, data, p->options.epilogue_data, bytes, NULL));
    ck_assert_ok(mm67_free(p->ctx, p->options.epilogue_data));

    uint32_t *counts = (uint32_t *)(data + 1);
    ck_assert_ok(test_product_fetch(p));
    remove_weights(p, counts);
    size_t miscounted = 0;
    for (size_t i = 0; i <= elements; i++)
        miscounted += counts[i] != 0;
    free(data);
    if (!test_product_verify(p, stderr) || miscounted) {
        test_product_describe(p, stderr);
        test_product_query(p, &info);
        ck_abort_msg("%s is wrong, with %zu elements not visited once", info.kernel, miscounted);
    }
    return true;
}

static const struct {
    mm67_type type;
    int32_t precision;
} inputs[] = {{MM67_BF16, 0},
              {MM67_F32, MM67_PRECISION_TF32},
              {MM67_F32, MM67_PRECISION_SPLIT},
              {MM67_F64, 0},
              {MM67_F8E4M3, 0},
              {MM67_I8, 0}};

static struct test_case product_of(int input, int64_t m, int64_t n, int64_t k, int64_t batch)
{
    const mm67_type type = inputs[input].type;
    return (struct test_case){.type = type,
                              .c_type = mm67_type_size(type) == 1 ? MM67_F32 : type,
                              .precision = inputs[input].precision,
                              .m = m,
                              .n = n,
                              .k = k,
                              .batch = batch,
                              .alpha = 1,
                              .a.align = 16,
                              .b = {.align = 16, .col_major = true},
                              .c.align = 16};
}

START_TEST(follows_every_kernel)
{
    mm67_module *module = load_function(_i);
    struct test_product p = {.ctx = test_context()};
    const char *kernel;
    int checked = 0;
    for (int i = 0; (kernel = mm67_kernel_name(p.ctx, i)); i++)
        for (int input = 0; input < TEST_COUNT(inputs); input++) {
            struct test_case spec = product_of(input, 277, 301, 72, 2);
            spec.kernel = kernel;
            spec.c.col_major = checked % 2;
            spec.beta = checked % 3 == 0;
            spec.bias.extent = checked % 5 == 0 ? TEST_PER_COL : TEST_ABSENT;
            spec.activation = checked % 5 == 0 ? MM67_ACTIVATION_RELU : MM67_ACTIVATION_NONE;
            checked += check(&p, &spec, module, 0);
        }
    ck_assert_int_ge(checked, TEST_COUNT(inputs));
    test_product_release(&p);
    mm67_module_unload(module);
}
END_TEST

/* With beta 0 and a 16-bit C, the Hopper kernels call it on whole strips, and then on the edges. */
START_TEST(follows_whole_strips_in_both_orders)
{
    mm67_module *module = load_function(false);
    struct test_product p = {.ctx = test_context()};
    const char *kernel;
    int checked = 0;
    for (int i = 0; (kernel = mm67_kernel_name(p.ctx, i)); i++)
        for (int input = 0; input < TEST_COUNT(inputs); input++) {
            struct test_case spec = product_of(input, 536, 552, 72, 1);
            if (mm67_type_size(spec.type) > 2)
                continue;
            spec.c_type = MM67_BF16;
            spec.kernel = kernel;
            spec.c.col_major = _i;
            spec.max_sms = 4;
            checked += check(&p, &spec, module, 0);
        }
    ck_assert_int_gt(checked, 0);
    test_product_release(&p);
    mm67_module_unload(module);
}
END_TEST

/* No k, a k to be split, a tail to be shared, and a batch that would otherwise be folded. */
START_TEST(follows_every_plan)
{
    static const int64_t shapes[][4] = {
        {9, 7, 0, 2}, {3, 200, 8192, 1}, {1100, 2100, 520, 1}, {5, 33, 16, 40}, {1, 1, 1, 1}};
    mm67_module *module = load_function(false);
    struct test_product p = {.ctx = test_context()};
    for (int input = 0; input < TEST_COUNT(inputs); input++)
        for (int i = 0; i < TEST_COUNT(shapes); i++) {
            const int64_t *s = shapes[i];
            struct test_case spec = product_of(input, s[0], s[1], s[2], s[3]);
            spec.b.shared = true;
            spec.c.align = 0;
            check(&p, &spec, module, 0);
        }
    test_product_release(&p);
    mm67_module_unload(module);
}
END_TEST

START_TEST(follows_block_scales_gating_and_groups)
{
    mm67_module *module = load_function(_i);
    struct test_product p = {.ctx = test_context()};
    for (int input = 0; input < TEST_COUNT(inputs); input++)
        for (int set = 1; set < TEST_FEATURE_SETS; set++) {
            struct test_case spec =
                product_of(input, set % 3 ? 200 : 9, set % 2 ? 272 : 142, 272, 3);
            if (set & TEST_SCALED && spec.type != MM67_F8E4M3)
                continue;
            spec.a_scale.present = spec.b_scale.present = set & TEST_SCALED;
            spec.flags = set & TEST_GATED ? MM67_FLAG_GATED : 0;
            spec.routing = set & TEST_GROUPED ? TEST_SHORT : TEST_UNGROUPED;
            spec.activation = MM67_ACTIVATION_RELU;
            check(&p, &spec, module, 0);
        }
    test_product_release(&p);
    mm67_module_unload(module);
}
END_TEST

START_TEST(counts_from_the_callers_c_in_host_tiles)
{
    mm67_module *module = load_function(false);
    struct test_product p = {.ctx = test_context()};
    for (int i = 0; i < 2 * TEST_COUNT(inputs); i++) {
        struct test_case spec = product_of(i / 2, 300, 410, i % 3 ? 20 : 900, 2);
        spec.a.on_host = spec.b.on_host = spec.c.on_host = true;
        spec.c.col_major = i % 2;
        check(&p, &spec, module, 512 << 10);
    }
    test_product_release(&p);
    mm67_module_unload(module);
}
END_TEST

/* Where k is cut, the function follows the partials. */
START_TEST(counts_from_the_callers_c_in_panels)
{
    mm67_module *module = load_function(false);
    struct test_product p = {.ctx = test_context()};
    const bool long_k = _i & 1, invariant = _i & 2;
    const int64_t usual = limit_scratch(p.ctx, 1);
    for (int i = 0; i < 2 * TEST_COUNT(inputs); i++) {
        struct test_case spec = product_of(i / 2, 300, 410, long_k ? 600 : 72, 2);
        spec.flags = invariant ? MM67_FLAG_BATCH_INVARIANT : 0;
        spec.a.offset = i % 3 != 0;
        spec.c.col_major = i % 2;
        check(&p, &spec, module, 0);
        const unsigned least = invariant ? invariant_cuts(&p, long_k) : 0;
        ck_assert_uint_eq(cuts_of(&p) & least, least);
    }
    limit_scratch(p.ctx, usual);
    test_product_release(&p);
    mm67_module_unload(module);
}
END_TEST

/* A user's kernel may hold no wait, or load before it. Graphs mark an overlap on their edges, and
 * the old way to list those refuses a marked one. */
START_TEST(never_overlaps_the_kernel_before)
{
    mm67_module *module = load_function(true);
    struct test_product p = {.ctx = test_context(), .options.stream = cudaStreamPerThread};
    struct test_case spec = product_of(0, 256, 256, 64, 1);
    CUresult (*get_edges)(CUgraph, CUgraphNode *, CUgraphNode *, size_t *);
    *(void **)&get_edges = mm67_driver_function("cuGraphGetEdges", 12000);
    test_prepare(&p, &spec);
    p.options.epilogue = module;
    cudaGraph_t graph;
    ck_assert_int_eq(cudaSetDevice(test_device()), 0);
    ck_assert_int_eq(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal), 0);
    ck_assert_ok(test_product_run(&p));
    ck_assert_int_eq(cudaStreamEndCapture(cudaStreamPerThread, &graph), 0);
    CUgraphNode from[8], to[8];
    size_t count = TEST_COUNT(from);
    ck_assert_int_eq(get_edges(graph, from, to, &count), CUDA_SUCCESS);
    ck_assert_uint_gt(count, 0);
}
END_TEST

START_TEST(is_refused_after_a_reset)
{
    mm67_module *module = load_function(true);
    struct test_product p = {.ctx = test_context()};
    const struct test_case spec = product_of(0, 40, 40, 40, 1);
    mm67_function *function;
    ck_assert_int_eq(cudaSetDevice(test_device()), 0);
    ck_assert_int_eq(cudaDeviceReset(), 0);
    test_prepare(&p, &spec);
    p.options.epilogue = module;
    ck_assert_fails(test_product_run(&p), MM67_ERROR_ARGUMENT, "was reset");
    ck_assert_fails(mm67_module_function(module, "any", &function), MM67_ERROR_ARGUMENT,
                    "was reset");
    mm67_module_unload(module);
    check(&p, &spec, module = load_function(true), 0);
    mm67_module_unload(module);
}
END_TEST

START_TEST(refusals)
{
    struct test_product p = {.ctx = test_context()};
    mm67_module *module = load_function(false), *other = load("examples/add1", 0);
    test_prepare(&p, &(struct test_case){.type = MM67_F16, .m = 4, .n = 4, .k = 4, .alpha = 1});
    p.options.epilogue = module;
    ck_assert_fails(test_product_run(&p), MM67_ERROR_UNSUPPORTED, "MM67_EPILOGUE_TYPES");
    p.options.epilogue = other;
    ck_assert_fails(test_product_run(&p), MM67_ERROR_ARGUMENT, "mm67/epilogue.cuh");
    test_assert_untouched(&p);

    const struct test_case spec = product_of(0, 4, 4, 4, 1);
    mm67_context *cpu;
    test_prepare(&p, &spec);
    p.options.epilogue = module;
    ck_assert_ok(mm67_context_create(&cpu, MM67_DEVICE_CPU));
    ck_assert_fails(mm67_gemm(cpu, 1, &p.a.view, &p.b.view, 0, &p.c.view, &p.options),
                    MM67_ERROR_UNSUPPORTED, "the CPU");
    mm67_context_destroy(cpu);
    mm67_module_unload(other);
    mm67_module_unload(module);

    ck_assert_fails(mm67_module_load(p.ctx, &module, "tests/epilogue/stale", NULL),
                    MM67_ERROR_UNSUPPORTED,
                    "(0.0.9; this is " PACKAGE_VERSION "); rebuild it: nvcc");
    ck_assert_ptr_nonnull(strstr(mm67_last_error(), " 'tests/epilogue/stale.cu'"));
    ck_assert_ptr_null(module);
    test_product_release(&p);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("user's epilogue");
    TCase *tcase = test_add_tcase(suite, "epilogue");
    tcase_add_loop_test(tcase, follows_every_kernel, 0, 2);
    tcase_add_loop_test(tcase, follows_whole_strips_in_both_orders, 0, 2);
    tcase_add_test(tcase, follows_every_plan);
    tcase_add_loop_test(test_add_tcase(suite, "models"), follows_block_scales_gating_and_groups, 0,
                        2);
    tcase_add_test(tcase, counts_from_the_callers_c_in_host_tiles);
    tcase_add_loop_test(tcase, counts_from_the_callers_c_in_panels, 0, 4);
    tcase_add_test(tcase, never_overlaps_the_kernel_before);
    tcase_add_test(tcase, is_refused_after_a_reset);
    tcase_add_test(tcase, refusals);
    return test_run_on_gpus(suite);
}
