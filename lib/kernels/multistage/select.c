/* Which products a multistage kernel takes, its configs, and their costs. */
#include "kernels/multistage/policy.h"

#include <math.h>

enum { MAX_SPLITS = 512, LIKELY_SPLITS = 3, NARROW = 32, FEW_READS = 8 };
enum { SECTOR_BYTES = 32, LINE_BYTES = 128 };
enum { MOST_CANDIDATES = 64, LIKELY_CANDIDATES = 12 }; /* for one product */

const char *mm67_multistage_unfit(const struct mm67_kernel *kernel, const struct mm67_target *t)
{
    const struct mm67_multistage_tile *tile = kernel->variant;
    if (tile->kind == MM67_GRID_FMA && kernel->a_types == MM67_TYPE_BIT(MM67_BF16) &&
        t->code_arch >= 80)
        return "is only in code for GPUs before capability 8.0";
    return mm67_multistage_shared_bytes(tile, t) > t->shared_per_block
               ? "needs more shared memory than this GPU has"
               : NULL;
}

const char *mm67_multistage_refusal(const struct mm67_kernel *kernel, const struct mm67_product *x)
{
    const struct mm67_multistage_tile *tile = kernel->variant;
    const struct mm67_problem *p = &x->problem;
    if (tile->kind == MM67_GRID_UNALIGNED &&
        !(mm67_multistage_is_dense(&x->a) && mm67_multistage_is_dense(&x->b)))
        return "needs A and B to have contiguous rows or columns, under 2^24 elements apart";
    if (kernel->accepts & ~x->traits & MM67_BLOCK_SCALES)
        return "is for products with block scales";
    if (tile->loaders && mm67_max(p->m, p->n) >= INT32_MAX / 4) /* TMA counts words in 32 bits */
        return "needs m and n below 2^29";
    return p->k > INT32_MAX / 2 ? "needs k below 2^30" : NULL;
}

static int64_t accumulator_bytes(const struct mm67_product *x)
{
    return mm67_bytes_of(mm67_types[x->problem.a.type].accumulator);
}

bool mm67_multistage_stores_runs(const struct mm67_product *x)
{
    const struct mm67_operand *c = &x->problem.c;
    const uint64_t run = (uint64_t)(MM67_VECTOR_BYTES / accumulator_bytes(x));
    const uint64_t first = (uintptr_t)c->data >> __builtin_ctz((unsigned)x->c.element_bytes);
    return x->linear && c->col_stride == 1 &&
           ((first | (uint64_t)(c->row_stride | c->batch_stride)) & (run - 1)) == 0;
}

struct mm67_multistage_cut mm67_multistage_cut_of(const struct mm67_config *config,
                                                  const struct mm67_product *x)
{
    const struct mm67_kernel *kernel = config->kernel;
    const struct mm67_multistage_tile *tile = kernel->variant;
    const struct mm67_target *t = x->target;
    struct mm67_multistage_cut cut = {
        .tiles = mm67_count_tiles(kernel, &x->problem),
        .k_blocks = mm67_ceil_div(x->problem.k, kernel->tile_k),
        .tile_bytes = (int64_t)kernel->tile_m * kernel->tile_n * accumulator_bytes(x),
        .places = t->sm_count *
                  mm67_resident_ctas(t, mm67_multistage_shared_bytes(tile, t), tile->blocks)};
    if (config->tail_k) {
        cut.split_tiles = cut.tiles % cut.places;
        cut.splits = mm67_ceil_div(cut.k_blocks, config->tail_k);
    }
    return cut;
}

/* ---- Cost ---- */

/* Multiply-adds for one SM in a microsecond. Only the ratios between rows matter, so every card has
 * the H100's clock. */
