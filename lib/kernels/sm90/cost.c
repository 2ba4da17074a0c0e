/* How long a config of a Hopper kernel takes: a soft maximum of five limits (a block's own work,
 * its loads, L2's bytes, L2's requests and memory), plus what cannot overlap with them. */
#include "kernels/sm90/fitted.h"
#include "kernels/sm90/policy.h"

#include <math.h>

enum { SECTOR_BYTES = 32 };

static const struct mm67_sm90_constants *const h100 = &mm67_sm90_fitted;

/* A or B. */
struct operand {
    const struct mm67_input *x;
    double block_bytes; /* that reach a block in a k block */
    int32_t tile, cluster_lines;
    int sharers;                    /* blocks that load a tile together */
    double across;                  /* clusters that want it */
    double filled;                  /* the share of the tiles' lines that it has */
    bool straddles, splits_sectors; /* its rows start inside a cache line; inside a sector */
};

/* A config, and what the limits have in common. */
struct run {
    const struct mm67_sm90_setup *u;
    const struct mm67_config *c;
    const struct mm67_schedule *s;
    const struct mm67_product *x;
    bool pingpong, realigns;
    bool follows_pass;
    bool uneven;                       /* stream-K's shares run across the ends of tiles */
    bool crowded;                      /* over half of the SMs that could have a block do */
    double sms, waves;                 /* that are busy; of whole tiles, for an SM */
    double own_k_blocks, all_k_blocks; /* of the busiest SM, and of all */
    double idle;                       /* the share of the SMs' time that the last wave leaves */
    double c_early;                    /* the bytes of C that leave before the last wave */
    double k_filled;                   /* the share of the k blocks' k that the product has */
    int64_t c_pitch;                   /* in bytes */
    struct operand a, b;
};

/* Unlike fmax, which allows for NaN, one instruction. */
static double larger(double a, double b)
{
    return a > b ? a : b;
}

static struct operand operand_of(const struct run *r, bool is_a)
{
    const struct mm67_sm90_setup *u = r->u;
    const struct mm67_input *x = is_a ? &r->x->a : &r->x->b;
    const int32_t tile = is_a ? u->kernel->tile_m : u->kernel->tile_n,
                  cluster_lines = tile * (is_a ? r->c->cluster_m : r->c->cluster_n);
    return (struct operand){.x = x,
                            .block_bytes = is_a ? u->a_bytes : tile * MM67_TMA_ROW_BYTES,
                            .tile = tile,
                            .cluster_lines = cluster_lines,
                            .sharers = is_a ? r->c->cluster_n : r->c->cluster_m,
                            .across = is_a ? r->s->tiles_n : r->s->tiles_m,
                            .filled = (double)x->lines / ((double)cluster_lines *
                                                          (is_a ? r->s->tiles_m : r->s->tiles_n)),
                            .straddles = x->pitch % MM67_TMA_ROW_BYTES != 0,
                            .splits_sectors = x->aligned && x->pitch % SECTOR_BYTES != 0};
}

/* ---- A block's own work ---- */

/* What the epilogue adds to a tile, in cycles for each accumulator. A user's function counts as
 * smooth, and twice in a blocking consumer, where it may spill. */
static double epilogue_cycles(const struct run *r)
{
    const struct mm67_product *x = r->x;
    const struct mm67_problem *p = &x->problem;
    const bool packs = mm67_sm90_packs(x);
    const bool smooth = p->user.kernels || (p->activation && p->activation != MM67_ACTIVATION_RELU);
    const bool spills = p->user.kernels && r->u->parts->consumer == MM67_SM90_BLOCKING;
    if (r->u->parts->consumer == MM67_SM90_REGISTER_A)
        return h100->direct_store[r->c->swap_ab] + (p->beta != 0) * h100->beta;
    const double unaligned =
        x->c.element_bytes == 4 ? h100->unaligned_wide[r->pingpong]
                                : h100->unaligned[r->pingpong + mm67_sm90_buffers_fit_strips(r->u)];
    return x->c.by_columns * h100->by_columns[r->pingpong] + !x->c.aligned * unaligned +
           x->has_vectors * h100->vectors + (smooth + spills) * h100->smooth +
           (p->beta != 0) * (packs ? h100->beta : h100->beta_by_pieces) +
           (!r->pingpong && x->c.element_bytes == 4) * h100->wide_c +
           (r->b.tile > 192 && !packs) * h100->two_parts;
}

