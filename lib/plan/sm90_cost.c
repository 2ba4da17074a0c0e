/* How long a config of a Hopper kernel takes: a soft maximum of five limits (a block's own steps,
 * its loads, L2's bytes, L2's requests and memory), plus what cannot overlap with them. */
#include "plan/sm90.h"

#include "plan/repack.h"
#include "plan/slices.h"
#include "plan/sm90_fitted.h"

#include <math.h>

enum { SECTOR_BYTES = 32 };

/* A or B. */
struct operand {
    double bytes, step_bytes; /* in all; that reach a block in a step */
    int64_t pitch;            /* in bytes */
    bool mn_major, realigned, repacked, streaming;
    int64_t lines, cluster_lines; /* of m or n: in all, and in a cluster's tile */
    int sharers;                  /* blocks that load a tile together */
    double across;                /* clusters that want it; if they are seated, in one GPC */
};

/* A config, and what the limits have in common. */
struct run {
    const struct mm67_kernel *kernel;
    const struct mm67_sm90_variant *variant;
    const struct mm67_problem *p;
    const struct mm67_target *target;
    const struct mm67_sm90_config *c;
    const struct mm67_schedule *s;
    int cluster;       /* its blocks */
    double sms, waves; /* that are busy; of whole tiles, for an SM */
    /* Of the busiest SM's tiles: the share that is trimmed; their mean width over the kernel's. */
    double trimmed, width;
    uint32_t tiles_m; /* with the foot's */
    bool crowded;     /* over half of the SMs that could have a block do */
    struct operand a, b;
    double c_bytes;
};

static double across_of(const struct run *r, bool is_a)
{
    if (!r->c->seated)
        return is_a ? r->s->tiles_n : r->tiles_m;
    return (double)16 / (is_a ? r->c->patch.rows : r->c->patch.columns);
}

static struct operand operand_of(const struct run *r, bool is_a)
{
    const struct mm67_sm90_config *c = r->c;
    const struct mm67_input x = is_a ? mm67_input_a(r->p) : mm67_input_b(r->p);
    const struct mm67_layout layout = mm67_sm90_layout(r->kernel, &x);
    const int64_t pitch = (layout.mn_major ? x.k_stride : x.line_stride) * x.element_bytes;
    return (struct operand){.bytes = mm67_input_bytes(x),
                            .step_bytes = is_a ? mm67_sm90_a_bytes(r->kernel, r->p, c->cluster.n)
                                               : r->width * r->kernel->tile_n * MM67_TMA_ROW_BYTES,
                            .pitch = layout.repacked ? MM67_TMA_ROW_BYTES : pitch,
                            .mn_major = layout.mn_major,
                            .realigned = layout.realigned,
                            .repacked = layout.repacked,
                            .streaming = is_a ? c->a_streaming : c->b_streaming,
                            .lines = x.lines,
                            .cluster_lines = is_a ? r->kernel->tile_m * c->cluster.m
                                                  : r->kernel->tile_n * c->cluster.n,
                            .sharers = is_a ? c->cluster.n : c->cluster.m,
                            .across = across_of(r, is_a)};
}

/* Whether its rows start inside a cache line. */
static bool straddles(const struct operand *x)
{
    return x->pitch % MM67_TMA_ROW_BYTES != 0;
}

static bool splits_sectors(const struct operand *x)
{
    return !x->realigned && x->pitch % SECTOR_BYTES != 0;
}

/* In bytes. */
static int64_t c_pitch(const struct run *r)
{
    const struct mm67_operand *c = &r->p->c;
    return mm67_max(c->row_stride, c->col_stride) * (int64_t)mm67_type_size(c->type);
}

/* Whether quotas run across the ends of tiles. */
static bool is_uneven(const struct mm67_schedule *s)
{
    return 2 * s->stream_k_share > s->k_blocks + 1;
}

