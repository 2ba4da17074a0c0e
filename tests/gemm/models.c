/* Block scales, gating and groups beyond one call on the device: graphs, batch invariance, panels,
 * host operands and infinite scales. */
#include "gpu/fixture.h"
#include "support/routing.h"

#include <math.h>
#include <stdlib.h>

static const struct layer {
    mm67_type type, c_type;
    int features;
} layers[] = {
    {MM67_BF16, MM67_BF16, TEST_GROUPED},
    {MM67_BF16, MM67_F32, TEST_GATED},
    {MM67_F16, MM67_F32, TEST_GROUPED | TEST_GATED},
    {MM67_F8E4M3, MM67_F32, TEST_SCALED},
    {MM67_F8E5M2, MM67_BF16, TEST_SCALED | TEST_GATED},
    {MM67_F8E4M3, MM67_F32, TEST_SCALED | TEST_GROUPED},
    {MM67_F8E4M3, MM67_BF16, TEST_SCALED | TEST_GROUPED | TEST_GATED},
    {MM67_I8, MM67_F32, TEST_GROUPED | TEST_GATED},
    {MM67_F32, MM67_F32, TEST_GROUPED | TEST_GATED},
    {MM67_F64, MM67_F64, TEST_GROUPED},
};

/* With the weights as checkpoints store them. */
static struct test_case case_of(int index, int64_t m, int64_t n, int64_t k)
{
    const int features = layers[index].features;
    return (struct test_case){.type = layers[index].type,
                              .c_type = layers[index].c_type,
                              .m = m,
                              .n = n,
                              .k = k,
                              .batch = features & TEST_GROUPED ? 5 : 1,
                              .alpha = 0.25,
                              .seed = (uint64_t)index,
                              .flags = features & TEST_GATED ? MM67_FLAG_GATED : 0,
                              .activation = features & TEST_GATED ? MM67_ACTIVATION_SILU : 0,
                              .b.col_major = true,
                              .row_scale.extent = TEST_PER_ROW,
                              .bias.extent = TEST_PER_COL,
                              .a_scale = {features & TEST_SCALED, .layout.col_major = index % 2},
                              .b_scale = {features & TEST_SCALED, .layout.col_major = true},
                              .routing = features & TEST_GROUPED ? TEST_SHORT : TEST_UNGROUPED};
}

START_TEST(one_graph_serves_every_routing)
{
    struct test_product p = {.ctx = test_context(), .options.stream = new_stream()};
    for (int i = 0; i < TEST_COUNT(layers); i++) {
        struct test_case spec = case_of(i, _i ? 700 : 24, 272, _i ? 144 : 1040);
        spec.batch *= spec.routing ? 8 : 1;
        test_prepare(&p, &spec);
        cudaGraph_t graph = capture(&p);
        cudaGraphExec_t executable = NULL;
        ck_assert_cuda(cudaGraphInstantiateWithFlags(&executable, graph, 0));
        for (int replay = TEST_UNEVEN; replay < (spec.routing ? TEST_ROUTINGS : 3); replay++) {
            p.spec.routing = spec.routing ? (enum test_routing)replay : TEST_UNGROUPED;
            p.spec.seed++;
            ck_assert_ok(test_product_fill(&p));
            ck_assert_cuda(cudaGraphLaunch(executable, p.options.stream));
            test_assert_right(&p);
        }
        ck_assert_cuda(cudaGraphExecDestroy(executable));
        ck_assert_cuda(cudaGraphDestroy(graph));
    }
    test_product_release(&p);
}
END_TEST

static mm67_matrix rows_of(const struct test_operand *x, int64_t begin, int64_t end)
{
    mm67_matrix rows = x->view;
    rows.data = test_element(&x->view, 0, begin, 0);
    rows.rows = end - begin;
    return rows;
}

static mm67_matrix copies_of(const struct test_operand *x, int64_t matrix, int64_t count)
{
    mm67_matrix one = x->view;
    one.data = test_element(&x->view, matrix, 0, 0);
    return mm67_batched(one, count, 0);
}

/* Computes those rows again, as a product of their own. If there are groups, they are shared among
 * `count` that all have the weights of `group`. */
