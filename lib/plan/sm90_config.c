/* The ways in which a Hopper kernel can run a problem. */
#include "plan/sm90.h"

#include "api/normalise.h"
#include "plan/repack.h"

#include <math.h>

/* Tuned on an H100. */
enum {
    BAND_ROWS = 2048,          /* of C in one wave, so that it is about square and stays in L2 */
    PREFETCH_BYTES = 56 << 10, /* for each block; more delays the first loads */
    PREFETCHERS = 4,           /* of a tile that several clusters read */
    SQUARE_COLUMNS = 4,        /* of tiles, which start nearly together */
    LAG = 3,                   /* steps; the groups' ends then lie two of one group's steps apart */
    LEAST_LAGGING_COLS = 80,
    LEAST_LAGGING_STEPS = 12, /* where tiles follow one another; fewer are needed for the pauses */
    MOST_PAIRED_COLS = 128,   /* wider tiles would leave each block too few stages */
    LONG_K_STEPS = 32,        /* which hide a tile's stores, however they are made */
    FEW_STEPS = 4,            /* storing a tile then takes as long as multiplying it */
    SHORT_K_STEPS = 2,        /* C is then most of the traffic, and reading far ahead slows it */
    SHORT_K_BYTES = 48 << 10, /* so these are enough for each of those steps */
    WIDE_COLS = 3584,         /* from which a batch with such a k gains by whole rows of C */
    RELAYED_STEPS = 2,        /* the most for a relay */
    RELAYED_L2S = 3,          /* the least traffic for one, in sizes of L2 */
    RELAYED_BYTES = 96 << 10, /* of that for each block, which hide its start */
};

int32_t mm67_sm90_a_bytes(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                          int cluster_n)
{
    const struct mm67_input a = mm67_input_a(p);
    const struct mm67_layout layout = mm67_sm90_layout(kernel, &a);
    if (layout.realigned)
        return kernel->tile_m * MM67_SM90_RAW_LINE_BYTES;
    /* A lone edge tile needs no room for the rows that it does not load. */
    const int64_t rows = mm67_round_up(p->m, (int64_t)MM67_SM90_ROW_GROUP * cluster_n);
    const bool cut = rows < kernel->tile_m && !layout.mn_major;
    return (cut ? (int32_t)rows : kernel->tile_m) * MM67_TMA_ROW_BYTES;
}

int32_t mm67_sm90_b_bytes(const struct mm67_kernel *kernel, const struct mm67_problem *p)
{
    const struct mm67_input b = mm67_input_b(p);
    const struct mm67_layout layout = mm67_sm90_layout(kernel, &b);
    return (int32_t)mm67_round_up(kernel->tile_n, layout.mn_major ? MM67_SM90_SLAB : 1) *
           (layout.realigned ? MM67_SM90_RAW_LINE_BYTES : MM67_TMA_ROW_BYTES);
}

static int32_t stage_bytes(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                           const struct mm67_sm90_config *config)
{
    return mm67_sm90_a_bytes(kernel, p, config->cluster.n) + mm67_sm90_b_bytes(kernel, p);
}

/* In a strip of 16-bit elements. */
static int32_t pieces_of(const struct mm67_kernel *kernel)
{
    return (int32_t)mm67_ceil_div(INT64_C(2) * kernel->tile_n, MM67_TMA_ROW_BYTES);
}

static struct mm67_sm90_memory memory_of(const struct mm67_kernel *kernel,
                                         const struct mm67_problem *p,
                                         const struct mm67_sm90_config *config, int32_t ring_bytes)
{
    const int32_t warp_bytes = config->buffers * config->buffer_bytes;
    const bool vectors =
        !config->splits && (p->row_scale.data || p->col_scale.data || p->bias.data);
    struct mm67_sm90_memory memory;
    memory.buffers = MM67_SM90_CONTROL_BYTES + ring_bytes;
    memory.vectors = memory.buffers + kernel->tile_m / MM67_SM90_WARP_ROWS * warp_bytes;
    memory.end = memory.vectors + vectors * MM67_SM90_VECTOR_SLOTS *
                                      (kernel->tile_m + kernel->tile_n) * 2 *
                                      (int32_t)sizeof(float);
    return memory;
}

