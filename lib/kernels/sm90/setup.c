/* What follows from a config: its schedule, its shared memory, and its use of L2. */
#include "kernels/sm90/packed/policy.h"

/* Tuned on an H100. Lengths of k are in k blocks. */
enum {
    RASTER_ROWS = 2048, /* of C in one wave, so that it is about square and stays in L2 */
    SQUARE_COLUMNS = 4, /* of tiles, which start nearly together */
    STAGGER = 3,        /* the groups' ends then lie two of one group's k blocks apart */
    LEAST_STAGGERED_COLS = 80,
    LEAST_STAGGERED_K = 12,  /* where tiles follow one another; less is needed for the pauses */
    MOST_SHARING_COLS = 128, /* wider tiles would leave each of two blocks too few stages */
    LONG_K = 32,             /* which hides a tile's stores, however they are made */
    SHORT_K = 4,             /* storing a tile then takes as long as multiplying it */
    TINY_K = 2,              /* C is then most of the traffic, and reading far ahead slows it */
    TINY_K_BYTES = 48 << 10, /* so these are enough for each of those k blocks */
    WIDE_COLS = 3584,        /* from which a batch with such a k gains by whole rows of C */
};

/* ---- The schedule ---- */

_Static_assert((int)MM67_MOST_INVARIANT_GROUPS <= (int)MM67_SM90_MAX_GROUPS,
               "batch invariance is promised for no more groups than this kernel takes");

const char *mm67_sm90_schedule_refusal(const struct mm67_kernel *kernel,
                                       const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    if (kernel->accepts & ~x->traits & MM67_GROUPED)
        return "needs options.group_ends";
    if (mm67_max(mm67_max(p->m, p->n), p->k) > MM67_SM90_MAX_SIZE)
        return "needs m, n and k to be at most 2^30";
    return p->group_ends && p->batch > MM67_SM90_MAX_GROUPS ? "takes at most 2048 groups" : NULL;
}

static bool deal_tiles(struct mm67_sm90_setup *u)
{
    const struct mm67_config *c = u->config;
    const struct mm67_problem *p = &u->x->problem;
    struct mm67_schedule *s = &u->schedule;
    s->splits = (uint32_t)mm67_max(c->split_k, 1);
    s->k_blocks =
        (uint32_t)mm67_ceil_div(mm67_sm90_k_blocks(u->x), (int64_t)s->splits * c->cluster_k);
    s->tiles_m = (uint32_t)mm67_ceil_div(p->m, (int64_t)u->kernel->tile_m * c->cluster_m);
    s->tiles_n = (uint32_t)mm67_ceil_div(p->n, (int64_t)u->kernel->tile_n * c->cluster_n);
    const int64_t tile_rows =
        u->grouped ? mm67_most_tile_rows(p, u->kernel->tile_m) : p->batch * s->tiles_m;
    const int64_t tiles = tile_rows * s->tiles_n;
    s->dp_tiles = (uint32_t)tiles * s->splits;
    s->clusters = (uint32_t)mm67_min(s->dp_tiles, mm67_sm90_clusters(u->x, u->cluster_size));
    /* Each block's share of B's boxes must be whole periods of the swizzle. A's always is. */
    return tiles <= MM67_SM90_MAX_TILES && s->clusters > 0 &&
           (u->kernel->tile_n >> u->gated & (c->cluster_m * MM67_SM90_ROW_GROUP - 1)) == 0;
}

/* Where C is most of the traffic, memory takes it best in whole rows, above all if tiles share its
 * lines. Otherwise, blocks that do not multicast B would lose more by reading it apart. */
