/* The policy of the FMA, mma.sync and skinny families, on cards that need not be present. Launches
 * are recorded and not made. */
#include "plan/tiled.h"
#include "plan/plan.h"
#include "support/data.h"
#include "support/h100.h"
#include "support/harness.h"

#include <fnmatch.h>
#include <string.h>

static const struct card {
    struct mm67_target target;
    const char *f16, *bf16, *f64; /* the kernels of a large product */
} cards[] = {
    {TARGET_H100, "sm90_*", "sm90_*", "mma_f64_tma_*"},
    {{90, 90, false, 132, 232448, 233472, 0, {0}}, "mma_*", "mma_*", "mma_*"},     /* without 90a */
    {{90, 75, false, 132, 232448, 233472, 0, {0}}, "mma_*", "general_*", "fma_*"}, /* for 75 */
    {{70, 70, false, 80, 98304, 98304, 0, {0}}, "general_*", "general_*", "fma_*"}, /* V100 */
    {{75, 75, false, 40, 65536, 65536, 0, {0}}, "mma_*", "general_*", "fma_*"},     /* T4 */
    {{80, 80, false, 108, 166912, 167936, 0, {0}}, "mma_*", "mma_*", "mma_*"},      /* A100 */
    {{86, 86, false, 82, 101376, 102400, 0, {0}}, "mma_*", "mma_*", "fma_*"},       /* RTX 3090 */
    {{100, 100, false, 148, 232448, 233472, 0, {0}}, "mma_*", "mma_*", "mma_*"},    /* B200 */
};
enum { CARDS = TEST_COUNT(cards), TRIALS = 300 };