struct mm67_sm90_memory mm67_sm90_memory(const struct mm67_kernel *kernel,
                                         const struct mm67_problem *p,
                                         const struct mm67_sm90_config *config)
{
    return memory_of(kernel, p, config, config->stages * stage_bytes(kernel, p, config));
}

bool mm67_sm90_is_trio(const struct mm67_kernel *kernel)
{
    const struct mm67_sm90_variant *variant = kernel->variant;
    return kernel->tile_m == MM67_SM90_MAX_ROWS ||
           (variant->shifts && kernel->tile_n > MM67_SM90_MOST_REALIGNED);
}

bool mm67_sm90_packs(const struct mm67_problem *p)
{
    return mm67_type_size(p->c.type) == 2 && p->activation != MM67_ACTIVATION_GELU &&
           (p->beta == 0 || (mm67_sm90_c_is_aligned(p) && p->n % MM67_SM90_ROW_GROUP == 0));
}

bool mm67_sm90_copies_strips(const struct mm67_problem *p)
{
    return !mm67_sm90_c_is_aligned(p) && mm67_sm90_packs(p) && p->alpha == 1 && !MM67_IS_FUSED(p) &&
           p->a.type != MM67_I8;
}

_Static_assert(SHORT_K_BYTES >= 2 * MM67_SM90_GROUP_ROWS * 3 * MM67_TMA_ROW_BYTES,
               "the ring must hold an alternator's last tile, even its rows outside C");

/* Gives the stages, of `stage` bytes each, what those buffers leave. */
static void fit_stages(struct mm67_sm90_config *config, const struct mm67_kernel *kernel,
                       const struct mm67_problem *p, const struct mm67_target *target,
                       int64_t stage, int32_t buffers, int32_t pieces)
{
    config->buffers = buffers;
    config->buffer_bytes = pieces * MM67_SM90_BUFFER_BYTES;
    /* Each block costs the SM the bytes that a lone one cannot have. */
    const int32_t limit = target->shared_per_sm / config->residents -
                          (target->shared_per_sm - target->shared_per_block);
    const int32_t room = limit - memory_of(kernel, p, config, 0).end;
    const int64_t k_blocks = config->schedule.k_blocks;
    const int64_t most =
        k_blocks > SHORT_K_STEPS
            ? MM67_SM90_MAX_STAGES
            : mm67_max(mm67_ceil_div(k_blocks * SHORT_K_BYTES, stage), k_blocks + 1);
    config->stages = (int32_t)mm67_min(room / stage, most);
}

/* Further stages are worth less than larger buffers: beyond so many, or beyond so large a ring
 * where a buffer could hold a strip. Buffers matter most where tiles end often. */
static int64_t enough_stages(const struct mm67_sm90_config *config, const struct mm67_problem *p,
                             int64_t stage, bool by_strips)
{
    const struct mm67_schedule *s = &config->schedule;
    enum { STAGES = 6, SELDOM_STAGES = 8, OFTEN_KIB = 144, RING_KIB = 170, SELDOM_KIB = 190 };
    const bool long_k = s->k_blocks >= LONG_K_STEPS, one_wave = s->dp_tiles <= s->clusters;
    if (!by_strips)
        return mm67_sm90_packs(p) && (long_k || one_wave) ? SELDOM_STAGES : STAGES;
    const int64_t ring_kib = long_k ? SELDOM_KIB : s->k_blocks > FEW_STEPS ? RING_KIB : OFTEN_KIB;
    return mm67_ceil_div(ring_kib << 10, stage);
}

/* The largest buffers that leave enough stages, or as many as any do. An alternator's warps have
 * little time for their strips, which best leave in one go; with a function to apply, they must. */
static void lay_out_memory(struct mm67_sm90_config *config, const struct mm67_kernel *kernel,
                           const struct mm67_problem *p, const struct mm67_target *target)
{
    const struct mm67_sm90_variant *variant = kernel->variant;
    const bool aligned = mm67_sm90_c_is_aligned(p);
    const bool by_strips = variant->alternates && !config->splits &&
                           (aligned ? mm67_sm90_packs(p) : mm67_sm90_copies_strips(p));
    const int32_t strip = pieces_of(kernel), stage = stage_bytes(kernel, p, config);
    const struct {
        int32_t buffers, pieces;
    } layouts[] = {{2, strip}, {1, strip}, {2, 1}, {1, 1}};
    const bool must = by_strips && (p->activation || p->user.kernels);

    fit_stages(config, kernel, p, target, stage, 1, must ? strip : 1);
    const int64_t enough = mm67_min(config->stages, enough_stages(config, p, stage, by_strips));
    /* Only TMA goes on reading a buffer while the warp fills another. */
    for (size_t i = by_strips ? !aligned : 2; i < sizeof layouts / sizeof *layouts; i++) {
        fit_stages(config, kernel, p, target, stage, layouts[i].buffers, layouts[i].pieces);
        if (config->stages >= enough)
            return;
    }
}