static void recompute(const struct test_product *p, int64_t begin, int64_t end, int64_t group,
                      int64_t count, int32_t *device_ends)
{
    const bool scaled = p->spec.a_scale.present;
    const mm67_matrix a = rows_of(&p->a, begin, end), c = rows_of(&p->c, begin, end),
                      row_scale = rows_of(&p->row_scale, begin, end),
                      a_scale = scaled ? rows_of(&p->a_scale, begin, end) : a;
    const mm67_matrix b = copies_of(&p->b, group, count), bias = copies_of(&p->bias, group, count),
                      b_scale = scaled ? copies_of(&p->b_scale, group, count) : b;
    mm67_options options = p->options;
    options.row_scale = &row_scale;
    options.bias = &bias;
    options.a_scale = scaled ? &a_scale : NULL;
    options.b_scale = scaled ? &b_scale : NULL;
    if (p->spec.routing) {
        int32_t *ends = test_calloc((size_t)count, sizeof *ends);
        test_route(ends, count, end - begin, TEST_UNEVEN, &(uint64_t){(uint64_t)begin});
        ck_assert_ok(mm67_copy(p->ctx, device_ends, ends, (size_t)count * sizeof *ends, NULL));
        options.group_ends = device_ends;
        free(ends);
    }
    ck_assert_ok(mm67_gemm(p->ctx, p->spec.alpha, &a, &b, 0, &c, &options));
}

START_TEST(a_token_has_the_same_bits_in_any_company)
{
    static const int64_t lengths[] = {1, 7, 64, 2, 150, 16, 33, 300},
                         counts[] = {1, 3, 40, 1, MM67_MOST_INVARIANT_GROUPS};
    struct test_product p = {.ctx = test_context()};
    void *ends = NULL;
    ck_assert_ok(mm67_alloc(p.ctx, &ends, MM67_MOST_INVARIANT_GROUPS * sizeof(int32_t)));
    for (int i = 0, run = 0; i < TEST_COUNT(layers); i++) {
        struct test_case spec = case_of(i, 900, _i ? 80 : 400, _i ? 4112 : 400);
        spec.flags |= MM67_FLAG_BATCH_INVARIANT;
        spec.data = TEST_NORMAL;
        spec.c.col_major = _i && i % 2;
        test_prepare(&p, &spec);
        ck_assert_ok(test_product_run(&p));
        test_assert_right(&p);
        unsigned char *whole = test_copy_of_c(&p);
        ck_assert_ok(mm67_copy(p.ctx, p.c.device, p.c.before, p.c.bytes, NULL));
        for (int64_t group = 0, end = 0; group < spec.batch; group++)
            for (int64_t row = test_rows_of(&p, group, &end); row < end; run++) {
                const int64_t next = mm67_min(row + lengths[run % TEST_COUNT(lengths)], end);
                recompute(&p, row, next, group, spec.routing ? counts[run % TEST_COUNT(counts)] : 1,
                          ends);
                row = next;
            }
        fetch_c(&p);
        ck_assert_msg(memcmp(p.c.after, whole, p.c.bytes) == 0, "layer %d has other bits", i);
        free(whole);
    }
    ck_assert_ok(mm67_free(p.ctx, ends));
    test_product_release(&p);
}
END_TEST

/* The test makes the cuts: along each axis that may be cut, and then along all. */
START_TEST(panels_are_right)
{
    enum { EDGE = 256 };
    struct test_product p = {.ctx = test_context()};
    for (int i = 0; i < TEST_COUNT(layers); i++) {
        struct test_case spec = case_of(i, EDGE + 50, EDGE + 130, 2 * EDGE + (i % 2 ? 1 : 144));
        spec.batch = 3;
        spec.beta = spec.flags & MM67_FLAG_GATED ? 0 : 2;
        test_prepare(&p, &spec);
        run_in_panels(&p, _i < MM67_AXES ? 1u << _i : MM67_ALONG_ALL, EDGE);
        test_assert_right(&p);
    }
    test_product_release(&p);
}
END_TEST

START_TEST(the_planner_cuts_only_where_it_may)
{
    struct test_product p = {.ctx = test_context()};
    const int64_t usual = limit_scratch(p.ctx, 1);
    for (int i = 0; i < TEST_COUNT(layers); i++) {
        struct test_case spec = case_of(i, 300, 530, 601);
        spec.flags |= _i ? MM67_FLAG_BATCH_INVARIANT : 0;
        spec.workspace = true;
        test_prepare(&p, &spec);
        ck_assert_ok(test_product_run(&p));
        test_assert_right(&p);
    }
    limit_scratch(p.ctx, usual);
    test_product_release(&p);
}
END_TEST

static void count_elements(void *user, const mm67_progress *block)
{
    *(int64_t *)user += block->batch * block->rows * block->cols;
}

