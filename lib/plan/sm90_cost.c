/* How long a Hopper kernel takes, and so which config it gets. The time is a soft maximum of four
 * limits (a block's own steps, its loads, L2 and memory) plus what cannot overlap with them. */
#include "plan/sm90.h"

#include "plan/repack.h"
#include "plan/slices.h"

#include <math.h>

/* Fitted to an H100, on up to 14 configs for each of 500 shapes. Times are in microseconds. */
static const struct {
    double launch, cluster;
    double cycles_per_us, least_step_cycles, between_tiles_cycles;
    /* Cycles for each sum in a tile that an epilogue takes from the tensor cores. */
    double vectors, smooth, beta, beta_by_pieces, wide_c, two_parts, swapped, by_columns;
    /* An alternator's for storing a sum, its factor for the rest, and what a tile and a launch add.
     */
    double alternator_narrow, alternator_wide, alternator_factor;
    double alternator_turn_cycles, alternator_last_cycles;
    double dram, l2;  /* bytes a microsecond */
    double idle_sms;  /* the slowdown of memory if all were idle */
    double burst_sum; /* the same for each sum in a tile, if all traffic were C's */
    /* L2's work for each byte that reaches a block. It merges requests best if they come from
     * neighbouring clusters, if many clusters want the same tile, and (index 0) before they drift
     * apart. */
    double multicast, near[2], far[2], lone;
    double straddle[2]; /* of that, for rows that start inside a cache line; inside a sector */
    double steady[2];   /* of that, for clusters of alternators, whose loads never pause */
    /* A block's time for each byte that it asks for, and that it receives; and the factor where it
     * has the way to L2, which two SMs share, to itself. */
    double request, receipt, unshared;
    double softness;                 /* the exponent of the maximum */
    double last_sum;                 /* to store it as 16 bits */
    double shared_step, uneven_step; /* slowdowns of shared tiles, which lose reuse in L2 */
    double combine, combine_sum, combine_part_col;
} h100 = {
    .launch = 1.98,
    .cluster = 0.0792,
    .cycles_per_us = 1500,
    .least_step_cycles = 137,
    .between_tiles_cycles = 1190,
    .vectors = 0.024,
    .smooth = 0.19,
    .beta = 0.26,
    .beta_by_pieces = 0.5,
    .wide_c = 0.067,
    .two_parts = 0.016,
    .swapped = 0.07,
    .by_columns = 0.0552,
    .alternator_narrow = 0.103,
    .alternator_wide = 0.45,
    .alternator_factor = 1.38,
    .alternator_turn_cycles = 147,
    .alternator_last_cycles = 40.3,
    .dram = 3.09e6,
    .l2 = 1.32e7,
    .idle_sms = 0.164,
    .burst_sum = 6.92e-6,
    .multicast = 1.05,
    .near = {0.765, 0.975},
    .far = {0.91, 1.13},
    .lone = 1.54,
    .straddle = {1.21, 2.13},
    .steady = {0.874, 1},
    .request = 8.03e-6,
    .receipt = 2.98e-7,
    .unshared = 0.529,
    .softness = 5.24,
    .last_sum = 5.26e-5,
    .shared_step = 0.041,
    .uneven_step = 0.0446,
    .combine = 2.87,
    .combine_sum = 2.98e-5,
    .combine_part_col = 0.011,
};

enum { SECTOR_BYTES = 32 };

/* More parts than this are quicker to add up as slices. */
enum { MAX_PARTS = 4, MIN_STEPS_TO_SHARE = 8 };

/* A problem, as a row sees it. */
struct subject {
    const struct mm67_kernel *kernel;
    const struct mm67_problem *p;
    const struct mm67_target *target;
    double input_bytes; /* of A and B */
    double b_bytes;     /* of a step, weighted */
    double a_straddle, b_straddle;
    struct mm67_sm90_config *best;
    double least;
};

static bool is_swapped(const struct mm67_kernel *kernel, const struct mm67_problem *p)
{
    const struct mm67_sm90_variant *variant = kernel->variant;
    return variant->swapped || mm67_sm90_c_by_columns(p);
}

/* Whether quotas run across the ends of tiles. */
static bool is_uneven(const struct mm67_schedule *s)
{
    return 2 * s->quota > s->steps + 1;
}