/* What is used once should not push out of L2 what is used again. */
static void choose_policies(struct mm67_sm90_config *config, const struct mm67_kernel *kernel,
                            const struct mm67_problem *p, const struct mm67_target *target)
{
    const struct mm67_schedule *s = &config->schedule;
    const bool one_pass = config->splits > 1 && s->tiles_m * s->tiles_n <= 4;
    config->a_streaming = p->batch == 1 && (one_pass || s->tiles_n == 1);
    config->b_streaming = p->batch == 1 && (one_pass || s->tiles_m == 1);
    /* What several clusters read arrives at the speed of L2, which more prefetching only delays. So
     * each of them brings in one of its first steps. */
    const int32_t own_bytes =
        (config->a_streaming ? mm67_sm90_a_bytes(kernel, p, config->cluster.n) : 0) +
        (config->b_streaming ? mm67_sm90_b_bytes(kernel, p) : 0);
    config->prefetch_k_blocks =
        own_bytes ? (uint16_t)mm67_max(PREFETCH_BYTES / own_bytes, 1) : PREFETCHERS;
    config->prefetchers = own_bytes ? 1 : PREFETCHERS;
    config->c_streaming =
        !config->splits &&
        p->batch * p->m * p->n > target->l2_bytes / (int64_t)mm67_type_size(p->c.type);
}

/* A group that waits for its loads cannot take a lead, and the other would only end later. A lag
 * that takes up the whole ring delays the next tile's loads, which a short k does not repay. */
static int16_t lag_of(const struct mm67_sm90_config *config, const struct mm67_kernel *kernel)
{
    const struct mm67_schedule *s = &config->schedule;
    const int32_t least_stages = LAG + 1 + (s->k_blocks < LONG_K_STEPS);
    const struct mm67_sm90_variant *variant = kernel->variant;
    const bool large = !variant->alternates && !variant->swapped && !mm67_sm90_is_trio(kernel) &&
                       kernel->tile_m == 2 * MM67_SM90_GROUP_ROWS &&
                       kernel->tile_n >= LEAST_LAGGING_COLS;
    const bool waits = !large || config->a_streaming || config->b_streaming;
    const bool pauses = s->dp_tiles > s->clusters && s->k_blocks < LEAST_LAGGING_STEPS;
    return waits || pauses || config->stages < least_stages || config->cluster.k > 1 ? 0 : LAG;
}

/* L2 answers requests for a line together if they come at once, and neighbouring clusters start
 * together. So where the start is most of the time, they should share what is not multicast. */
bool mm67_sm90_neighbours_share_a(const struct mm67_sm90_config *config,
                                  const struct mm67_problem *p)
{
    return config->cluster.m == config->cluster.n ? p->m > p->n
                                                  : config->cluster.m > config->cluster.n;
}

/* Where C is most of the traffic, memory takes it best in whole rows, above all if tiles share its
 * lines. Otherwise, blocks that do not multicast B would lose more by reading it apart. */
static bool goes_by_rows(const struct mm67_sm90_config *config, const struct mm67_problem *p)
{
    const bool shares_lines =
        p->c.row_stride * (int64_t)mm67_type_size(p->c.type) % MM67_TMA_ROW_BYTES != 0;
    if (config->splits || p->c.col_stride != 1)
        return false;
    if (!mm67_sm90_c_is_aligned(p)) /* they share sectors too, and C takes twice as long */
        return config->schedule.k_blocks <= 2 * FEW_STEPS;
    if (p->batch > 1 && p->n >= WIDE_COLS && config->schedule.k_blocks <= SHORT_K_STEPS)
        return true;
    return config->schedule.k_blocks <= FEW_STEPS &&
           (shares_lines || (p->batch == 1 && config->cluster.m > config->cluster.n));
}

