/* What must hold of the choice of a config, whatever the table and the models, on several cards. */
#include "plan/select.h"
#include "plan/fixture.h"
#include "plan/level3/level3.h"
#include "plan/placeholder.h"
#include "plan/table.h"

#include <fnmatch.h>
#include <math.h>

enum { TRIALS = 1000 };

START_TEST(every_problem_gets_a_kernel_that_may_run)
{
    const struct mm67_target *target = &cards[_i];
    for (trial = 0; trial < TRIALS; trial++) {
        const struct mm67_problem p = random_problem(0, 0);
        const struct mm67_plan plan = plan_for(&p, target, NULL);
        const struct mm67_kernel *kernel = plan.config.kernel;
        EXPECT(kernel->a_types & kernel->b_types & MM67_TYPE_BIT(p.a.type));
        EXPECT((target->sm90a || !kernel->needs_sm90a) && kernel->min_arch <= target->code_arch);
        EXPECT(!kernel->precision || kernel->precision == p.precision);
        EXPECT(plan.microseconds > 0 && isfinite(plan.microseconds));
    }
}
END_TEST

struct search {
    int priced;
    double least, chosen; /* microseconds */
};

static void count(void *user, const struct mm67_config *config, double microseconds)
{
    struct search *s = user;
    (void)config;
    s->priced++;
    s->least = fmin(s->least, microseconds);
}

static struct search search(const struct mm67_problem *p, const struct mm67_target *target,
                            bool exhaustive)
{
    struct search s = {.least = INFINITY};
    const struct mm67_inquiry inquiry = {.exhaustive = exhaustive, .observe = count, .user = &s};
    struct mm67_plan plan = {.count = 0};
    struct mm67_problem blank;
    mm67_placeholders_for(&blank, p);
    EXPECT(mm67_select(&plan, &blank, target, &inquiry) == MM67_OK);
    s.chosen = plan.microseconds;
    return s;
}

/* Pricing is most of the host's time for a new shape. */
START_TEST(few_configs_are_priced)
{
    enum { MEAN = 45, MOST = 160 };
    int all = 0, most = 0;
    for (trial = 0; trial < TRIALS; trial++) {
        const struct mm67_problem p = random_problem(0, 0);
        const int priced = search(&p, &cards[_i], false).priced;
        all += priced;
        most = (int)mm67_max(most, priced);
    }
    ck_assert_int_lt(all / TRIALS, MEAN);
    ck_assert_int_le(most, MOST);
}
END_TEST

START_TEST(the_search_loses_little_to_an_exhaustive_one)
{
    const double mean_limit = 1.01, worst_limit = 1.6;
    double sum = 0, worst = 0;
    for (trial = 0; trial < TRIALS; trial++) {
        const struct mm67_problem p = random_problem(0, 0);
        const struct search quick = search(&p, &cards[_i], false),
                            full = search(&p, &cards[_i], true);
        EXPECT(quick.chosen == quick.least && full.chosen == full.least);
        EXPECT(full.chosen <= quick.chosen);
        sum += quick.chosen / full.chosen;
        worst = fmax(worst, quick.chosen / full.chosen);
    }
    ck_assert_double_le(sum / TRIALS, mean_limit);
    ck_assert_double_le(worst, worst_limit);
}
END_TEST

static void expect_unit(const char *pattern, const struct mm67_problem *p, enum card card)
{
    const char *name = plan_for(p, &cards[card], NULL).config.kernel->name;
    ck_assert_msg(fnmatch(pattern, name, 0) == 0, "%s, not %s", name, pattern);
}

/* The units for 16 bits are several times apart in their peak rates. Those for F64 are not, so the
 * test asks only whether its tensor cores compete. */
static const struct {
    const char *f16, *bf16;
    enum card card;
    bool dmma;
} units[] = {
    {"sm90_*", "sm90_*", H100, true},       {"mma_*", "mma_*", H100_WITHOUT_90A, true},
    {"mma_*", "fma_*", H100_FOR_75, false}, {"general_*", "fma_*", V100, false},
    {"mma_*", "fma_*", T4, false},          {"mma_*", "mma_*", A100, true},
    {"mma_*", "mma_*", RTX_3090, false},    {"mma_*", "mma_*", B200, true},
    {"sm90_*", "sm90_*", H20, false},
};

START_TEST(a_large_product_gets_the_best_unit_that_the_code_has)
{
    const enum card card = units[_i].card;
    const struct mm67_problem f16 = dense_problem(MM67_F16, 8192, 8192, 8192),
                              bf16 = dense_problem(MM67_BF16, 8192, 8192, 8192),
                              f32 = dense_problem(MM67_F32, 8192, 8192, 8192),
                              f64 = dense_problem(MM67_F64, 8192, 8192, 8192);
    expect_unit(units[_i].f16, &f16, card);
    expect_unit(units[_i].bf16, &bf16, card);
    expect_unit(units[_i].dmma ? "[fm]ma_f32_*" : "fma_*", &f32, card);
    struct mm67_plan plan;
    const bool competes = try_plan(&plan, &f64, &cards[card], "mma_f64_32x32x16") == MM67_OK &&
                          isfinite(plan.microseconds);
    ck_assert_int_eq(competes, units[_i].dmma);
}
END_TEST