/* Everything, the scales alone, or A and C; then everything, within a budget that cuts k. */
START_TEST(operands_may_be_on_the_host)
{
    struct test_product p = {.ctx = test_context()};
    for (int i = 0; i < TEST_COUNT(layers); i++) {
        struct test_case spec = case_of(i, 200, 330, _i == 3 ? 9000 : 300);
        spec.batch = 2;
        spec.c.col_major = i % 3 == 0;
        spec.a.on_host = spec.c.on_host = _i != 1;
        spec.b.on_host = spec.bias.layout.on_host = _i % 3 == 0;
        spec.a_scale.layout.on_host = spec.b_scale.layout.on_host = _i != 2;
        spec.row_scale.layout.on_host = true;
        test_prepare(&p, &spec);
        int64_t reported = 0;
        p.options.memory_budget = _i == 3 ? 3 << 20 : 0;
        p.options.progress = count_elements;
        p.options.progress_user = &reported;
        ck_assert_ok(test_product_run(&p));
        test_assert_right(&p);
        ck_assert_int_eq(reported, p.c.view.batch * p.c.view.rows * p.c.view.cols);
    }
    test_product_release(&p);
}
END_TEST

START_TEST(ends_on_the_host_are_refused)
{
    struct test_product p = {.ctx = test_context()};
    const struct test_case spec = case_of(0, 20, 24, 32);
    test_prepare(&p, &spec);
    p.options.group_ends = (const int32_t *)(p.ends.before + p.ends.first);
    ck_assert_fails(test_product_run(&p), MM67_ERROR_ARGUMENT, "options.group_ends");
    test_assert_untouched(&p);
    test_product_release(&p);
}
END_TEST

static void make_ones(double *line, int64_t k, int index, int factor)
{
    (void)index, (void)factor;
    for (int64_t l = 0; l < k; l++)
        line[l] = 1;
}

/* The zeros past the end of k must not meet the last block's scale. False if the kernel refuses. */
static bool check_infinite_scale(struct test_product *p, const char *kernel, int64_t k)
{
    const float infinity = INFINITY;
    const struct test_case spec = {kernel,
                                   .type = MM67_F8E4M3,
                                   .m = 3,
                                   .n = 16,
                                   .k = k,
                                   .alpha = 1,
                                   .reshape = make_ones,
                                   .b_scale.present = true};
    mm67_gemm_info info;
    ck_assert_ok(test_product_place(p, &spec));
    if (test_product_query(p, &info) != MM67_OK)
        return false;
    ck_assert_ok(test_product_fill(p));
    ck_assert_ok(mm67_copy(p->ctx, test_element(&p->b_scale.view, 0, test_blocks_in(k) - 1, 0),
                           &infinity, sizeof infinity, NULL));
    ck_assert_ok(test_product_run(p));
    ck_assert_ok(test_product_fetch(p));
    const mm67_matrix c = test_operand_in(&p->c, p->c.after);
    for (int64_t e = 0; e < spec.m * spec.n; e++) {
        const double x = test_get(&c, 0, e / spec.n, e % spec.n);
        ck_assert_msg(x == INFINITY, "%s gives %g for k = %d", kernel, x, (int)k);
    }
    return true;
}

START_TEST(an_infinite_scale_gives_infinity)
{
    static const int64_t depths[] = {1, 33, 65, 97, 640};
    struct test_product p = {.ctx = test_context()};
    const char *kernel;
    for (int d = 0; d < TEST_COUNT(depths); d++) {
        int tested = 0;
        for (int i = 0; (kernel = mm67_kernel_name(p.ctx, i)); i++)
            tested += check_infinite_scale(&p, kernel, depths[d]);
        ck_assert_int_gt(tested, 0);
    }
    if (target_of(p.ctx)->sm90a) /* five k blocks in two parts of three */
        ck_assert(check_infinite_scale(&p, "sm90_f8_64x64x128_scaled,c1x1x2", 640));
    test_product_release(&p);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("models");
    tcase_add_loop_test(test_add_tcase(suite, "graphs"), one_graph_serves_every_routing, 0, 2);
    tcase_add_loop_test(test_add_tcase(suite, "bits"), a_token_has_the_same_bits_in_any_company, 0,
                        2);
    TCase *panels = test_add_tcase(suite, "panels"), *host = test_add_tcase(suite, "host");
    tcase_add_loop_test(panels, panels_are_right, 0, MM67_AXES + 1);
    tcase_add_loop_test(panels, the_planner_cuts_only_where_it_may, 0, 2);
    tcase_add_loop_test(host, operands_may_be_on_the_host, 0, 4);
    tcase_add_test(host, ends_on_the_host_are_refused);
    tcase_add_test(test_add_tcase(suite, "scales"), an_infinite_scale_gives_infinity);
    return test_run_on_gpus(suite);
}