static double blocks_in_cluster(const struct mm67_sm90_config *c)
{
    return c->cluster_m * c->cluster_n;
}

/* Of the SMs. */
static double busy_share(const struct subject *x, const struct mm67_sm90_config *c)
{
    return c->schedule.clusters * blocks_in_cluster(c) / c->residents / x->target->sm_count;
}

/* What the epilogue adds to a tile, in cycles for each sum. A user's function counts as smooth. */
static double epilogue_cycles(const struct mm67_kernel *kernel, const struct mm67_problem *p)
{
    const struct mm67_sm90_variant *variant = kernel->variant;
    const bool packs = mm67_sm90_packs(p);
    const bool vectors = p->row_scale.data || p->col_scale.data || p->bias.data;
    const bool smooth = p->user.kernels || (p->activation != MM67_ACTIVATION_NONE &&
                                            p->activation != MM67_ACTIVATION_RELU);
    if (variant->swapped)
        return h100.swapped + (p->beta != 0) * h100.beta;
    return mm67_sm90_c_by_columns(p) * h100.by_columns + vectors * h100.vectors +
           smooth * h100.smooth + (p->beta != 0) * (packs ? h100.beta : h100.beta_by_pieces) +
           (!variant->alternates && mm67_type_size(p->c.type) == 4) * h100.wide_c +
           (kernel->tile_n > 192 && !packs) * h100.two_parts;
}

static double own_time(const struct subject *x, const struct mm67_sm90_config *c, double waves)
{
    const struct mm67_schedule *s = &c->schedule;
    const struct mm67_sm90_variant *variant = x->kernel->variant;
    const double sums = x->kernel->tile_m * x->kernel->tile_n, tiles = waves + (s->quota > 0);
    /* The tensor cores do a step of 32 sums in a cycle. */
    const double step = fmax(variant->step_cost * sums / 32, h100.least_step_cycles);
    const double shared = s->quota * (1 + h100.shared_step + is_uneven(s) * h100.uneven_step);
    const double epilogues = c->slices ? 0 : tiles * sums * epilogue_cycles(x->kernel, x->p);
    if (variant->alternates) {
        /* A group has as long as the other's steps take for its epilogue. */
        const bool by_strips = c->buffer_bytes > MM67_SM90_BUFFER_BYTES;
        const double work = h100.alternator_factor * epilogues / tiles;
        const double epilogue =
            sums * (by_strips ? h100.alternator_narrow : h100.alternator_wide) + work;
        const double period =
            fmax(s->steps * step, (s->steps * step + epilogue) / 2 + h100.alternator_turn_cycles);
        return ((tiles - 1) * period + s->steps * step + work + h100.alternator_last_cycles) /
               h100.cycles_per_us;
    }
    return ((waves * s->steps + shared) * step +
            (tiles - 1) * h100.between_tiles_cycles / c->residents + epilogues) /
           h100.cycles_per_us;
}

static double dram_time(const struct subject *x, const struct mm67_sm90_config *c, double waves)
{
    const struct mm67_problem *p = x->p;
    const double c_bytes = (double)(p->batch * p->m * p->n) * (double)mm67_type_size(p->c.type);
    /* The last wave's part of C stays in L2. */
    const double bytes = x->input_bytes + (c->slices ? 0 : c_bytes * (1 - 1 / fmax(waves, 1)));
    const double idle = 1 - busy_share(x, c);
    const double burst =
        c_bytes / (x->input_bytes + c_bytes) * x->kernel->tile_m * x->kernel->tile_n;
    return bytes / h100.dram *
           (1 + idle * h100.idle_sms + (waves > MM67_SM90_FEW_WAVES) * burst * h100.burst_sum);
}

/* An operand that `sharers` blocks load together, and that `across` clusters want. */
static double l2_weight(int sharers, uint32_t across, bool near, bool drifts, double straddle)
{
    if (sharers > 1)
        return h100.multicast;
    const double merged = near ? h100.near[drifts] : h100.far[drifts];
    return (merged + h100.lone / across) * straddle;
}

