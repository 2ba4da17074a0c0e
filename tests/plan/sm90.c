/* The policy of the Hopper family, and the schedule that its kernel walks. Nothing here says which
 * tile is the fastest. */
#include "api/normalise.h"
#include "plan/plan.h"
#include "plan/sm90_fixture.h"
#include "plan/user.h"
#include "support/hopper_paths.h"

#include <math.h>
#include <stdlib.h>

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

/* The GPC of each pair of SMs, as read from an H100 and an H200. */
START_TEST(seats_keep_a_gpc_together)
{
    static const char gpcs[] = "012345670123456701234567012345671234567123456712345671234567670000";
    int sitters[MM67_SEATS] = {0};
    for (uint32_t sm = 0; sm < MM67_SEATS; sm++) {
        const uint32_t seat = mm67_schedule_seat(sm), gpc = seat / MM67_SEATS_IN_GPC;
        ck_assert(seat < MM67_SEATS && sitters[seat]++ == 0);
        ck_assert(gpc == (uint32_t)(gpcs[sm / 2] - '0') || gpc == 8);
    }
    ck_assert_uint_lt(mm67_schedule_seat(MM67_SEATS + 11), MM67_SEATS);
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

/* `tiles` has `columns` in each row. */
static void walk_cluster(struct tile *tiles, const struct mm67_schedule *s, uint32_t matrices,
                         uint32_t columns, uint32_t cluster)
{
    const uint32_t rows = s->tiles_m + s->foot.rows;
    uint32_t number = 0;
    int slots[2] = {0, 0}; /* of scratch, as combine.cuh assigns them */
    struct mm67_cursor cursor = mm67_schedule_start(s, cluster);
    EXPECT(!mm67_schedule_done(s, &cursor)); /* the kernel takes its first job unasked */
    do {
        const struct mm67_work work = mm67_schedule_next(s, &cursor);
        EXPECT(work.matrix < matrices && work.tile_m < rows && work.tile_n < columns);
        EXPECT(work.trimmed == (work.tile_m >= s->tiles_m && work.tile_n >= s->foot.full_columns));
        EXPECT(work.trimmed == mm67_schedule_trims(s, cluster, number++));
        add_part(&tiles[(work.matrix * rows + work.tile_m) * columns + work.tile_n], s, &work,
                 cluster);
        if (work.first_cluster != work.last_cluster)
            EXPECT(slots[cluster == work.first_cluster]++ == 0);
    } while (!mm67_schedule_done(s, &cursor));
}

/* The columns of tiles that it takes for a foot to reach the end of C. */
static uint32_t check_foot(const struct mm67_kernel *row, const struct mm67_problem *p,
                           const struct mm67_sm90_config *config)
{
    const struct mm67_sm90_variant *variant = row->variant;
    const struct mm67_foot *foot = &config->schedule.foot;
    const int32_t cols = (int32_t)foot->cols;
    if (foot->rows == 0)
        return 0;
    EXPECT(variant->trims && p->batch == 1 && !config->splits && !config->schedule.stream_k_share);
    EXPECT(cols >= MM67_SM90_LEAST_TRIMMED(row->tile_n) && cols < row->tile_n &&
           (row->tile_n - cols) % MM67_SM90_TRIM == 0);
    const int64_t rest = p->n - (int64_t)foot->full_columns * row->tile_n * config->cluster.n;
    EXPECT(rest > 0);
    return foot->full_columns + (uint32_t)mm67_ceil_div(rest, (int64_t)cols * config->cluster.n);
}

/* Counts, tile by tile, the rows and columns that each GPC's first tiles touch. */
static void check_patch(const struct mm67_kernel *row, const struct mm67_schedule *s,
                        struct mm67_sm90_patch patch)
{
    struct mm67_work works[MM67_SEATS] = {0};
    int64_t lines = 0, most = 0;
    for (uint32_t seat = 0; seat < s->clusters; seat++) {
        struct mm67_work *const work = &works[seat];
        bool new_row = true, new_column = true;
        mm67_schedule_place(s, seat, work);
        for (const struct mm67_work *w = work - seat % MM67_SEATS_IN_GPC; w < work; w++) {
            new_row &= w->matrix != work->matrix || w->tile_m != work->tile_m;
            new_column &= w->matrix != work->matrix || w->tile_n != work->tile_n;
        }
        lines = seat % MM67_SEATS_IN_GPC ? lines : 0;
        lines += new_row * row->tile_m + new_column * row->tile_n;
        most = mm67_max(most, lines);
    }
    EXPECT(most == patch.rows * row->tile_m + patch.columns * row->tile_n);
}

static void check_schedule(const struct mm67_kernel *row, const struct mm67_problem *p,
                           const struct mm67_target *target, const struct mm67_sm90_config *config)
{
    struct mm67_schedule s = config->schedule;
    mm67_schedule_prepare(&s);
    EXPECT(s.clusters > 0 &&
           config->relayed == ((int64_t)s.clusters * mm67_sm90_size_of(config->cluster) >
                               (int64_t)mm67_usable_sms(p, target) * config->residents));
    EXPECT(!config->relayed || config->residents > 1);
    EXPECT(!config->seated ||
           (mm67_usable_sms(p, target) == MM67_SEATS && mm67_sm90_size_of(config->cluster) == 1 &&
            config->residents == 1 && !s.foot.rows && !s.stream_k_blocks));
    if (config->seated)
        check_patch(row, &s, config->patch);
    EXPECT(config->residents == 1 || mm67_usable_sms(p, target) == target->sm_count);
    const uint32_t rows = s.tiles_m + s.foot.rows;
    EXPECT(rows == mm67_ceil_div(p->m, (int64_t)row->tile_m * config->cluster.m));
    EXPECT(s.tiles_n == mm67_ceil_div(p->n, (int64_t)row->tile_n * config->cluster.n));
    const int64_t slice_k = (int64_t)row->tile_k * s.k_blocks * config->cluster.k;
    EXPECT(s.splits == mm67_ceil_div(p->k, slice_k)); /* none is empty */
    EXPECT(config->cluster.k == 1 || (s.dp_tiles == s.clusters && !s.stream_k_blocks));
    EXPECT(s.splits == mm67_max(config->splits, 1) && !(config->splits && s.stream_k_blocks));

    const uint32_t matrices = (uint32_t)p->batch * s.splits;
    const uint32_t in_foot = check_foot(row, p, config),
                   columns = (uint32_t)mm67_max(s.tiles_n, in_foot);
    const size_t count = (size_t)matrices * rows * columns;
    struct tile *tiles = test_calloc(count, sizeof *tiles);
    for (uint32_t cluster = 0; cluster < s.clusters; cluster++)
        walk_cluster(tiles, &s, matrices, columns, cluster);
    for (size_t i = 0; i < count; i++) {
        const struct tile *tile = &tiles[i];
        const bool exists = i % columns < (i / columns % rows < s.tiles_m ? s.tiles_n : in_foot);
        EXPECT(tile->k_blocks == exists * s.k_blocks);
        EXPECT(tile->parts == exists * (tile->last_cluster - tile->first_cluster + 1));
        EXPECT(tile->parts < 1 << MM67_SM90_COUNT_BITS);
    }
    free(tiles);
}

static void check_memory(const struct mm67_kernel *row, const struct mm67_problem *p,
                         const struct mm67_target *target, const struct mm67_sm90_config *config)
{
    const struct mm67_sm90_memory memory = mm67_sm90_memory(row, p, config);
    const int32_t a_bytes = mm67_sm90_a_bytes(row, p, config->cluster.n);
    const int32_t stage = a_bytes + mm67_sm90_b_bytes(row, p);
    const int32_t period = MM67_SM90_ROW_GROUP * MM67_TMA_ROW_BYTES; /* of the swizzle */
    EXPECT(memory.end <= target->shared_per_block);
    EXPECT((memory.end + 1024) * config->residents <= target->shared_per_sm);
    EXPECT(config->stages >= 2 && config->stages <= MM67_SM90_MAX_STAGES);
    EXPECT(a_bytes % period == 0 && stage % period == 0 && memory.buffers % period == 0);
    const struct mm67_input a = mm67_input_a(p), b = mm67_input_b(p);
    const int realigned = mm67_sm90_layout(row, &a).realigned + mm67_sm90_layout(row, &b).realigned;
    EXPECT(realigned * config->stages <= MM67_SM90_LANDINGS);
    EXPECT(!realigned || (config->residents == 1 && !config->seated && !config->swapped));
    /* wgmma reads a whole tile of A, even where the stage holds fewer rows. */
    EXPECT(memory.buffers - stage + row->tile_m * MM67_TMA_ROW_BYTES <= memory.end);
    /* Each strip that a block takes is sent by every other layer. */
    const int64_t taken = mm67_ceil_div(row->tile_m / MM67_SM90_WARP_ROWS, config->cluster.k);
    EXPECT(taken * (config->cluster.k - 1) * MM67_SM90_WARP_ROWS * row->tile_n * 4 <=
           memory.buffers - MM67_SM90_CONTROL_BYTES);
    /* The last tile leaves through the ring, from the warps that have rows of C. */
    const int64_t rows = mm67_min(row->tile_m, mm67_round_up(p->m, MM67_SM90_WARP_ROWS));
    const int64_t row_bytes = mm67_round_up(row->tile_n * INT64_C(2), MM67_TMA_ROW_BYTES);
    const struct mm67_sm90_variant *variant = row->variant; /* an alternator's all do */
    EXPECT((variant->alternates ? row->tile_m : rows) * row_bytes <=
           memory.buffers - MM67_SM90_CONTROL_BYTES);
    EXPECT(mm67_min(rows, MM67_SM90_GROUP_ROWS) * row_bytes <= stage); /* a group takes a stage */
    /* The first group's last step must fit into the ring beside those that the second holds back.
     */
    EXPECT(config->stagger < config->stages && (config->stagger == 0 || config->cluster.k == 1));
}

START_TEST(the_chosen_config_covers_the_product_within_the_card)
{
    int shared = 0, sliced = 0, swapped = 0, layered = 0, trimmed = 0, seated = 0;
    for (trial = 0; trial < TRIALS; trial++) {
        const struct mm67_problem p = random_problem(0, 0);
        for (const struct mm67_kernel *row = NULL; (row = next_row(row, &p));) {
            struct mm67_sm90_config config;
            mm67_sm90_choose(row, &p, &targets[_i], &config);
            const struct mm67_problem run = mm67_sm90_orient(&p, config.swapped);
            check_schedule(row, &run, &targets[_i], &config);
            check_memory(row, &run, &targets[_i], &config);
            EXPECT(config.swapped == mm67_sm90_c_by_columns(&run) &&
                   !(config.swapped && config.splits));
            swapped += config.swapped;
            trimmed += config.schedule.foot.rows > 0;
            seated += config.seated;
            layered += config.cluster.k > 1;
            EXPECT(p.c.col_stride <= 1 || config.splits > 0);
            shared += config.schedule.stream_k_blocks > 0;
            sliced += config.splits > 1;
        }
    }
    ck_assert(shared > 0 && sliced > 0 && swapped > 0 && layered > 0 && trimmed > 0);
    ck_assert((seated > 0) == (_i == 0));
}
END_TEST

START_TEST(only_a_long_batch_of_small_matrices_is_relayed)
{
    static const struct {
        int64_t m, n, k, batch;
        int32_t max_sms;
        bool relayed;
    } cases[] = {
        {128, 128, 128, 4001, 0, true},    {60, 64, 64, 9000, 0, true},
        {128, 128, 128, 4001, 131, false}, {128, 128, 128, 500, 0, false},
        {512, 512, 64, 500, 0, false},     {128, 128, 512, 4001, 0, false},
    };
    for (int i = 0; i < TEST_COUNT(cases); i++) {
        const int64_t m = cases[i].m, n = cases[i].n, k = cases[i].k, batch = cases[i].batch;
        const mm67_matrix a = mm67_batched(mm67_row_major(address(0), MM67_BF16, m, k), batch,
                                           m * k),
                          b = mm67_batched(mm67_row_major(address(1), MM67_BF16, k, n), batch,
                                           k * n),
                          c = mm67_batched(mm67_row_major(address(2), MM67_BF16, m, n), batch,
                                           m * n);
        struct mm67_arguments call = {1, 0, &a, &b, &c, MM67_OPTIONS_INIT};
        call.options.max_sms = cases[i].max_sms;
        struct mm67_problem p;
        bool relayed = false;
        mm67_normalise(&p, &call);
        for (const struct mm67_kernel *row = NULL; (row = next_row(row, &p));) {
            struct mm67_sm90_config config;
            mm67_sm90_choose(row, &p, &targets[0], &config);
            const struct mm67_problem run = mm67_sm90_orient(&p, config.swapped);
            check_schedule(row, &run, &targets[0], &config);
            relayed |= config.relayed;
        }
        ck_assert_msg(relayed == cases[i].relayed, "case %d", i);
    }
}
END_TEST

/* Shares the tiles of the last wave, in any quota that covers them and is no more than a tile. */
static struct mm67_sm90_config share_at_random(uint64_t *state, struct mm67_sm90_config whole,
                                               uint32_t clusters)
{
    const uint32_t k_blocks = whole.schedule.k_blocks, rest = whole.schedule.dp_tiles % clusters;
    const int64_t least = mm67_ceil_div((int64_t)rest * k_blocks, clusters);
    const int64_t stream_k_share = least + test_random_below(state, k_blocks - least + 1);
    return rest ? mm67_sm90_share(whole, rest, (uint32_t)stream_k_share) : whole;
}

START_TEST(so_does_any_config_that_another_cost_model_might_choose)
{
    const struct mm67_target *target = &targets[_i];
    uint64_t state = 1;
    for (trial = 0; trial < TRIALS; trial++) {
        const struct mm67_problem p = random_problem(1, 0);
        for (const struct mm67_kernel *row = NULL; (row = next_row(row, &p));) {
            struct mm67_sm90_cluster cluster = {1 << test_random_below(&state, 3), 1, 1};
            cluster.n <<= test_random_below(&state, cluster.m == 4 ? 2 : 3);
            const int32_t clusters = mm67_sm90_clusters(row, &p, target, cluster);
            if (clusters == 0)
                continue;
            const int splits = test_random_below(&state, 3) ? 0 : (int)random_size(&state, 4);
            struct mm67_sm90_config config = mm67_sm90_configure(row, &p, target, cluster, splits);
            const bool paired = trial % 2 && mm67_sm90_pair(&config, row, &p, target);
            const bool trimmed = trial % 3 && mm67_sm90_trim(&config, row, &p, target);
            if (!splits && !paired && !trimmed)
                config = share_at_random(&state, config, clusters);
            check_schedule(row, &p, target, &config);
            check_memory(row, &p, target, &config);
        }
    }
}
END_TEST

/* The busiest cluster's columns. */
static int64_t span_of(const struct mm67_kernel *row, struct mm67_schedule s)
{
    int64_t most = 0;
    mm67_schedule_prepare(&s);
    for (uint32_t cluster = 0; cluster < s.clusters; cluster++) {
        int64_t own = 0;
        for (struct mm67_cursor at = mm67_schedule_start(&s, cluster);
             !mm67_schedule_done(&s, &at);)
            own += mm67_schedule_next(&s, &at).trimmed ? (int32_t)s.foot.cols : row->tile_n;
        most = mm67_max(most, own);
    }
    return most;
}

START_TEST(a_foot_shortens_the_longest_walk_by_as_much_as_the_model_is_told)
{
    const struct mm67_target *target = &targets[_i];
    int feet = 0;
    for (trial = 0; trial < TRIALS; trial++) {
        const struct mm67_problem p = random_problem(4, 0);
        for (const struct mm67_kernel *row = NULL; (row = next_row(row, &p));) {
            const struct mm67_sm90_config whole =
                mm67_sm90_configure(row, &p, target, (struct mm67_sm90_cluster){1, 1, 1}, 0);
            struct mm67_sm90_config config = whole;
            if (!mm67_sm90_trim(&config, row, &p, target))
                continue;
            const struct mm67_schedule *s = &config.schedule;
            const int64_t trimmed = mm67_sm90_trimmed_waves(s), span = span_of(row, *s);
            EXPECT(span < span_of(row, whole.schedule));
            EXPECT(span == (mm67_ceil_div(s->dp_tiles, s->clusters) - trimmed) * row->tile_n +
                               trimmed * s->foot.cols);
            feet += s->tiles_m > 0;
        }
    }
    ck_assert_int_gt(feet, 0);
}
END_TEST

START_TEST(an_invariant_product_cuts_k_by_n_and_k_alone)
{
    int sliced = 0;
    for (trial = 0; trial < TRIALS; trial++) {
        uint32_t k_blocks = 0;
        for (uint64_t variant = 0; variant < 6; variant++) {
            const struct mm67_problem p = random_problem(variant, MM67_FLAG_BATCH_INVARIANT);
            for (const struct mm67_kernel *row = NULL; (row = next_row(row, &p));) {
                struct mm67_sm90_config config;
                mm67_sm90_choose(row, &p, &targets[0], &config);
                k_blocks = k_blocks ? k_blocks : config.schedule.k_blocks;
                EXPECT(config.schedule.k_blocks == k_blocks &&
                       config.schedule.stream_k_blocks == 0 && config.cluster.k == 1);
                sliced += config.splits > 1;
            }
        }
    }
    ck_assert_int_gt(sliced, 0);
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

    struct mm67_sm90_config config;
    mm67_sm90_choose(next_row(NULL, &p), &p, &targets[0], &config);
    ck_assert_int_eq(config.splits, p.transposed);
}
END_TEST

START_TEST(a_users_function_costs_more_only_where_registers_are_scarce)
{
    static const struct mm67_user_kernels module;
    const mm67_matrix a = mm67_row_major(address(0), MM67_BF16, 1536, 1536),
                      b = mm67_row_major(address(1), MM67_BF16, 1536, 1536),
                      c = mm67_row_major(address(2), MM67_BF16, 1536, 1536);
    struct mm67_problem built_in;
    mm67_normalise(&built_in, &(struct mm67_arguments){1, 0, &a, &b, &c, MM67_OPTIONS_INIT});
    struct mm67_problem users = built_in;
    built_in.activation = MM67_ACTIVATION_SILU;
    users.user.kernels = &module;
    int trios = 0;
    for (const struct mm67_kernel *row = NULL; (row = next_row(row, &built_in));) {
        const struct mm67_sm90_cluster cluster = {mm67_sm90_least_cluster_m(row), 1, 1};
        const struct mm67_sm90_config config =
            mm67_sm90_configure(row, &built_in, targets, cluster, 0);
        const bool slower = mm67_sm90_time(row, &users, targets, &config, INFINITY) >
                            mm67_sm90_time(row, &built_in, targets, &config, INFINITY);
        ck_assert_msg(slower == (row->tile_m == MM67_SM90_MAX_ROWS), "%s", row->name);
        trios += slower;
    }
    ck_assert_int_gt(trios, 0);
}
END_TEST

/* After a change to the cost model, this may need other shapes in hopper_paths.h. */
START_TEST(the_stress_tests_reach_the_rarer_paths)
{
    const struct test_case *s = &hopper_paths[_i];
    const mm67_matrix a = mm67_row_major(address(0), s->type, s->m, s->k),
                      b = mm67_row_major(address(1), s->type, s->k, s->n),
                      c = mm67_row_major(address(2), s->type, s->m, s->n);
    struct mm67_arguments call = {1, 0, &a, &b, &c, MM67_OPTIONS_INIT};
    call.options.precision = s->precision;
    call.options.max_sms = s->max_sms;
    struct mm67_problem p;
    struct mm67_plan plan;
    struct mm67_sm90_config config;
    mm67_normalise(&p, &call);
    ck_assert_ok(mm67_plan_choose(&plan, &p, &targets[0], NULL));
    ck_assert_ptr_eq(plan.family,
                     _i == HOPPER_TF32 ? &mm67_sm90_swapped_family : &mm67_sm90_family);
    mm67_sm90_choose(plan.kernel, &p, &targets[0], &config);
    const struct mm67_sm90_variant *variant = plan.kernel->variant;
    const bool reached[HOPPER_PATHS] = {
        [HOPPER_SHARED_TILES] =
            config.schedule.stream_k_share && mm67_sm90_size_of(config.cluster) > 1,
        [HOPPER_LAYERS] = config.cluster.k > 1,
        [HOPPER_SWAPPED] = config.swapped,
        [HOPPER_ALTERNATING] = variant->alternates,
        [HOPPER_FOOT] = config.schedule.foot.rows && config.stagger,
        [HOPPER_SEATED] = config.seated,
        [HOPPER_TF32] = variant->swapped,
    };
    ck_assert_msg(reached[_i], "path %d goes to %s", _i, plan.kernel->name);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("sm90");
    TCase *tcase = test_add_tcase(suite, "policy");
    tcase_add_test(tcase, division_is_exact);
    tcase_add_test(tcase, seats_keep_a_gpc_together);
    tcase_add_loop_test(tcase, the_chosen_config_covers_the_product_within_the_card, 0, CARDS);
    tcase_add_loop_test(tcase, so_does_any_config_that_another_cost_model_might_choose, 0, CARDS);
    tcase_add_loop_test(tcase, a_foot_shortens_the_longest_walk_by_as_much_as_the_model_is_told, 0,
                        CARDS);
    tcase_add_test(tcase, only_a_long_batch_of_small_matrices_is_relayed);
    tcase_add_test(tcase, an_invariant_product_cuts_k_by_n_and_k_alone);
    tcase_add_loop_test(tcase, an_invariant_product_scales_in_the_callers_order, 0, 2);
    tcase_add_test(tcase, a_users_function_costs_more_only_where_registers_are_scarce);
    tcase_add_loop_test(tcase, the_stress_tests_reach_the_rarer_paths, 0, HOPPER_PATHS);
    add_launch_tests(tcase);
    return test_run(suite);
}
