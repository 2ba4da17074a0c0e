#include "plan/tiled.h"

#include "api/normalise.h"
#include "plan/odd_cost.h"
#include "plan/repack.h"

#include <math.h>

extern struct mm67_entry mm67_split_k_fixup_f32_entry, mm67_split_k_fixup_f64_entry;

/* Measured on an H100; times are in microseconds, rates in bytes for one SM in a microsecond. */
static const double BLOCK_START = 1.4;    /* from a block's launch to its first operands */
static const double LOAD_LATENCY = 0.6;   /* of one step's operands */
static const double LAUNCH = 1.2;         /* of the main kernel */
static const double ADD_LAUNCH = 2.0;     /* of the one that adds the pieces */
static const double PIECE_LATENCY = 0.04; /* of adding one more to a tile */
static const double L2_RATE = 50e3, MEMORY_RATE = 24e3;
enum { MAX_PIECES = 512 };
/* Beyond this k, L2 would lose the old C before it was needed, and its wait matters little. */
enum { MAX_PREFETCH_K = 512 };
/* A loader counts the elements of a tile's 256 lines in 32 bits. */
enum { MAX_DENSE_PITCH = 1 << 24 };

static const struct mm67_tiled_row *tile_of(const struct mm67_kernel *kernel)
{
    return kernel->variant;
}

static double larger(double a, double b)
{
    return a > b ? a : b;
}

/* ---- The problem as the kernel sees it ---- */

static bool exchanges(const struct mm67_kernel *kernel, const struct mm67_problem *p)
{
    return tile_of(kernel)->short_side && p->n < p->m;
}

struct mm67_panel mm67_tiled_panel_of(const struct mm67_problem *p, bool is_a)
{
    const struct mm67_operand *x = is_a ? &p->a : &p->b;
    const int64_t size = (int64_t)mm67_type_size(x->type);
    struct mm67_panel panel = {
        .data = x->data,
        .extent = is_a ? p->m : p->n,
        .x_stride = (is_a ? x->row_stride : x->col_stride) * size,
        .k_stride = (is_a ? x->col_stride : x->row_stride) * size,
        .batch_stride = x->batch_stride * size,
    };
    panel.end = panel.data + (p->batch - 1) * panel.batch_stride +
                (panel.extent - 1) * panel.x_stride + (p->k - 1) * panel.k_stride + size;
    const bool dense_k = p->k == 1 || panel.k_stride == size;
    const bool dense_x = panel.extent == 1 || panel.x_stride == size;
    const bool along_k = dense_k && panel.x_stride % MM67_VECTOR_BYTES == 0;
    const bool along_x = dense_x && panel.k_stride % MM67_VECTOR_BYTES == 0;
    const bool k_is_nearer =
        panel.k_stride != 0 && (panel.x_stride == 0 || panel.k_stride <= panel.x_stride);
    panel.k_major = along_k || (!along_x && k_is_nearer);
    panel.line_stride = panel.k_major ? panel.x_stride : panel.k_stride;
    panel.element_stride = panel.k_major ? panel.k_stride : panel.x_stride;
    panel.dense = (panel.k_major ? dense_k : dense_x) && panel.line_stride < MAX_DENSE_PITCH * size;
    panel.aligned = panel.dense && (along_k || along_x) &&
                    ((uintptr_t)panel.data | (uint64_t)panel.batch_stride) % MM67_VECTOR_BYTES == 0;
    return panel;
}

struct mm67_panel mm67_tiled_b_of(const struct mm67_kernel *kernel, const struct mm67_problem *p)
{
    return mm67_tiled_panel_of(p, exchanges(kernel, p));
}

static int64_t sum_size(const struct mm67_problem *p)
{
    return p->a.type == MM67_F64 ? 8 : 4;
}

static bool is_vector_c(const struct mm67_problem *p)
{
    const int64_t run = MM67_VECTOR_BYTES / sum_size(p);
    const uint64_t first = (uintptr_t)p->c.data / mm67_type_size(p->c.type);
    return !MM67_IS_FUSED(p) && p->c.col_stride == 1 &&
           (first | (uint64_t)(p->c.row_stride | p->c.batch_stride)) % (uint64_t)run == 0;
}

static int32_t stages_of(const struct mm67_tiled_row *tile, const struct mm67_target *t)
{
    return t->code_arch >= 80 ? tile->stages : 2;
}

static int32_t shared_bytes(const struct mm67_tiled_row *tile, const struct mm67_target *t)
{
    return tile->teams * stages_of(tile, t) * tile->stage_bytes;
}

static int64_t resident_blocks(const struct mm67_tiled_row *tile, const struct mm67_target *t)
{
    return mm67_resident_blocks(t, shared_bytes(tile, t), tile->blocks);
}

/* ---- Cost ---- */

