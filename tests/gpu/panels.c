/* Products that run a panel at a time. */
#include "gpu/fixture.h"

enum { EDGE = 256, VARIANTS = 4 }; /* the first is the least that a panel has */

/* Every last panel is ragged, and may be a single line. Variant 0 is aligned and plain. */
static struct test_case case_of(int input, int variant)
{
    struct test_case spec = {.m = EDGE + (variant == 1 ? 1 : 48),
                             .n = EDGE + (variant == 2 ? 1 : 80),
                             .k = 2 * EDGE + (variant == 3 ? 1 : 144),
                             .batch = 3,
                             .beta = variant % 2,
                             .seed = (uint64_t)(input * VARIANTS + variant),
                             .a = {.offset = variant == 1, .col_major = variant == 2},
                             .b = {.pad = variant == 2, .col_major = variant % 3 == 0},
                             .c = {.pad = variant == 3, .col_major = variant >= 2}};
    spec = with_types(spec, input);
    if (variant == 0 || spec.c_type == MM67_I32)
        return spec;
    spec.alpha = -0.5;
    spec.beta *= 2;
    spec.row_scale.extent = TEST_PER_ROW;
    spec.col_scale.extent = variant == 2 ? TEST_SCALAR : TEST_PER_COL;
    spec.bias.extent = variant == 2 ? TEST_PER_ROW : TEST_PER_COL;
    spec.activation = MM67_ACTIVATION_RELU;
    return spec;
}

/* Whether the planner cuts a product depends on the kernel that it prefers. So here the test makes
 * the cuts, and the planner chooses only within a panel. */
START_TEST(any_cut_is_right)
{
    struct test_product p = {.ctx = test_context()};
    for (int i = 0; i < TYPE_SETS * VARIANTS; i++) {
        struct test_case spec = case_of(i / VARIANTS, i % VARIANTS);
        spec.kernel = spec.precision == MM67_PRECISION_SPLIT ? split_kernel() : NULL;
        test_prepare(&p, &spec);
        run_in_panels(&p, _i < MM67_AXES ? 1u << _i : MM67_ALONG_ALL, EDGE);
        test_assert_right(&p);
    }
    test_product_release(&p);
}
END_TEST

START_TEST(panels_take_a_workspace_and_a_capture)
{
    struct test_product p = {.ctx = test_context(), .options.stream = new_stream()};
    const int64_t usual = limit_scratch(p.ctx, 1);
    for (int i = 0; i < TYPE_SETS * VARIANTS; i++) {
        struct test_case spec = case_of(i / VARIANTS, i % VARIANTS);
        spec.flags = MM67_FLAG_BATCH_INVARIANT;
        spec.workspace = _i & 1;
        test_prepare(&p, &spec);
        ck_assert_uint_eq(cuts_of(&p), invariant_cuts(&p, true));
        if (_i & 2)
            replay_once(&p, capture(&p));
        else
            ck_assert_ok(test_product_run(&p));
        test_assert_right(&p);
    }
    limit_scratch(p.ctx, usual);
    test_product_release(&p);
}
END_TEST

/* With the planner free to choose, and half of the scratch that it would like. */
START_TEST(a_product_that_wants_too_much_is_cut)
{
    static const int64_t shapes[][4] = {
        {300, 300, 300, 12}, {6001, 200, 500, 1}, {200, 6001, 500, 1}, {100, 90, 20001, 1}};
    struct test_product p = {.ctx = test_context()};
    for (int i = 0; i < TYPE_SETS; i++) {
        struct test_case spec = case_of(i, (i + _i) % VARIANTS);
        spec.m = shapes[_i][0];
        spec.n = shapes[_i][1];
        spec.k = shapes[_i][2];
        spec.batch = shapes[_i][3];
        spec.workspace = true;
        ck_assert_ok(test_product_place(&p, &spec));
        const uint64_t limit = plan_of(&p).scratch / 2;
        const int64_t usual = limit_scratch(p.ctx, (int64_t)limit);
        test_prepare(&p, &spec);
        ck_assert_int_eq(cuts_of(&p) != 0, limit > 0);
        ck_assert_ok(test_product_run(&p));
        test_assert_right(&p);
        limit_scratch(p.ctx, usual);
    }
    test_product_release(&p);
}
END_TEST

void add_panel_tests(Suite *suite)
{
    TCase *tcase = test_add_tcase(suite, "panels");
    tcase_add_loop_test(tcase, any_cut_is_right, 0, MM67_AXES + 1);
    tcase_add_loop_test(tcase, panels_take_a_workspace_and_a_capture, 0, 4);
    tcase_add_loop_test(tcase, a_product_that_wants_too_much_is_cut, 0, MM67_AXES);
}