/* Of the busiest SM. */
static double own_steps(const struct run *r)
{
    return r->waves * r->s->k_blocks + r->s->stream_k_share;
}

static double all_steps(const struct run *r)
{
    return ((double)r->s->dp_tiles * r->s->k_blocks + r->s->stream_k_blocks) * r->cluster;
}

/* ---- A block's own steps ---- */

static bool by_strips(const struct run *r)
{
    return r->c->buffer_bytes > MM67_SM90_BUFFER_BYTES;
}

/* What the epilogue adds to a tile, in cycles for each sum. A user's function counts as smooth,
 * and twice in a trio, where it may spill. */
static double epilogue_cycles(const struct run *r)
{
    const struct mm67_problem *p = r->p;
    const bool packs = mm67_sm90_packs(p);
    const bool vectors = p->row_scale.data || p->col_scale.data || p->bias.data;
    const bool smooth = p->user.kernels || (p->activation != MM67_ACTIVATION_NONE &&
                                            p->activation != MM67_ACTIVATION_RELU);
    const bool spills = p->user.kernels && mm67_sm90_is_trio(r->kernel);
    if (r->variant->swapped)
        return h100.swapped + (p->beta != 0) * h100.beta;
    return mm67_sm90_c_by_columns(p) * h100.by_columns[r->variant->alternates] +
           !mm67_sm90_c_is_aligned(p) * h100.unaligned[r->variant->alternates + by_strips(r)] +
           vectors * h100.vectors + (smooth + spills) * h100.smooth +
           (p->beta != 0) * (packs ? h100.beta : h100.beta_by_pieces) +
           (!r->variant->alternates && mm67_type_size(p->c.type) == 4) * h100.wide_c +
           (r->kernel->tile_n > 192 && !packs) * h100.two_parts;
}

static double between_factor(const struct run *r)
{
    if (mm67_sm90_is_trio(r->kernel))
        return h100.trio_between;
    if (r->variant->shifts)
        return h100.shifting_between;
    if (r->kernel->types & MM67_TYPE_BIT(MM67_F8E4M3) && r->c->residents == 1)
        return h100.fp8_between;
    return r->c->residents > 1 ? h100.paired_between : r->c->stagger ? h100.lagging_between : 1;
}

static int shifted_lines(const struct run *r, struct mm67_input x, int tile)
{
    return mm67_sm90_layout(r->kernel, &x).realigned ? tile : 0;
}

/* The tensor cores do a step of 32 sums in a cycle. Shifters compete with them for shared memory,
 * so their times add up. */
static double step_cycles(const struct run *r, double sums)
{
    const double step = fmax(r->variant->step_cost * sums / 32, h100.least_step_cycles) +
                        (1 - r->width) * h100.trimmed_step_cycles;
    if (!r->variant->shifts)
        return step;
    const int a = shifted_lines(r, mm67_input_a(r->p), r->kernel->tile_m),
              b = shifted_lines(r, mm67_input_b(r->p), r->kernel->tile_n);
    return step + h100.shift_cycles[a && b] + a * h100.shift_line_cycles[0] +
           b * h100.shift_line_cycles[1];
}