/* So blocks that multicast nothing are best laid out in small squares. With such low bands a second
 * wave reads all of B again, which must still be in L2. */
static void choose_order(struct mm67_sm90_config *config, const struct mm67_kernel *kernel,
                         const struct mm67_problem *p, const struct mm67_target *target)
{
    struct mm67_schedule *s = &config->schedule;
    const bool b_stays = p->n * p->k <= target->l2_bytes / 4 / (int64_t)mm67_type_size(p->b.type);
    s->raster_group = mm67_sm90_band(p, s->tiles_m);
    if (s->dp_tiles > (b_stays ? MM67_SM90_FEW_WAVES : 1) * s->clusters) {
        s->raster_group = b_stays && goes_by_rows(config, p) ? 1 : s->raster_group;
        return;
    }
    const uint32_t side = (uint32_t)mm67_max(SQUARE_COLUMNS * kernel->tile_n / kernel->tile_m, 2);
    config->in_squares = config->cluster.m * config->cluster.n == 1 && s->tiles_m > side &&
                         s->tiles_n > SQUARE_COLUMNS;
    if (config->in_squares)
        s->raster_group = side;
    else if (mm67_sm90_neighbours_share_a(config, p))
        s->raster_group = 1;
}

int32_t mm67_sm90_clusters(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                           const struct mm67_target *target, struct mm67_sm90_cluster cluster)
{
    /* Each block's share of B's tile must be whole periods of the swizzle. A's always is. */
    if (kernel->tile_n % (cluster.m * MM67_SM90_ROW_GROUP) != 0 ||
        cluster.m < mm67_sm90_least_cluster_m(kernel))
        return 0;
    const int32_t size = mm67_sm90_size_of(cluster), allowed = mm67_usable_sms(p, target) / size;
    return size == 1 ? allowed : (int32_t)mm67_min(allowed, target->clusters_of[size]);
}

uint32_t mm67_sm90_band(const struct mm67_problem *p, uint32_t tiles_m)
{
    return (uint32_t)mm67_ceil_div(tiles_m, mm67_ceil_div(p->m, BAND_ROWS));
}

struct mm67_sm90_config mm67_sm90_configure(const struct mm67_kernel *kernel,
                                            const struct mm67_problem *p,
                                            const struct mm67_target *target,
                                            struct mm67_sm90_cluster cluster, int splits)
{
    struct mm67_sm90_config config = {.cluster = cluster, .residents = 1};
    struct mm67_schedule *s = &config.schedule;
    const int64_t k_blocks =
        mm67_ceil_div(p->k * (int64_t)mm67_type_size(p->a.type), MM67_TMA_ROW_BYTES);
    s->k_blocks = (uint32_t)mm67_ceil_div(k_blocks, mm67_max(splits, 1) * cluster.k);
    config.splits = splits ? (int32_t)mm67_ceil_div(k_blocks, (int64_t)s->k_blocks * cluster.k) : 0;
    s->splits = (uint32_t)mm67_max(config.splits, 1);
    s->tiles_m = (uint32_t)mm67_ceil_div(p->m, (int64_t)kernel->tile_m * cluster.m);
    s->tiles_n = (uint32_t)mm67_ceil_div(p->n, (int64_t)kernel->tile_n * cluster.n);
    s->dp_tiles = (uint32_t)(p->batch * s->tiles_m * s->tiles_n * s->splits);
    s->clusters = (uint32_t)mm67_min(s->dp_tiles, mm67_sm90_clusters(kernel, p, target, cluster));
    choose_order(&config, kernel, p, target);
    lay_out_memory(&config, kernel, p, target);
    choose_policies(&config, kernel, p, target);
    config.stagger = lag_of(&config, kernel);
    /* A piece that is left when the steps end would hold up the tensor cores. */
    const bool hurries = s->k_blocks + 1 < (uint32_t)(MM67_SM90_PAUSE_INTERVAL * pieces_of(kernel));
    config.pause_interval = (int16_t)(MM67_SM90_PAUSE_INTERVAL - hurries);
    return config;
}

bool mm67_sm90_can_gather(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                          const struct mm67_sm90_config *config)
{
    const int64_t strips = kernel->tile_m / MM67_SM90_WARP_ROWS, parts = config->cluster.k;
    const int64_t bytes = mm67_ceil_div(strips, parts) * (parts - 1) * MM67_SM90_WARP_ROWS *
                          kernel->tile_n * (int64_t)sizeof(float);
    return config->schedule.dp_tiles == config->schedule.clusters &&
           MM67_SM90_CONTROL_BYTES + bytes <= mm67_sm90_memory(kernel, p, config).buffers;
}

