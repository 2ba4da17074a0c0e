/* The small-batched family: its kernels, and the configs that it proposes. */
#include "base/tiers.h"
#include "base/types.h"
#include "kernels/small_batched/policy.h"

#include <math.h>

enum { WARP = MM67_SMALL_BATCHED_WARP, MOST_THREADS = MM67_SMALL_BATCHED_MOST_THREADS };

/* ---- The table ---- */

#define ENTRY(unit, type, m, n) mm67_##unit##_##type##_##m##x##n##_small_batched_entry

#define TILE(unit, type, m, n, blocks) extern struct mm67_entry ENTRY(unit, type, m, n);
#include "kernels/small_batched/tiles.def"
#undef TILE

#define ROW(label, type, permission, arch, core, k, lanes, m, n, blocks, kernel_entry)             \
    {label "_" #m "x" #n "_small_batched",                                                         \
     &mm67_small_batched_family,                                                                   \
     MM67_TYPE_BIT(MM67_##type),                                                                   \
     MM67_TYPE_BIT(MM67_##type),                                                                   \
     MM67_ANY_LAYOUT | MM67_INPUT_POINTERS | MM67_ANY_OUTPUT,                                      \
     MM67_PRECISION_##permission,                                                                  \
     .min_arch = (arch),                                                                           \
     .tile_m = (m),                                                                                \
     .tile_n = (n),                                                                                \
     .tile_k = (k),                                                                                \
     .entry = MM67_IF_CUDA(&(kernel_entry)),                                                       \
     .variant = &(const struct mm67_small_batched_tile){MM67_CORE_##core, lanes, blocks}},
#define MMA(id, type, permission, arch, core, k, ...)                                              \
    ROW("mma_" #id, type, permission, arch, core, k, WARP, __VA_ARGS__)
#define FMA(id, type, core, ...) ROW("fma_" #id, type, DEFAULT, 0, core, 4, 1, __VA_ARGS__)

#define ROWS_mma_f16(...)                                                                          \
    MMA(f16, F16, DEFAULT, 75, F16, 16, __VA_ARGS__)                                               \
    MMA(bf16, BF16, DEFAULT, 80, F16, 16, __VA_ARGS__)
#define ROWS_mma_e4m3(...)                                                                         \
    MMA(e4m3, F8E4M3, DEFAULT, 75, FP8, 16, __VA_ARGS__)                                           \
    MMA(e5m2, F8E5M2, DEFAULT, 75, FP8, 16, __VA_ARGS__)
#define ROWS_mma_i8(...) MMA(i8, I8, DEFAULT, 75, I8, 32, __VA_ARGS__)
#define ROWS_mma_tf32(...) MMA(tf32, F32, TF32, 80, TF32, 8, __VA_ARGS__)
#define ROWS_mma_f32(...) MMA(f32, F32, DEFAULT, 80, WIDENED_F32, 8, __VA_ARGS__)
#define ROWS_mma_f64(...) MMA(f64, F64, DEFAULT, 80, F64, 8, __VA_ARGS__)
#define ROWS_fma_f16(...)                                                                          \
    FMA(f16, F16, FMA_NARROW, __VA_ARGS__) FMA(bf16, BF16, FMA_NARROW, __VA_ARGS__)
#define ROWS_fma_e4m3(...)                                                                         \
    FMA(e4m3, F8E4M3, FMA_NARROW, __VA_ARGS__) FMA(e5m2, F8E5M2, FMA_NARROW, __VA_ARGS__)
#define ROWS_fma_i8(...) FMA(i8, I8, FMA_NARROW, __VA_ARGS__)
#define ROWS_fma_f32(...) FMA(f32, F32, FMA_F32, __VA_ARGS__)
#define ROWS_fma_f64(...) FMA(f64, F64, FMA_F64, __VA_ARGS__)

#define TILE(unit, type, m, n, blocks) ROWS_##unit##_##type(m, n, blocks, ENTRY(unit, type, m, n))
static const struct mm67_kernel kernels[] = {
#include "kernels/small_batched/tiles.def"
};

static const char *unfit(const struct mm67_kernel *kernel, const struct mm67_target *target)
{
    const struct mm67_small_batched_tile *tile = kernel->variant;
    const bool dmma = tile->core == MM67_CORE_WIDENED_F32 || tile->core == MM67_CORE_F64;
    return dmma && !mm67_has_fast_f64(target) ? "needs a GPU with fast F64" : NULL;
}

enum {
    LEAST_SIDE = 16, /* a panel has so many rows and columns, if C has */
    NARROW = 128,    /* columns, up to which a panel has whole rows */
};

static const char *refusal(const struct mm67_kernel *kernel, const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    const int64_t lines = mm67_min(p->m, LEAST_SIDE) + mm67_min(p->n, LEAST_SIDE);
    (void)kernel;
    if (!mm67_small_batched_has_runs(&p->a, p->m, p->k) ||
        !mm67_small_batched_has_runs(&p->b, p->k, p->n))
        return "needs A and B to have contiguous rows or columns";
    if (mm67_max(p->batch, mm67_max(p->m, p->n)) > INT32_MAX)
        return "needs m, n and the batch to be below 2^31";
    if (p->k > x->target->shared_per_block / (lines * x->a.element_bytes))
        return "needs a few whole lines of A and B to fit into shared memory";
    return NULL;
}

/* ---- Configs ---- */

/* What a block's operands may take of shared memory, and its threads. Tuned on an H100. */
static const struct size {
    int32_t kib, threads;
} sizes[] = {{2, 64},   {6, 64},   {12, 64},  {14, 128}, {26, 128}, {26, 256},
             {36, 128}, {36, 256}, {54, 128}, {54, 256}, {72, 256}};
enum { TINY_SIZE = 0, SMALL_SIZE = 1, USUAL_SIZE = 4 };

/* The bytes of a line of A or B, and of an element of C with any addend. */
struct footprint {
    int64_t line, element;
};

static struct footprint footprint_of(const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    return (struct footprint){p->k * x->a.element_bytes,
                              mm67_small_batched_is_plain(p)
                                  ? x->c.element_bytes * (p->beta != 0 ? 2 : 1)
                                  : mm67_bytes_of(mm67_types[p->a.type].accumulator)};
}

/* Of A or B, beside so many of the other. */
static int64_t lines_that_fit(struct footprint f, int64_t bytes, int64_t others)
{
    return (bytes - others * f.line) / (f.line + others * f.element);
}

/* The most matrices, up to `most`, that leave the block's last turn at its tiles nearly full. */
static int64_t matrices_for(int64_t most, int64_t tiles, int64_t tiles_a_turn)
{
    const int64_t turns = most * tiles / tiles_a_turn;
    return mm67_max(turns ? turns * tiles_a_turn / tiles : most, 1);
}

/* As many as fit, in whole turns if there is room for one. Those of a short axis are evened out. */
static int64_t lines_for(int64_t fit, int64_t whole, int64_t tile, int64_t tiles_a_turn)
{
    const int64_t turn = mm67_round_up(tile * mm67_max(tiles_a_turn, 1), LEAST_SIDE),
                  unit = mm67_max(tile, LEAST_SIDE);
    const int64_t lines = fit >= turn   ? fit / turn * turn
                          : fit >= unit ? fit / unit * unit
                                        : LEAST_SIDE;
    const int64_t panels = mm67_ceil_div(whole, lines);
    return mm67_min(
        whole,
        panels > 4 ? lines : mm67_min(lines, mm67_round_up(mm67_ceil_div(whole, panels), unit)));
}

static double offer(struct mm67_search *search, const struct mm67_kernel *kernel, int32_t threads,
                    int64_t rows, int64_t cols)
{
    const struct mm67_small_batched_tile *tile = kernel->variant;
    const bool whole_rows = cols >= search->products[0]->problem.n;
    return search->offer(
        search, &(struct mm67_config){kernel, .ctas_per_sm = tile->blocks * MOST_THREADS / threads,
                                      .panel_rows = (int32_t)rows,
                                      .panel_cols = whole_rows ? 0 : (int32_t)cols});
}

/* Offers the kernel's configs for blocks of one size, and returns the best time. */
static double offer_size(struct mm67_search *search, const struct mm67_kernel *kernel,
                         struct size size)
{
    const struct mm67_problem *p = &search->products[0]->problem;
    const struct mm67_small_batched_tile *tile = kernel->variant;
    const struct footprint f = footprint_of(search->products[0]);
    const int64_t bytes = (int64_t)size.kib << 10, turn = size.threads / tile->lanes,
                  tiles_m = mm67_ceil_div(p->m, kernel->tile_m),
                  tiles_n = mm67_ceil_div(p->n, kernel->tile_n);

    if (lines_that_fit(f, bytes + bytes / 5, p->n) >= p->m) {
        const int64_t most = bytes / ((p->m + p->n) * f.line + p->m * p->n * f.element);
        return offer(search, kernel, size.threads,
                     p->m * matrices_for(mm67_min(most, p->batch), tiles_m * tiles_n, turn), p->n);
    }
    if (p->m <= NARROW / 2 && p->m < p->n) {
        const int64_t fit = lines_that_fit(f, bytes, p->m);
        return fit < LEAST_SIDE ? INFINITY
                                : offer(search, kernel, size.threads, p->m,
                                        lines_for(fit, p->n, kernel->tile_n, turn / tiles_m));
    }
    const bool narrow = p->n <= NARROW;
    if (!narrow && tile->lanes == WARP && kernel->tile_m == LEAST_SIDE)
        return INFINITY; /* the small tile gains only where a larger one would be partly empty */
    /* Panels of a wider C are neither much flatter than a square, nor much taller. */
    double best = INFINITY;
    for (int64_t cols = narrow ? p->n : NARROW / 2; cols <= (narrow ? p->n : 2 * NARROW);
         cols *= 2) {
        const int64_t fit = lines_that_fit(f, bytes, cols);
        const int64_t rows =
            lines_for(fit, p->m, kernel->tile_m, turn / mm67_ceil_div(cols, kernel->tile_n));
        if (fit >= LEAST_SIDE &&
            (narrow || (fit >= kernel->tile_m && rows >= cols / 8 && rows <= 3 * cols / 2)))
            best = fmin(best, offer(search, kernel, size.threads, rows, cols));
    }
    return best;
}

/* A kernel's best time in the sizes from `first` up to `end`. */
struct trial {
    double time;
    int first, end;
};

/* Tries the likeliest size, and larger ones until one suits. */
static struct trial offer_likeliest(struct mm67_search *search, const struct mm67_kernel *kernel)
{
    const struct mm67_product *x = search->products[0];
    const double kib = (x->a.bytes + x->b.bytes + x->c.bytes) * 0x1p-10 / x->target->sm_count;
    const int first = kib < sizes[SMALL_SIZE].kib ? TINY_SIZE : kib < 64 ? SMALL_SIZE : USUAL_SIZE;
    struct trial t = {INFINITY, first, first};
    if (!search->exhaustive && mm67_small_batched_least_time(kernel, x) > search->bound)
        return t;
    while (t.end < MM67_COUNT(sizes) && isinf(t.time))
        t.time = offer_size(search, kernel, sizes[t.end++]);
    if (isinf(t.time)) /* k is long */
        offer(search, kernel, MOST_THREADS, mm67_min(x->problem.m, LEAST_SIDE), LEAST_SIDE);
    return t;
}

/* Each kernel is priced in one size, and the best two in the others if they have a chance. */
static void propose(const struct mm67_kernel *const *rows, int count, struct mm67_search *search)
{
    struct trial trials[MM67_COUNT(kernels)];
    for (int i = 0; i < count; i++)
        trials[i] = offer_likeliest(search, rows[i]);
    for (int i = 0; i < count; i++) {
        int better = 0;
        for (int j = 0; j < count; j++)
            better += trials[j].time < trials[i].time;
        const bool promising = better < 2 && trials[i].time < 1.5 * search->bound;
        /* The tiny size serves only to give every SM a block. */
        const int least = trials[i].first == TINY_SIZE ? TINY_SIZE : SMALL_SIZE;
        for (int s = least; (promising || search->exhaustive) && s < MM67_COUNT(sizes); s++)
            if (s < trials[i].first || s >= trials[i].end)
                offer_size(search, rows[i], sizes[s]);
    }
}

const struct mm67_family mm67_small_batched_family = {kernels,
                                                      MM67_COUNT(kernels),
                                                      .unfit = unfit,
                                                      .refusal = refusal,
                                                      .propose = propose,
                                                      .cost = mm67_small_batched_cost,
                                                      .bind = mm67_small_batched_bind};
