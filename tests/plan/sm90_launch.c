/* What the Hopper kernel's special loaders and consumers are told. */
#include "kernels/sm90/policy.h"
#include "plan/fixture.h"

enum { TRIALS = 6000 };

static bool copies_strips(const struct mm67_problem *p)
{
    const struct mm67_plan plan = plan_for(p, &cards[H100], "sm90_bf16_128x128x64_pingpong,c1x1");
    const struct mm67_sm90_params *params = mm67_params_of(record(&plan, p, &cards[H100]));
    EXPECT(!params->copies_strips ||
           (!params->scales && params->buffer_bytes == 2 * MM67_SM90_BUFFER_BYTES));
    return params->copies_strips;
}

START_TEST(a_pingpong_consumer_copies_strips_only_to_a_plain_unaligned_c)
{
    struct mm67_problem plain = k_major_problem(MM67_BF16, 4096, 4097, 256);
    plain.c.row_stride = plain.n;
    struct mm67_problem others[] = {plain, plain, plain, plain, plain, plain};
    others[0].c.row_stride = mm67_round_up(plain.n, MM67_SM90_ROW_GROUP);
    others[1].c.type = MM67_F32;
    others[2].alpha = 2;
    others[3].beta = 1;
    others[4].activation = MM67_ACTIVATION_RELU;
    add_bias(&others[5]);
    ck_assert(copies_strips(&plain));
    for (trial = 0; trial < TEST_COUNT(others); trial++)
        EXPECT(!copies_strips(&others[trial]));
}
END_TEST

START_TEST(a_register_a_consumer_needs_a_copy_only_if_both_inputs_are_mn_major)
{
    int launches[2][2] = {{0}}; /* by copies, and by whether it swaps */
    for (trial = 0; trial < 4 * TRIALS; trial++) {
        struct mm67_product x = {.problem = random_problem(3, 0)};
        struct mm67_problem *p = &x.problem;
        struct mm67_plan plan;
        p->precision = p->a.type == MM67_F32 ? MM67_PRECISION_TF32 : MM67_PRECISION_DEFAULT;
        mm67_classify(&x, &cards[_i]);
        if (x.traits & MM67_UNALIGNED ||
            try_plan(&plan, p, &cards[_i], "sm90_tf32_64x128x32_register_a") != MM67_OK ||
            plan.count == 0) /* in panels */
            continue;
        const int copies = x.a.mn_major && x.b.mn_major;
        const bool swaps = copies ? x.b.bytes >= x.a.bytes : x.b.mn_major;
        EXPECT(plan.count == 1 + copies && plan.config.swap_ab == swaps);
        const struct mm67_sm90_params *params =
            mm67_params_of(record(&plan, p, &cards[_i]) + copies);
        const struct mm67_problem *run = &params->problem;
        EXPECT(run->c.data == p->c.data && run->a.data == (swaps ? p->b.data : p->a.data));
        EXPECT(swaps ? run->c.row_stride <= 1 && run->m == p->n
                     : run->c.col_stride <= 1 && run->m == p->m);
        EXPECT(params->inputs[MM67_SM90_A].mn_major && !params->inputs[MM67_SM90_B].mn_major);
        launches[copies][swaps]++;
    }
    ck_assert(launches[0][0] && launches[0][1] && launches[1][0] && launches[1][1]);
}
END_TEST

/* A sliding window counts as K-major, but its copy need not be. */
START_TEST(a_register_a_consumer_never_gets_two_mn_major_inputs)
{
    static const int64_t strides[][2] = {{1, 1}, {0, 1}, {1, 0}, {1, 256}, {256, 1}, {1, 257}};
    const int layouts = TEST_COUNT(strides);
    int launches = 0;
    for (trial = 0; trial < (uint64_t)layouts * layouts; trial++) {
        struct mm67_problem p = dense_problem(MM67_F32, 256, 256, 256);
        struct mm67_plan plan;
        p.precision = MM67_PRECISION_TF32;
        p.a.row_stride = strides[trial / layouts][0], p.a.col_stride = strides[trial / layouts][1];
        p.b.row_stride = strides[trial % layouts][0], p.b.col_stride = strides[trial % layouts][1];
        if (try_plan(&plan, &p, &cards[H100], "sm90_tf32_64x128x32_register_a") != MM67_OK)
            continue;
        const struct mm67_sm90_params *params =
            mm67_params_of(record(&plan, &p, &cards[H100]) + plan.count - 1);
        EXPECT(params->inputs[MM67_SM90_A].mn_major && !params->inputs[MM67_SM90_B].mn_major);
        launches++;
    }
    ck_assert_int_gt(launches, 0);
}
END_TEST

static bool starts_in_order(int64_t m, int64_t k, const char *config)
{
    const struct mm67_problem p = k_major_problem(MM67_BF16, m, 640, k);
    const struct mm67_plan plan = plan_for(&p, &cards[H100], config);
    const struct mm67_geometry geometry = record(&plan, &p, &cards[H100])->geometry;
    EXPECT(geometry.overlap); /* the next kernel may start early in any case */
    return geometry.in_order;
}

