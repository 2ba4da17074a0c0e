/* What holds on the CPU and on each GPU, whichever kernel is chosen. */
#include "packed/case.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

START_TEST(random_products_are_right)
{
    for (uint64_t seed = 0; seed < 120; seed++) {
        const struct packed_case spec = draw_case(seed, 40, 100, 400);
        packed_check(&spec);
    }
}
END_TEST

static struct packed_case plain_case(mm67_type format, mm67_type type)
{
    return (struct packed_case){.seed = 7,
                                .m = 5,
                                .n = 40,
                                .k = 300,
                                .batch = 1,
                                .format = format,
                                .type = type,
                                .c_type = MM67_F32,
                                .scale_type = MM67_F32,
                                .group = 32,
                                .least = -3,
                                .alpha = 1};
}

/* F16 holds none of the first weights, and no one range holds the last. */
START_TEST(scales_may_have_any_exponent)
{
    static const int ranges[][2] = {{14, 20},    {-40, -30}, {-20, 0},   {-60, 20},
                                    {-100, -90}, {90, 100},  {-120, 100}};
    for (int i = 0; i < 4; i++) {
        struct packed_case spec =
            plain_case(i % 2 ? MM67_U4 : MM67_MXFP4, i / 2 ? MM67_F16 : MM67_BF16);
        spec.least = ranges[_i][0];
        spec.greatest = ranges[_i][1];
        packed_check(&spec);
    }
}
END_TEST

/* Column j has exponent j, so its weights reach 6 * 2^127, and the last column's are NaN. */
START_TEST(each_e8m0_scale_has_its_value)
{
    struct packed_case spec = plain_case(MM67_MXFP4, _i ? MM67_F16 : MM67_BF16);
    spec.n = 256;
    spec.k = 2;
    struct packed_product p;
    packed_fill(&p, &spec);
    for (int j = 0; j < spec.n; j++)
        *(uint8_t *)test_element(&p.arrays[SCALE].on_host, 0, 0, j) = (uint8_t)j;
    for (int i = 0; i < spec.m * spec.k; i++)
        test_set(&p.arrays[A].on_host, 0, i / spec.k, i % spec.k, ldexp(i % 3 - 1, -5));
    packed_send(&p);
    ck_assert_ok(packed_run(&p));
    packed_judge(&p);
    packed_release(&p);
}
END_TEST

/* F16 holds the other columns as they are, and no range holds that one beside them. */
START_TEST(a_column_of_tiny_weights_is_not_lost)
{
    const struct packed_case spec = plain_case(MM67_MXFP4, MM67_F16);
    struct packed_product p;
    packed_fill(&p, &spec);
    for (int64_t i = 0; i * spec.group < spec.k; i++)
        *(uint8_t *)test_element(&p.arrays[SCALE].on_host, 0, i, 3) = 127 - 45;
    packed_send(&p);
    ck_assert_ok(packed_run(&p));
    packed_judge(&p);
    packed_release(&p);
}
END_TEST

/* Checkpoints give such groups the least scale. */
START_TEST(a_group_of_zeros_does_not_change_the_kernel)
{
    const struct packed_case spec = plain_case(_i ? MM67_U4 : MM67_MXFP4, MM67_F16);
    struct packed_product p;
    mm67_gemm_info info[2];
    packed_fill(&p, &spec);
    for (int round = 0; round < 2; round++) {
        packed_send(&p);
        ck_assert_ok(mm67_gemm_query(test_context(), 1, &p.arrays[A].view, &p.b, 0,
                                     &p.arrays[C].view, &p.options, &info[round], sizeof *info));
        ck_assert_ok(packed_run(&p));
        packed_judge(&p);
        for (int i = 0; i < spec.group; i++)
            *(uint8_t *)test_element(&p.arrays[CODES].on_host, 0, i, 3) = 8;
        memset(test_element(&p.arrays[SCALE].on_host, 0, 0, 3), 1, _i ? sizeof(float) : 1);
    }
    ck_assert_str_eq(info[1].kernel, info[0].kernel);
    packed_release(&p);
}
END_TEST

START_TEST(a_scale_that_is_not_a_number_spoils_only_its_column)
{
    const struct packed_case spec = plain_case(MM67_U4, MM67_BF16);
    struct packed_product p;
    packed_fill(&p, &spec);
    test_set(&p.arrays[SCALE].on_host, 0, 9, 17, NAN);
    packed_send(&p);
    ck_assert_ok(packed_run(&p));
    packed_judge(&p);
    packed_release(&p);
}
END_TEST

/* With one row of B, column j has code j. */
START_TEST(a_scale_may_be_infinite_or_the_greatest)
{
    static const double scales[] = {INFINITY, -INFINITY, FLT_MAX}, zeros[] = {8, 7.25, 7.75, -2};
    struct packed_case spec = plain_case(MM67_U4, MM67_BF16);
    spec.n = 16;
    spec.k = 1;
    spec.zeros = FRACTIONAL_ZEROS;
    for (int z = 0; z < TEST_COUNT(zeros); z++) {
        struct packed_product p;
        packed_fill(&p, &spec);
        for (int j = 0; j < spec.n; j++) {
            *(uint8_t *)test_element(&p.arrays[CODES].on_host, 0, 0, j) = (uint8_t)j;
            test_set(&p.arrays[SCALE].on_host, 0, 0, j, scales[_i]);
            test_set(&p.arrays[ZERO].on_host, 0, 0, j, zeros[z]);
        }
        for (int i = 0; i < spec.m; i++)
            test_set(&p.arrays[A].on_host, 0, i, 0, ldexp(i - 2, -8));
        packed_send(&p);
        ck_assert_ok(packed_run(&p));
        packed_judge(&p);
        packed_release(&p);
    }
}
END_TEST