static double peak(enum mm67_grid_kind kind, const struct mm67_product *x)
{
    const double cycles = 1900;
    const struct mm67_target *t = x->target;
    const int lanes = t->capability <= 80 ? 64 : 128;
    const bool fast_f64 = mm67_has_fast_f64(t);
    switch (kind) {
    case MM67_GRID_DMMA:
    case MM67_GRID_DMMA_F32: /* only Hopper's own instruction has the full rate */
        return cycles * (!fast_f64 ? 2 : t->capability == 90 && t->code_arch == 90 ? 128 : 64);
    case MM67_GRID_TF32:
    case MM67_GRID_HMMA:
    case MM67_GRID_UNALIGNED:
        return cycles * (mm67_is_data_centre_card(t) ? 32 * lanes : 1024) / x->a.element_bytes;
    default:
        return cycles * (x->problem.a.type != MM67_F64 ? lanes : fast_f64 ? 0.5 * lanes : 2);
    }
}

/* The models are fitted with cp.async. Without it, a block waits at least so long for each k block
 * of an operand that no other block has read. In microseconds, on an H100. */
static const double MEMORY_LATENCY = 0.65;

/* L2 answers several SMs at once only for whole sectors, and best for whole lines. */
static double load_factor(const struct mm67_input *x)
{
    return 1 + (x->pitch % SECTOR_BYTES ? mm67_common_fitted.split_sectors[!x->aligned]
                : x->pitch % LINE_BYTES ? mm67_common_fitted.split_lines
                                        : 0);
}

static struct mm67_grid grid_of(const struct mm67_kernel *kernel, const struct mm67_product *x)
{
    const struct mm67_multistage_tile *tile = kernel->variant;
    const struct mm67_problem *p = &x->problem;
    /* The means over the tiles, of what lies inside C. */
    const double rows = (double)p->m / (double)mm67_ceil_div(p->m, kernel->tile_m),
                 cols = (double)p->n / (double)mm67_ceil_div(p->n, kernel->tile_n);
    /* A skinny kernel skips what lies beyond k, and finds A in L1, at a cost if it is strided. */
    const bool skinny = !tile->stage_bytes;
    const double depth = skinny ? (double)p->k / (double)mm67_ceil_div(p->k, kernel->tile_k)
                                : tile->teams * kernel->tile_k;
    /* A thread of an unaligned kernel works for its elements even beyond the operand's edge. */
    const double lines = skinny ? kernel->tile_n + (tile->along_k && x->a.mn_major) * rows *
                                                       mm67_common_fitted.strided_row
                         : tile->kind == MM67_GRID_UNALIGNED
                             ? kernel->tile_m + kernel->tile_n
                             : rows * load_factor(&x->a) + cols * load_factor(&x->b);
    const double further_rows = skinny ? (double)(mm67_ceil_div(p->m, kernel->tile_m) - 1) : 0;
    const bool a_is_larger = x->a.bytes > x->b.bytes;
    const struct mm67_input *larger = a_is_larger ? &x->a : &x->b;
    const bool streams = a_is_larger ? p->n <= kernel->tile_n : p->m <= kernel->tile_m;
    const struct mm67_cta cta = {
        .kind = tile->kind,
        /* On an H100, complex inputs gain 5% more from a second block than real ones do. */
        .efficiency =
            tile->efficiency * (x->traits & MM67_COMPLEX_INPUTS && tile->blocks > 1 ? 1.05 : 1),
        .threads = tile->threads - tile->loaders,
        .stages = mm67_multistage_stages(tile, x->target),
        .most_per_sm = tile->blocks,
        .shared_bytes = mm67_multistage_shared_bytes(tile, x->target),
        .arithmetic = depth * kernel->tile_m * kernel->tile_n / peak(tile->kind, x),
        .bytes = depth * lines * x->a.element_bytes,
        .least_wait = !skinny && x->target->code_arch < 80 && streams ? MEMORY_LATENCY : 0,
        .unaligned = !x->a.aligned + !x->b.aligned,
        .elements =
            tile->teams * rows * cols * (1 + (p->c.col_stride > 1) * mm67_common_fitted.strided_c),
        .sliced_bytes = tile->slices > 1 ? tile->slices * kernel->tile_m * kernel->tile_n *
                                               (double)accumulator_bytes(x)
                                         : 0,
        .reread_bytes = further_rows * x->b.bytes * mm67_common_fitted.reread,
        .scattered = !mm67_multistage_stores_runs(x),
        .splits_sectors =
            p->c.row_stride * x->c.element_bytes % SECTOR_BYTES != 0 && p->n > kernel->tile_n,
        .run_bytes = larger->element_bytes * (double)(!larger->mn_major ? kernel->tile_k
                                                      : a_is_larger     ? kernel->tile_m
                                                                        : kernel->tile_n)};
    return mm67_grid_of(&cta, x);
}