static double own_cycles(const struct run *r)
{
    const struct mm67_schedule *s = r->s;
    const double sums = r->width * r->kernel->tile_m * r->kernel->tile_n,
                 tiles = r->waves + (s->stream_k_share > 0);
    const double step = step_cycles(r, sums);
    const double epilogue = r->c->splits ? 0 : sums * epilogue_cycles(r);
    if (r->variant->alternates) {
        /* A group has as long as the other's steps take for its epilogue. */
        const double k_blocks = s->k_blocks * step, work = h100.alternator_factor * epilogue;
        const double stores = sums * (by_strips(r) ? h100.alternator_narrow : h100.alternator_wide);
        const double period = fmax(k_blocks + h100.alternator_gap_cycles,
                                   (k_blocks + stores + work) / 2 + h100.alternator_turn_cycles);
        return (tiles - 1) * period + k_blocks + epilogue;
    }
    /* Pieces that find no pause among the next tile's steps hold it up. */
    const double pauses = (double)s->k_blocks / MM67_SM90_PAUSE_INTERVAL;
    const double unhidden = fmax(r->kernel->tile_n / (double)MM67_SM90_SLAB - pauses, 0);
    const double between =
        (h100.between_tiles_cycles + sums * h100.between_sum_cycles) * between_factor(r) +
        unhidden * h100.piece_cycles[r->c->residents > 1];
    const bool copies_last = epilogue > 0 && !mm67_sm90_c_is_aligned(r->p) && mm67_sm90_packs(r->p);
    const double last = epilogue + copies_last * sums * (h100.unaligned_last - h100.unaligned[0]);
    const double cycles =
        (own_steps(r) + is_uneven(s) * s->stream_k_share * h100.uneven_step) * step +
        (tiles - 1) * (between + epilogue) + last;
    return fmax(cycles, (tiles - 1) * h100.least_tile_cycles[!mm67_sm90_c_is_aligned(r->p)]);
}

/* The longer the tensor cores of all SMs are busy, the more the power limit lowers the clock. */
static double own_time(const struct run *r)
{
    const double meetings = r->cluster > 2 ? fmax(r->waves - 1, 0) * h100.meeting_cycles : 0;
    const double time = (own_cycles(r) + meetings) / h100.cycles_per_us,
                 busy = r->sms / r->target->sm_count;
    return time * (1 + h100.throttling * busy * busy * time / (time + h100.half_throttled));
}

/* ---- Its loads ---- */

static double straddling_rows(const struct operand *x)
{
    return x->realigned ? h100.shifted_rows : straddles(x) * h100.straddling_rows;
}

static double load_time(const struct run *r)
{
    const struct operand *a = &r->a, *b = &r->b;
    const double straddling = b->mn_major * (r->kernel->tile_n % MM67_SM90_SLAB ? 1 : r->trimmed);
    const double requested = a->step_bytes / a->sharers * (1 + straddling_rows(a)) +
                             b->step_bytes / b->sharers *
                                 (1 + fmax(straddling * h100.straddling_slabs, straddling_rows(b)));
    const double read =
        r->kernel->tile_m * (MM67_TMA_ROW_BYTES + b->step_bytes / MM67_SM90_GROUP_ROWS);
    const double step = requested * h100.request + read * h100.operand;
    const double sent = r->c_bytes / r->sms * (1 - 1 / fmax(r->waves, 1)); /* among the loads */
    return own_steps(r) * (step * (r->crowded ? 1 : h100.unshared) +
                           h100.latency / (r->c->stages * r->c->residents)) +
           sent * h100.sent;
}

/* ---- L2 ---- */

static double l2_step_bytes(const struct operand *x, double merged, double lone)
{
    const double straddle = x->realigned   ? h100.shifted_l2[x->mn_major]
                            : straddles(x) ? h100.straddle[splits_sectors(x)]
                                           : 1;
    const double filled = (double)x->lines / (double)mm67_round_up(x->lines, x->cluster_lines);
    const double bytes = x->step_bytes * fmax(1 - (1 - filled) * h100.overhang, 0);
    if (x->sharers > 1)
        return bytes * (x->sharers > 2 ? h100.multicast_to_4 : 1) *
               (1 + (straddle - 1) * h100.multicast_straddle);
    return bytes * (merged + lone / x->across) * straddle;
}

static double seated_merging(const struct run *r, bool drifts)
{
    const double by_step = h100.seated_drift[r->kernel->tile_m * r->kernel->tile_n > 128 * 96];
    const double straddle = straddles(&r->a) || straddles(&r->b)
                                ? h100.seated_straddle[r->a.mn_major || r->b.mn_major]
                                : 1;
    return h100.seated[drifts] * straddle *
           (1 + r->s->k_blocks * by_step +
            log(r->waves) * h100.seated_waves[mm67_sm90_c_by_columns(r->p)]);
}