static double l2_time(const struct subject *x, const struct mm67_sm90_config *c, double waves)
{
    const struct mm67_schedule *s = &c->schedule;
    const bool drifts = waves > MM67_SM90_FEW_WAVES,
               a_is_near = !drifts && mm67_sm90_neighbours_share_a(c, x->p);
    const double step =
        mm67_sm90_a_bytes(x->kernel, x->p, c->cluster_n) *
            l2_weight(c->cluster_n, s->tiles_n, a_is_near, drifts, x->a_straddle) +
        x->b_bytes * l2_weight(c->cluster_m, s->tiles_m, !a_is_near, drifts, x->b_straddle);
    const struct mm67_sm90_variant *variant = x->kernel->variant;
    const double steps = (double)s->whole_tiles * s->steps + s->shared_steps;
    return steps * blocks_in_cluster(c) * step / h100.l2 *
           (variant->alternates && waves > 1 && blocks_in_cluster(c) > 1 ? h100.steady[drifts] : 1);
}

static double load_time(const struct subject *x, const struct mm67_sm90_config *c, double waves)
{
    const struct mm67_schedule *s = &c->schedule;
    const double a_bytes = mm67_sm90_a_bytes(x->kernel, x->p, c->cluster_n);
    const double requested =
        a_bytes * x->a_straddle / c->cluster_n + x->b_bytes * x->b_straddle / c->cluster_m;
    const double step = requested * h100.request + (a_bytes + x->b_bytes) * h100.receipt;
    const double crowding = blocks_in_cluster(c) > 1 ? 1 : fmax(2 * busy_share(x, c) - 1, 0);
    return (waves * s->steps + s->quota) * step * (h100.unshared + crowding * (1 - h100.unshared));
}

static double overlapped_time(const struct subject *x, const struct mm67_sm90_config *c)
{
    const double waves =
        ceil((double)c->schedule.whole_tiles / c->schedule.clusters) * c->residents;
    return pow(
        pow(own_time(x, c, waves), h100.softness) + pow(load_time(x, c, waves), h100.softness) +
            pow(dram_time(x, c, waves), h100.softness) + pow(l2_time(x, c, waves), h100.softness),
        1 / h100.softness);
}

static double exposed_time(const struct subject *x, const struct mm67_sm90_config *c)
{
    const struct mm67_schedule *s = &c->schedule;
    const int64_t rows = mm67_min(x->kernel->tile_m, mm67_round_up(x->p->m, MM67_SM90_WARP_ROWS));
    const double sums = (double)(rows * x->kernel->tile_n);
    const bool wide = c->slices || mm67_type_size(x->p->c.type) == 4;
    double time = h100.launch + (blocks_in_cluster(c) > 1) * h100.cluster +
                  sums * (wide ? 2 : 1) * h100.last_sum;
    if (s->quota) {
        const int64_t others = mm67_max(mm67_ceil_div(s->steps, s->quota) - 1, 1) + is_uneven(s);
        time += h100.combine + sums * h100.combine_sum +
                (double)(others * x->kernel->tile_n) * h100.combine_part_col;
    }
    return c->slices ? time + mm67_slices_estimate(x->p, c->slices).microseconds : time;
}

static void consider(struct subject *x, struct mm67_sm90_config config)
{
    const double time = overlapped_time(x, &config) + exposed_time(x, &config);
    if (time < x->least) {
        x->least = time;
        *x->best = config;
    }
}

/* Ways to use the clusters that the last wave of `whole` would leave idle. */
static void consider_splits(struct subject *x, const struct mm67_sm90_config *whole)
{
    const struct mm67_schedule *s = &whole->schedule;
    const uint32_t clusters =
        mm67_sm90_clusters(x->kernel, x->p, x->target, whole->cluster_m, whole->cluster_n);
    const uint32_t rest = s->whole_tiles % clusters;
    if (rest == 0 || s->steps < MIN_STEPS_TO_SHARE)
        return;
    if (!whole->slices && s->steps <= INT32_MAX / clusters) {
        const uint32_t parts = (uint32_t)mm67_min(clusters / rest, MAX_PARTS);
        if (parts == 1)
            consider(x,
                     mm67_sm90_share(*whole, rest,
                                     (uint32_t)mm67_ceil_div((int64_t)rest * s->steps, clusters)));
        for (uint32_t part = 2; part <= parts; part++)
            consider(x, mm67_sm90_share(*whole, rest, (uint32_t)mm67_ceil_div(s->steps, part)));
    }
    if (is_swapped(x->kernel, x->p)) /* the pass would write C across its lines */
        return;
    const int most = (int)mm67_min(clusters / s->whole_tiles, s->steps / 2);
    for (int slices = most; slices > 1 && slices >= most / 2; slices /= 2)
        consider(x, mm67_sm90_configure(x->kernel, x->p, x->target, whole->cluster_m,
                                        whole->cluster_n, slices));
}