/* A skinny kernel reads B again for each row of tiles. Where arithmetic is slow, the model would
 * not notice. */
static bool rereads_too_much(const struct mm67_kernel *kernel, const struct mm67_product *x)
{
    const int64_t reads = mm67_ceil_div(x->problem.m, kernel->tile_m);
    return reads > FEW_READS &&
           (double)reads * x->b.bytes > (double)x->b.batch * (double)x->target->l2_bytes;
}

/* Rows that the model would misjudge, or that would give an invariant product other bits. */
static bool runs_only_by_name(const struct mm67_kernel *kernel, const struct mm67_product *x)
{
    const struct mm67_multistage_tile *tile = kernel->variant;
    const bool has_dmma = x->target->code_arch >= 80 && mm67_has_fast_f64(x->target);
    if (!tile->stage_bytes) /* a skinny row is fast only along B's lines */
        return x->b.mn_major == tile->along_k || rereads_too_much(kernel, x);
    if (tile->kind == MM67_GRID_DMMA || tile->kind == MM67_GRID_DMMA_F32)
        return !has_dmma;
    return x->problem.a.type == MM67_F64 && has_dmma && x->traits & MM67_INVARIANT;
}

/* Where the parts overfill the card, each tile's last one is short, and those queue for the places
 * that the others leave. */
static double tail_time(const struct mm67_grid *grid, const struct mm67_multistage_cut *cut,
                        int64_t tail_k)
{
    const int64_t ctas = cut->split_tiles * cut->splits;
    const double time = mm67_ctas_time(grid, mm67_min(ctas, cut->places), (double)tail_k);
    if (ctas <= cut->places)
        return time;
    const int64_t rounds = mm67_ceil_div(cut->split_tiles, cut->places - (ctas - cut->split_tiles));
    const double last = (double)(cut->k_blocks - (cut->splits - 1) * tail_k);
    return fmax(time, (double)rounds *
                          (grid->constants->start + mm67_wave_time(grid, grid->resident, last)));
}

static double clusters_time(struct mm67_grid grid, const struct mm67_multistage_cut *cut,
                            const struct mm67_target *t, int64_t size)
{
    grid.sms = t->clusters_of[size] * size;
    grid.store = (grid.store - grid.slices) / (double)size + grid.slices +
                 (double)cut->tile_bytes * 0x1p-10 * mm67_common_fitted.cluster.kib;
    const int64_t ctas = cut->tiles * size;
    const double k_blocks = (double)mm67_ceil_div(cut->k_blocks, size);
    /* A later wave's cluster must wait until all of its places are free. */
    const double queue =
        ctas > grid.sms * grid.resident
            ? mm67_common_fitted.cluster.queue * mm67_wave_time(&grid, grid.resident, k_blocks)
            : 0;
    return mm67_ctas_time(&grid, ctas, k_blocks) + queue;
}

