#include "base/types.h"
#include "kernels/small_batched/policy.h"

enum {
    CHUNK = MM67_SMALL_BATCHED_CHUNK,
    WARP = MM67_SMALL_BATCHED_WARP,
    CACHE_LINE = 128,
    BANK_BYTES = 128
};

/* ---- One operand ---- */

/* In elements. A block has `extent` of it. */
struct axis {
    int64_t extent, whole, stride;
};

/* Where lanes take elements of several lines at once, the bytes that they take of each; else 0.
 * Such lines meet in no bank if they lie an odd multiple of that apart. Indexed by the lines' axis.
 */
struct widths {
    int64_t along[2];
    /* Dense lines are padded if more than so many meet: at an even multiple of the width, and at
     * any other pitch. */
    int64_t tolerated[2], tolerated_if_ragged;
};

/* The least pitch that holds so many bytes, and keeps what lies `stride` apart at its place within
 * a chunk. */
static int64_t pitch_for(int64_t bytes, int64_t stride)
{
    return bytes + ((stride - bytes) & (CHUNK - 1));
}

int64_t mm67_small_batched_bank_ways(int64_t pitch, int64_t width)
{
    const int64_t lines = BANK_BYTES / width;
    int64_t ways = 1;
    for (int64_t apart = 1; apart < lines && pitch > width; apart *= 2) {
        const int64_t turn = apart * pitch % BANK_BYTES, shift = mm67_min(turn, BANK_BYTES - turn);
        ways = mm67_max(ways, shift ? mm67_min(lines / apart, mm67_ceil_div(width, shift))
                                    : lines / apart);
    }
    return ways;
}

/* Whether dense lines are worth copying one by one, to pad them. */
static bool conflict(int64_t pitch, const struct widths *widths, int axis)
{
    const int64_t width = widths->along[axis];
    return width && pitch > 2 * width &&
           mm67_small_batched_bank_ways(pitch, width) >
               (pitch % (2 * width) ? widths->tolerated_if_ragged : widths->tolerated[axis]);
}

static int64_t padded(int64_t pitch, int64_t width)
{
    while (width && (!(pitch & width) || mm67_small_batched_bank_ways(pitch, width) > 2))
        pitch += CHUNK;
    return pitch;
}

/* In elements, or 0 if a block has all of the axis. */
static int64_t panel_stride(const struct axis *axis)
{
    return axis->extent < axis->whole ? axis->extent * axis->stride : 0;
}

static uint32_t floor_log2(int64_t x)
{
    return 63 - (uint32_t)__builtin_clzll((uint64_t)mm67_max(x, 1));
}

/* Enough threads take a run to cover a line of the cache, and more if they would be idle. */
static void share_out(struct mm67_small_batched_operand *o, int64_t threads)
{
    const int64_t chunks = mm67_ceil_div(o->run_bytes, CHUNK) + o->ragged;
    const uint32_t least = floor_log2(mm67_min(2 * chunks - 1, CACHE_LINE / CHUNK));
    const uint32_t part = floor_log2(threads / o->parts);
    o->part_lanes_log2 = (uint32_t)mm67_max(part, least);
    o->run_lanes_log2 = (uint32_t)mm67_max(floor_log2((1 << part) / o->runs), least);
}

/* Places a block's part of an operand at the end of the grid's shared memory. */
static struct mm67_small_batched_operand place(struct mm67_small_batched_grid *grid,
                                               const struct mm67_operand *x, int64_t matrices,
                                               int64_t batch, const struct axis axes[2],
                                               struct widths widths, bool may_be_bulk)
{
    const bool pointers = mm67_has_pointers(x);
    const int inner = axes[1].stride == 1 || (axes[0].stride != 1 && axes[1].whole == 1);
    const struct axis *along = &axes[inner], *across = &axes[!inner];
    const int64_t size = mm67_bytes_of(x->type), count = x->batch_stride ? matrices : 1,
                  length = along->extent * size, stride = across->stride * size,
                  batch_stride = pointers ? 0 : x->batch_stride * size, width = widths.along[inner];

    const bool dense = along->extent == along->whole && stride == length;
    const bool by_lines = across->extent > 1 && (!dense || conflict(length, &widths, inner));
    const bool at_once = !by_lines && count > 1 && batch_stride == across->extent * length;
    const bool ragged_starts = pointers || (uintptr_t)x->data % CHUNK ||
                               (batch_stride | (by_lines ? stride : 0) |
                                (panel_stride(along) | panel_stride(across)) * size) %
                                   CHUNK;
    const int64_t last_end = along->whole * size * (dense && !by_lines ? across->whole : 1);

