/* How long a config takes: a soft maximum of three limits (the SMs' instructions, the blocks' lives
 * in turn, and memory), plus what cannot overlap with them. */
#include "base/types.h"
#include "kernels/common/grid.h"
#include "kernels/small_batched/policy.h"

#include <math.h>

enum { CHUNK = MM67_SMALL_BATCHED_CHUNK, WARP = MM67_SMALL_BATCHED_WARP };

static const struct mm67_small_batched_constants *const h100 = &mm67_small_batched_fitted;

/* Instructions of a block: those of its busiest warp, and of all. */
struct work {
    double longest, all;
};

/* So many items, of which each warp takes `together` at a time. */
static void add_turns(struct work *work, int64_t items, int64_t together, int64_t warps,
                      double each)
{
    const int64_t turns = mm67_ceil_div(items, together);
    work->longest += (double)mm67_ceil_div(turns, warps) * each;
    work->all += (double)turns * each;
}

/* Arrays of pointers most often give aligned matrices. */
static bool is_ragged(const struct mm67_small_batched_operand *x)
{
    return x->pointers ? x->run_bytes % CHUNK : x->ragged;
}

static void add_copy(struct work *work, const struct mm67_small_batched_operand *x, bool stores,
                     int64_t threads)
{
    if (x->bulk) {
        add_turns(work, 1, 1, 1, h100->bulk[stores]);
        return;
    }
    const int64_t part_lanes = INT64_C(1) << x->part_lanes_log2;
    const int64_t lanes = INT64_C(1) << x->run_lanes_log2;
    const double run = h100->run[stores] + is_ragged(x) * h100->ends[stores] +
                       (double)mm67_ceil_div(x->run_bytes, lanes * CHUNK) * h100->chunk[stores];
    add_turns(work, x->parts * part_lanes, WARP, threads / WARP,
              !x->one_run * h100->part + (double)mm67_ceil_div(x->runs * lanes, part_lanes) * run);
}

/* A warp's tile skips the half of a long side that lies outside C. */
static double mean_side(int64_t extent, int64_t side)
{
    return (double)mm67_round_up(extent, mm67_min(side, 16)) / (double)mm67_ceil_div(extent, side);
}

/* Beside an H100's. */
static double slowness_of_sums(enum mm67_small_batched_core core, const struct mm67_target *t)
{
    const bool f64 =
        core == MM67_CORE_WIDENED_F32 || core == MM67_CORE_F64 || core == MM67_CORE_FMA_F64;
    return f64 && !mm67_has_fast_f64(t) ? 32 : (f64 ? t->code_arch : t->capability) == 90 ? 1 : 2;
}

/* What a lane does beyond the least, for a word of A, one of B and an element of C. */
struct extras {
    double a, b, c;
};

/* A word that is not packed is gathered an element at a time. */
static bool is_gathered(const struct mm67_small_batched_operand *x, int64_t size)
{
    const uint64_t starts = x->pitches[0] | (uint64_t)x->batch_stride | (uintptr_t)x->data;
    return size < 4 && !(x->pitches[1] == size && starts % 4 == 0);
}

static double warp_read_extra(const struct mm67_small_batched_operand *x, int64_t size,
                              bool interleaved)
{
    const bool k_major = x->pitches[1] == size;
    const double gathered = is_gathered(x, size) ? 4.0 / (double)size : 0;
    const int64_t width = size == 8 || (size == 4 && !k_major) ? 32
                          : interleaved && k_major             ? 8
                                                               : 16;
    const int64_t ways = mm67_small_batched_bank_ways(x->run_pitch, width);
    return gathered * h100->gather + fmax(gathered, 1) * (double)(ways - 1) * h100->conflict[1];
}

static struct extras warp_extras(const struct mm67_small_batched_params *w, int64_t size,
                                 int64_t tile_n)
{
    const bool interleaved = MM67_SMALL_BATCHED_INTERLEAVES(size, tile_n) &&
                             is_gathered(&w->a, size) && is_gathered(&w->b, size);
    const int64_t ways =
        mm67_small_batched_bank_ways(w->c.pitches[0], 8 * (int64_t)w->c.pitches[1]);
    return (struct extras){warp_read_extra(&w->a, size, interleaved),
                           warp_read_extra(&w->b, size, interleaved),
                           (double)(ways - 1) * h100->conflict[1]};
}

/* How many of so many words, `pitch` bytes apart, lie in one bank. */
static double in_one_bank(double words, uint32_t pitch)
{
    return words * ((pitch | 128) & -(pitch | 128)) / 128;
}

/* A warp's threads have so many lines of one matrix, or else several matrices. */
static double thread_extra(const struct mm67_small_batched_params *w,
                           const struct mm67_small_batched_operand *x, double lines)
{
    const double matrices = x->matrix_pitch ? (double)WARP / w->tiles : 1;
    const double ways =
        fmax(in_one_bank(lines, x->pitches[0]), in_one_bank(matrices, x->matrix_pitch));
    return fmax(ways - 1, 0) * h100->conflict[0];
}

static struct extras thread_extras(const struct mm67_small_batched_params *w)
{
    const double rows = fmin(w->tiles_m, (double)WARP / w->tiles_n), cols = fmin(w->tiles_n, WARP);
    return (struct extras){thread_extra(w, &w->a, rows), thread_extra(w, &w->b, cols),
                           thread_extra(w, &w->c, rows)};
}