/* Blocks spread over all SMs before they pair up, so that would not keep to max_sms. */
bool mm67_sm90_pair(struct mm67_sm90_config *config, const struct mm67_kernel *kernel,
                    const struct mm67_problem *p, const struct mm67_target *target)
{
    const struct mm67_sm90_variant *variant = kernel->variant;
    struct mm67_schedule *s = &config->schedule;
    if (variant->shifts || kernel->tile_m > MM67_SM90_GROUP_ROWS ||
        kernel->tile_n > MOST_PAIRED_COLS || s->dp_tiles < 2 * s->clusters ||
        (int32_t)s->clusters * mm67_sm90_size_of(config->cluster) < target->sm_count)
        return false;
    config->residents = 2;
    s->clusters *= 2;
    lay_out_memory(config, kernel, p, target);
    return true;
}

/* On a long batch of small matrices, memory is about 6% faster for blocks that the hardware starts
 * in turn than for persistent ones. That costs some 3 microseconds, and does not pay where a matrix
 * takes more than two blocks, or most of the traffic is C. */
void mm67_sm90_relay(struct mm67_sm90_config *config, const struct mm67_problem *p,
                     const struct mm67_target *target)
{
    struct mm67_schedule *s = &config->schedule;
    const double read = mm67_input_bytes(mm67_input_a(p)) + mm67_input_bytes(mm67_input_b(p)),
                 written = mm67_output_bytes(p),
                 blocks = (double)s->dp_tiles * mm67_sm90_size_of(config->cluster);
    if (config->residents == 1 || s->k_blocks > RELAYED_STEPS || blocks > 2.0 * (double)p->batch ||
        read <= written || read + written < RELAYED_L2S * (double)target->l2_bytes)
        return;
    const double tiles = ceil(RELAYED_BYTES * blocks / (read + written));
    const uint32_t clusters = (uint32_t)ceil(s->dp_tiles / tiles);
    config->relayed = clusters > s->clusters;
    s->clusters = config->relayed ? clusters : s->clusters;
}

struct mm67_sm90_config mm67_sm90_share(struct mm67_sm90_config config, uint32_t tiles,
                                        uint32_t stream_k_share)
{
    struct mm67_schedule *s = &config.schedule;
    s->dp_tiles -= tiles;
    s->stream_k_blocks = tiles * s->k_blocks;
    s->stream_k_share = stream_k_share;
    if (s->dp_tiles == 0)
        s->clusters = (uint32_t)mm67_ceil_div(s->stream_k_blocks, stream_k_share);
    return config;
}

struct mm67_problem mm67_sm90_orient(const struct mm67_problem *p, bool swapped)
{
    struct mm67_problem oriented = *p;
    if (swapped)
        mm67_transpose(&oriented);
    return oriented;
}

/* Swapping would change the order of the scales, and so the bits. */
bool mm67_sm90_can_swap(const struct mm67_problem *p)
{
    return p->m > 1 && p->n % MM67_SM90_ROW_GROUP == 0 && p->c.col_stride == 1 &&
           mm67_sm90_c_is_aligned(p) && mm67_sm90_packs(p) && p->beta == 0 && !p->user.kernels &&
           !p->row_scale.data && !p->col_scale.data && !(p->flags & MM67_FLAG_BATCH_INVARIANT);
}

bool mm67_sm90_c_by_columns(const struct mm67_problem *p)
{
    return mm67_type_size(p->c.type) == 2 && p->c.row_stride == 1 && p->c.col_stride > 1;
}

bool mm67_sm90_c_is_aligned(const struct mm67_problem *p)
{
    const int32_t bytes = (int32_t)mm67_type_size(p->c.type);
    return (uintptr_t)p->c.data % MM67_TMA_ALIGN == 0 &&
           (mm67_sm90_c_by_columns(p) ? mm67_is_vector_stride(p->n, p->c.col_stride, bytes)
                                      : mm67_is_vector_stride(p->m, p->c.row_stride, bytes)) &&
           mm67_is_vector_stride(p->batch, p->c.batch_stride, bytes);
}