static double l2_slowdown(const struct run *r, bool drifts)
{
    const bool split = r->cluster == 1 && splits_sectors(&r->a) && splits_sectors(&r->b);
    return (r->variant->alternates ? h100.alternator[drifts + (drifts && r->c->seated)] : 1) *
           (r->c->cluster.k > 1 ? h100.layers : 1) * (is_uneven(r->s) ? h100.uneven_l2 : 1) *
           (split ? h100.both_split[r->c->seated] : 1) *
           (r->a.mn_major && r->b.mn_major ? h100.both_mn_major : 1);
}

static double l2_time(const struct run *r)
{
    const bool drifts = r->waves > MM67_SM90_FEW_WAVES,
               a_is_near =
                   !drifts && r->s->raster_group == 1 && mm67_sm90_neighbours_share_a(r->c, r->p);
    const bool even = r->c->seated || r->c->in_squares;
    const double by_type = mm67_type_size(r->p->a.type) == 1 ? h100.far_8_bits : 1;
    const double both =
                     r->c->seated ? seated_merging(r, drifts) : h100.squares[r->c->cluster.k > 1],
                 near = even ? both : h100.near[drifts],
                 far = even ? both : h100.far[drifts] * by_type,
                 lone = r->c->seated ? h100.seated_lone : h100.lone;
    const double step = (l2_step_bytes(&r->a, a_is_near ? near : far, lone) +
                         l2_step_bytes(&r->b, a_is_near ? far : near, lone)) *
                        l2_slowdown(r, drifts);
    const double split = 0;
    const double *const stores = h100.store[mm67_sm90_c_by_columns(r->p)];
    const double store =
        stores[0] + (stores[1] - stores[0]) * (c_pitch(r) % SECTOR_BYTES ? 1 : split);
    const double uneven = r->c->seated ? pow(132 / r->sms, h100.idle_seats) : 1;
    return (all_steps(r) * step * uneven + r->c_bytes * store) / h100.l2;
}

/* ---- L2's requests ---- */

/* For a row of 128 bytes, on average, if rows start at any multiple of the largest power of 2 in
 * `starts`. A request has at most four sectors of one line, so a row that splits a sector takes
 * three. Counted with Nsight Compute on an H100. */
static double requests_a_row(int64_t starts)
{
    return starts % SECTOR_BYTES ? 2.375 : starts % 64 ? 1.75 : starts % 128 ? 1.5 : 1;
}

static double step_requests(const struct run *r, const struct operand *x, int64_t tile)
{
    if (x->realigned)
        return 0; /* shifted_l2 has them */
    const double filled = (double)x->lines / (double)mm67_round_up(x->lines, x->cluster_lines);
    const double boxes =
        x->mn_major ? (double)mm67_round_up(tile, MM67_SM90_SLAB) / (double)tile : 1;
    const int64_t starts = x->pitch | (x->mn_major && tile < x->lines ? 2 * tile : 0);
    const int raggedness = (starts % MM67_TMA_ROW_BYTES != 0) + (starts % SECTOR_BYTES != 0);
    const double merging =
        x->sharers > 1 ? 1.0 / x->sharers : h100.merged_requests[raggedness][r->c->seated];
    return x->step_bytes / MM67_TMA_ROW_BYTES * filled * boxes * merging * requests_a_row(starts) *
           (x->repacked ? h100.repacked_requests[x->sharers > 1] : 1);
}

