/* Batches of small F16 and BF16 matrices, which a block takes whole
 * (lib/kernels/small_batched/kernel.cu). */
#include "kernels/small_batched/params.h"

#include "api/normalise.h"
#include "device/launch.h"
#include "plan/plan.h"
#include "plan/repack.h"

#include <math.h>

extern struct mm67_entry mm67_mma_f16_small_batched_entry, mm67_mma_bf16_small_batched_entry;

#define ROW(id, type, arch)                                                                        \
    {                                                                                              \
        .name = #id, .types = MM67_TYPE_BIT(type), .min_arch = (arch),                             \
        .tile_m = MM67_SMALL_BATCHED_TILE, .tile_n = MM67_SMALL_BATCHED_TILE,                      \
        .tile_k = MM67_SMALL_BATCHED_STEP, .entry = MM67_IF_CUDA(&mm67_##id##_entry)               \
    }
static const struct mm67_kernel kernels[] = {ROW(mma_f16_small_batched, MM67_F16, 75),
                                             ROW(mma_bf16_small_batched, MM67_BF16, 80)};

enum { ELEMENT = 2, CHUNK = MM67_SMALL_BATCHED_CHUNK, WARP = 32, LINE_LANES = 8 };

/* Tuned on an H100. A block has at least a tile for each warp and LEAST_BYTES of matrices, unless
 * they would take over MOST_BYTES; an SM then holds as many blocks as its registers allow. */
enum { THREADS = 128, LEAST_BYTES = 8 << 10, MOST_BYTES = 36 << 10 };

/* ---- Shared memory ---- */

/* A matrix as lines of contiguous elements. Strides are in elements. */
struct lines {
    void *data;
    int64_t count, length, stride, batch_stride;
};

static bool runs_along_k(const struct mm67_input *x)
{
    return x->k_stride == 1 || (x->k == 1 && x->line_stride != 1);
}

static bool has_lines(struct mm67_input x)
{
    return runs_along_k(&x) || x.line_stride == 1 || x.lines == 1;
}

/* The least pitch that holds so many bytes, and keeps what lies `stride` apart at its place within
 * a chunk. */
static int64_t pitch_for(int64_t bytes, int64_t stride)
{
    return bytes + ((stride - bytes) & (CHUNK - 1));
}

/* Lines whose pitch is an even number of chunks would meet in a few banks. */
static struct mm67_small_batched_operand operand_of(struct lines x)
{
    const int64_t length = x.length * ELEMENT, stride = x.stride * ELEMENT;
    int64_t pitch = pitch_for(length, stride);
    pitch += pitch % (2 * CHUNK) ? 0 : CHUNK;
    const bool one_run = pitch == length && stride == length;
    struct mm67_small_batched_operand o = {.data = x.data,
                                           .batch_stride = x.batch_stride * ELEMENT,
                                           .run_stride = stride,
                                           .run_bytes =
                                               (uint32_t)(one_run ? x.count * length : length),
                                           .runs = (uint32_t)(one_run ? 1 : x.count),
                                           .run_pitch = (uint32_t)pitch,
                                           .line_pitch = (uint32_t)pitch,
                                           .element_pitch = ELEMENT};
    o.matrix_pitch = (uint32_t)pitch_for(x.count * pitch, o.batch_stride);
    o.by_runs = mm67_divider_of(o.runs);
    o.ragged = ((uintptr_t)o.data | o.batch_stride | o.run_bytes | (one_run ? 0 : stride)) % CHUNK;
    return o;
}

static struct mm67_small_batched_operand input_of(struct mm67_input x)
{
    if (runs_along_k(&x))
        return operand_of((struct lines){x.data, x.lines, x.k, x.line_stride, x.batch_stride});
    struct mm67_small_batched_operand o =
        operand_of((struct lines){x.data, x.k, x.lines, x.k_stride, x.batch_stride});
    o.element_pitch = o.line_pitch;
    o.line_pitch = ELEMENT;
    return o;
}

static bool is_plain(const struct mm67_problem *p)
{
    return p->c.type == p->a.type && p->c.col_stride <= 1 && p->beta == 0 && !MM67_IS_FUSED(p);
}

static struct mm67_small_batched_operand output_of(const struct mm67_problem *p)
{
    if (is_plain(p))
        return operand_of(
            (struct lines){p->c.data, p->m, p->n, p->c.row_stride, p->c.batch_stride});
    return (struct mm67_small_batched_operand){.matrix_pitch =
                                                   (uint32_t)(p->m * p->n * sizeof(float)),
                                               .line_pitch = (uint32_t)(p->n * sizeof(float)),
                                               .element_pitch = sizeof(float)};
}

/* Lets blocks take bands of the rows of A or C. */
static void allow_bands(struct mm67_small_batched_operand *x, int64_t row_stride, int64_t last_rows)
{
    x->row_stride = row_stride * ELEMENT;
    x->row_runs = x->runs > 1 && x->line_pitch == x->run_pitch;
    x->row_bytes = x->row_runs ? 0 : (uint32_t)x->row_stride;
    x->ragged |= last_rows * x->row_bytes % CHUNK != 0;
}

/* Places an operand's matrices at `start`, and returns their end. */
static uint32_t place(struct mm67_small_batched_operand *x, uint32_t start, uint32_t matrices,
                      bool shared)
{
    const uint32_t bytes = x->matrix_pitch * (shared ? 1 : matrices) + CHUNK - ELEMENT;
    x->start = start;
    x->matrix_pitch *= !shared;
    return start + (uint32_t)mm67_round_up(bytes, CHUNK);
}

/* ---- Blocks ---- */

static uint32_t runs_in_block(const struct mm67_small_batched_operand *x, uint32_t matrices)
{
    return x->runs * (x->batch_stride ? matrices : 1);
}

/* Enough threads take a run to cover a line of the cache, and to leave few idle. */
static uint32_t lanes_log2(const struct mm67_small_batched_operand *x, uint32_t matrices,
                           uint32_t threads)
{
    const int64_t most = mm67_max(LINE_LANES, threads / mm67_max(runs_in_block(x, matrices), 1));
    uint32_t log2 = 0;
    while (1u << log2 < x->run_bytes / CHUNK && 2 << log2 <= most)
        log2++;
    return log2;
}

static uint32_t matrices_for_block(const struct mm67_small_batched_params *w,
                                   const struct mm67_target *t)
{
    const int64_t bytes = (int64_t)w->a.matrix_pitch + w->b.matrix_pitch + w->c.matrix_pitch;
    const int64_t wanted =
        mm67_round_up(mm67_max(LEAST_BYTES / bytes, 1), mm67_max(THREADS / WARP / w->tiles, 1));
    const int64_t most = mm67_min(MOST_BYTES / bytes, w->problem.batch / t->sm_count / 2);
    return (uint32_t)mm67_max(mm67_min(wanted, most), 1);
}

/* What there is to choose. */
struct way {
    int32_t rows;   /* m, or a multiple of 16 below it */
    bool exchanged; /* the kernel computes C' = B' A', so that its bands are of B's columns */
};

struct cut {
    struct way way;
    struct mm67_small_batched_params params;
    uint32_t blocks, threads, shared_bytes;
    double microseconds;
};

/* That an SM's registers hold. */
static int64_t most_blocks(const struct cut *cut)
{
    return MM67_SMALL_BATCHED_LEAST_BLOCKS * MM67_SMALL_BATCHED_MOST_THREADS / cut->threads;
}

static struct cut cut_of(const struct mm67_problem *given, const struct mm67_target *t,
                         struct way way)
{
    struct mm67_problem oriented = *given;
    if (way.exchanged)
        mm67_exchange(&oriented);
    const struct mm67_problem *p = &oriented;
    const int64_t rows = way.rows;
    struct mm67_problem band = *p;
    band.m = rows;
    struct cut cut = {.way = way,
                      .params = {.problem = *p,
                                 .a = input_of(mm67_input_a(&band)),
                                 .b = input_of(mm67_input_b(&band)),
                                 .c = output_of(&band),
                                 .plain = is_plain(p),
                                 .matrices = 1,
                                 .panels = (uint32_t)mm67_ceil_div(p->m, rows),
                                 .rows = (uint32_t)rows,
                                 .tiles_n = (uint32_t)mm67_ceil_div(p->n, MM67_SMALL_BATCHED_TILE),
                                 .by_rows = mm67_divider_of((uint32_t)rows),
                                 .by_n = mm67_divider_of((uint32_t)p->n)}};
    struct mm67_small_batched_params *w = &cut.params;
    w->tiles = w->tiles_n * (uint32_t)mm67_ceil_div(rows, MM67_SMALL_BATCHED_TILE);
    w->by_panels = mm67_divider_of(w->panels);
    w->by_tiles = mm67_divider_of(w->tiles);
    w->by_tiles_n = mm67_divider_of(w->tiles_n);
    if (w->panels == 1) {
        w->matrices = matrices_for_block(w, t);
    } else {
        allow_bands(&w->a, p->a.row_stride, p->m % rows);
        if (w->plain)
            allow_bands(&w->c, p->c.row_stride, p->m % rows);
    }

    cut.shared_bytes = place(&w->a, 0, w->matrices, !w->a.batch_stride);
    cut.shared_bytes = place(&w->b, cut.shared_bytes, w->matrices, !w->b.batch_stride);
    cut.shared_bytes = place(&w->c, cut.shared_bytes, w->matrices, false);
    cut.blocks = (uint32_t)mm67_ceil_div(p->batch, w->matrices) * w->panels;
    const bool few = cut.shared_bytes > MOST_BYTES + 4 * CHUNK ||
                     cut.blocks <= (uint32_t)(MM67_SMALL_BATCHED_LEAST_BLOCKS * t->sm_count);
    cut.threads = few ? MM67_SMALL_BATCHED_MOST_THREADS : THREADS;
    w->one_wave =
        cut.blocks <= t->sm_count * mm67_resident_blocks(t, cut.shared_bytes, most_blocks(&cut));
    w->a.lanes_log2 = lanes_log2(&w->a, w->matrices, cut.threads);
    w->b.lanes_log2 = lanes_log2(&w->b, w->matrices, cut.threads);
    w->c.lanes_log2 = lanes_log2(&w->c, w->matrices, cut.threads);
    return cut;
}

/* ---- Cost ---- */

/* In microseconds, fitted to an H100. A block waits for its ragged runs, each turn of its warps and
 * each octet of a step. An SM works on each tile, byte of a ragged block, element that is not
 * plain, and byte of memory. */
static const struct {
    double launch, ragged_run, turn, octet, tile, ragged_byte, finish, byte;
} h100 = {1.60, 6.82, 0.152, 0.0479, 0.0246, 9.61e-6, 3.56e-4, 4.77e-5};

/* In a tile. */
static double mean_octets(int64_t extent)
{
    return (double)mm67_ceil_div(extent, MM67_SMALL_BATCHED_OCTET) /
           (double)mm67_ceil_div(extent, MM67_SMALL_BATCHED_TILE);
}

static double time_of(const struct cut *cut, const struct mm67_target *t)
{
    const struct mm67_small_batched_params *w = &cut->params;
    const struct mm67_problem *p = &w->problem;
    const double tiles = (double)w->matrices * w->tiles, threads = cut->threads;
    const double resident = (double)mm67_resident_blocks(t, cut->shared_bytes, most_blocks(cut));
    const double blocks = (double)mm67_ceil_div(cut->blocks, t->sm_count); /* for an SM */
    const double octets = mean_octets(w->rows) + mean_octets(p->n),
                 steps = (double)mm67_ceil_div(p->k, MM67_SMALL_BATCHED_STEP);
    const double ragged_runs = w->a.ragged * runs_in_block(&w->a, w->matrices) +
                               w->b.ragged * runs_in_block(&w->b, w->matrices) +
                               w->c.ragged * runs_in_block(&w->c, w->matrices);
    const double waits = ragged_runs / threads * h100.ragged_run +
                         ceil(tiles * WARP / threads) * (h100.turn + octets * steps * h100.octet);
    const double finished = w->plain ? 0 : (double)(w->matrices * w->rows * p->n);
    const double work = tiles * h100.tile +
                        (ragged_runs > 0) * cut->shared_bytes * h100.ragged_byte +
                        finished * h100.finish;
    const double bytes = mm67_input_bytes(mm67_input_a(p)) + mm67_input_bytes(mm67_input_b(p)) +
                         mm67_output_bytes(p);
    return h100.launch + fmax(blocks / resident, 1) * waits + blocks * work +
           bytes / t->sm_count * h100.byte;
}

static void try_heights(struct cut *best, const struct mm67_problem *p, const struct mm67_target *t,
                        bool exchanged)
{
    const int64_t m = exchanged ? p->n : p->m, heights[] = {m, 256, 128, 64, 32, 16};
    const double n = (double)(exchanged ? p->m : p->n), k = (double)p->k;
    for (size_t i = 0; i < sizeof heights / sizeof *heights; i++) {
        if ((i > 0 && heights[i] >= m) ||
            ((double)heights[i] * (k + n) + k * n) * ELEMENT > t->shared_per_block)
            continue;
        struct cut cut = cut_of(p, t, (struct way){(int32_t)heights[i], exchanged});
        cut.microseconds = time_of(&cut, t);
        if (cut.shared_bytes <= (uint32_t)t->shared_per_block &&
            cut.microseconds < best->microseconds)
            *best = cut;
    }
}

/* One that has no blocks, if none fits into shared memory. */
static struct cut best_cut(const struct mm67_problem *p, const struct mm67_target *t)
{
    struct cut best = {.microseconds = INFINITY};
    try_heights(&best, p, t, false);
    if (p->n > p->m)
        try_heights(&best, p, t, true);
    return best;
}

/* ---- A family's part ---- */

static const char *refusal(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                           const struct mm67_target *t)
{
    (void)kernel;
    if (!has_lines(mm67_input_a(p)) || !has_lines(mm67_input_b(p)))
        return "needs A and B to have contiguous rows or columns";
    if (p->batch * mm67_max(p->m, p->n) > INT32_MAX)
        return "needs C to have fewer than 2^31 rows and columns in its batch";
    if (!best_cut(p, t).blocks)
        return "needs the smaller of A and B to fit into shared memory, with 16 lines of the other "
               "and of C";
    return NULL;
}

static struct mm67_estimate estimate(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                                     const struct mm67_target *t)
{
    (void)kernel;
    return (struct mm67_estimate){best_cut(p, t).microseconds, 0};
}

/* A remembered plan ranks the ways once. */
static struct cut cut_for(const struct mm67_kernel *kernel, const struct mm67_call *call)
{
    struct way way;
    if (mm67_notes_read(call->notes, kernel, &way, sizeof way))
        return cut_of(call->problem, call->target, way);
    const struct cut cut = best_cut(call->problem, call->target);
    mm67_notes_write(call->notes, kernel, &cut.way, sizeof way);
    return cut;
}

static mm67_status launch(const struct mm67_kernel *kernel, const struct mm67_call *call)
{
    const struct cut cut = cut_for(kernel, call);
    const int64_t shared_bytes =
        mm67_spreading_bytes(call->target, cut.shared_bytes, most_blocks(&cut), cut.blocks);
    const struct mm67_geometry geometry = {.grid = {cut.blocks},
                                           .block = {cut.threads},
                                           .shared_bytes = (uint32_t)shared_bytes,
                                           .overlap = true};
    return mm67_launch(call, kernel->entry, &geometry, &cut.params);
}

const struct mm67_family mm67_whole_family = {
    .kernels = kernels,
    .count = sizeof kernels / sizeof *kernels,
    .refusal = refusal,
    .estimate = estimate,
    .launch = launch,
};
