/* The plans of products with 4-bit weights, on recorded cards. */
#include "base/packed.h"
#include "kernels/packed/packed.h"
#include "plan/fixture.h"

#include <math.h>

static struct mm67_problem packed_problem(mm67_type type, int64_t m, int64_t n, int64_t k)
{
    const struct mm67_scale_format scales = {-8, 0, true, true};
    struct mm67_problem p = k_major_problem(type, m, n, k);
    p.b = (struct mm67_operand){address(MM67_B), .type = MM67_U4, .memory = MM67_MEMORY_DEVICE};
    p.packing = (struct mm67_packing){MM67_PACKED_K, .cols = mm67_round_up(n, MM67_PACKED_COLS)};
    memcpy(&p.packing.scale_format, &scales, sizeof scales);
    return p;
}

static void add_groups(struct mm67_problem *p, int64_t groups)
{
    p->batch = groups;
    p->group_ends = (const int32_t *)address(SCRATCH + 1);
    p->a.batch_stride = p->c.batch_stride = 0;
    p->b.batch_stride = mm67_ceil_div(p->k, MM67_PACKED_K) * mm67_k_block_bytes(&p->packing);
}

/* All but m and the groups follow from `trial`. */
static struct mm67_problem random_layer(int64_t m, int64_t groups)
{
    uint64_t state = trial;
    const int64_t n = 2 * random_size(&state, 15), k = random_size(&state, 15);
    struct mm67_problem p = packed_problem(trial % 2 ? MM67_F16 : MM67_BF16, m, n, k);
    p.packing.group >>= test_random_below(&state, 3);
    p.packing.zero_format = (int32_t)test_random_below(&state, 2);
    p.flags = trial % 3 ? 0 : MM67_FLAG_GATED;
    if (groups > 1)
        add_groups(&p, groups);
    return p;
}

static void expect_fit(const struct mm67_plan *plan, const struct mm67_problem *p,
                       const struct mm67_target *card)
{
    const struct mm67_launch *launches = plan->count ? record(plan, p, card) : NULL;
    EXPECT(plan->microseconds > 0 && isfinite(plan->microseconds));
    for (int i = 0; i < plan->count; i++) {
        const struct mm67_geometry *g = &launches[i].geometry;
        EXPECT(g->grid[0] > 0 && g->grid[0] <= INT32_MAX);
        EXPECT(g->shared_bytes <= (uint32_t)card->shared_per_block);
    }
}

START_TEST(the_choice_fits_the_card_and_its_scratch)
{
    for (trial = 0; trial < 200; trial++) {
        uint64_t state = ~trial;
        const int64_t m = random_size(&state, 13), groups = trial % 5 ? 1 : random_size(&state, 8);
        const struct mm67_problem p = random_layer(m, groups);
        const struct mm67_plan plan = plan_for(&p, &cards[_i], NULL);
        EXPECT(plan.scratch <= (uint64_t)cards[_i].scratch_limit);
        expect_fit(&plan, &p, &cards[_i]);
    }
}
END_TEST

/* Small groups with fractional zeros take the most instructions, which many rows would repeat. */
START_TEST(costly_weights_are_decoded_once_for_many_rows)
{
    struct mm67_problem p = packed_problem(MM67_BF16, _i ? 16384 : 64, 4096, 4096);
    p.packing.group = 32;
    p.packing.zero_format = MM67_ZEROS_AND_OFFSETS;
    const struct mm67_plan plan = plan_for(&p, &cards[H100], NULL);
    ck_assert_int_eq(plan.steps[0].config.kernel == &mm67_decode_pass, _i);
}
END_TEST

/* Their shared memory grows steadily neither with k nor with the warps along it. */
START_TEST(each_config_for_few_rows_fits_the_card)
{
    struct mm67_config configs[100];
    for (trial = 0; trial < 4 * 70 && cards[_i].code_arch >= 75; trial++) {
        struct mm67_problem p = packed_problem(MM67_F16, trial % 2 ? 8 : 128, 512,
                                               (int64_t)(trial / 4 + 1) * MM67_PACKED_K);
        p.flags = trial / 2 % 2 ? MM67_FLAG_BATCH_INVARIANT : 0;
        const int count =
            draw_configs(configs, TEST_COUNT(configs), &p, &cards[_i], &mm67_packed_family);
        EXPECT(count > 0 || (p.flags && cards[_i].sm90a));
        for (int i = 0; i < count; i++) {
            const struct mm67_plan plan = plan_with(&p, &cards[_i], &configs[i]);
            expect_fit(&plan, &p, &cards[_i]);
        }
    }
}
END_TEST

/* Weights are 2^shift times too small when the plan rounds them to F16. False if it does not. */
static bool rounds_weights(int *shift, const struct mm67_problem *p, const struct mm67_target *card)
{
    const struct mm67_family *family = plan_for(p, card, NULL).config.kernel->family;
    const bool decodes_itself = family->kernels->b_types & MM67_PACKED_B_TYPES;
    struct mm67_decoding decoding;
    mm67_decoding_of(&decoding, p, family == &mm67_packed_family);
    *shift = decodes_itself ? ilogbf(decoding.back) : 0;
    return family != &mm67_packed_general_family;
}