static bool is_fp8(const struct run *r)
{
    return r->x->a.element_bytes == 1 && r->x->problem.a.type != MM67_I8;
}

static double gap_factor(const struct run *r)
{
    if (r->u->parts->consumer == MM67_SM90_BLOCKING)
        return h100->blocking_gap[is_fp8(r)];
    if (r->realigns)
        return h100->realign_gap;
    return r->u->ctas_per_sm > 1 ? h100->shared_sm_gap : 1;
}

/* The tensor cores do a k block of 32 accumulators in a cycle. Realigning warps compete with them
 * for shared memory, so their times add up. */
static double k_block_cycles(const struct run *r, double accumulators)
{
    const struct mm67_kernel *kernel = r->u->kernel;
    const bool blocks = r->u->parts->consumer == MM67_SM90_BLOCKING;
    const double factor = kernel->precision == MM67_PRECISION_SPLIT       ? h100->emulated
                          : is_fp8(r)                                     ? h100->fp8[blocks]
                          : r->u->parts->consumer == MM67_SM90_REGISTER_A ? h100->register_a
                                                                          : 1;
    const double cycles =
        larger(factor * accumulators / 32 + h100->k_block_cycles[r->u->parts->consumer],
               h100->least_k_block_cycles);
    if (r->u->parts->loader == MM67_SM90_SCALES)
        return cycles + h100->scaled_cycles[blocks];
    const int a = !r->x->a.aligned * r->a.tile, b = !r->x->b.aligned * r->b.tile;
    return !r->realigns ? cycles
                        : cycles + h100->realign_cycles[a && b] + a * h100->realign_line_cycles[0] +
                              b * h100->realign_line_cycles[1];
}

static double own_cycles(const struct run *r)
{
    const struct mm67_schedule *s = r->s;
    const double accumulators = r->a.tile * r->b.tile, tiles = r->waves + (s->stream_k_share > 0);
    const double k_block = k_block_cycles(r, accumulators);
    const double stored = accumulators * r->a.filled * r->b.filled;
    const double epilogue = r->c->split_k ? 0 : stored * epilogue_cycles(r);
    if (r->pingpong) {
        /* A group has as long as the other's main loop takes for its epilogue. */
        const double loop = s->k_blocks * k_block, work = h100->pingpong_factor * epilogue;
        const double stores = stored * h100->pingpong_store[mm67_sm90_buffers_fit_strips(r->u)];
        const double period = larger(loop + h100->pingpong_gap_cycles,
                                     (loop + stores + work) / 2 + h100->turn_cycles);
        return (tiles - 1) * period + loop + epilogue;
    }
    /* Pieces that find no pause in the next tile's main loop hold it up. */
    const double pauses = (double)s->k_blocks / MM67_SM90_PAUSE_INTERVAL;
    const double unhidden = larger(r->b.tile / (double)MM67_SM90_SLAB - pauses, 0);
    const double gap =
        h100->gap_cycles * gap_factor(r) + unhidden * h100->piece_cycles[r->u->ctas_per_sm > 1];
    const bool blocks = r->u->parts->consumer == MM67_SM90_BLOCKING;
    const double held_up = blocks * stored * h100->blocking_store[r->b.tile > 192];
    const bool copies_last = !r->c->split_k && !r->x->c.aligned && mm67_sm90_packs(r->x);
    const double last =
        epilogue + copies_last * stored * (h100->unaligned_last - h100->unaligned[0]);
    const double cycles =
        r->own_k_blocks * k_block + (tiles - 1) * (gap + epilogue + held_up) + last;
    return larger(cycles, (tiles - 1) * h100->least_tile_cycles[!r->x->c.aligned]);
}

double mm67_sm90_throttling(double time, double busy)
{
    return 1 + h100->throttling * busy * busy * time / (time + h100->half_throttled);
}

static double own_time(const struct run *r)
{
    const double meetings =
        r->u->cluster_size > 2 ? larger(r->waves - 1, 0) * h100->meeting_cycles : 0;
    const double time = (own_cycles(r) + meetings) / h100->cycles_per_us,
                 busy = r->sms / r->x->target->sm_count;
    return time * mm67_sm90_throttling(time, busy);
}