static bool goes_by_rows(const struct mm67_sm90_setup *u)
{
    const struct mm67_problem *p = &u->x->problem;
    const uint32_t k = u->schedule.k_blocks;
    const bool shares_lines = p->c.row_stride * u->x->c.element_bytes % MM67_TMA_ROW_BYTES != 0;
    if (u->config->split_k || p->c.col_stride != 1)
        return false;
    if (!u->x->c.aligned) /* they share sectors too, and C takes twice as long */
        return k <= 2 * SHORT_K;
    if (p->batch > 1 && p->n >= WIDE_COLS && k <= TINY_K)
        return true;
    return k <= SHORT_K &&
           (shares_lines || (p->batch == 1 && u->config->cluster_m > u->config->cluster_n));
}

/* In few waves, blocks that multicast nothing are best laid out in small squares. With such low
 * raster groups a second wave reads all of B again, which must still be in L2. */
static void choose_order(struct mm67_sm90_setup *u)
{
    const struct mm67_product *x = u->x;
    struct mm67_schedule *s = &u->schedule;
    const bool b_stays = mm67_stays_in_l2(&x->b, x->target);
    s->raster_group = (uint32_t)mm67_ceil_div(s->tiles_m, mm67_ceil_div(x->problem.m, RASTER_ROWS));
    if (u->grouped) {
        s->tiles_m = 1; /* see scheduler/groups.h */
        return;
    }
    if (s->dp_tiles > (b_stays ? MM67_SM90_FEW_WAVES : 1) * s->clusters) {
        s->raster_group = b_stays && goes_by_rows(u) ? 1 : s->raster_group;
        return;
    }
    const uint32_t side =
        (uint32_t)mm67_max(SQUARE_COLUMNS * u->kernel->tile_n / u->kernel->tile_m, 2);
    u->in_squares = u->config->cluster_m * u->config->cluster_n == 1 && s->tiles_m > side &&
                    s->tiles_n > SQUARE_COLUMNS;
    if (u->in_squares)
        s->raster_group = side;
    else if (mm67_sm90_neighbours_share_a(u))
        s->raster_group = 1;
}

/* Small tiles that multicast nothing rely on L2 to merge the requests of neighbouring SMs. A grid
 * that starts early is scattered over whichever come free, and on an H100 then takes up to 40%
 * longer. Waiting costs about a microsecond. */
static bool needs_neighbours(const struct mm67_sm90_setup *u)
{
    enum { MOST_ACCUMULATORS = 128 * 160, LEAST_K_BLOCKS = 48, LEAST_TILES = 6 };
    const struct mm67_schedule *s = &u->schedule;
    return u->parts->loader == MM67_SM90_TMA && u->cluster_size == 1 &&
           u->kernel->tile_m * u->kernel->tile_n <= MOST_ACCUMULATORS &&
           s->k_blocks >= LEAST_K_BLOCKS && mm67_min(s->tiles_m, s->tiles_n) >= LEAST_TILES;
}

/* Two blocks on an SM hide each other's gaps between tiles. Blocks spread over all SMs before they
 * pair up, so that would not keep to max_sms. */
static bool share_sms(struct mm67_sm90_setup *u)
{
    struct mm67_schedule *s = &u->schedule;
    const bool fills_card = (int32_t)s->clusters * u->cluster_size >= u->x->target->sm_count;
    s->clusters = u->grouped ? (uint32_t)mm67_min(2 * s->clusters, s->dp_tiles) : 2 * s->clusters;
    return u->parts->loader != MM67_SM90_REALIGN && u->kernel->tile_m == MM67_SM90_GROUP_ROWS &&
           u->kernel->tile_n <= MOST_SHARING_COLS && s->dp_tiles >= s->clusters && fills_card;
}

static bool share_last_wave(struct mm67_sm90_setup *u)
{
    struct mm67_schedule *s = &u->schedule;
    const uint32_t clusters = (uint32_t)mm67_sm90_clusters(u->x, u->cluster_size),
                   tiles = s->dp_tiles % clusters;
    const int64_t parts = u->config->stream_k, all = (int64_t)tiles * s->k_blocks;
    s->dp_tiles -= tiles;
    s->stream_k_blocks = (uint32_t)all;
    s->stream_k_share =
        (uint32_t)(parts == 1 ? mm67_ceil_div(all, clusters) : mm67_ceil_div(s->k_blocks, parts));
    if (tiles == 0 || s->k_blocks > INT32_MAX / clusters || s->stream_k_share >= s->k_blocks ||
        (parts == 1 ? 2 * tiles <= clusters : parts * tiles > clusters))
        return false;
    if (s->dp_tiles == 0)
        s->clusters = (uint32_t)mm67_ceil_div(all, s->stream_k_share);
    return true;
}