static struct {
    struct mm67_geometry geometry;
    struct mm67_multistage_params params;
} launches[2];
static int launch_count;

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the linker chooses the name */
__typeof__(mm67_launch) __wrap_mm67_launch;
mm67_status __wrap_mm67_launch(const struct mm67_call *call, struct mm67_entry *entry,
                               const struct mm67_geometry *geometry, const void *params)
{
    (void)call, (void)entry;
    ck_assert_int_lt(launch_count, 2);
    launches[launch_count].geometry = *geometry;
    launches[launch_count++].params = *(const struct mm67_multistage_params *)params;
    return MM67_OK;
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

/* Row-major, with rows padded to 16 bytes so that nothing is repacked. */
static struct mm67_operand operand(mm67_type type, int64_t rows, int64_t cols, int64_t batch)
{
    static _Alignas(16) char never_read[16];
    const int64_t pitch = mm67_round_up(cols, 8);
    return (struct mm67_operand){never_read, rows > 1 ? pitch : 0,
                                 cols > 1,   batch > 1 ? rows * pitch : 0,
                                 type,       MM67_MEMORY_DEVICE};
}

static struct mm67_problem problem(mm67_type type, int64_t m, int64_t n, int64_t k, int64_t batch)
{
    return (struct mm67_problem){.m = m,
                                 .n = n,
                                 .k = k,
                                 .batch = batch,
                                 .a = operand(type, m, k, batch),
                                 .b = operand(type, k, n, batch),
                                 .c = operand(type, m, n, batch),
                                 .alpha = 1};
}

static struct mm67_plan expect(const char *pattern, const struct card *card, struct mm67_problem p)
{
    struct mm67_plan plan;
    ck_assert_ok(mm67_plan_choose(&plan, &p, &card->target, NULL));
    ck_assert_msg(fnmatch(pattern, plan.kernel->name, FNM_EXTMATCH) == 0, "%s, not %s",
                  plan.kernel->name, pattern);
    return plan;
}

START_TEST(a_large_product_gets_the_best_unit_that_the_code_has)
{
    const struct card *card = &cards[_i];
    expect("fma_f32_128x*", card, problem(MM67_F32, 8192, 8192, 8192, 1));
    expect(card->f16, card, problem(MM67_F16, 8192, 8192, 8192, 1));
    expect(card->bf16, card, problem(MM67_BF16, 8192, 8192, 8192, 1));
    expect(card->f64, card, problem(MM67_F64, 8192, 8192, 8192, 1));
}
END_TEST

START_TEST(the_tile_follows_the_shape)
{
    const struct card *card = &cards[_i];
    expect("skinny_f32_*_along_n", card, problem(MM67_F32, 1, 8192, 8192, 1));
    expect("skinny_f64_*_along_k", card, problem(MM67_F64, 8192, 1, 8192, 1));
    expect("fma_f32_8x8x8", card, problem(MM67_F32, 8, 8, 8, 100000));
    expect("fma_f64_16x16*", card, problem(MM67_F64, 16, 16, 16, 100000));
}
END_TEST

/* For so few rows a copy costs more than all else. Each of these kernels reads B as it lies. */
START_TEST(a_few_rows_do_not_repack_an_odd_operand)
{
    const bool shifts = cards[_i].target.sm90a, gathers = cards[_i].target.code_arch >= 80;
    struct mm67_problem p = problem(MM67_F16, 1, 50257, 4097, 1);
    expect(cards[_i].f16, &cards[_i], p);
    p.b.row_stride = p.n;
    expect(gathers ? "*_unaligned" : "skinny_f16_*_along_n", &cards[_i], p);
    p.b.row_stride = 1;
    p.b.col_stride = p.k;
    expect("skinny_f16_*_along_k", &cards[_i], p);
    p = problem(MM67_F16, 16, 50257, 4097, 1);
    p.b.row_stride = p.n;
    if (cards[_i].target.code_arch >= 75)
        expect(shifts ? "*_shifting" : "mma_f16_16x*_@(odd|gathering)", &cards[_i], p);
}
END_TEST

START_TEST(a_few_rows_are_gathered_only_from_an_odd_operand)
{
    const struct card *card = &cards[_i];
    struct mm67_problem p = problem(MM67_F16, 8, 1001, 1000, 1);
    ck_assert_ptr_null(strstr(expect("*", card, p).kernel->name, "_unaligned"));
    p.b.row_stride = p.n;
    if (card->target.code_arch >= 80)
        expect("mma_f16_*_unaligned", card, p);
}
END_TEST

START_TEST(a_batch_of_small_16_bit_matrices_is_taken_whole)
{
    if (cards[_i].target.code_arch >= 75)
        expect("mma_f16_small_batched", &cards[_i], problem(MM67_F16, 16, 8, 8, 100000));
    else
        expect("general_*", &cards[_i], problem(MM67_F16, 16, 8, 8, 100000));
}
END_TEST

START_TEST(a_long_k_is_split_unless_bits_must_not_depend_on_m)
{
    struct mm67_problem p = problem(MM67_F32, 128, 128, 1 << 20, 1);
    ck_assert_uint_gt(expect("fma_*", &cards[_i], p).estimate.workspace, 0);
    p.flags = MM67_FLAG_BATCH_INVARIANT;
    const struct mm67_plan plan = expect("fma_*", &cards[_i], p);
    ck_assert_uint_eq(plan.estimate.workspace, 0);
    ck_assert(!((const struct mm67_tiled_row *)plan.kernel->variant)->reorders);
}
END_TEST

static void check_launch(const struct mm67_plan *plan, const struct mm67_problem *p,
                         const struct mm67_target *target)
{
    launch_count = 0;
    ck_assert_ok(
        plan->family->launch(plan->kernel, &(struct mm67_call){.problem = p, .target = target}));
    const struct mm67_multistage_params *t = &launches[0].params;
    const struct mm67_tiled_row *row = plan->kernel->variant;
    const int64_t partials = (int64_t)t->split_tiles * t->splits;
    const int64_t sum_bytes = p->a.type == MM67_F64 ? 8 : 4;

    ck_assert_int_eq(t->problem.m * t->problem.n, p->m * p->n);
    ck_assert_int_eq(t->dp_tiles + t->split_tiles, mm67_ceil_div(t->problem.m, t->tile_m) *
                                                       mm67_ceil_div(t->problem.n, t->tile_n) *
                                                       p->batch);
    ck_assert_int_eq(launches[0].geometry.grid[0],
                     mm67_ceil_div(t->dp_tiles + partials, row->teams));
    ck_assert_int_le(launches[0].geometry.shared_bytes, target->shared_per_block);
    ck_assert_int_ge(launches[0].geometry.shared_bytes, 2 * row->teams * (int64_t)row->stage_bytes);
    ck_assert_int_eq(plan->estimate.workspace, partials * t->tile_m * t->tile_n * sum_bytes);
    ck_assert_int_eq(launch_count, 1 + (partials > 0));
    if (partials > 0) /* none is empty, and each starts on a step */
        ck_assert(t->splits == mm67_ceil_div(p->k, t->split_k) &&
                  t->split_k % plan->kernel->tile_k == 0);
}

START_TEST(blocks_cover_the_product_within_the_card_and_the_workspace)
{
    const struct mm67_target *target = &cards[_i].target;
    uint64_t state = 1;
    int split = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        int64_t size[4];
        for (int i = 0; i < 4; i++)
            size[i] = 1 + test_random_below(
                              &state, INT64_C(1) << test_random_below(&state, i < 3 ? 14 : 4));
        const struct mm67_problem p =
            problem(MM67_F32 + trial % 4, size[0], size[1], size[2], size[3]);
        const struct mm67_kernel *kernel;
        struct mm67_plan plan;
        for (int i = 0; (kernel = mm67_plan_kernel(target, i)); i++)
            if (mm67_plan_choose(&plan, &p, target, kernel->name) == MM67_OK &&
                (plan.family->refusal == mm67_tiled_refusal ||
                 plan.family->launch == mm67_tiled_launch)) {
                check_launch(&plan, &p, target);
                split += launch_count == 2;
            }
    }
    ck_assert_int_gt(split, 0);
}
END_TEST

