/* MM67_PRECISION_SPLIT is safe. Every product here also meets the componentwise bound. A build
 * without a SPLIT kernel must keep the same promises, and runs the same tests. */
#include "gpu/fixture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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

/* Runs a filled product, checks it, and returns the share of it that was computed in FP32. */
static double share_in_fp32(struct test_product *p)
{
    uint64_t count = 0;
    void *counter;
    ck_assert_ok(mm67_alloc(p->ctx, &counter, sizeof count));
    ck_assert_ok(mm67_copy(p->ctx, counter, &count, sizeof count, NULL));
    p->options.fallbacks = counter;
    ck_assert_ok(test_product_run(p));
    test_assert_right(p);
    p->options.fallbacks = NULL;
    ck_assert_ok(mm67_copy(p->ctx, &count, counter, sizeof count, NULL));
    ck_assert_ok(mm67_free(p->ctx, counter));
    const mm67_matrix *c = &p->c.view;
    return (double)count / (double)(c->batch * c->rows * c->cols * p->spec.k);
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
        const double plain = error_of(&p, "general_f32", MM67_PRECISION_DEFAULT);
        const double split = error_of(&p, NULL, MM67_PRECISION_SPLIT);
        ck_assert_msg(split <= plain, "k %d, %s data: error %.3g, but %.3g in a chain",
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

enum { AWKWARD = 5 }; /* of the TEST_LINES */

/* One row of A has a giant, and it meets only zeros. */
static void one_giant(double *line, int64_t k, int index, int factor)
{
    if (factor == 1 || index == AWKWARD)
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

/* A half of the elements is 0, and some others are far too small for the halves. */
static void rectified(double *line, int64_t k, int index, int factor)
{
    for (int64_t l = 0; l < k; l++)
        line[l] = fmax(line[l], 0) * (l % 97 == index + factor ? 1e-12 : 1);
}

static void softmax(double *line, int64_t k, int index, int factor)
{
    (void)index;
    for (int64_t l = 0; l < k; l++)
        line[l] = factor == 0 ? exp(4 * line[l] - 16) : line[l];
}

static void outliers(double *line, int64_t k, int index, int factor)
{
    for (int64_t l = 0; l < k; l++)
        line[l] *= l % 256 == 7 ? 150 : l == index + factor ? 1e-12 : 1;
}

/* Many a row and column have no term in common. */
static void triangular(double *line, int64_t k, int index, int factor)
{
    for (int64_t l = 0; l < k; l++)
        line[l] *= factor == 0 ? l <= index * k / TEST_LINES : l >= index * k / TEST_LINES;
}

static void sparse(double *line, int64_t k, int index, int factor)
{
    for (int64_t l = 0; l < k; l++)
        line[l] *= (l * (index + 3) + factor) % 53 == 0;
}

/* Only the last of k makes up for what the lines lose. */
static void late_terms(double *line, int64_t k, int index, int factor)
{
    (void)index, (void)factor;
    scale(line, k - 1, 1e-12);
    line[k - 1] = 1;
}

static struct test_case in_layout(struct test_case spec, int layout)
{
    spec.kernel = split_kernel();
    spec.a.col_major = layout & 1;
    spec.b.col_major = layout & 2;
    return spec;
}

START_TEST(real_data_do_not_fall_back)
{
    static void (*const kinds[])(double *, int64_t, int, int) = {
        rectified, softmax, outliers, triangular, sparse, late_terms, zero_lines};
    struct test_product p = {.ctx = test_context()};
    for (int i = 0; i < 4 * TEST_COUNT(kinds); i++) {
        prepare(&p,
                in_layout(
                    (struct test_case){.m = 200, .n = 150, .k = 1000, .reshape = kinds[i / 4]}, i));
        ck_assert_msg(share_in_fp32(&p) == 0, "kind %d, layout %d", i / 4, i % 4);
    }
    test_product_release(&p);
}
END_TEST

static void giant_in_a_column(double *line, int64_t k, int index, int factor)
{
    one_giant(line, k, index, !factor);
}

static void giants_in_both(double *line, int64_t k, int index, int factor)
{
    one_giant(line, k, index, factor);
    giant_in_a_column(line, k / 2, index, factor);
}

static void nonfinite_lines(double *line, int64_t k, int index, int factor)
{
    if (index == AWKWARD)
        line[k / 2 + factor] = factor == 0 ? NAN : INFINITY;
}

/* Each column loses the one element that an exact row picks. */
static void picking_row(double *line, int64_t k, int index, int factor)
{
    if (factor == 0 && index == AWKWARD)
        scale(line + 1, k - 1, 0);
    line[0] *= factor == 1 ? 1e-13 : 1;
}

static int count_awkward(const mm67_matrix *x, int64_t batch)
{
    int count = 0;
    for (int64_t row = 0; row < x->rows; row++)
        count += test_line_of(x, batch, row) == AWKWARD;
    return count;
}

/* In every layout, with and without the old C, an epilogue, a batch and a column-major C. */
START_TEST(an_awkward_line_falls_back_alone)
{
    static const struct {
        void (*reshape)(double *, int64_t, int, int);
        bool rows, cols;
    } kinds[] = {{one_giant, true, false},
                 {giant_in_a_column, false, true},
                 {giants_in_both, true, true},
                 {nonfinite_lines, true, true},
                 {picking_row, true, false}};
    struct test_product p = {.ctx = test_context()};
    for (int i = 0; i < 4 * TEST_COUNT(kinds); i++) {
        const int kind = i / 4, form = i + kind;
        struct test_case spec = {.m = 1000, .n = 1030, .k = 1100, .reshape = kinds[kind].reshape};
        spec.batch = 1 + (form % 6 == 0);
        spec.beta = form & 2 ? -0.5 : 0;
        spec.b.shared = form % 2;
        spec.c.col_major = form % 5 == 0;
        spec.workspace = true;
        if (form % 3 == 1) {
            spec.row_scale.extent = TEST_PER_ROW;
            spec.bias.extent = TEST_PER_COL;
            spec.activation = MM67_ACTIVATION_RELU;
        }
        prepare(&p, in_layout(spec, i));
        const mm67_matrix columns = mm67_transposed(p.b.view);
        int64_t kept = 0;
        for (int64_t batch = 0; batch < spec.batch; batch++)
            kept += (spec.m - kinds[kind].rows * count_awkward(&p.a.view, batch)) *
                    (spec.n - kinds[kind].cols * count_awkward(&columns, batch));
        const double awkward = 1 - (double)kept / (double)(spec.batch * spec.m * spec.n);
        const double share = share_in_fp32(&p);
        ck_assert_msg(fabs(share - (p.spec.kernel ? awkward : 0)) < 1e-9,
                      "case %d: %g fell back, but %g is awkward", i, share, awkward);

        /* The lines are listed in whatever order the blocks find them. */
        unsigned char *first = test_copy_of_c(&p);
        ck_assert_ok(test_product_fill(&p));
        ck_assert_ok(test_product_run(&p));
        fetch_c(&p);
        ck_assert(memcmp(first, p.c.after, p.c.bytes) == 0);
        free(first);
    }
    test_product_release(&p);
}
END_TEST

/* The guard hardly looks at a product with so few. No line of A or B is repeated here. */
START_TEST(a_lone_lossy_line_falls_back_alone)
{
    struct test_product p = {.ctx = test_context()};
    for (int i = 0; i < 2; i++) {
        prepare(&p, in_layout((struct test_case){.m = TEST_LINES,
                                                 .n = TEST_LINES,
                                                 .k = 1000,
                                                 .reshape = i ? giant_in_a_column : one_giant},
                              i));
        ck_assert_double_eq(share_in_fp32(&p), p.spec.kernel ? 1.0 / TEST_LINES : 0);
    }
    test_product_release(&p);
}
END_TEST

static int decades;

static void graded(double *line, int64_t k, int index, int factor)
{
    (void)index;
    for (int64_t l = 0; l < k; l++)
        line[l] *= pow(10, (double)(l % 16) / 15 * (factor ? -decades : decades));
}

/* A D times inv(D) B, from where nothing is lost to where all is. */
START_TEST(accuracy_holds_on_the_way_to_falling_back)
{
    struct test_product p = {.ctx = test_context()};
    for (decades = 6; decades <= 14; decades++) {
        prepare(&p, in_layout((struct test_case){.m = 200, .n = 150, .k = 2048, .reshape = graded},
                              decades));
        const double share = share_in_fp32(&p);
        ck_assert(decades > 8 || share == 0);
        ck_assert(decades < 12 || share == (p.spec.kernel != NULL));
        assert_as_good_as_a_chain(&p, "graded");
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
    tcase_add_test(tcase, any_k_is_accurate);
    tcase_add_test(tcase, a_permutation_keeps_22_bits);
    tcase_add_test(test_add_tcase(suite, "split-hard"), hard_data_are_accurate);
    tcase = test_add_tcase(suite, "split-kept");
    tcase_add_test(tcase, dense_data_do_not_fall_back);
    tcase_add_test(tcase, real_data_do_not_fall_back);
    tcase = test_add_tcase(suite, "split-fallen");
    tcase_add_test(tcase, an_awkward_line_falls_back_alone);
    tcase_add_test(tcase, a_lone_lossy_line_falls_back_alone);
    tcase_add_test(tcase, accuracy_holds_on_the_way_to_falling_back);
}