/* The kernel decides how; see scheduler/groups.h. */
static bool allow_sharing(struct mm67_sm90_setup *u)
{
    struct mm67_schedule *s = &u->schedule;
    s->clusters = (uint32_t)mm67_min((int64_t)s->dp_tiles * MM67_SM90_MAX_SHARERS, u->x->sms);
    s->stream_k_share = 1;
    return s->k_blocks >= 2 * MM67_SM90_FIXUP_K && s->k_blocks <= INT32_MAX / s->clusters;
}

/* ---- Shared memory ---- */

static void size_stage(struct mm67_sm90_setup *u)
{
    const struct mm67_kernel *kernel = u->kernel;
    const struct mm67_input *a = &u->x->a, *b = &u->x->b;
    /* A lone edge tile needs no room for the rows that it does not load. */
    const int64_t unit = (int64_t)MM67_SM90_ROW_GROUP * u->config->cluster_n,
                  rows = (a->lines + unit - 1) & -unit;
    u->a_bytes = !a->aligned
                     ? kernel->tile_m * MM67_SM90_RAW_LINE_BYTES
                     : (int32_t)(a->mn_major ? kernel->tile_m : mm67_min(rows, kernel->tile_m)) *
                           MM67_TMA_ROW_BYTES;
    u->b_bytes =
        (int32_t)(b->mn_major ? mm67_round_up(kernel->tile_n, MM67_SM90_SLAB) : kernel->tile_n) *
        (b->aligned ? MM67_TMA_ROW_BYTES : MM67_SM90_RAW_LINE_BYTES);
    if (u->parts->loader == MM67_SM90_SCALES)
        u->scales_bytes = (MM67_SM90_COLUMN_SCALES + kernel->tile_m) * (int32_t)sizeof(float);
}

/* In a strip of 16-bit elements. */
static int32_t pieces_of(const struct mm67_kernel *kernel)
{
    return (int32_t)mm67_ceil_div(INT64_C(2) * kernel->tile_n, MM67_TMA_ROW_BYTES);
}

_Static_assert(TINY_K_BYTES >= 2 * MM67_SM90_GROUP_ROWS * 3 * MM67_TMA_ROW_BYTES,
               "the ring must hold a ping-pong consumer's last tile, even its rows outside C");

/* Gives the stages what those buffers leave. */
static void fit_stages(struct mm67_sm90_setup *u, int32_t buffers, int32_t pieces)
{
    const struct mm67_target *t = u->x->target;
    const struct mm67_kernel *kernel = u->kernel;
    const int32_t stage = u->a_bytes + u->b_bytes, k = (int32_t)u->schedule.k_blocks;
    u->buffers = buffers;
    u->buffer_bytes = pieces * MM67_SM90_BUFFER_BYTES;
    const int32_t all_buffers = kernel->tile_m / MM67_SM90_WARP_ROWS * buffers * u->buffer_bytes;
    const int32_t vectors = (!u->config->split_k && u->x->has_vectors) * MM67_SM90_VECTOR_SLOTS *
                            (kernel->tile_m + kernel->tile_n) * 2 * (int32_t)sizeof(float);
    /* Each block costs the SM the bytes that a lone one cannot have. */
    const int32_t limit = t->shared_per_block - (u->ctas_per_sm - 1) * t->shared_per_sm / 2;
    const int64_t most = k > TINY_K
                             ? MM67_SM90_MAX_STAGES
                             : mm67_max(mm67_ceil_div((int64_t)k * TINY_K_BYTES, stage), k + 1);
    const int32_t groups = mm67_sm90_groups_bytes(u);
    u->stages =
        (int32_t)mm67_min((limit - MM67_SM90_CONTROL_BYTES - all_buffers - vectors - groups) /
                              (stage + u->scales_bytes),
                          most);
    u->buffers_offset = MM67_SM90_CONTROL_BYTES + u->stages * stage;
    u->vectors_offset = vectors ? u->buffers_offset + all_buffers : 0;
    u->scales_offset = u->buffers_offset + all_buffers + vectors;
    u->groups_offset = u->scales_offset + u->stages * u->scales_bytes;
    u->end = u->groups_offset + groups;
}

