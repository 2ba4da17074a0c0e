/* MM67_PRECISION_SPLIT is safe. Every product here also meets the componentwise bound. A build
 * without a SPLIT kernel must keep the same promises, and runs the same tests. */
#include "gpu/fixture.h"

#include <math.h>

/* Relative to the FP64 product, in the Frobenius norm, over one row and column of each line. */
static double normwise_error(const struct test_product *p)
{
    const mm67_matrix c = test_operand_in(&p->c, p->c.after);
    double error = 0;
    double norm = 0;
    for (int i = 0; i < TEST_LINES && i < c.rows; i++)
        for (int j = 0; j < TEST_LINES && j < c.cols; j++) {
            error = hypot(error, test_get(&c, 0, i, j) - p->sums[i][j].value);
            norm = hypot(norm, p->sums[i][j].value);
        }
    return error / norm;
}

/* Runs a filled product again. */
static double error_of(struct test_product *p, const char *kernel, int32_t precision)
{
    p->options.kernel = kernel;
    p->options.precision = precision;
    ck_assert_ok(test_product_run(p));
    fetch_c(p);
    return normwise_error(p);
}

static void prepare(struct test_product *p, struct test_case spec)
{
    spec.type = MM67_F32;
    spec.precision = MM67_PRECISION_SPLIT;
    spec.alpha = 1;
    spec.data = spec.data ? spec.data : TEST_NORMAL;
    test_prepare(p, &spec);
}

/* With the planner free to choose, as a user has it. */
START_TEST(dense_data_lose_nothing)
{
    static const int64_t shapes[][3] = {
        {2048, 2048, 1},   {2048, 2048, 16},   {2048, 2048, 64},   {2048, 2048, 128},
        {2048, 2048, 256}, {2048, 2048, 1024}, {1024, 1024, 4096}, {256, 256, 16384},
    };
    struct test_product p = {.ctx = test_context()};
    for (int i = 0; i < 2 * TEST_COUNT(shapes); i++) {
        const int64_t *shape = shapes[i / 2];
        prepare(&p, (struct test_case){.m = shape[0],
                                       .n = shape[1],
                                       .k = shape[2],
                                       .data = i % 2 ? TEST_POSITIVE : TEST_NORMAL});
        const double plain = error_of(&p, NULL, MM67_PRECISION_DEFAULT);
        const double split = error_of(&p, NULL, MM67_PRECISION_SPLIT);
        ck_assert_msg(split <= plain, "k %d, %s data: error %.3g, but %.3g by default",
                      (int)shape[2], i % 2 ? "positive" : "normal", split, plain);
    }
    test_product_release(&p);
}
END_TEST

/* From here on the SPLIT kernel is forced, and the peer is one chain of IEEE multiply-adds. */
static void assert_as_good_as_a_chain(struct test_product *p, const char *what)
{
    const char *kernel = p->spec.kernel;
    const double chain = error_of(p, "general_f32", MM67_PRECISION_DEFAULT);
    const double split = error_of(p, kernel, MM67_PRECISION_SPLIT);
    test_assert_right(p);
    /* Where FP32 takes over it may sum in another order, which is as good only on average. */
    ck_assert_msg(split <= 1.5 * chain || split <= 0x1p-21, "%s, k %d: error %.3g, a chain's %.3g",
                  what, (int)p->spec.k, split, chain);
}

START_TEST(any_k_is_accurate)
{
    static const int64_t depths[] = {1, 2, 7, 64, 333, 4096, 65537, 1000000};
    struct test_product p = {.ctx = test_context()};
    const char *kernel = split_kernel();
    mm67_gemm_info info;
    for (int i = 0; i < 2 * TEST_COUNT(depths); i++) {
        const int64_t side = depths[i / 2] > 4096 ? 4 : 40;
        struct test_case spec = {.kernel = kernel, .m = side, .n = side, .k = depths[i / 2]};
        spec.data = i % 2 ? TEST_POSITIVE : TEST_NORMAL;
        prepare(&p, spec);
        if (test_product_query(&p, &info) == MM67_ERROR_UNSUPPORTED)
            p.spec.kernel = NULL;
        assert_as_good_as_a_chain(&p, i % 2 ? "positive" : "normal");
    }
    test_product_release(&p);
}
END_TEST

/* The other tests would pass if the device always fell back to FP32, whose error is a chain's. */
START_TEST(dense_data_do_not_fall_back)
{
    struct test_product p = {.ctx = test_context()};
    const char *kernel = split_kernel();
    prepare(&p, (struct test_case){.m = 2048, .n = 2048, .k = 2048});
    const double chain = error_of(&p, "general_f32", MM67_PRECISION_DEFAULT);
    ck_assert_double_lt(error_of(&p, kernel, MM67_PRECISION_SPLIT), (kernel ? 0.5 : 1.5) * chain);
    test_product_release(&p);
}
END_TEST

static void scale(double *line, int64_t k, double factor)
{
    for (int64_t l = 0; l < k; l++)
        line[l] *= factor;
}

/* From 1e-30 to 1e30 over the lines. */
static double far_scale(int index)
{
    return pow(10, 60.0 * index / (TEST_LINES - 1) - 30);
}

static void scaled_rows(double *line, int64_t k, int index, int factor)
{
    scale(line, k, factor == 0 ? far_scale(index) : 1);
}

static void scaled_cols(double *line, int64_t k, int index, int factor)
{
    scale(line, k, factor == 1 ? far_scale(index) : 1);
}