/* That F16 holds the scales says nothing of weights that are no whole multiples of them. Its
 * numbers are 2^-24 apart at the least, so half of an MXFP4 scale must be no less. With fractional
 * zeros, half of that distance may be 2^-11 of the scale. */
START_TEST(no_plan_leaves_small_weights_to_underflow)
{
    int rounded = 0;
    for (trial = 0; trial < 300; trial++) {
        uint64_t state = trial;
        const bool is_u4 = trial % 2;
        const int8_t least = (int8_t)-test_random_below(&state, is_u4 ? 25 : 50);
        const struct mm67_scale_format scales = {
            least, (int8_t)(least + 3 + test_random_below(&state, 40)), true, true};
        struct mm67_problem p = packed_problem(MM67_F16, random_size(&state, 17), 4096, 4096);
        p.b.type = is_u4 ? MM67_U4 : MM67_MXFP4;
        p.packing.zero_format = is_u4 ? MM67_ZEROS_AND_OFFSETS : MM67_WHOLE_ZEROS;
        memcpy(&p.packing.scale_format, &scales, sizeof scales);
        int shift;
        if (!rounds_weights(&shift, &p, &cards[_i]))
            continue;
        rounded++;
        EXPECT(least - shift >= (is_u4 ? -14 : -23) && scales.greatest - shift <= 15);
    }
    ck_assert_int_gt(rounded, 20);
}
END_TEST

START_TEST(a_decoding_step_takes_one_launch_that_fills_the_card)
{
    const struct mm67_target *card = &cards[_i];
    for (trial = 1; trial <= 8 && card->code_arch >= 75; trial++) {
        struct mm67_problem p = packed_problem(MM67_F16, (int64_t)trial, 4096, 7168);
        if (trial % 2 == 0)
            add_groups(&p, 256);
        const struct mm67_plan plan = plan_for(&p, card, NULL);
        EXPECT(plan.count == 1 && plan.config.kernel->tile_k == MM67_PACKED_K);
        EXPECT(2 * record(&plan, &p, card)->geometry.grid[0] > (uint32_t)card->sm_count);
    }
}
END_TEST

START_TEST(an_invariant_product_adds_in_one_order_for_any_rows_and_groups)
{
    for (trial = 0; trial < 30; trial++) {
        struct mm67_config first = {.kernel = NULL};
        uint32_t warps = 0;
        for (int64_t m = 1; m < 5000; m = 3 * m + 1) {
            struct mm67_problem p = random_layer(m, m % 2 ? 1 : 8);
            p.flags |= MM67_FLAG_BATCH_INVARIANT;
            const struct mm67_plan plan = plan_for(&p, &cards[_i], NULL);
            const struct mm67_config c = plan.config;
            first = first.kernel ? first : c;
            EXPECT(c.kernel->family == first.kernel->family);
            if (plan.count > 0) { /* the kernel comes after any copy of A */
                const uint32_t along_k =
                    record(&plan, &p, &cards[_i])[plan.count - 1].geometry.block[2];
                warps = warps ? warps : along_k;
                EXPECT(along_k == warps);
            }
            EXPECT(c.cluster_k <= 1 && !c.stream_k && !c.split_k);
        }
    }
}
END_TEST

/* Cards before sm_75 decode the weights for any m. */
START_TEST(no_number_of_rows_is_priced_far_above_16_bit_weights)
{
    for (trial = 1; trial < 10000 && cards[_i].code_arch >= 75; trial += trial / 4 + 1) {
        const int64_t m = (int64_t)trial;
        const struct mm67_problem dense = k_major_problem(MM67_F16, m, 6144, 4096),
                                  packed = packed_problem(MM67_F16, m, 6144, 4096);
        EXPECT(plan_for(&packed, &cards[_i], NULL).microseconds <
               2 * plan_for(&dense, &cards[_i], NULL).microseconds);
    }
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("packed plans");
    TCase *tcase = test_add_tcase(suite, "plans");
    tcase_add_loop_test(tcase, the_choice_fits_the_card_and_its_scratch, 0, CARDS);
    tcase_add_loop_test(tcase, each_config_for_few_rows_fits_the_card, 0, CARDS);
    tcase_add_loop_test(tcase, no_plan_leaves_small_weights_to_underflow, 0, CARDS);
    tcase_add_loop_test(tcase, a_decoding_step_takes_one_launch_that_fills_the_card, 0, CARDS);
    tcase_add_loop_test(tcase, an_invariant_product_adds_in_one_order_for_any_rows_and_groups, 0,
                        CARDS);
    if (!MM67_FEW_TILES) { /* which makes no promise of speed */
        tcase_add_loop_test(tcase, no_number_of_rows_is_priced_far_above_16_bit_weights, 0, CARDS);
        tcase_add_loop_test(tcase, costly_weights_are_decoded_once_for_many_rows, 0, 2);
    }
    return test_run(suite);
}