/* Further stages are worth less than larger buffers: beyond so many, or beyond so large a ring
 * where a buffer could hold a strip. Buffers matter most where tiles end often. */
static int64_t enough_stages(const struct mm67_sm90_setup *u, bool by_strips)
{
    const struct mm67_schedule *s = &u->schedule;
    enum { STAGES = 6, SELDOM_STAGES = 8, OFTEN_KIB = 144, RING_KIB = 170, SELDOM_KIB = 190 };
    const bool long_k = s->k_blocks >= LONG_K, one_wave = s->dp_tiles <= s->clusters;
    if (!by_strips)
        return (u->config->split_k || mm67_sm90_packs(u->x)) && (long_k || one_wave) ? SELDOM_STAGES
                                                                                     : STAGES;
    const int64_t ring_kib = long_k ? SELDOM_KIB : s->k_blocks > SHORT_K ? RING_KIB : OFTEN_KIB;
    return mm67_ceil_div(ring_kib << 10, u->a_bytes + u->b_bytes);
}

/* All SMs end their tiles together, and L2 takes a few thousand cycles over so much of C. A
 * blocking consumer of FP8 goes on meanwhile if its buffers hold the tile. That leaves the widest
 * only three stages, which a long k does not repay. */
static bool stores_whole_strips(const struct mm67_sm90_setup *u)
{
    const struct mm67_product *x = u->x;
    const struct mm67_schedule *s = &u->schedule;
    return u->parts->consumer == MM67_SM90_BLOCKING && x->a.element_bytes == 1 && !u->grouped &&
           !u->gated && !u->config->split_k && x->c.aligned && mm67_sm90_packs(x) &&
           s->dp_tiles > s->clusters &&
           (u->kernel->tile_n <= MOST_SHARING_COLS || 2 * s->k_blocks <= LONG_K);
}

/* The largest buffers that leave enough stages, or as many as any do. A ping-pong consumer's warps
 * have little time for their strips, which best leave in one go; with a function to apply, they
 * must. */
static void lay_out_memory(struct mm67_sm90_setup *u)
{
    const struct mm67_product *x = u->x;
    if (stores_whole_strips(u)) {
        fit_stages(u, 1, pieces_of(u->kernel));
        return;
    }
    const bool by_strips = u->parts->consumer == MM67_SM90_PINGPONG && !u->config->split_k &&
                           !u->gated &&
                           (x->c.aligned ? mm67_sm90_packs(x) : mm67_sm90_copies_strips(x));
    const int32_t strip = pieces_of(u->kernel);
    const struct {
        int32_t buffers, pieces;
    } layouts[] = {{2, strip}, {1, strip}, {2, 1}, {1, 1}};
    const bool must = by_strips && (x->problem.activation || x->problem.user.kernels);

    fit_stages(u, 1, must ? strip : 1);
    const int64_t enough = mm67_min(u->stages, enough_stages(u, by_strips));
    /* Only TMA goes on reading a buffer while the warp fills another. */
    for (int i = by_strips ? !x->c.aligned : 2; i < MM67_COUNT(layouts); i++) {
        fit_stages(u, layouts[i].buffers, layouts[i].pieces);
        if (u->stages >= enough)
            return;
    }
}