static double request_time(const struct run *r)
{
    const double step =
        step_requests(r, &r->a, r->kernel->tile_m) + step_requests(r, &r->b, r->kernel->tile_n);
    const double stores = mm67_sm90_c_by_columns(r->p)    ? 4
                          : !mm67_sm90_c_is_aligned(r->p) ? h100.copied_requests
                                                          : requests_a_row(c_pitch(r));
    const double others =
        r->c_bytes * stores * h100.store_requests + (r->a.bytes + r->b.bytes) * h100.fill_requests;
    const double idle = 1 - all_steps(r) / (own_steps(r) * r->sms);
    return (all_steps(r) * step * (1 + idle * h100.idle_requests) + others / MM67_TMA_ROW_BYTES) /
           h100.requests;
}

/* ---- Memory ---- */

static double read_bytes(const struct run *r, const struct operand *x)
{
    const bool narrow = x->mn_major && x->cluster_lines < x->lines;
    const double early = x->streaming * x->step_bytes * r->sms *
                         (double)mm67_min(r->c->prefetch_k_blocks, r->s->k_blocks);
    const double slowdown = narrow * h100.narrow_reads[x->cluster_lines % MM67_SM90_SLAB != 0];
    const double bytes = x->bytes * (1 + slowdown * MM67_SM90_SLAB / (double)x->cluster_lines);
    return x->realigned ? bytes * h100.shifted_reads[x->mn_major]
                        : bytes - fmin(early, x->bytes) * h100.prefetched[r->crowded];
}

/* Each band that is not in the same wave as the one before reads B again. */
static double reread_bytes(const struct run *r)
{
    const struct mm67_schedule *s = r->s;
    if (r->p->batch > 1)
        return (r->a.bytes + r->b.bytes) * h100.batch_tiles * log((double)r->tiles_m * s->tiles_n);
    const double passes = fmin((double)(mm67_ceil_div(s->tiles_m, s->raster_group)),
                               fmax(r->waves / r->c->residents + (s->stream_k_share > 0), 1));
    const double excess =
        (r->b.bytes + r->a.bytes / passes) / (h100.l2_share * (double)r->target->l2_bytes);
    return r->b.bytes * (passes - 1) * h100.reread[r->c->seated] *
           (1 - 1 / (1 + excess * excess * excess));
}

static double dram_time(const struct run *r)
{
    const int32_t tile_n = r->kernel->tile_n;
    const bool splits_lines = tile_n % MM67_SM90_SLAB != 0 && tile_n < r->p->n;
    /* The last wave's part of C stays in L2. */
    const double written = r->c->splits ? 0 : r->c_bytes * (1 - 1 / fmax(r->waves, 1));
    const double split_sectors =
        c_pitch(r) % SECTOR_BYTES
            ? h100.split_sectors[!mm67_sm90_c_is_aligned(r->p)] * MM67_SM90_SLAB / tile_n
            : 0;
    const double bytes = read_bytes(r, &r->a) + read_bytes(r, &r->b) + reread_bytes(r) +
                         written * ((splits_lines ? h100.split_lines : 1) + split_sectors);
    const double slowdown = h100.idle_sms * (1 - r->sms / r->target->sm_count) +
                            h100.idle_tail * (1 - all_steps(r) / (own_steps(r) * r->sms));
    return bytes / h100.dram * (1 + slowdown) * (r->c->residents > 1 ? h100.paired_dram : 1);
}

/* ---- The whole ---- */

