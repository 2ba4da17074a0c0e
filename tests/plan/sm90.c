/* The configs of the Hopper family, and the schedule that its kernel walks. */
#include "api/normalise.h"
#include "base/user.h"
#include "kernels/sm90/policy.h"
#include "plan/fixture.h"

#include <stdlib.h>

enum { TRIALS = 500 };

/* ---- The schedule ---- */

START_TEST(division_is_exact)
{
    uint64_t state = 1;
    for (trial = 0; trial < 100000; trial++) {
        const uint32_t near_power = (UINT32_C(1) << trial / 3 % 31) + trial % 3;
        const uint32_t divisor =
            (uint32_t)mm67_max(trial < 93 ? near_power - 1 : random_size(&state, 31), 1);
        const uint32_t any = (uint32_t)test_random_below(&state, INT32_MAX);
        const uint32_t top = INT32_MAX / divisor * divisor;
        const uint32_t numbers[] = {0, divisor - 1, divisor, any, top - 1, top, INT32_MAX};
        for (int i = 0; i < TEST_COUNT(numbers); i++)
            EXPECT(mm67_divide(numbers[i], mm67_divider_of(divisor)) == numbers[i] / divisor);
    }
}
END_TEST

/* How far a tile has come. Clusters are walked in order, so its parts arrive in order of k. */
struct tile {
    uint32_t k_blocks, parts, first_cluster, last_cluster;
};

static void add_part(struct tile *tile, const struct mm67_schedule *s, const struct mm67_work *work,
                     uint32_t cluster)
{
    EXPECT(s->splits > 0 && work->product == work->matrix / s->splits && work->k_blocks > 0);
    EXPECT(work->first_k_block == work->matrix % s->splits * s->k_blocks + tile->k_blocks);
    if (tile->parts == 0)
        *tile = (struct tile){0, 0, work->first_cluster, work->last_cluster};
    EXPECT(work->first_cluster == tile->first_cluster && work->last_cluster == tile->last_cluster);
    EXPECT(work->k_blocks == s->k_blocks || cluster == tile->first_cluster + tile->parts);
    tile->k_blocks += work->k_blocks;
    tile->parts++;
}

static void walk_cluster(struct tile *tiles, const struct mm67_schedule *s, uint32_t matrices,
                         uint32_t cluster)
{
    int slots[2] = {0, 0}; /* of scratch, as the stream-K fixup assigns them */
    struct mm67_cursor cursor = mm67_schedule_start(s, cluster);
    EXPECT(!mm67_schedule_done(s, &cursor)); /* the kernel takes its first work tile unasked */
    do {
        const struct mm67_work work = mm67_schedule_next(s, &cursor);
        EXPECT(work.matrix < matrices && work.tile_m < s->tiles_m && work.tile_n < s->tiles_n);
        add_part(&tiles[(work.matrix * s->tiles_m + work.tile_m) * s->tiles_n + work.tile_n], s,
                 &work, cluster);
        if (work.first_cluster != work.last_cluster)
            EXPECT(slots[cluster == work.first_cluster]++ == 0);
    } while (!mm67_schedule_done(s, &cursor));
}

static void walk(const struct mm67_schedule *s, int64_t batch)
{
    const uint32_t matrices = (uint32_t)batch * s->splits;
    const size_t count = (size_t)matrices * s->tiles_m * s->tiles_n;
    struct tile *tiles = test_calloc(count, sizeof *tiles);
    for (uint32_t cluster = 0; cluster < s->clusters; cluster++)
        walk_cluster(tiles, s, matrices, cluster);
    for (const struct tile *tile = tiles; tile < tiles + count; tile++) {
        EXPECT(tile->k_blocks == s->k_blocks);
        EXPECT(tile->parts == tile->last_cluster - tile->first_cluster + 1);
        EXPECT(tile->parts < 1 << MM67_SM90_COUNT_BITS);
    }
    free(tiles);
}

/* ---- Configs ---- */

/* The launch of a Hopper kernel. */
struct run {
    struct mm67_config config;
    const struct mm67_target *target;
    const struct mm67_sm90_params *params;
    const struct mm67_geometry *geometry;
    struct mm67_product x; /* as the kernel sees it */
    int32_t ctas_per_sm;
    bool persistent;
};

