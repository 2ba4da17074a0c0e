/* The bounds of doc/accuracy.md at the ends of each type's range, in every kernel. */
#include "gpu/fixture.h"

#include <math.h>

static const struct range {
    mm67_type type;
    int32_t precision;
    int least, large, product; /* exponents: a subnormal, a factor for it, and the other factors' */
} ranges[] = {
    {MM67_F16, 0, -24, 15, -7},
    {MM67_BF16, 0, -133, 120, -9},
    {MM67_F8E4M3, 0, -9, 8, -3},
    {MM67_F8E5M2, 0, -16, 15, -3},
    {MM67_F32, MM67_PRECISION_TF32, -136, 120, -10},
    {MM67_F32, MM67_PRECISION_TF32, -140, 120, -12}, /* which rounds to 0 */
};
static const struct range *range;

/* The first product has a subnormal factor, and looks far larger than its neighbours. */
static void subnormal_factor(double *line, int64_t k, int index, int factor)
{
    (void)index;
    for (int64_t l = 1; l < k; l++)
        line[l] = ldexp(1 + line[l], range->product);
    line[0] = ldexp(1, factor == 0 ? range->least : range->large);
}

START_TEST(subnormal_factors_keep_the_bound)
{
    range = &ranges[_i];
    struct test_product p = {.ctx = test_context()};
    struct test_case spec = {.type = range->type,
                             .c_type = MM67_F32,
                             .m = 64,
                             .n = 64,
                             .k = 16,
                             .alpha = 1,
                             .precision = range->precision,
                             .data = TEST_POSITIVE,
                             .reshape = subnormal_factor,
                             .b.col_major = true};
    mm67_gemm_info info;
    int tested = 0;
    for (int i = 0; (spec.kernel = mm67_kernel_name(p.ctx, i)); i++) {
        ck_assert_ok(test_product_place(&p, &spec));
        if (test_product_query(&p, &info) != MM67_OK)
            continue;
        test_check(p.ctx, &spec);
        tested++;
    }
    ck_assert_int_gt(tested, 0);
    test_product_release(&p);
}
END_TEST

/* The largest F32 that TF32 does not round to Inf. */
static void largest_factor(double *line, int64_t k, int index, int factor)
{
    (void)index;
    for (int64_t l = 0; factor == 1 && l < k; l++)
        line[l] *= 0x1p-20;
    line[0] = factor == 0 ? 0x1.ffdffep127 : line[0];
}

START_TEST(tf32_stays_finite_up_to_its_limit)
{
    test_check(test_context(), &(struct test_case){.type = MM67_F32,
                                                   .m = 1024,
                                                   .n = 1024,
                                                   .k = 512,
                                                   .alpha = 1,
                                                   .precision = MM67_PRECISION_TF32,
                                                   .data = TEST_NORMAL,
                                                   .reshape = largest_factor,
                                                   .b.col_major = true});
}
END_TEST

void add_subnormal_tests(Suite *suite)
{
    TCase *tcase = test_add_tcase(suite, "subnormal");
    tcase_add_loop_test(tcase, subnormal_factors_keep_the_bound, 0, TEST_COUNT(ranges));
    tcase_add_test(tcase, tf32_stays_finite_up_to_its_limit);
}
