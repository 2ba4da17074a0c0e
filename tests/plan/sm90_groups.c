/* The configs of the grouped Hopper family, and the tiles that its kernel finds for a routing. */
#include "kernels/sm90/policy.h"
#include "kernels/sm90/scheduler/groups.h"
#include "plan/fixture.h"

#include <stdlib.h>

enum { TRIALS = 150, CONFIGS = 4 };

static struct mm67_problem grouped_problem(uint64_t *state)
{
    static const int32_t ends;
    const int64_t n = 16 * random_size(state, 8), k = 16 * random_size(state, 9);
    struct mm67_problem p =
        k_major_problem(trial % 2 ? MM67_BF16 : MM67_F8E4M3, random_size(state, 14), n, k);
    p.batch = random_size(state, 11);
    p.b.batch_stride = p.batch > 1 ? n * k : 0;
    p.group_ends = &ends;
    p.flags = trial % 3 ? 0 : MM67_FLAG_GATED;
    return p;
}

/* Many groups are empty, a few are large, and the last rows may be in none. */
static void route(struct mm67_group *table, const struct mm67_problem *p, uint32_t tile_m,
                  uint64_t *state)
{
    table[0] = (struct mm67_group){0, 0};
    for (struct mm67_group *g = table; g < table + p->batch; g++) {
        const int64_t left = p->m - g->rows;
        const uint32_t rows =
            (uint32_t)mm67_min(random_size(state, 1 + (int)test_random_below(state, 13)) - 1, left);
        g[1] = (struct mm67_group){g->rows + rows, g->tile_rows + (rows + tile_m - 1) / tile_m};
    }
}

/* `k_blocks` counts those of each row of each column of tiles. */
static void walk_block(uint32_t *k_blocks, const struct mm67_sm90_setup *u,
                       const struct mm67_schedule *s, const struct mm67_group *table,
                       uint32_t block)
{
    const uint32_t groups = (uint32_t)u->x->problem.batch, tile_m = (uint32_t)u->kernel->tile_m;
    for (struct mm67_cursor cursor = mm67_schedule_start(s, block);
         !mm67_schedule_done(s, &cursor);) {
        struct mm67_work work;
        const struct mm67_group_tile at =
            mm67_group_tile_at(s, table, groups, tile_m, mm67_schedule_take(s, &cursor, &work));
        EXPECT(at.group < groups && at.tile_n < s->tiles_n && at.row < at.end_row);
        EXPECT(at.row >= table[at.group].rows && at.end_row == table[at.group + 1].rows);
        EXPECT(work.k_blocks > 0 && (u->config->stream_k || work.k_blocks == s->k_blocks));
        EXPECT(work.last_cluster < s->clusters &&
               work.last_cluster - work.first_cluster <= MM67_SM90_MAX_SHARERS);
        for (uint32_t row = at.row; row < mm67_min(at.row + tile_m, at.end_row); row++) {
            uint32_t *const done = &k_blocks[(size_t)row * s->tiles_n + at.tile_n];
            EXPECT(*done == work.first_k_block);
            *done += work.k_blocks;
        }
    }
}

/* Returns whether tiles were shared. */
static bool expect_each_product_once(const struct mm67_sm90_setup *u,
                                     const struct mm67_group *table)
{
    const struct mm67_group all = table[u->x->problem.batch];
    struct mm67_schedule s = u->schedule;
    mm67_schedule_prepare(&s);
    mm67_schedule_groups(&s, all.tile_rows * s.tiles_n);
    const size_t cells = (size_t)all.rows * s.tiles_n;
    uint32_t *const k_blocks = calloc(cells + 1, sizeof *k_blocks);
    for (uint32_t block = 0; block < s.clusters; block++)
        walk_block(k_blocks, u, &s, table, block);
    for (size_t i = 0; i < cells; i++)
        EXPECT(k_blocks[i] == s.k_blocks);
    free(k_blocks);
    return s.stream_k_blocks > 0;
}

START_TEST(any_config_covers_any_routing_within_the_card)
{
    static struct mm67_group table[MM67_SM90_MAX_GROUPS + 1];
    int shared = 0;
    for (trial = 0; trial < TRIALS; trial++) {
        uint64_t state = trial + 1;
        struct mm67_product x = {.problem = grouped_problem(&state)};
        mm67_classify(&x, &cards[_i]);
        struct mm67_config configs[CONFIGS];
        const int count =
            draw_configs(configs, CONFIGS, &x.problem, x.target, &mm67_sm90_grouped_family);
        EXPECT(count > 0);
        for (const struct mm67_config *c = configs; c < configs + count; c++) {
            struct mm67_sm90_setup u;
            EXPECT(mm67_sm90_set_up(&u, c, &x));
            EXPECT(u.stages >= 2 && u.end <= x.target->shared_per_block / u.ctas_per_sm);
            EXPECT(u.groups_offset % sizeof *table == 0 &&
                   u.end - u.groups_offset == (x.problem.batch + 1) * (int64_t)sizeof *table);
            EXPECT((int64_t)u.schedule.tiles_n * c->kernel->tile_n >= x.problem.n);
            route(table, &x.problem, (uint32_t)c->kernel->tile_m, &state);
            shared += expect_each_product_once(&u, table);
        }
    }
    ck_assert_int_gt(shared, 0);
}
END_TEST

void add_sm90_groups_tests(TCase *tcase)
{
    tcase_add_loop_test(tcase, any_config_covers_any_routing_within_the_card, 0, HOPPERS);
}