bool mm67_has_fast_f64(const struct mm67_target *t)
{
    return t->capability % 10 == 0 && t->capability >= 60 && t->capability <= 100;
}

/* Multiply-adds for one SM in a microsecond. Only the ratios between rows matter, so every card has
 * the H100's clock. */
static double peak(const struct mm67_tiled_row *tile, const struct mm67_problem *p,
                   const struct mm67_target *t)
{
    const double cycles = 1900;
    const int lanes = t->capability <= 80 ? 64 : 128;
    if (p->a.type == MM67_F64)
        return cycles * (!mm67_has_fast_f64(t) ? 2 : tile->mma ? lanes : 0.5 * lanes);
    return cycles * (!tile->mma ? lanes : mm67_has_fast_f64(t) ? 16 * lanes : 512);
}

/* What one block costs, and how many run at once. */
struct model {
    int64_t sms, resident; /* blocks on each */
    struct mm67_tiled_cost block;
};

/* How much longer a step takes when an operand cannot be read 16 bytes at a time. The 16-bit rows
 * and TMA's have it repacked instead, or never read it so. */
static double misalignment(const struct mm67_tiled_row *tile, const struct mm67_problem *p)
{
    if (mm67_type_size(p->a.type) == 2 || tile->loaders)
        return 1;
    const int operands =
        !mm67_tiled_panel_of(p, true).aligned + !mm67_tiled_panel_of(p, false).aligned;
    return 1 + operands * (tile->mma ? 0.15 : tile->stages > 2 ? 0.05 : 0.12);
}

static struct mm67_tiled_cost cost_of(const struct mm67_kernel *kernel,
                                      const struct mm67_problem *p, const struct mm67_target *t)
{
    const struct mm67_tiled_row *tile = tile_of(kernel);
    const bool exchanged = exchanges(kernel, p);
    const double rows = (double)mm67_min(exchanged ? p->n : p->m, kernel->tile_m);
    const double cols = (double)mm67_min(exchanged ? p->m : p->n, kernel->tile_n);
    if (tile->odd)
        return mm67_odd_block_cost(kernel, rows * cols, exchanged);

    const double step = (double)tile->teams * kernel->tile_k;
    const double arithmetic =
        step * kernel->tile_m * kernel->tile_n / (peak(tile, p, t) * tile->share);
    const double lines = tile->stage_bytes ? rows + cols : cols; /* without stages, L1 holds A */
    const double loads = step * lines * (double)mm67_type_size(p->a.type) / L2_RATE;
    const double c_passes = 1 + (p->beta != 0) + 2 * !is_vector_c(p);
    struct mm67_tiled_cost cost = {
        .start = BLOCK_START,
        .busy = larger(arithmetic, loads) * misalignment(tile, p),
        .store = c_passes * tile->teams * rows * cols * (double)sum_size(p) / L2_RATE,
        .add = ADD_LAUNCH,
    };
    /* Each of an SM's four schedulers wants two warps, unless an FMA takes it two cycles anyway. */
    const double lone = tile->mma || t->capability > 80 ? 1.25 : 1.1;
    const int32_t workers = tile->threads - tile->loaders;
    const double starved = workers >= 256 ? 1 : lone * 128 / workers;
    cost.alone = larger(cost.busy * starved, LOAD_LATENCY / (stages_of(tile, t) - 1));
    return cost;
}

/* The more blocks share an SM, the more of their starts overlap. */
static double wave_time(const struct model *model, int64_t blocks_per_sm, double steps)
{
    const double blocks = (double)blocks_per_sm;
    const struct mm67_tiled_cost *c = &model->block;
    return larger(c->start / blocks + blocks * (steps * c->busy + c->store),
                  c->start + steps * c->alone + c->store);
}

static double grid_time(const struct model *model, int64_t blocks, int64_t steps)
{
    const int64_t per_sm = mm67_ceil_div(blocks, model->sms);
    const int64_t waves = per_sm / model->resident, rest = per_sm % model->resident;
    return model->block.filling * fmin((double)blocks / (double)model->sms, 1) +
           (double)waves * wave_time(model, model->resident, (double)steps) +
           (rest ? wave_time(model, rest, (double)steps) : 0);
}

/* ---- Cutting ---- */

struct cut {
    int64_t tiles_m, tiles_n, tiles, split_tiles, splits, piece_steps;
    double microseconds;
    uint64_t workspace;
};

/* The tiles that follow the full waves. */
struct tail {
    int64_t tiles, steps, tile_bytes;
    double start; /* the time of the full waves */
};

/* Takes pieces of `piece_steps` if that is faster. Where the pieces overfill the card, each tile's
 * last one is short, and those queue for the places that the others leave. */