    /* No chunk may hold parts of two runs. */
    const int64_t gap = ragged_starts ? CHUNK - size : 0;
    const int64_t pitch = by_lines ? padded(pitch_for(length + gap, stride), width) : length;
    const int64_t bytes = (across->extent - 1) * pitch + length;
    const int64_t matrix_pitch = at_once ? bytes : pitch_for(bytes + gap, batch_stride);

    struct mm67_small_batched_operand o = {
        .data = x->data,
        .batch_stride = pointers ? x->batch_stride * (int64_t)sizeof(void *) : batch_stride,
        .offset = x->offset * size,
        .strides = {axes[0].stride * size, axes[1].stride * size},
        .run_stride = stride,
        .span = (batch - 1) * batch_stride + (across->whole - 1) * stride + along->whole * size,
        .pointers = pointers,
        .ragged = ragged_starts || last_end % CHUNK,
        .parts = (uint32_t)(at_once ? 1 : count),
        .runs = (uint32_t)(by_lines ? across->extent : 1),
        .run_bytes = (uint32_t)(by_lines ? length : (at_once ? count : 1) * bytes),
        .bytes_per_matrix = (uint32_t)(at_once ? bytes : 0),
        .start = (uint32_t)grid->shared_bytes,
        .matrix_pitch = (uint32_t)(count > 1 ? matrix_pitch : 0),
        .run_pitch = (uint32_t)pitch};
    o.runs_per[!inner] = by_lines;
    o.bytes_per[inner] = o.pitches[inner] = (uint32_t)size;
    o.bytes_per[!inner] = (uint32_t)(by_lines ? 0 : length);
    o.pitches[!inner] = (uint32_t)pitch;
    o.one_run = o.parts == 1 && o.runs == 1;
    o.reused = !x->batch_stride && along->extent == along->whole && across->extent == across->whole;
    o.bulk = may_be_bulk && o.one_run && !pointers && !o.reused;
    share_out(&o, grid->threads);

    grid->shared_bytes += mm67_round_up(gap + (count - 1) * matrix_pitch + bytes, CHUNK);
    o.table = (uint32_t)grid->shared_bytes;
    grid->shared_bytes += pointers ? mm67_round_up(count * (int64_t)sizeof(void *), CHUNK)
                          : o.bulk ? CHUNK
                                   : 0;
    return o;
}

/* ---- A block ---- */

bool mm67_small_batched_is_plain(const struct mm67_problem *p)
{
    /* A copy of another activation for each of a tile's sums would double a kernel's size. */
    const bool activates = !p->activation || p->activation == MM67_ACTIVATION_RELU;
    const bool applies_vectors = !p->row_scale.col_stride && !p->col_scale.row_stride &&
                                 !(p->bias.row_stride && p->bias.col_stride);
    return activates && applies_vectors && p->c.col_stride <= 1 &&
           (!p->addend.data || mm67_small_batched_has_runs(&p->addend, p->m, p->n));
}

/* Where the reads of an input end, if they go so far beyond its k. */
static int64_t end_of_reads(const struct mm67_small_batched_operand *x, int64_t spare_k)
{
    return x->table + mm67_round_up(spare_k * x->pitches[1], CHUNK);
}

static void place_inputs(struct mm67_small_batched_params *w, struct mm67_small_batched_grid *grid,
                         const struct mm67_problem *p, int64_t k_block, bool has_tma)
{
    const bool warps = k_block > 1;
    /* A warp reads four words of k from each of 8 lines. Across k, those are 8 elements from each
     * of 4 lines, which lie as many apart as a word has elements. */
    const int64_t size = mm67_bytes_of(p->a.type), word = mm67_max(size, 4);
    /* Padding costs more where one bulk copy could bring all the lines. Threads meet in no bank at
     * a ragged pitch. */
    const int64_t across_k = has_tma ? 2 : 0, along_k = has_tma && size < 4 ? 4 : across_k;
    const struct widths widths = warps
                                     ? (struct widths){{word == size ? 2 * CHUNK : CHUNK, 4 * word},
                                                       {across_k, along_k},
                                                       mm67_max(along_k, 3)}
                                     : (struct widths){{0, CHUNK}, {0, 0}, INT64_MAX};
    const struct axis a[] = {{w->rows, p->m, p->a.row_stride}, {p->k, p->k, p->a.col_stride}},
                      b[] = {{w->cols, p->n, p->b.col_stride}, {p->k, p->k, p->b.row_stride}};
    w->a = place(grid, &p->a, w->matrices, p->batch, a, widths, has_tma);
    w->b = place(grid, &p->b, w->matrices, p->batch, b, widths, has_tma);
    /* A warp reads whole k blocks, and must not meet another that writes C. */
    const int64_t spare_k = mm67_round_up(p->k, k_block) - p->k;
    grid->shared_bytes = mm67_max(
        grid->shared_bytes, mm67_max(end_of_reads(&w->a, spare_k), end_of_reads(&w->b, spare_k)));
}