/* ---- Its loads ---- */

static double requested_bytes(const struct run *r, const struct operand *o)
{
    const double slabs = (o->x->mn_major && o->tile % MM67_SM90_SLAB) * h100->straddling_slabs;
    const double rows = o->x->aligned ? o->straddles * h100->straddling_rows : h100->realigned_rows;
    return o->block_bytes / o->sharers * larger(1 - (1 - o->filled) * h100->edge_requests, 0) *
           (1 + larger(slabs, rows) + (1 - r->k_filled) * h100->short_rows);
}

static double load_time(const struct run *r)
{
    const struct operand *a = &r->a, *b = &r->b;
    const double requested = requested_bytes(r, a) + requested_bytes(r, b);
    const double read = a->tile * (MM67_TMA_ROW_BYTES + b->block_bytes / MM67_SM90_GROUP_ROWS);
    const double k_block = requested * h100->request + read * h100->operand;
    return r->own_k_blocks * k_block * (r->crowded ? 1 : h100->unshared[r->realigns]);
}

/* ---- L2 ---- */

static double l2_bytes(const struct operand *o, double merged)
{
    const double straddle = !o->x->aligned ? h100->realigned_l2[o->x->mn_major]
                            : o->straddles ? h100->straddle[o->splits_sectors]
                                           : 1;
    const double bytes = o->block_bytes * larger(1 - (1 - o->filled) * h100->overhang, 0);
    if (o->sharers > 1)
        return bytes * (o->sharers > 2 ? h100->multicast_to_4 : 1) *
               (1 + (straddle - 1) * h100->multicast_straddle);
    return bytes * (merged + h100->lone / o->across) * straddle;
}

static double l2_time(const struct run *r)
{
    const struct mm67_product *x = r->x;
    const bool drifts = r->waves > MM67_SM90_FEW_WAVES, cuts_k = r->c->cluster_k > 1,
               a_is_near = !drifts && r->s->raster_group == 1 && mm67_sm90_neighbours_share_a(r->u),
               both_split = r->u->cluster_size == 1 && r->a.splits_sectors && r->b.splits_sectors;
    const int age = (r->waves > 1 || r->uneven) + drifts;
    const double near = r->u->in_squares ? h100->squares[cuts_k ? 2 : age > 0] : h100->near[age],
                 far = r->u->in_squares ? near : h100->far[age];
    const bool scattered = r->follows_pass && !r->u->in_order && r->u->cluster_size == 1;
    const double slowdown = (scattered ? h100->scattered : 1) * (cuts_k ? h100->cluster_k_l2 : 1) *
                            (both_split ? h100->both_split : 1);
    const double k_block =
        l2_bytes(&r->a, a_is_near ? near : far) + l2_bytes(&r->b, a_is_near ? far : near);
    return (r->all_k_blocks * r->k_filled * k_block * slowdown +
            x->c.bytes * h100->store[x->c.by_columns][r->c_pitch % SECTOR_BYTES != 0]) /
           h100->l2;
}

/* For a row of 128 bytes, on average, if rows start at any multiple of the largest power of 2 in
 * `starts`. A request has at most four sectors of one line, so a row that splits a sector takes
 * three. Counted with Nsight Compute on an H100. */
static double requests_a_row(int64_t starts)
{
    return starts % SECTOR_BYTES ? 2.375 : starts % 64 ? 1.75 : starts % 128 ? 1.5 : 1;
}

static double requests_of(const struct run *r, const struct operand *o)
{
    const struct mm67_input *x = o->x;
    if (!x->aligned)
        return 0; /* realigned_l2 has them */
    const double boxes = x->mn_major ? (double)mm67_round_up(o->tile, MM67_SM90_SLAB) / o->tile : 1;
    const int64_t starts = x->pitch | (x->mn_major && o->tile < x->lines ? 2 * o->tile : 0);
    const int raggedness = (starts % MM67_TMA_ROW_BYTES != 0) + (starts % SECTOR_BYTES != 0);
    const double in_step = r->waves > 1 || r->uneven
                               ? 1
                               : h100->one_wave_merging[0] + h100->one_wave_merging[1] / o->across;
    const double merging =
        o->sharers > 1 ? 1.0 / o->sharers : h100->merged_requests[raggedness] * in_step;
    return o->block_bytes / MM67_TMA_ROW_BYTES * o->filled * boxes * merging *
           requests_a_row(starts);
}