struct mm67_cost mm67_multistage_cost(const struct mm67_config *config,
                                      const struct mm67_product *x)
{
    const struct mm67_multistage_tile *tile = config->kernel->variant;
    const struct mm67_multistage_cut cut = mm67_multistage_cut_of(config, x);
    const struct mm67_grid grid = grid_of(config->kernel, x);
    const int64_t bytes = cut.split_tiles * cut.splits * cut.tile_bytes;
    double ctas, fixup = 0;
    if (config->cluster_k > 1) {
        ctas = clusters_time(grid, &cut, x->target, config->cluster_k);
        fixup = mm67_common_fitted.cluster.launch +
                mm67_common_fitted.cluster.block * config->cluster_k;
    } else {
        ctas = mm67_ctas_time(&grid, mm67_ceil_div(cut.tiles - cut.split_tiles, tile->teams),
                              (double)cut.k_blocks);
    }
    if (config->tail_k) {
        ctas += tail_time(&grid, &cut, config->tail_k);
        fixup = mm67_multistage_fixup_time(&cut);
    }
    return (struct mm67_cost){
        runs_only_by_name(config->kernel, x) ? INFINITY : mm67_grid_time(&grid, ctas) + fixup,
        mm67_scratch_bytes(bytes, 1, 1, 1), cut.tiles > INT32_MAX / 2};
}

/* ---- Configs ---- */

/* Ways to fill the places that the last wave would leave empty. */
static void propose_tails(struct mm67_config config, const struct mm67_multistage_cut *cut,
                          const struct mm67_grid *grid, struct mm67_search *search)
{
    const int64_t tiles = cut->tiles % cut->places;
    const int64_t most = mm67_min(mm67_min(cut->places / tiles, MAX_SPLITS), cut->k_blocks);
    for (int64_t splits = most, i = 0; splits > 1 && (search->exhaustive || i < LIKELY_SPLITS);
         splits /= 2, i++) {
        config.tail_k = (int32_t)mm67_ceil_div(cut->k_blocks, splits);
        search->offer(search, &config);
    }

    /* With few parts many places stay empty. One more part for each tile fills them, if it is so
     * short that the queue, with its overheads, lasts as long as one of the others. */
    const int64_t spare = cut->places - most * tiles;
    if (spare == 0 || most > 3 || most != cut->places / tiles)
        return;
    const double rounds = (double)mm67_ceil_div(tiles, spare);
    const double overhead =
        (grid->constants->start / (double)grid->resident + grid->store) / grid->busy;
    const double length =
        ((double)cut->k_blocks + overhead) * rounds / ((double)most * rounds + 1) + 1;
    config.tail_k = (int32_t)fmin(length, INT32_MAX);
    if (mm67_ceil_div(cut->k_blocks, config.tail_k) == most + 1)
        search->offer(search, &config);
}

/* The largest clusters that the card holds at once, with all of an SM's places or with one; or
 * pairs, whose waves are shorter than those of whole tiles. */
static void propose_clusters(struct mm67_config config, const struct mm67_multistage_cut *cut,
                             const struct mm67_target *t, struct mm67_search *search)
{
    const int64_t resident = cut->places / t->sm_count;
    bool full = false, single = false;
    config.cluster_m = config.cluster_n = 1;
    for (config.cluster_k = MM67_MAX_CLUSTER; config.cluster_k > 1; config.cluster_k--) {
        const int64_t size = config.cluster_k, clusters = t->clusters_of[size];
        if (!clusters || mm67_ceil_div(cut->k_blocks, size) * (size - 1) >= cut->k_blocks)
            continue; /* a block would have no k */
        const bool likely = (!full && (size == 2 || cut->tiles <= clusters * resident)) ||
                            (!single && cut->tiles <= clusters);
        full |= likely;
        single |= cut->tiles <= clusters;
        if (likely || search->exhaustive)
            search->offer(search, &config);
    }
}

/* A kernel in one orientation. */
struct candidate {
    struct mm67_config config;
    struct mm67_multistage_cut cut;
    struct mm67_grid grid;
    double least; /* no config can do better than to spread the work evenly */
};