static void try_pieces(struct cut *best, const struct model *model, const struct tail *tail,
                       int64_t piece_steps)
{
    const int64_t places = model->sms * model->resident;
    const int64_t splits = mm67_ceil_div(tail->steps, piece_steps), blocks = tail->tiles * splits;
    if (splits < 2)
        return;
    double time = grid_time(model, mm67_min(blocks, places), piece_steps);
    if (blocks > places) {
        const int64_t rounds = mm67_ceil_div(tail->tiles, places - (blocks - tail->tiles));
        const double last_steps = (double)(tail->steps - (splits - 1) * piece_steps);
        const double round = model->block.start + wave_time(model, model->resident, last_steps);
        time = larger(time, (double)rounds * round);
    }
    const int64_t bytes = blocks * tail->tile_bytes;
    time += tail->start + model->block.add + (double)splits * PIECE_LATENCY +
            (double)bytes / (MEMORY_RATE * (double)model->sms);
    if (time >= best->microseconds)
        return;
    best->split_tiles = tail->tiles;
    best->splits = splits;
    best->piece_steps = piece_steps;
    best->microseconds = time;
    best->workspace = (uint64_t)bytes;
}

static void split_tail(struct cut *cut, const struct model *model, const struct tail *tail)
{
    const int64_t places = model->sms * model->resident;
    const int64_t most = mm67_min(places / tail->tiles, MAX_PIECES);
    for (int64_t splits = most; splits > 1; splits /= 2)
        try_pieces(cut, model, tail, mm67_ceil_div(tail->steps, splits));

    /* With few pieces many places stay empty. One more piece for each tile fills them, if it is so
     * short that the queue, with its overheads, lasts as long as one of the others. */
    const int64_t spare = places - most * tail->tiles;
    if (spare == 0 || most > 3)
        return;
    const double rounds = (double)mm67_ceil_div(tail->tiles, spare);
    const struct mm67_tiled_cost *c = &model->block;
    const double overhead = (c->start / (double)model->resident + c->store) / c->busy;
    const double length = ((double)tail->steps + overhead) * rounds / ((double)most * rounds + 1);
    try_pieces(cut, model, tail, (int64_t)length + 1);
}

static int64_t tile_bytes(const struct mm67_kernel *kernel, const struct mm67_problem *p)
{
    return (int64_t)kernel->tile_m * kernel->tile_n * sum_size(p);
}

static struct cut whole_cut(const struct mm67_kernel *kernel, const struct mm67_problem *p)
{
    const bool exchanged = exchanges(kernel, p);
    struct cut cut = {.tiles_m = mm67_ceil_div(exchanged ? p->n : p->m, kernel->tile_m),
                      .tiles_n = mm67_ceil_div(exchanged ? p->m : p->n, kernel->tile_n)};
    cut.tiles = cut.tiles_m * cut.tiles_n * p->batch; /* no more than C has elements */
    return cut;
}

static struct cut cut_of(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                         const struct mm67_target *t)
{
    const struct mm67_tiled_row *tile = tile_of(kernel);
    const struct model model = {t->sm_count, resident_blocks(tile, t), cost_of(kernel, p, t)};
    const int64_t steps = mm67_ceil_div(p->k, kernel->tile_k);
    struct cut cut = whole_cut(kernel, p);
    cut.microseconds = grid_time(&model, mm67_ceil_div(cut.tiles, tile->teams), steps);

    const int64_t left = cut.tiles % (model.sms * model.resident);
    if (left > 0 && tile->teams == 1 && !(p->flags & MM67_FLAG_BATCH_INVARIANT))
        split_tail(&cut, &model,
                   &(struct tail){left, steps, tile_bytes(kernel, p),
                                  grid_time(&model, cut.tiles - left, steps)});
    return cut;
}

/* ---- A family's part ---- */

int32_t mm67_tiled_shared_bytes(const struct mm67_kernel *kernel, const struct mm67_target *t)
{
    return shared_bytes(tile_of(kernel), t);
}

const char *mm67_tiled_refusal(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                               const struct mm67_target *t)
{
    const struct mm67_tiled_row *tile = tile_of(kernel);
    (void)t;
    if (tile->reorders && p->flags & MM67_FLAG_BATCH_INVARIANT)
        return "sums in an order of its own, which MM67_FLAG_BATCH_INVARIANT forbids";
    if (p->k > INT32_MAX / 2)
        return "needs k below 2^30";
    if (whole_cut(kernel, p).tiles > INT32_MAX / 2)
        return "needs fewer than 2^30 tiles";
    return NULL;
}

struct mm67_estimate mm67_tiled_estimate(const struct mm67_kernel *kernel,
                                         const struct mm67_problem *p, const struct mm67_target *t)
{
    const struct cut cut = cut_of(kernel, p, t);
    const double blocks = cut.microseconds,
                 memory = mm67_traffic_bytes(p) / (MEMORY_RATE * t->sm_count);
    if (tile_of(kernel)->odd)
        return (struct mm67_estimate){mm67_odd_time(kernel, p, blocks, memory), cut.workspace};
    /* The two overlap, but never wholly; that also ranks the rows which memory alone would tie. */
    const double time = larger(blocks, memory);
    return (struct mm67_estimate){LAUNCH + time + (blocks + memory - time) / 8, cut.workspace};
}