START_TEST(only_long_grids_that_rely_on_merging_wait_for_an_idle_card)
{
    ck_assert(starts_in_order(640, 8192, "sm90_bf16_64x64x64,c1x1"));
    ck_assert(!starts_in_order(640, 8192, "sm90_bf16_64x64x64,c2x1"));
    ck_assert(!starts_in_order(640, 512, "sm90_bf16_64x64x64,c1x1"));
    ck_assert(!starts_in_order(16, 8192, "sm90_bf16_64x64x64,c1x1"));
}
END_TEST

static const struct mm67_map_request *request_for(const struct mm67_launch *launch,
                                                  const struct mm67_tensor_map *map)
{
    int i = 0;
    while (i < launch->map_count && launch->maps[i].map != map)
        i++;
    EXPECT(i < launch->map_count);
    return &launch->maps[i];
}

/* Finds a row as the realigning loader does, and returns whether the batch is one matrix. */
static bool check_realigned_row(struct mm67_launch *launch, uint32_t operand, struct mm67_input x,
                                uint64_t *state)
{
    const struct mm67_sm90_realign_params *params = mm67_params_of(launch);
    const struct mm67_sm90_params *common = &params->common;
    const struct mm67_sm90_input *input = &common->inputs[operand];
    const struct mm67_sm90_rows *rows = &params->rows[operand];
    const int64_t count = input->mn_major ? x.k : x.lines, length = input->mn_major ? x.lines : x.k;
    const bool is_last = test_random_below(state, 2);
    const int64_t matrix = is_last ? x.batch - 1 : test_random_below(state, x.batch);
    const int64_t row = is_last ? count - 1 : test_random_below(state, count);
    const uint32_t y = (uint32_t)(matrix * rows->of_matrix + row), z = matrix & input->batch_mask;
    const int32_t shift = (int32_t)((rows->first + y * rows->pitch) % MM67_TMA_ALIGN);
    const struct mm67_map_request *map =
        request_for(launch, mm67_sm90_class_map(params, operand, y % MM67_SM90_CLASSES));
    const struct mm67_tensor *t = &map->tensor;

    const int64_t first =
        matrix * x.batch_stride + row * (input->mn_major ? x.k_stride : x.line_stride);
    EXPECT((char *)t->data + z * t->batch_stride + y / MM67_SM90_CLASSES * t->row_stride + shift ==
           (char *)x.data + 2 * first);
    EXPECT(t->cols == shift / 2 + length && y / MM67_SM90_CLASSES < t->rows && z < t->batch);
    EXPECT(!is_last || (y / MM67_SM90_CLASSES == t->rows - 1 && z == t->batch - 1));
    const uint32_t room =
        operand == MM67_SM90_A ? common->a_bytes : common->stage_bytes - common->a_bytes;
    EXPECT(input->inner.bytes == MM67_SM90_CLASSES * 2u * map->box_cols * map->box_rows &&
           input->inner.bytes <= room);
    return rows->of_matrix > 0;
}

START_TEST(a_realigned_operand_is_read_where_it_lies)
{
    int checked[2] = {0};
    uint64_t state = 1;
    for (trial = 0; trial < TRIALS; trial++) {
        struct mm67_product x = {.problem = random_problem(5, 0)};
        struct mm67_plan plan;
        if (try_plan(&plan, &x.problem, &cards[H100], "sm90_f16_64x128x64_realign") != MM67_OK)
            continue;
        mm67_classify(&x, &cards[H100]);
        EXPECT(!is_repacking(plan.steps));
        struct mm67_launch *launch = record(&plan, &x.problem, &cards[H100]);
        const struct mm67_sm90_realign_params *params = mm67_params_of(launch);
        const struct mm67_input inputs[] = {x.a, x.b};
        for (uint32_t i = 0; i < TEST_COUNT(inputs); i++) {
            EXPECT((params->realigned >> i & 1) == !inputs[i].aligned);
            if (!inputs[i].aligned)
                checked[check_realigned_row(launch, i, inputs[i], &state)]++;
        }
    }
    ck_assert(checked[0] > 0 && checked[1] > 0);
}
END_TEST

void add_sm90_launch_tests(TCase *tcase)
{
    tcase_add_test(tcase, a_pingpong_consumer_copies_strips_only_to_a_plain_unaligned_c);
    tcase_add_loop_test(tcase, a_register_a_consumer_needs_a_copy_only_if_both_inputs_are_mn_major,
                        0, HOPPERS);
    tcase_add_test(tcase, a_register_a_consumer_never_gets_two_mn_major_inputs);
    tcase_add_test(tcase, only_long_grids_that_rely_on_merging_wait_for_an_idle_card);
    tcase_add_test(tcase, a_realigned_operand_is_read_where_it_lies);
}