static struct mm67_small_batched_operand place_like_c(const struct mm67_small_batched_params *w,
                                                      struct mm67_small_batched_grid *grid,
                                                      const struct mm67_problem *p,
                                                      const struct mm67_operand *x, bool warps,
                                                      bool may_be_bulk)
{
    const struct axis axes[] = {{w->rows, p->m, x->row_stride}, {w->cols, p->n, x->col_stride}};
    /* Ragged lines are slow to store one by one. */
    return place(
        grid, x, w->matrices, p->batch, axes,
        (struct widths){{0, warps ? 8 * mm67_bytes_of(x->type) : CHUNK}, {0, 0}, INT64_MAX},
        may_be_bulk);
}

static struct mm67_small_batched_operand place_sums(const struct mm67_small_batched_params *w,
                                                    struct mm67_small_batched_grid *grid,
                                                    const struct mm67_problem *p)
{
    const uint32_t size = (uint32_t)mm67_bytes_of(mm67_types[p->a.type].accumulator);
    const struct mm67_small_batched_operand sums = {.start = (uint32_t)grid->shared_bytes,
                                                    .matrix_pitch = w->rows * w->cols * size,
                                                    .pitches = {w->cols * size, size}};
    grid->shared_bytes += (int64_t)w->matrices * sums.matrix_pitch;
    return sums;
}

struct mm67_small_batched_grid mm67_small_batched_lay_out(struct mm67_small_batched_params *w,
                                                          const struct mm67_config *config,
                                                          const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    const struct mm67_small_batched_tile *tile = config->kernel->variant;
    const bool warps = tile->lanes == WARP, has_tma = x->target->code_arch >= 90;
    w->plain = mm67_small_batched_is_plain(p);
    w->vectors = w->plain && x->has_vectors;
    w->relu = w->plain && p->activation;
    w->rows = (uint32_t)mm67_min(config->panel_rows, p->m);
    w->cols = (uint32_t)(config->panel_cols ? config->panel_cols : p->n);
    w->matrices = (uint32_t)config->panel_rows / w->rows;
    w->panels_n = (uint32_t)mm67_ceil_div(p->n, w->cols);
    const int64_t panels = w->panels_n * mm67_ceil_div(p->m, w->rows);
    w->panels = (uint32_t)panels;
    w->tiles_m = (uint32_t)mm67_ceil_div(w->rows, config->kernel->tile_m);
    w->tiles_n = (uint32_t)mm67_ceil_div(w->cols, config->kernel->tile_n);
    w->tiles = w->tiles_m * w->tiles_n;

    struct mm67_small_batched_grid grid = {
        .blocks = mm67_ceil_div(p->batch, w->matrices) * panels,
        .threads = tile->blocks * MM67_SMALL_BATCHED_MOST_THREADS / config->ctas_per_sm};
    place_inputs(w, &grid, p, warps ? config->kernel->tile_k : 1, has_tma);
    w->addend = w->plain && p->beta != 0
                    ? place_like_c(w, &grid, p, p->addend.data ? &p->addend : &p->c, warps, false)
                    : (struct mm67_small_batched_operand){0};
    w->c = w->plain ? place_like_c(w, &grid, p, &p->c, warps, has_tma) : place_sums(w, &grid, p);
    w->pointers = w->a.pointers || w->b.pointers || w->c.pointers || w->addend.pointers;
    return grid;
}

void mm67_small_batched_bind(struct mm67_launch *launch, const struct mm67_config *config,
                             const struct mm67_product *x, void *workspace)
{
    struct mm67_small_batched_params *w = mm67_params_of(launch);
    const struct mm67_small_batched_grid grid = mm67_small_batched_lay_out(w, config, x);
    (void)workspace;
    w->problem = x->problem;
    w->at_start = mm67_prefetch_at_start(x, grid.blocks);
    w->ahead = mm67_prefetch_ahead(x, grid.blocks);
    w->by_panels = mm67_divider_of(w->panels);
    w->by_panels_n = mm67_divider_of(w->panels_n);
    w->by_tiles = mm67_divider_of(w->tiles);
    w->by_tiles_n = mm67_divider_of(w->tiles_n);
    w->by_rows = mm67_divider_of(w->rows);
    w->by_cols = mm67_divider_of(w->cols);
    launch->geometry = (struct mm67_geometry){.grid = {(uint32_t)grid.blocks},
                                              .block = {(uint32_t)grid.threads},
                                              .shared_bytes = (uint32_t)grid.shared_bytes,
                                              .overlap = true};
}