/* A cluster that cuts k runs in one wave, and adds its parts in the ring. */
static bool can_add_in_cluster(const struct mm67_sm90_setup *u)
{
    const int64_t strips = mm67_sm90_strips(u), parts = u->config->cluster_k;
    const int64_t bytes = mm67_ceil_div(strips, parts) * (parts - 1) * u->kernel->tile_m *
                          u->kernel->tile_n / strips * (int64_t)sizeof(float);
    return u->schedule.dp_tiles == u->schedule.clusters &&
           MM67_SM90_CONTROL_BYTES + bytes <= u->buffers_offset;
}

/* ---- Timing ---- */

/* What is used once should not push out of L2 what is used again. */
static void choose_policies(struct mm67_sm90_setup *u)
{
    const struct mm67_schedule *s = &u->schedule;
    const struct mm67_product *x = u->x;
    const bool one_pass = s->splits > 1 && s->tiles_m * s->tiles_n <= 4;
    u->a_streaming = x->problem.batch == 1 && (one_pass || s->tiles_n == 1);
    u->b_streaming = u->grouped ? 4 * x->problem.m <= x->problem.batch * u->kernel->tile_m
                                : x->problem.batch == 1 && (one_pass || s->tiles_m == 1);
    u->c_streaming = !u->config->split_k && x->c.bytes > (double)x->target->l2_bytes;
}

/* A group that waits for its loads cannot take a lead, and the other would only end later. A
 * stagger that takes up the whole ring delays the next tile's loads, which a short k does not
 * repay. */
static void choose_pauses(struct mm67_sm90_setup *u)
{
    const struct mm67_schedule *s = &u->schedule;
    const int32_t least_stages = STAGGER + 1 + (s->k_blocks < LONG_K);
    const bool large = u->parts->consumer == MM67_SM90_COOPERATIVE &&
                       u->kernel->tile_m == 2 * MM67_SM90_GROUP_ROWS &&
                       u->kernel->tile_n >= LEAST_STAGGERED_COLS;
    const bool waits = !large || u->a_streaming || u->b_streaming;
    const bool pauses = s->dp_tiles > s->clusters && s->k_blocks < LEAST_STAGGERED_K;
    u->stagger =
        waits || pauses || u->stages < least_stages || u->config->cluster_k > 1 ? 0 : STAGGER;
    /* A piece that is left when the k blocks end would hold up the tensor cores. */
    const bool hurries =
        s->k_blocks + 1 < (uint32_t)(MM67_SM90_PAUSE_INTERVAL * pieces_of(u->kernel));
    u->pause_interval = MM67_SM90_PAUSE_INTERVAL - hurries;
}

bool mm67_sm90_set_up(struct mm67_sm90_setup *u, const struct mm67_config *c,
                      const struct mm67_product *x)
{
    *u = (struct mm67_sm90_setup){c,
                                  c->kernel,
                                  c->kernel->variant,
                                  x,
                                  c->cluster_m * c->cluster_n * c->cluster_k,
                                  .ctas_per_sm = (int32_t)mm67_max(c->ctas_per_sm, 1),
                                  .grouped = x->traits & MM67_GROUPED,
                                  .gated = x->traits & MM67_GATED && !c->split_k &&
                                           !MM67_IS_PACKED(x->problem.b.type)};
    if (!deal_tiles(u))
        return false;
    choose_order(u);
    u->in_order = needs_neighbours(u);
    if (u->ctas_per_sm > 1 && !share_sms(u))
        return false;
    if (u->parts->loader != MM67_SM90_PACKED) {
        size_stage(u);
        lay_out_memory(u);
    } else if (!mm67_sm90_lay_out_packed(u)) {
        return false;
    }
    choose_policies(u);
    choose_pauses(u);
    if (c->stream_k)
        return u->grouped ? allow_sharing(u) : share_last_wave(u);
    return c->cluster_k == 1 || can_add_in_cluster(u);
}