START_TEST(an_empty_product_leaves_the_bias)
{
    struct packed_case spec = plain_case(MM67_U4, MM67_F16);
    spec.bias = true;
    spec.k = _i ? spec.k : 0;
    spec.alpha = !_i;
    packed_check(&spec);
}
END_TEST

START_TEST(a_may_lie_on_the_host)
{
    for (uint64_t seed = 200; seed < 212; seed++) {
        struct packed_case spec = draw_case(seed, 40, 600, 600);
        spec.a_on_host = true;
        spec.grouped = spec.pointers = false;
        spec.batch = spec.batch > 1 ? 2 : 1;
        struct packed_product p;
        packed_fill(&p, &spec);
        packed_send(&p);
        p.options.memory_budget = seed % 2 ? 4 << 20 : 0;
        ck_assert_ok(packed_run(&p));
        packed_judge(&p);
        packed_release(&p);
    }
}
END_TEST

/* Each matrix of B is the first, so a token may go to any. */
START_TEST(an_invariant_row_has_the_same_bits_for_any_m_and_routing)
{
    enum { GROUPS = 3 };
    struct packed_case spec = plain_case(_i ? MM67_U4 : MM67_MXFP4, MM67_F16);
    spec.m = 300;
    spec.n = 136;
    spec.k = 2880;
    spec.flags = MM67_FLAG_BATCH_INVARIANT;
    struct packed_product p;
    packed_fill(&p, &spec);
    packed_send(&p);
    ck_assert_ok(packed_run(&p));
    char *const whole = packed_fetch(&p);
    const struct array *c = &p.arrays[C];
    const ptrdiff_t first = (char *)c->on_host.data - c->host;
    void *ends;
    ck_assert_ok(mm67_alloc(test_context(), &ends, GROUPS * sizeof(int32_t)));
    p.arrays[CODES].view = mm67_batched(p.arrays[CODES].view, GROUPS, 0);
    for (int32_t m = 1; m < spec.m; m = 3 * m + 1)
        for (int grouped = 0; grouped < 2; grouped++) {
            p.arrays[CODES].view.batch = grouped ? GROUPS : 1;
            packed_send(&p);
            ck_assert_ok(mm67_copy(test_context(), ends, (int32_t[]){m / 3, m / 3, m},
                                   GROUPS * sizeof(int32_t), NULL));
            p.options.group_ends = grouped ? ends : NULL;
            p.arrays[A].view.rows = p.arrays[C].view.rows = m;
            ck_assert_ok(packed_run(&p));
            char *const part = packed_fetch(&p);
            ck_assert_msg(memcmp(part + first, whole + first, sizeof(float) * m * spec.n) == 0,
                          "m %d, grouped %d", m, grouped);
            free(part);
        }
    ck_assert_ok(mm67_free(test_context(), ends));
    free(whole);
    packed_release(&p);
}
END_TEST

START_TEST(the_usual_weights_take_17_bits_for_4)
{
    struct packed_case spec = plain_case(_i ? MM67_U4 : MM67_MXFP4, MM67_F16);
    spec.n = spec.k = 256;
    spec.group = _i ? 128 : 32;
    spec.zeros = _i ? WHOLE_ZEROS : NO_ZEROS;
    struct packed_product p;
    packed_fill(&p, &spec);
    packed_send(&p);
    ck_assert_int_eq(p.b.batch_stride * 8, spec.n * spec.k * 17 / 4);
    packed_release(&p);
}
END_TEST

void add_product_tests(Suite *suite)
{
    TCase *tcase = test_add_tcase(suite, "products");
    tcase_add_test(tcase, random_products_are_right);
    tcase_add_loop_test(tcase, scales_may_have_any_exponent, 0, 7);
    tcase_add_loop_test(tcase, each_e8m0_scale_has_its_value, 0, 2);
    tcase_add_test(tcase, a_column_of_tiny_weights_is_not_lost);
    tcase_add_loop_test(tcase, a_group_of_zeros_does_not_change_the_kernel, 0, 2);
    tcase_add_test(tcase, a_scale_that_is_not_a_number_spoils_only_its_column);
    tcase_add_loop_test(tcase, a_scale_may_be_infinite_or_the_greatest, 0, 3);
    tcase_add_loop_test(tcase, an_empty_product_leaves_the_bias, 0, 2);
    tcase_add_test(tcase, a_may_lie_on_the_host);
    tcase_add_loop_test(tcase, an_invariant_row_has_the_same_bits_for_any_m_and_routing, 0, 2);
    tcase_add_loop_test(tcase, the_usual_weights_take_17_bits_for_4, 0, 2);
}