/* A is tiny and B huge, so their scales must cancel without passing through an overflow. */
static void opposed_scales(double *line, int64_t k, int index, int factor)
{
    scale(line, k, (factor == 0 ? 1e-30 : 1e30) * (index + 1));
}

/* A D times inv(D) B: every term counts, though each line spans 30 decades. */
static void inner_scaling(double *line, int64_t k, int index, int factor)
{
    (void)index;
    for (int64_t l = 0; l < k; l++)
        line[l] *= pow(10, (double)(l % 31 - 15) * (factor ? -1 : 1));
}

/* The same over 9 decades, which F16 almost holds. */
static void mild_inner_scaling(double *line, int64_t k, int index, int factor)
{
    (void)index;
    for (int64_t l = 0; l < k; l++)
        line[l] *= pow(10, (double)(l % 10) * (factor ? -1 : 1));
}

/* One row of A has a giant, and it meets only zeros. */
static void one_giant(double *line, int64_t k, int index, int factor)
{
    if (factor == 1 || index == 5)
        line[k - 1] = factor == 0 ? 1e20 : 0;
}

static void subnormals(double *line, int64_t k, int index, int factor)
{
    (void)index;
    scale(line, k, factor == 0 ? 1e-40 : 1e30);
}

/* Every half is exact, but one is a subnormal F16, whose product hides the bits of the others. */
static void subnormal_half(double *line, int64_t k, int index, int factor)
{
    (void)index;
    for (int64_t l = 2; l < k; l++)
        line[l] = l >= 16 ? 0 : factor == 0 ? 0x1.ffcp-27 : 0x1p-27;
    line[0] = factor == 0;
    line[1] = factor == 0 ? 0x1p-38 : 1;
}

static void near_overflow(double *line, int64_t k, int index, int factor)
{
    (void)index;
    scale(line, k, factor == 0 ? 5e37 : 1e-20);
    line[0] = factor == 0 ? 0x1.fffffep127 : line[0];
}

static void zero_lines(double *line, int64_t k, int index, int factor)
{
    scale(line, k, index % 3 != factor);
}

/* The second half of each sum undoes the first, but for one part in a thousand. */
static void cancelling(double *line, int64_t k, int index, int factor)
{
    (void)index;
    for (int64_t l = 0; l < k / 2; l++)
        line[k / 2 + l] = factor == 0 ? line[l] : 1e-3 * line[k / 2 + l] - line[l];
}

START_TEST(hard_data_are_accurate)
{
#define DATA(reshape)                                                                              \
    {                                                                                              \
#reshape, reshape                                                                          \
    }
    static const struct {
        const char *name;
        void (*reshape)(double *, int64_t, int, int);
    } kinds[] = {DATA(scaled_rows),   DATA(scaled_cols),        DATA(opposed_scales),
                 DATA(inner_scaling), DATA(mild_inner_scaling), DATA(one_giant),
                 DATA(subnormals),    DATA(near_overflow),      DATA(zero_lines),
                 DATA(cancelling),    DATA(subnormal_half)};
    struct test_product p = {.ctx = test_context()};
    const char *kernel = split_kernel();
    for (int i = 0; i < 2 * TEST_COUNT(kinds); i++) {
        prepare(&p, (struct test_case){.kernel = kernel,
                                       .m = 200,
                                       .n = 136,
                                       .k = 1024,
                                       .reshape = kinds[i / 2].reshape,
                                       .a.col_major = i % 2,
                                       .b.col_major = i % 2});
        assert_as_good_as_a_chain(&p, kinds[i / 2].name);
    }
    test_product_release(&p);
}
END_TEST

static void identity_a(double *line, int64_t k, int index, int factor)
{
    for (int64_t l = 0; factor == 0 && l < k; l++)
        line[l] = l == index;
}

static void permutation_b(double *line, int64_t k, int index, int factor)
{
    for (int64_t l = 0; factor == 1 && l < k; l++)
        line[l] = l == (index * 37 + 11) % k;
}

START_TEST(a_permutation_keeps_22_bits)
{
    struct test_product p = {.ctx = test_context()};
    for (int i = 0; i < 2; i++) {
        prepare(&p, (struct test_case){.kernel = split_kernel(),
                                       .m = 256,
                                       .n = 256,
                                       .k = 1024,
                                       .reshape = i ? permutation_b : identity_a});
        ck_assert_ok(test_product_run(&p));
        test_assert_right(&p);
        const mm67_matrix c = test_operand_in(&p.c, p.c.after);
        for (int e = 0; e < TEST_LINES * TEST_LINES; e++) {
            const double want = p.sums[e / TEST_LINES][e % TEST_LINES].value;
            const double got = test_get(&c, 0, e / TEST_LINES, e % TEST_LINES);
            ck_assert_msg(fabs(got - want) <= 0x1p-22 * fabs(want), "%a became %a", want, got);
        }
    }
    test_product_release(&p);
}
END_TEST

void add_split_tests(Suite *suite)
{
    TCase *tcase = test_add_tcase(suite, "split");
    tcase_add_test(tcase, dense_data_lose_nothing);
    tcase_add_test(tcase, dense_data_do_not_fall_back);
    tcase_add_test(tcase, any_k_is_accurate);
    tcase_add_test(tcase, hard_data_are_accurate);
    tcase_add_test(tcase, a_permutation_keeps_22_bits);
}