/* Hopper's timings, to which the models are fitted, say little about these tiles. */
START_TEST(a_large_product_gets_a_large_tile_without_wgmma)
{
    const struct mm67_problem p = k_major_problem(_i ? MM67_F8E4M3 : MM67_F16, 4096, 4096, 4096);
    expect_unit("mma_*_128x128x*", &p, H100_FOR_75);
    expect_unit("mma_*_128x*", &p, A100);
}
END_TEST

/* Without cp.async, only other blocks hide a block's loads. */
START_TEST(one_row_gets_several_blocks_for_each_sm_without_cp_async)
{
    const struct mm67_target *card = &cards[H100_FOR_75];
    const struct mm67_problem p = k_major_problem(MM67_F8E4M3, 1, 8192, 8192);
    const struct mm67_plan plan = plan_for(&p, card, NULL);
    ck_assert_int_ge(record(&plan, &p, card)->geometry.grid[0], INT64_C(3) * card->sm_count);
}
END_TEST

START_TEST(many_rows_keep_off_the_skinny_kernels)
{
    for (trial = 0; trial < 12; trial++) {
        struct mm67_problem p =
            dense_problem(trial % 2 ? MM67_F64 : MM67_F32, 64 << trial / 4 * 3, 4096, 4096);
        if (trial / 2 % 2)
            p.b = mm67_transposed_operand(p.b);
        EXPECT(fnmatch("skinny_*", plan_for(&p, &cards[_i], NULL).config.kernel->name, 0) != 0);
    }
}
END_TEST

START_TEST(single_precision_keeps_off_slow_f64_units)
{
    const struct mm67_planner planner = {.target = cards[_i ? H20 : RTX_3090]};
    const struct mm67_level3 where = mm67_level3_on_gpu(&planner);
    for (trial = 0; trial < 400; trial++) {
        uint64_t state = trial;
        const int64_t m = random_size(&state, 11), n = random_size(&state, 11),
                      k = random_size(&state, 11), batch = random_size(&state, 8);
        const struct mm67_problem p =
            padded_problem(trial % 2 ? MM67_CF32 : MM67_F32, m, n, k, batch, MM67_ALIGNMENT);
        struct mm67_level3_needs needs;
        ck_assert_ok(mm67_level3_plan(&needs, &where, &p));
        EXPECT(fnmatch("mma_*", needs.kernel, 0) != 0);
    }
}
END_TEST

START_TEST(max_sms_keeps_a_large_product_on_the_kernels_that_obey_it)
{
    struct mm67_problem p = dense_problem(_i ? MM67_F32 : MM67_BF16, 4096, 4096, 4096);
    p.precision = _i ? MM67_PRECISION_TF32 : MM67_PRECISION_DEFAULT;
    for (p.max_sms = 1; p.max_sms <= cards[H100].sm_count; p.max_sms++)
        expect_unit("sm90_*", &p, H100);
}
END_TEST

/* `mm67 check` tries each. Hopper is left out, since some of its kernels need odd operands. */
START_TEST(each_kernel_that_a_card_lists_takes_a_product)
{
    const struct mm67_kernel *kernel;
    for (int i = 0; (kernel = mm67_kernel_at(&cards[_i], i)); i++) {
        struct mm67_problem p = dense_problem(__builtin_ctz(kernel->a_types), 64, 64, 64);
        p.precision = kernel->precision;
        if (kernel->accepts & MM67_BLOCK_SCALES) /* which it may need */
            p.a_scale = (struct mm67_operand){p.c.data, .type = MM67_F32};
        if (!(kernel->a_types & kernel->b_types)) /* tests/packed has those */
            continue;
        ck_assert_ptr_eq(plan_for(&p, &cards[_i], kernel->name).config.kernel, kernel);
    }
}
END_TEST

void add_select_tests(TCase *tcase)
{
    tcase_add_loop_test(tcase, every_problem_gets_a_kernel_that_may_run, 0, CARDS);
    tcase_add_loop_test(tcase, many_rows_keep_off_the_skinny_kernels, 0, CARDS);
    tcase_add_loop_test(tcase, single_precision_keeps_off_slow_f64_units, 0, 2);
    tcase_add_loop_test(tcase, few_configs_are_priced, H100, RTX_3090 + 1);
    if (!MM67_FEW_TILES) { /* which makes no promise of speed */
        tcase_add_loop_test(tcase, the_search_loses_little_to_an_exhaustive_one, H100,
                            RTX_3090 + 1);
        tcase_add_loop_test(tcase, a_large_product_gets_the_best_unit_that_the_code_has, 0,
                            TEST_COUNT(units));
        tcase_add_loop_test(tcase, a_large_product_gets_a_large_tile_without_wgmma, 0, 2);
        tcase_add_test(tcase, one_row_gets_several_blocks_for_each_sm_without_cp_async);
    }
    tcase_add_loop_test(tcase, max_sms_keeps_a_large_product_on_the_kernels_that_obey_it, 0, 2);
    tcase_add_loop_test(tcase, each_kernel_that_a_card_lists_takes_a_product, HOPPERS, CARDS);
}