struct mm67_multistage_params mm67_tiled_params_of(const struct mm67_kernel *kernel,
                                                   const struct mm67_call *call)
{
    const struct mm67_problem *p = call->problem;
    const struct cut cut = cut_of(kernel, p, call->target);
    const int64_t blocks = cut.tiles + cut.split_tiles * (cut.splits - 1);
    const bool exchanged = exchanges(kernel, p);
    struct mm67_multistage_params params = {
        .problem = *p,
        .a = mm67_tiled_panel_of(p, !exchanged),
        .b = mm67_tiled_panel_of(p, exchanged),
        .tile_m = kernel->tile_m,
        .tile_n = kernel->tile_n,
        .tiles_m = (uint32_t)cut.tiles_m,
        .tiles_n = (uint32_t)cut.tiles_n,
        .dp_tiles = (uint32_t)(cut.tiles - cut.split_tiles),
        .split_tiles = (uint32_t)cut.split_tiles,
        .splits = (uint32_t)cut.splits,
        .split_k = (int32_t)cut.piece_steps * kernel->tile_k,
        .one = 1,
        .partials = call->workspace,
        .roomy =
            2 * blocks <= call->target->sm_count * resident_blocks(tile_of(kernel), call->target),
    };
    if (exchanged)
        mm67_exchange(&params.problem);
    params.vector_c = is_vector_c(&params.problem);
    params.prefetches_c = p->beta != 0 && p->k <= MAX_PREFETCH_K && p->c.type == p->a.type;
    return params;
}

mm67_status mm67_tiled_enqueue(const struct mm67_kernel *kernel, const struct mm67_call *call,
                               const struct mm67_multistage_params *params, const void *argument)
{
    const struct mm67_tiled_row *tile = tile_of(kernel);
    const int64_t blocks =
        mm67_ceil_div(params->dp_tiles + params->split_tiles * params->splits, tile->teams);
    const struct mm67_geometry tiles = {
        .grid = {(uint32_t)blocks},
        .block = {(uint32_t)tile->threads},
        .shared_bytes = (uint32_t)mm67_spreading_bytes(
            call->target, shared_bytes(tile, call->target), tile->blocks, blocks),
        .overlap = true,
    };
    const mm67_status status = mm67_launch(call, kernel->entry, &tiles, argument);
    if (status != MM67_OK || params->split_tiles == 0)
        return status;

    const int64_t runs = tile_bytes(kernel, call->problem) / MM67_VECTOR_BYTES;
    const struct mm67_geometry sums = {
        .grid = {params->split_tiles, (uint32_t)mm67_ceil_div(runs, MM67_FIXUP_THREADS)},
        .block = {MM67_FIXUP_THREADS},
        .overlap = true,
    };
    struct mm67_entry *add = call->problem->a.type == MM67_F64
                                 ? MM67_IF_CUDA(&mm67_split_k_fixup_f64_entry)
                                 : MM67_IF_CUDA(&mm67_split_k_fixup_f32_entry);
    return mm67_launch(call, add, &sums, params);
}

mm67_status mm67_tiled_launch(const struct mm67_kernel *kernel, const struct mm67_call *call)
{
    const struct mm67_multistage_params params = mm67_tiled_params_of(kernel, call);
    return mm67_tiled_enqueue(kernel, call, &params, &params);
}

/* The workspace holds the repacked operands, then the pieces' sums. */
struct mm67_estimate mm67_tiled_estimate_repacked(const struct mm67_kernel *kernel,
                                                  const struct mm67_problem *p,
                                                  const struct mm67_target *t)
{
    const struct mm67_estimate repack = mm67_repack_estimate(p, false);
    const struct mm67_estimate product = mm67_tiled_estimate(kernel, p, t);
    return (struct mm67_estimate){repack.microseconds + product.microseconds,
                                  repack.workspace + product.workspace};
}

mm67_status mm67_tiled_launch_repacked(const struct mm67_kernel *kernel,
                                       const struct mm67_call *call,
                                       __typeof__(mm67_tiled_launch) *launch)
{
    struct mm67_problem packed = *call->problem;
    const uint64_t packed_bytes = mm67_repack_estimate(&packed, false).workspace;
    const mm67_status status = mm67_repack_launch(call, &packed, false, call->workspace);
    if (status != MM67_OK)
        return status;
    struct mm67_call product = *call;
    product.problem = &packed;
    if (packed_bytes)
        product.workspace = (char *)call->workspace + packed_bytes;
    return launch(kernel, &product);
}