/* `mm67 check` tries each. The first card is left out, since some wgmma rows need odd operands. */
START_TEST(each_kernel_that_a_card_lists_takes_a_product)
{
    const struct mm67_target *target = &cards[_i].target;
    const struct mm67_kernel *kernel;
    for (int i = 0; (kernel = mm67_plan_kernel(target, i)); i++) {
        struct mm67_problem p = problem(__builtin_ctz(kernel->types), 64, 64, 64, 1);
        struct mm67_plan plan;
        p.precision = kernel->precision;
        ck_assert_ok(mm67_plan_choose(&plan, &p, target, kernel->name));
    }
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("tiled");
    TCase *tcase = test_add_tcase(suite, "policy");
    tcase_add_loop_test(tcase, a_large_product_gets_the_best_unit_that_the_code_has, 0, CARDS);
    tcase_add_loop_test(tcase, the_tile_follows_the_shape, 0, CARDS);
    tcase_add_loop_test(tcase, a_few_rows_do_not_repack_an_odd_operand, 0, CARDS);
    tcase_add_loop_test(tcase, a_few_rows_are_gathered_only_from_an_odd_operand, 0, CARDS);
    tcase_add_loop_test(tcase, a_batch_of_small_16_bit_matrices_is_taken_whole, 0, CARDS);
    tcase_add_loop_test(tcase, a_long_k_is_split_unless_bits_must_not_depend_on_m, 0, CARDS);
    tcase_add_loop_test(tcase, blocks_cover_the_product_within_the_card_and_the_workspace, 0,
                        CARDS);
    tcase_add_loop_test(tcase, each_kernel_that_a_card_lists_takes_a_product, 1, CARDS);
    return test_run(suite);
}