static double request_time(const struct run *r)
{
    const struct mm67_product *x = r->x;
    const bool direct = r->u->parts->consumer == MM67_SM90_REGISTER_A;
    const double stores =
        direct ? h100->direct_requests[r->c->swap_ab] * requests_a_row(r->c_pitch % SECTOR_BYTES)
        : x->c.by_columns ? 4
        : x->c.aligned    ? requests_a_row(r->c_pitch)
                          : h100->copied_requests;
    const double others = x->c.bytes * stores * h100->store_requests +
                          (x->a.bytes + x->b.bytes) * h100->fill_requests;
    return (r->all_k_blocks * r->k_filled * (requests_of(r, &r->a) + requests_of(r, &r->b)) *
                (1 + r->idle * h100->idle_requests) +
            others / MM67_TMA_ROW_BYTES) /
           h100->requests;
}

/* ---- Memory ---- */

static double read_bytes(const struct operand *o)
{
    const struct mm67_input *x = o->x;
    const bool narrow = x->mn_major && o->cluster_lines < x->lines;
    const double slowdown = narrow * h100->narrow_reads[o->cluster_lines % MM67_SM90_SLAB != 0];
    const double bytes = x->bytes * (1 + slowdown * MM67_SM90_SLAB / o->cluster_lines);
    return x->aligned ? bytes : bytes * h100->realigned_reads[x->mn_major];
}

/* Each raster group that is not in the same wave as the one before reads B again. */
static double reread_bytes(const struct run *r)
{
    const struct mm67_schedule *s = r->s;
    const struct mm67_product *x = r->x;
    if (x->problem.batch > 1)
        return 0;
    const double waves = larger(r->waves / r->u->ctas_per_sm + (s->stream_k_share > 0), 1);
    const double passes =
        (double)mm67_min(mm67_ceil_div(s->tiles_m, s->raster_group), (int64_t)waves);
    const double excess =
        (x->b.bytes + x->a.bytes / passes) / (h100->l2_share * (double)x->target->l2_bytes);
    return x->b.bytes * (passes - 1) * h100->reread * (1 - 1 / (1 + excess * excess * excess));
}

static double dram_time(const struct run *r)
{
    const bool splits_lines = r->b.tile % MM67_SM90_SLAB != 0 && r->b.tile < r->x->problem.n;
    const double split_sectors = r->c_pitch % SECTOR_BYTES ? h100->split_sectors[!r->x->c.aligned] *
                                                                 MM67_SM90_SLAB / r->b.tile
                                                           : 0;
    const double written = r->c->split_k ? 0 : r->c_early; /* the rest stays in L2 */
    const double bytes = read_bytes(&r->a) + read_bytes(&r->b) + reread_bytes(r) +
                         written * ((splits_lines ? h100->split_lines : 1) + split_sectors);
    const double slowdown = h100->idle_sms * (1 - r->sms / r->x->target->sm_count) +
                            h100->idle_tail * r->idle + h100->large_tiles * r->a.tile * r->b.tile;
    return bytes / h100->dram * (1 + slowdown);
}

/* ---- The whole ---- */

static double fixup_time(const struct run *r, double accumulators)
{
    const struct mm67_schedule *s = r->s;
    const int32_t parts = r->c->cluster_k;
    double time = (r->c->split_k && r->realigns) * h100->realign_split;
    if (parts > 1)
        time += h100->fixup + (parts - 1) * (accumulators / parts * h100->cluster_k_accumulator +
                                             r->b.tile * h100->cluster_k_col);
    if (s->stream_k_share) {
        const int64_t others =
            mm67_max(mm67_ceil_div(s->k_blocks, s->stream_k_share) - 1, 1) + r->uneven;
        time += h100->fixup + h100->stream_k + accumulators * h100->stream_k_accumulator +
                (double)(others * r->b.tile) * h100->stream_k_col;
    }
    return time;
}