static double exposed_time(const struct run *r)
{
    const struct mm67_schedule *s = r->s;
    const struct mm67_problem *p = r->p;
    const int32_t splits = r->c->splits, layers = r->c->cluster.k;
    const int64_t rows = mm67_min(r->kernel->tile_m, mm67_round_up(p->m, MM67_SM90_WARP_ROWS));
    const int32_t cols = r->kernel->tile_n;
    const double sums = (double)(rows * cols);
    const bool wide = !splits && mm67_type_size(p->c.type) == 4; /* the pass counts its own */
    const double last_sum =
        h100.last_sum[r->variant->alternates] * (r->c->stagger ? h100.lagging_last : 1);
    double time = h100.launch + r->c->seated * h100.seating - !r->crowded * h100.spare_sms +
                  (r->cluster > 1) * h100.cluster + (r->cluster == 8) * h100.cluster_of_8 +
                  sums / layers * (wide ? 2 : 1) * (last_sum + r->sms * h100.last_sum_by_sm) +
                  (layers > 1 || s->stream_k_share) * h100.general_end +
                  sums * mm67_sm90_c_by_columns(p) * h100.last_sum_by_columns;
    if (r->variant->alternates && r->waves < 2)
        time += h100.one_turn;
    if (r->variant->shifts)
        time +=
            h100.first_shift + r->sms * h100.first_shift_by_sm + (splits > 0) * h100.shifted_slices;
    if (r->variant->alternates && wide)
        time += h100.wide_last_turn;
    if (layers > 1)
        time += (layers - 1) *
                (sums / layers * h100.gather_sum + r->kernel->tile_n * h100.gather_part_col);
    if (s->stream_k_share) {
        const int64_t others =
            mm67_max(mm67_ceil_div(s->k_blocks, s->stream_k_share) - 1, 1) + is_uneven(s);
        time += h100.combine + sums * h100.combine_sum +
                (double)(others * r->kernel->tile_n) * h100.combine_part_col;
    }
    return splits ? time + splits * h100.slice + sums / layers * h100.slice_sum +
                        mm67_slices_estimate(p, splits).microseconds * h100.pass
                  : time;
}

static double queue_of(const struct operand *x)
{
    if (!x->realigned)
        return h100.queue[straddles(x)];
    return h100.shifted_queue[x->pitch < MM67_TMA_ROW_BYTES] / x->sharers;
}

/* The first loads all want the same few lines of L2. */
static double queue_time(const struct run *r)
{
    const double for_a = fmin(r->s->tiles_n, r->s->clusters) *
                         (r->p->m < MM67_SM90_GROUP_ROWS ? h100.queue_for_rows : 1),
                 for_b = fmin(r->tiles_m, r->s->clusters);
    return for_a * queue_of(&r->a) + for_b * queue_of(&r->b);
}

/* A long run settles at its slowest limit. A short one meets them more nearly in turn. */
static double soft_maximum(const struct run *r, double own)
{
    const double exponent = h100.hardness + h100.hardness_by_k[r->c->seated || r->cluster > 1] *
                                                log(1 + (double)r->p->k / r->kernel->tile_k);
    const double waits[] = {load_time(r), l2_time(r), request_time(r), dram_time(r)};
    double sum = 1;
    for (size_t i = 0; i < sizeof waits / sizeof *waits; i++)
        sum += pow(fmax(waits[i], 0) * (1 + h100.one_stage / r->c->stages) / own, exponent);
    return own * pow(sum, 1 / exponent);
}

double mm67_sm90_repack_time(double alone)
{
    return alone > 0 ? h100.after_repack + h100.repack * alone : 0;
}

double mm67_sm90_time(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                      const struct mm67_target *target, const struct mm67_sm90_config *config,
                      double enough)
{
    const struct mm67_schedule *s = &config->schedule;
    struct run r = {kernel, kernel->variant, p, target, config, .s = s};
    r.cluster = mm67_sm90_size_of(config->cluster);
    r.sms = (double)s->clusters * r.cluster / config->residents;
    r.waves = (double)(mm67_ceil_div(s->dp_tiles, s->clusters) * config->residents);
    r.tiles_m = s->tiles_m;
    r.width = 1;
    r.crowded =
        2 * r.sms > (r.cluster > 2 ? r.cluster * target->clusters_of[r.cluster] : target->sm_count);
    const double own = own_time(&r), exposed = exposed_time(&r);
    if (own + exposed >= enough)
        return own + exposed;

    r.a = operand_of(&r, true);
    r.b = operand_of(&r, false);
    r.c_bytes = mm67_output_bytes(p);
    return soft_maximum(&r, own) + exposed + queue_time(&r);
}