static void describe(struct candidate *c, const struct mm67_kernel *kernel, bool swap_ab,
                     const struct mm67_search *search)
{
    const struct mm67_multistage_tile *tile = kernel->variant;
    const struct mm67_product *x = search->products[swap_ab];
    c->config = (struct mm67_config){kernel, .swap_ab = swap_ab};
    c->cut = mm67_multistage_cut_of(&c->config, x);
    c->grid = grid_of(kernel, x);
    const double work = (double)c->cut.tiles / tile->teams *
                        ((double)c->cut.k_blocks * c->grid.busy + c->grid.store);
    c->least = runs_only_by_name(kernel, x) ? INFINITY
                                            : mm67_grid_time(&c->grid, work / (double)c->grid.sms);
}

static void propose_configs(const struct candidate *c, bool cuts_k, struct mm67_search *search)
{
    const struct mm67_multistage_tile *tile = c->config.kernel->variant;
    const struct mm67_product *x = search->products[c->config.swap_ab];
    search->offer(search, &c->config);
    if (!cuts_k || tile->teams > 1 || x->traits & (MM67_INVARIANT | MM67_GROUPED))
        return;
    if (x->target->code_arch >= 90 && c->cut.tiles < 2 * c->cut.places)
        propose_clusters(c->config, &c->cut, x->target, search);
    if (c->cut.tiles % c->cut.places &&
        (search->exhaustive || c->least + mm67_common_fitted.fixup.launch < search->bound))
        propose_tails(c->config, &c->cut, &c->grid, search);
}

/* A narrow tile may cover C's transpose with less to spare. It then stores down C's columns, which
 * is slow unless they are short, or C is small beside the operands. */
static bool may_gain_by_swapping(const struct mm67_kernel *kernel, const struct mm67_search *search)
{
    const struct mm67_product *x = search->products[0];
    const struct mm67_problem *p = &x->problem;
    return kernel->tile_n <= NARROW && kernel->tile_n < kernel->tile_m &&
           !(x->traits & (MM67_C_TRIANGLE | MM67_COMPLEX_INPUTS)) &&
           mm67_min(p->m, p->n) <= mm67_max(NARROW, p->k / NARROW) &&
           mm67_count_tiles(kernel, &search->products[1]->problem) < mm67_count_tiles(kernel, p);
}

void mm67_multistage_propose(const struct mm67_kernel *const *kernels, int count,
                             struct mm67_search *search)
{
    const struct mm67_product *x = search->products[0];
    const struct mm67_problem *p = &x->problem;
    /* Where it can load the operands and store C, it beats mma.sync in 99.9% of timed shapes: surer
     * than the models. */
    const bool wgmma = x->target->sm90a && p->c.col_stride <= 1 &&
                       (x->a.element_bytes > 1 || !(x->traits & MM67_MN_MAJOR));
    const bool may_swap = !MM67_IS_ONE_SIDED(p);
    struct candidate all[MOST_CANDIDATES], *order[MOST_CANDIDATES];
    int total = 0;
    for (int i = 0; i < count && total + 2 <= MOST_CANDIDATES; i++) {
        const struct mm67_multistage_tile *tile = kernels[i]->variant;
        if (tile->kind == MM67_GRID_HMMA && wgmma && !search->exhaustive && !isinf(search->bound))
            continue;
        describe(&all[total++], kernels[i], may_swap && tile->short_side && p->n < p->m, search);
        if (may_swap && may_gain_by_swapping(kernels[i], search))
            describe(&all[total++], kernels[i], true, search);
    }

    /* The likeliest go first, so that their times rule out most of the others. */
    for (int i = 0; i < total; i++) {
        int at = i;
        for (; at > 0 && order[at - 1]->least > all[i].least; at--)
            order[at] = order[at - 1];
        order[at] = &all[i];
    }
    for (int i = 0; i < total && (search->exhaustive || order[i]->least <= search->bound); i++)
        propose_configs(order[i], search->exhaustive || i < LIKELY_CANDIDATES, search);
}