static double straddle(const struct mm67_kernel *kernel, const struct mm67_input *x)
{
    const struct mm67_sm90_variant *variant = kernel->variant;
    const struct mm67_layout layout = mm67_layout_of(x, variant->k_major_only);
    const int64_t pitch = (layout.mn_major ? x->k_stride : x->line_stride) * x->element_bytes;
    if (layout.repacked || pitch % MM67_TMA_ROW_BYTES == 0)
        return 1;
    return h100.straddle[pitch % SECTOR_BYTES != 0];
}

/* The slices of a batch-invariant product may depend on the caller's n and k alone. A narrow C with
 * a long k needs them to fill the GPU when m is small, and they cost little when it is not. */
static int invariant_slices(const struct mm67_problem *p)
{
    const int64_t slices = mm67_min(p->k / (16 * mm67_max(p->transposed ? p->m : p->n, 256)), 16);
    return slices >= 4 ? (int)slices : 0;
}

static double choose_as_given(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                              const struct mm67_target *target, struct mm67_sm90_config *best)
{
    static const int clusters[][2] = {{1, 1}, {2, 1}, {1, 2}, {2, 2},
                                      {4, 1}, {1, 4}, {4, 2}, {2, 4}};
    const struct mm67_sm90_variant *variant = kernel->variant;
    const struct mm67_input a = mm67_input_a(p), b = mm67_input_b(p);
    const double b_bytes = kernel->tile_n * MM67_TMA_ROW_BYTES;
    struct subject x = {
        .kernel = kernel,
        .p = p,
        .target = target,
        .input_bytes =
            (double)(a.batch * a.lines + b.batch * b.lines) * (double)p->k * a.element_bytes,
        .b_bytes = b_bytes * (mm67_sm90_b_bytes(kernel, p) > b_bytes ? h100.straddle[0] : 1),
        .a_straddle = straddle(kernel, &a),
        .b_straddle = straddle(kernel, &b),
        .best = best,
        .least = INFINITY};
    const bool invariant = p->flags & MM67_FLAG_BATCH_INVARIANT;
    /* The kernel stores only contiguous rows, and scales rows before columns; the pass that adds
     * slices takes anything. */
    const bool needs_pass = (p->c.col_stride > 1 && !is_swapped(kernel, p)) ||
                            p->row_scale.col_stride || p->col_scale.row_stride;
    const int slices = (int)mm67_max(invariant ? invariant_slices(p) : 0, needs_pass);
    for (size_t i = 0; i < sizeof clusters / sizeof *clusters; i++) {
        const int m = clusters[i][0], n = clusters[i][1];
        if (!mm67_sm90_clusters(kernel, p, target, m, n) || p->m <= m / 2 * kernel->tile_m ||
            p->n <= n / 2 * kernel->tile_n)
            continue;
        const struct mm67_sm90_config whole = mm67_sm90_configure(kernel, p, target, m, n, slices);
        if (m * n > 2 && whole.schedule.whole_tiles > MM67_SM90_FEW_WAVES * whole.schedule.clusters)
            continue; /* the SMs that large clusters leave idle would have had work */
        consider(&x, whole);
        struct mm67_sm90_config paired = whole;
        if (mm67_sm90_pair(&paired, kernel, p, target))
            consider(&x, paired);
        if (!invariant && !variant->alternates)
            consider_splits(&x, &whole);
    }
    return x.least;
}

double mm67_sm90_choose(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                        const struct mm67_target *target, struct mm67_sm90_config *best)
{
    const struct mm67_sm90_variant *variant = kernel->variant;
    const double least = variant->swapped ? INFINITY : choose_as_given(kernel, p, target, best);
    if (!variant->swapped && !mm67_sm90_can_swap(p))
        return least;
    const struct mm67_problem other = mm67_sm90_orient(p, true);
    struct mm67_sm90_config config;
    const double time = mm67_sm90_refusal(kernel, &other, target)
                            ? INFINITY
                            : choose_as_given(kernel, &other, target, &config);
    if (time >= least)
        return least;
    *best = config;
    best->swapped = true;
    return time;
}