static struct run run_of(const struct mm67_plan *plan, const struct mm67_problem *p,
                         const struct mm67_target *target)
{
    struct mm67_launch *launch = record(plan, p, target);
    for (const struct mm67_step *s = plan->steps; s->config.kernel != plan->config.kernel; s++)
        launch++;
    struct run r = {plan->config, target, mm67_params_of(launch), &launch->geometry,
                    .ctas_per_sm = (int32_t)mm67_max(plan->config.ctas_per_sm, 1)};
    r.x.problem = r.params->problem;
    mm67_classify(&r.x, target);
    r.persistent = (int32_t)r.geometry->grid[0] <= r.x.sms * r.ctas_per_sm;
    return r;
}

static void check_schedule(const struct run *r)
{
    const struct mm67_config *c = &r->config;
    const struct mm67_problem *p = &r->x.problem;
    const struct mm67_schedule *s = &r->params->schedule;
    const int32_t size = c->cluster_m * c->cluster_n * c->cluster_k;
    EXPECT((int32_t)r->geometry->cluster == size && size <= MM67_MAX_CLUSTER);
    EXPECT(s->clusters > 0 && r->geometry->grid[0] == s->clusters * size);
    EXPECT(r->ctas_per_sm > 1 || (r->persistent && s->clusters <= r->target->clusters_of[size]));
    EXPECT(r->ctas_per_sm == 1 || r->x.sms == r->target->sm_count);
    EXPECT(s->tiles_m == mm67_ceil_div(p->m, (int64_t)c->kernel->tile_m * c->cluster_m));
    EXPECT(s->tiles_n == mm67_ceil_div(p->n, (int64_t)c->kernel->tile_n * c->cluster_n));
    const int64_t split_k = (int64_t)r->params->block_k * s->k_blocks * c->cluster_k;
    EXPECT(s->splits == mm67_ceil_div(p->k, split_k)); /* none is empty */
    EXPECT(c->cluster_k == 1 || (s->dp_tiles == s->clusters && !s->stream_k_blocks));
    EXPECT(s->splits == mm67_max(c->split_k, 1) && !(c->split_k && s->stream_k_blocks));
    walk(s, p->batch);
}

static void check_memory(const struct run *r)
{
    const struct mm67_sm90_params *h = r->params;
    const struct mm67_kernel *row = r->config.kernel;
    const struct mm67_sm90_parts *parts = row->variant;
    const int64_t end = r->geometry->shared_bytes, stage = h->stage_bytes;
    const int64_t ring = h->stages * stage, parts_k = r->config.cluster_k;
    const int32_t period = MM67_SM90_ROW_GROUP * MM67_TMA_ROW_BYTES; /* of the swizzle */
    EXPECT(end <= r->target->shared_per_block);
    EXPECT((end + 1024) * r->ctas_per_sm <= r->target->shared_per_sm);
    EXPECT(h->stages >= 2 && h->stages <= MM67_SM90_MAX_STAGES);
    EXPECT(h->buffers_offset == MM67_SM90_CONTROL_BYTES + ring);
    EXPECT(h->a_bytes % period == 0 && stage % period == 0 && h->buffers_offset % period == 0);
    const uint32_t realigned = !r->x.a.aligned + !r->x.b.aligned;
    EXPECT((realigned > 0) == (parts->loader == MM67_SM90_REALIGN));
    EXPECT(realigned * h->stages <= MM67_SM90_LANDINGS);
    EXPECT(!realigned || (r->ctas_per_sm == 1 && !r->config.swap_ab));
    /* wgmma reads a whole tile of A, even where the stage holds fewer rows. */
    EXPECT(h->buffers_offset - stage + (int64_t)row->tile_m * MM67_TMA_ROW_BYTES <= end);
    /* Each strip that a block takes is sent by every other block along k. */
    const int64_t taken = mm67_ceil_div(row->tile_m / MM67_SM90_WARP_ROWS, parts_k);
    EXPECT(taken * (parts_k - 1) * MM67_SM90_WARP_ROWS * row->tile_n * 4 <= ring);
    /* The last tile leaves through the ring, from the warps that have rows of C, or from all of a
     * ping-pong consumer's. A warpgroup takes a stage. */
    const int64_t rows = mm67_min(row->tile_m, mm67_round_up(h->problem.m, MM67_SM90_WARP_ROWS));
    const int64_t row_bytes = mm67_round_up(row->tile_n * INT64_C(2), MM67_TMA_ROW_BYTES);
    EXPECT((parts->consumer == MM67_SM90_PINGPONG ? row->tile_m : rows) * row_bytes <= ring);
    EXPECT(mm67_min(rows, MM67_SM90_GROUP_ROWS) * row_bytes <= stage);
    EXPECT(!h->plain || !h->c_is_wide || row->tile_m * mm67_round_up(row->tile_n, 32) * 4 <= ring);
    /* The first warpgroup's last k block must fit beside those that the second holds back. */
    EXPECT(h->stagger < h->stages && (h->stagger == 0 || parts_k == 1));
}