static double tile_work(const struct mm67_small_batched_params *w, const struct mm67_kernel *kernel,
                        const struct mm67_product *x)
{
    const struct mm67_small_batched_tile *tile = kernel->variant;
    const bool warp = tile->lanes == WARP;
    const int64_t size = x->a.element_bytes, k_step = warp ? kernel->tile_k : 1;
    const struct extras extra = warp ? warp_extras(w, size, kernel->tile_n) : thread_extras(w);
    const double rows = mean_side(w->rows, kernel->tile_m),
                 cols = mean_side(w->cols, kernel->tile_n);
    /* For a lane: in the tile, and of each line in a k block. */
    const double sums = rows * cols / tile->lanes,
                 words = warp ? (double)(k_step * size) / (double)mm67_max(size, 4) / WARP : 1;
    const double word = h100->word[tile->core];
    const double k_block = h100->k_block[warp] +
                           words * (rows * (word + extra.a) + cols * (word + extra.b)) +
                           sums * h100->sum[tile->core] * slowness_of_sums(tile->core, x->target);
    return h100->tile[warp] + w->vectors * h100->vectors +
           sums * (h100->element + extra.c) * (w->addend.parts ? 2 : 1) +
           (double)mm67_ceil_div(x->problem.k, k_step) * k_block;
}

static struct work block_work(const struct mm67_small_batched_params *w,
                              const struct mm67_kernel *kernel, const struct mm67_product *x,
                              int64_t threads)
{
    const struct mm67_small_batched_tile *tile = kernel->variant;
    const int64_t warps = threads / WARP;
    struct work work = {h100->warp,
                        h100->warp * (double)warps + h100->crowd * (double)(warps * warps)};
    add_copy(&work, &w->a, false, threads);
    add_copy(&work, &w->b, false, threads);
    add_copy(&work, &w->addend, false, threads);
    add_turns(&work, (int64_t)w->matrices * w->tiles, WARP / tile->lanes, warps,
              tile_work(w, kernel, x));
    if (w->plain)
        add_copy(&work, &w->c, true, threads);
    else
        add_turns(&work, (int64_t)w->matrices * w->rows * w->cols, WARP, warps, h100->finish);
    return work;
}

static double memory_time(const struct mm67_product *x, double input_waste, double output_waste)
{
    const double read = x->a.bytes + x->b.bytes + (x->problem.beta != 0) * x->c.bytes +
                        fmax(x->a.bytes, x->b.bytes) * input_waste,
                 written = x->c.bytes * (1 + output_waste);
    return (read * h100->read + written * h100->write) * 0x1p-10 / x->target->sm_count;
}

/* Whether most blocks find their inputs in L2. */
static bool is_prefetched(const struct mm67_product *x, int64_t blocks)
{
    const struct mm67_prefetch ahead = mm67_prefetch_ahead(x, blocks);
    return 2 * (int64_t)ahead.blocks > blocks && ahead.inputs[x->b.bytes > x->a.bytes].bytes;
}

/* Its arithmetic counts only the sums. */
double mm67_small_batched_least_time(const struct mm67_kernel *kernel, const struct mm67_product *x)
{
    const struct mm67_small_batched_tile *tile = kernel->variant;
    const struct mm67_problem *p = &x->problem;
    const double sums = (double)(p->batch * p->m * p->n) / WARP * (double)p->k /
                        (tile->lanes == WARP ? kernel->tile_k : 1);
    return h100->launch + fmax(memory_time(x, 0, 0),
                               sums * h100->sum[tile->core] * h100->issue / x->target->sm_count);
}

struct mm67_cost mm67_small_batched_cost(const struct mm67_config *config,
                                         const struct mm67_product *x)
{
    const struct mm67_target *t = x->target;
    struct mm67_small_batched_params w;
    const struct mm67_small_batched_grid grid = mm67_small_batched_lay_out(&w, config, x);
    if (grid.shared_bytes > t->shared_per_block || grid.blocks > INT32_MAX)
        return (struct mm67_cost){.impossible = true};

    const struct work work = block_work(&w, config->kernel, x, grid.threads);
    const int64_t per_sm = mm67_ceil_div(grid.blocks, t->sm_count),
                  most = mm67_resident_ctas(t, grid.shared_bytes, config->ctas_per_sm);
    const double resident = (double)mm67_min(per_sm, most), waves = (double)per_sm / resident;
    const double busy = resident * work.all * h100->issue,
                 life = h100->latency[is_prefetched(x, grid.blocks)] + w.pointers * h100->pointer +
                        work.longest * h100->chain,
                 memory = memory_time(
                     x, h100->read_waste / (x->a.bytes > x->b.bytes ? w.a : w.b).run_bytes,
                     w.plain ? h100->write_waste[is_ragged(&w.c)] / w.c.run_bytes : 0);
    const double power =
        h100->hardness[0] + h100->hardness[1] * log(resident) + h100->hardness[2] * (1 - 1 / waves);
    const double steady = pow(
        pow(waves * busy, power) + pow((waves - 1) * life, power) + pow(memory, power), 1 / power);
    return (struct mm67_cost){.microseconds = h100->launch + steady + h100->last_block * life +
                                              h100->last_wave * busy};
}