static double exposed_time(const struct run *r)
{
    const struct mm67_product *x = r->x;
    const int32_t cluster = r->u->cluster_size;
    const double accumulators =
        (double)(mm67_min(r->a.tile, mm67_round_up(x->problem.m, MM67_SM90_WARP_ROWS)) * r->b.tile);
    const bool wide = !r->c->split_k && x->c.element_bytes == 4; /* the pass counts its own */
    const double last = h100->last[r->pingpong] * (r->u->stagger ? h100->staggered_last : 1);
    return h100->launch + (cluster > 1 ? h100->cluster[(cluster > 2) + (cluster > 4)] : 0) +
           (r->follows_pass && r->u->in_order) * h100->idle_start +
           r->realigns * r->sms * h100->realign_start +
           accumulators / r->c->cluster_k * (1 + wide) * (last + r->sms * h100->last_by_sm) +
           (r->waves > 1) * h100->later_waves +
           r->pingpong * ((r->waves < 2) * h100->one_turn + wide * h100->wide_last_turn) +
           fixup_time(r, accumulators);
}

/* The first loads all want the same few lines of L2. */
static double queue_time(const struct run *r, const struct operand *o)
{
    const double each = o->x->aligned
                            ? h100->queue[o->straddles]
                            : h100->realigned_queue[o->x->pitch < MM67_TMA_ROW_BYTES] / o->sharers;
    const bool few_rows = o == &r->a && o->x->lines < MM67_SM90_GROUP_ROWS;
    return (double)mm67_min((int64_t)o->across, r->s->clusters) * each *
           (few_rows ? h100->queue_for_rows : 1);
}

/* A long run settles at its slowest limit. A short one meets them more nearly in turn. */
static double soft_maximum(const struct run *r, double own)
{
    const double exponent =
        h100->hardness + h100->hardness_by_k[r->u->cluster_size > 1] *
                             log(1 + (double)r->x->problem.k / r->u->kernel->tile_k);
    const double waits[] = {load_time(r), l2_time(r), request_time(r), dram_time(r)};
    double sum = 1;
    for (int i = 0; i < MM67_COUNT(waits); i++)
        sum += pow(larger(waits[i], 0) / own, exponent);
    return own * pow(sum, 1 / exponent);
}

struct mm67_cost mm67_sm90_cost(const struct mm67_config *config, const struct mm67_product *x)
{
    struct mm67_sm90_setup u;
    if (!mm67_sm90_set_up(&u, config, x))
        return (struct mm67_cost){.impossible = true};
    const struct mm67_schedule *s = &u.schedule;
    const int32_t size = u.cluster_size;
    struct run r;
    r.u = &u, r.c = config, r.s = s, r.x = x;
    r.pingpong = u.parts->consumer == MM67_SM90_PINGPONG;
    r.realigns = u.parts->loader == MM67_SM90_REALIGN;
    r.follows_pass = x->a.in_scratch || x->b.in_scratch;
    r.uneven = 2 * s->stream_k_share > s->k_blocks + 1;
    r.sms = (double)s->clusters * size / u.ctas_per_sm;
    r.crowded = 2 * r.sms > (size > 2 ? size * x->target->clusters_of[size] : x->target->sm_count);
    r.waves = (double)(mm67_ceil_div(s->dp_tiles, s->clusters) * u.ctas_per_sm);
    r.own_k_blocks = r.waves * s->k_blocks + s->stream_k_share;
    r.all_k_blocks = ((double)s->dp_tiles * s->k_blocks + s->stream_k_blocks) * size;
    r.idle = 1 - r.all_k_blocks / (r.own_k_blocks * r.sms);
    r.c_early = x->c.bytes * (1 - 1 / larger(r.waves, 1));
    r.k_filled = (double)(x->problem.k * x->a.element_bytes) /
                 ((double)s->k_blocks * s->splits * config->cluster_k * MM67_TMA_ROW_BYTES);
    r.c_pitch = mm67_max(x->problem.c.row_stride, x->problem.c.col_stride) * x->c.element_bytes;
    r.a = operand_of(&r, true);
    r.b = operand_of(&r, false);
    return (struct mm67_cost){soft_maximum(&r, own_time(&r)) + exposed_time(&r) +
                                  queue_time(&r, &r.a) + queue_time(&r, &r.b),
                              mm67_sm90_workspace(&u), false};
}