static void check_operands(const struct run *r)
{
    const struct mm67_sm90_parts *parts = r->config.kernel->variant;
    EXPECT(r->params->inputs[MM67_SM90_A].mn_major == r->x.a.mn_major);
    EXPECT(r->params->inputs[MM67_SM90_B].mn_major == r->x.b.mn_major);
    EXPECT(!r->config.swap_ab || !r->config.split_k);
    EXPECT(r->config.swap_ab || r->x.problem.c.col_stride <= 1);
    EXPECT(parts->consumer == MM67_SM90_REGISTER_A || r->config.swap_ab == r->x.c.by_columns);
}

START_TEST(any_config_covers_the_product_within_the_card)
{
    int stream_k = 0, split_k = 0, swapped = 0, cluster_k = 0, shared_sm = 0, plain[2] = {0};
    for (trial = 0; trial < TRIALS; trial++) {
        const struct mm67_problem p = random_problem(0, 0);
        struct mm67_config configs[24];
        for (int i = draw_configs(configs, TEST_COUNT(configs), &p, &cards[_i], &mm67_sm90_family);
             i-- > 0;) {
            const struct mm67_plan plan = plan_with(&p, &cards[_i], &configs[i]);
            const struct run r = run_of(&plan, &p, &cards[_i]);
            check_schedule(&r);
            check_memory(&r);
            check_operands(&r);
            stream_k += r.config.stream_k > 0;
            split_k += r.config.split_k > 1;
            swapped += r.config.swap_ab;
            cluster_k += r.config.cluster_k > 1;
            shared_sm += r.ctas_per_sm > 1;
            plain[r.params->c_is_wide] += (int)r.params->plain;
        }
    }
    ck_assert(stream_k > 0 && split_k > 0 && swapped > 0 && cluster_k > 0 && shared_sm > 0);
    ck_assert(plain[0] > 0 && plain[1] > 0);
}
END_TEST

START_TEST(only_a_long_batch_of_small_matrices_is_not_persistent)
{
    static const struct {
        int64_t m, n, k, batch;
        bool persistent;
    } cases[] = {
        {64, 128, 128, 4001, false}, {60, 64, 64, 9000, false},  {64, 128, 128, 500, true},
        {512, 512, 64, 500, true},   {64, 128, 512, 4001, true},
    };
    const char *const config = "sm90_bf16_64x64x64,ctas2";
    for (trial = 0; trial < TEST_COUNT(cases); trial++) {
        const __typeof__(*cases) *c = &cases[trial];
        struct mm67_problem p = padded_problem(MM67_BF16, c->m, c->n, c->k, c->batch, 1);
        struct mm67_plan plan = plan_for(&p, &cards[H100], config);
        const struct run r = run_of(&plan, &p, &cards[H100]);
        check_schedule(&r);
        EXPECT(r.persistent == c->persistent);
        p.max_sms = cards[H100].sm_count - 1;
        EXPECT(try_plan(&plan, &p, &cards[H100], config) == MM67_ERROR_UNSUPPORTED);
    }
}
END_TEST

START_TEST(each_config_of_an_invariant_product_cuts_k_by_n_and_k_alone)
{
    int split = 0;
    for (trial = 0; trial < TRIALS; trial++) {
        uint32_t k_blocks = 0;
        for (uint64_t variant = 0; variant < 6; variant++) {
            const struct mm67_problem p = random_problem(variant, MM67_FLAG_BATCH_INVARIANT);
            struct mm67_config configs[4];
            for (int i = draw_configs(configs, TEST_COUNT(configs), &p, &cards[H100],
                                      &mm67_sm90_family);
                 i-- > 0;) {
                const struct mm67_plan plan = plan_with(&p, &cards[H100], &configs[i]);
                const struct mm67_sm90_params *h = run_of(&plan, &p, &cards[H100]).params;
                k_blocks = k_blocks ? k_blocks : h->schedule.k_blocks;
                EXPECT(h->schedule.k_blocks == k_blocks && !h->schedule.stream_k_blocks &&
                       h->cluster_k == 1);
                split += h->schedule.splits > 1;
            }
        }
    }
    ck_assert_int_gt(split, 0);
}
END_TEST

/* One row of a column-major C is not transposed, and more are. */
START_TEST(an_invariant_product_scales_in_the_callers_order)
{
    const int64_t m = 1 + _i, side = 256;
    const mm67_matrix a = mm67_col_major(address(0), MM67_F16, m, side),
                      b = mm67_col_major(address(1), MM67_F16, side, side),
                      c = mm67_col_major(address(2), MM67_F16, m, side),
                      per_row = mm67_col_major(address(3), MM67_F32, m, 1),
                      per_col = mm67_col_major(address(4), MM67_F32, 1, side);
    struct mm67_arguments call = {1, 0, &a, &b, &c, MM67_OPTIONS_INIT};
    call.options.flags = MM67_FLAG_BATCH_INVARIANT;
    call.options.row_scale = &per_row;
    call.options.col_scale = &per_col;
    struct mm67_problem p;
    mm67_normalise(&p, &call);
    ck_assert(p.row_scale.data == per_row.data && p.col_scale.data == per_col.data);
    ck_assert_str_eq(mm67_role_name(&p, MM67_ROW_SCALE), "options.row_scale");
    ck_assert_int_eq(plan_for(&p, &cards[H100], "sm90_f16_64x64x64").config.split_k, p.transposed);
}
END_TEST

START_TEST(a_users_function_costs_more_only_where_registers_are_scarce)
{
    static const struct mm67_user_kernels module;
    struct mm67_product built_in = {.problem = dense_problem(MM67_BF16, 1536, 1536, 1536)},
                        users = built_in;
    built_in.problem.activation = MM67_ACTIVATION_SILU;
    users.problem.user.kernels = &module;
    mm67_classify(&built_in, &cards[H100]);
    mm67_classify(&users, &cards[H100]);
    struct mm67_config configs[200];
    const int count = draw_configs(configs, TEST_COUNT(configs), &built_in.problem, &cards[H100],
                                   &mm67_sm90_family);
    ck_assert_int_gt(count, 0);
    for (const struct mm67_config *c = configs; c < configs + count; c++) {
        const struct mm67_sm90_parts *parts = c->kernel->variant;
        const double extra =
            mm67_sm90_cost(c, &users).microseconds - mm67_sm90_cost(c, &built_in).microseconds;
        ck_assert_msg(c->swap_ab ||
                          (parts->consumer == MM67_SM90_BLOCKING ? extra >= 0 : extra == 0),
                      "%s", c->kernel->name);
    }
}
END_TEST

void add_sm90_tests(TCase *tcase)
{
    tcase_add_test(tcase, division_is_exact);
    tcase_add_loop_test(tcase, any_config_covers_the_product_within_the_card, 0, HOPPERS);
    tcase_add_test(tcase, only_a_long_batch_of_small_matrices_is_not_persistent);
    tcase_add_test(tcase, each_config_of_an_invariant_product_cuts_k_by_n_and_k_alone);
    tcase_add_loop_test(tcase, an_invariant_product_scales_in_the_callers_order, 0, 2);
    tcase_add_test(tcase, a_users_function_costs_more_only_where_registers_are_scarce);
}
