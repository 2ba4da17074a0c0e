/* The families of few_rows.cu and general.cu. A config of the first has the block's columns, and
 * ctas_per_sm, by which the blocks divide an SM's 16 warps and its shared memory. */
#include "kernels/common/estimate.h"
#include "kernels/packed/packed.h"
#include "kernels/packed/params.h"

enum {
    MOST_CTAS = 4,
    INVARIANT_TURNS = 2, /* the warps along k decide the bits */
    SCHEDULERS = 4,      /* of an SM */
};

/* ---- Tiles ---- */

static int64_t row_tiles_of(const struct mm67_kernel *kernel, const struct mm67_problem *p)
{
    return p->group_ends ? mm67_most_tile_rows(p, kernel->tile_m)
                         : mm67_ceil_div(p->m, kernel->tile_m);
}

/* Returns the blocks. */
static int64_t cut_tiles(struct mm67_packed_params *params, const struct mm67_kernel *kernel,
                         int32_t cols, const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    const bool gated = x->traits & MM67_GATED;
    params->run = cols / 2;
    params->run_distance = (int32_t)(gated ? p->n / 2 : cols / 2);
    params->tile_step = gated ? cols / 2 : cols;
    params->first_end = (int32_t)mm67_c_cols(p);
    params->row_tiles = (uint32_t)row_tiles_of(kernel, p);
    params->col_tiles = (uint32_t)mm67_ceil_div(params->first_end, params->tile_step);
    params->k_blocks = (int32_t)mm67_ceil_div(p->k, MM67_PACKED_K);
    return mm67_c_batch(p) * row_tiles_of(kernel, p) * params->col_tiles;
}

static void complete(struct mm67_packed_params *params, const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    const struct mm67_packed_column first = mm67_packed_column_at(&p->b, &p->packing, 0, 0, 0);
    params->by_row_tiles = mm67_divider_of(params->row_tiles);
    params->by_col_tiles = mm67_divider_of(params->col_tiles);
    params->m = (int32_t)p->m;
    params->n = (int32_t)p->n;
    params->grouped = p->group_ends != NULL;
    params->codes = (const char *)first.codes;
    params->entries = (const char *)first.entries;
    params->k_block_bytes = mm67_k_block_bytes(&p->packing);
    params->matrix_bytes = p->b.batch_stride;
    params->k = (int32_t)p->k;
    params->gated = (x->traits & MM67_GATED) != 0;
    params->alpha = (float)p->alpha;
    params->only_rounds = mm67_only_rounds(x);
    params->problem = *p;
}

static bool is_too_large(const struct mm67_problem *p, int64_t blocks)
{
    return blocks > INT32_MAX || mm67_max(p->m, p->k) > INT32_MAX / 2;
}

/* ---- few_rows.cu ---- */

/* With so many warps along k. Returns the block's bytes of shared memory. */
static int32_t lay_out(struct mm67_packed_params *params, const struct mm67_config *config,
                       const struct mm67_product *x, int32_t turns)
{
    const struct mm67_problem *p = &x->problem;
    const int32_t rows = config->kernel->tile_m, round = MM67_PACKED_DEPTH * turns;
    params->entries_bytes = mm67_entries_bytes(&p->packing);
    params->stage_bytes = MM67_PACKED_STRIP * (MM67_PACKED_CODE_BYTES + params->entries_bytes);
    params->stages_bytes =
        (x->target->code_arch >= 80 ? MM67_PACKED_DEPTH : 1) * params->stage_bytes;
    params->buffers_offset = turns * config->panel_cols / MM67_PACKED_STRIP * params->stages_bytes;
    /* The padding spares ldmatrix all conflicts. */
    params->row_pitch = (int32_t)mm67_min(round, params->k_blocks) * 2 * MM67_PACKED_K + 16;
    params->buffer_bytes = (int32_t)mm67_min(rows, p->m) * params->row_pitch;
    params->sums_offset =
        params->buffers_offset + (params->k_blocks > round ? 2 : 1) * params->buffer_bytes;
    return params->sums_offset + turns * config->panel_cols * rows * (int32_t)sizeof(float);
}

/* The k blocks of a strip that an SM's busiest scheduler has for each block, if it gets so many. */
static double depth_of(const struct mm67_config *config, int32_t k_blocks, int32_t turns,
                       double blocks)
{
    const double resident = fmin(config->ctas_per_sm, blocks),
                 warps = resident * config->panel_cols / MM67_PACKED_STRIP * turns;
    return ceil(warps / SCHEDULERS) * (double)mm67_ceil_div(k_blocks, turns) / resident;
}

/* The warps along k: the most that fit, or a few less if that is more even. 0 if none fit. */
static int32_t turns_of(struct mm67_packed_params *params, const struct mm67_config *config,
                        const struct mm67_product *x)
{
    const struct mm67_target *t = x->target;
    /* Each block costs the SM the bytes that a lone one cannot have. */
    const int32_t room =
        t->shared_per_sm / config->ctas_per_sm - (t->shared_per_sm - t->shared_per_block);
    int32_t most = MM67_PACKED_WARPS(config->kernel->tile_m) / config->ctas_per_sm /
                   (config->panel_cols / MM67_PACKED_STRIP);
    while (most > 0 && lay_out(params, config, x, most) > room)
        most--;
    /* Fewer may take more room, since one round of k needs no second buffer. */
    if (x->traits & MM67_INVARIANT)
        return most >= INVARIANT_TURNS && lay_out(params, config, x, INVARIANT_TURNS) <= room
                   ? INVARIANT_TURNS
                   : 0;
    most = (int32_t)mm67_min(most, params->k_blocks);
    int32_t best = most;
    for (int32_t turns = most - 1; 4 * turns >= 3 * most && turns > 0; turns--)
        if (lay_out(params, config, x, turns) <= room &&
            depth_of(config, params->k_blocks, turns, MOST_CTAS) <
                depth_of(config, params->k_blocks, best, MOST_CTAS))
            best = turns;
    return best;
}

static const char *refusal(const struct mm67_kernel *kernel, const struct mm67_product *x)
{
    (void)kernel;
    return x->problem.a.type == MM67_BF16 && x->target->code_arch < 80
               ? "needs code for sm_80 to multiply bf16"
               : mm67_decoding_refusal(&x->problem, true);
}

/* Fitted to an H100, in microseconds and bytes. */
static const struct {
    double launch, grouped, warp;   /* the last for each of a block's */
    double block, finish, round;    /* that a block takes beside its k blocks */
    double strip, mma, instruction; /* of a scheduler's time, for each k block */
    double latency, alone; /* a lone warp's k block: this, and this part of its arithmetic */
    double memory_rate, load_rate, row_rate; /* for each SM */
    double last_wave;                        /* the part of a block that nothing hides there */
    double epilogue;                         /* for each row of a thread, unless it only rounds */
    double hardness;
} model = {.launch = 1.51,
           .grouped = 1.12,
           .warp = 0.0566,
           .block = 0.857,
           .finish = 0.167,
           .round = 0.627,
           .strip = 0.0737,
           .mma = 0.0382,
           .instruction = 0.00634,
           .latency = 0.0837,
           .alone = 0.209,
           .memory_rate = 2.57e+04,
           .load_rate = 4.16e+04,
           .row_rate = 7.65e+04,
           .last_wave = 0.223,
           .epilogue = 0.506,
           .hardness = 4.21};

static double strip_time(const struct mm67_kernel *kernel, const struct mm67_problem *p)
{
    return model.strip + model.mma * kernel->tile_m / MM67_PACKED_MMA_ROWS +
           mm67_decoding_extra(p, true) * model.instruction;
}

/* A kernel is passed over if a smaller one holds all of A, or if it would lose even with every
 * scheduler busy. */
static void propose(const struct mm67_kernel *const *kernels, int count, struct mm67_search *search)
{
    const struct mm67_product *x = search->products[0];
    const struct mm67_problem *p = &x->problem;
    const double strips = (double)p->n * (double)p->k / MM67_PACKED_STRIP / MM67_PACKED_K /
                          SCHEDULERS / x->target->sm_count;
    for (int i = count; i-- > 0;) {
        const int32_t rows = kernels[i]->tile_m, most = MM67_PACKED_WARPS(rows) * MM67_PACKED_STRIP;
        const double least = strips * mm67_expected_tile_rows(p, rows) * strip_time(kernels[i], p);
        if (!search->exhaustive &&
            ((i > 0 && kernels[i - 1]->tile_m >= p->m) || model.launch + least > search->bound))
            continue;
        struct mm67_config c = {.kernel = kernels[i]};
        for (c.ctas_per_sm = 1; c.ctas_per_sm <= MOST_CTAS; c.ctas_per_sm *= 2)
            for (c.panel_cols = MM67_PACKED_STRIP; c.panel_cols * c.ctas_per_sm <= most;
                 c.panel_cols += MM67_PACKED_STRIP)
                search->offer(search, &c);
    }
}

static struct mm67_cost cost(const struct mm67_config *config, const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    struct mm67_packed_params u;
    const int64_t most_blocks = cut_tiles(&u, config->kernel, config->panel_cols, x);
    const int32_t turns = turns_of(&u, config, x), sms = x->target->sm_count;
    if (turns == 0 || is_too_large(p, most_blocks))
        return (struct mm67_cost){.impossible = true};
    const double tile_rows = mm67_expected_tile_rows(p, config->kernel->tile_m);
    const double rows = (double)(mm67_c_batch(p) * p->m) / tile_rows,
                 blocks = ceil(tile_rows * u.col_tiles / sms); /* of an SM */
    const double eights = (double)config->kernel->tile_m / MM67_PACKED_MMA_ROWS,
                 depth = (double)mm67_ceil_div(u.k_blocks, turns);
    const double strip = strip_time(config->kernel, p);
    const double weights = mm67_packed_bytes(p),
                 rows_time = rows * 2 * (double)p->k / model.row_rate;
    const double block = model.block + eights * model.finish +
                         (mm67_only_rounds(x) ? 0 : ceil(2 * eights / turns) * model.epilogue) +
                         ceil(depth / MM67_PACKED_DEPTH) * model.round +
                         depth * (model.alone * strip + model.latency);
    const double limits[] = {
        blocks * depth_of(config, u.k_blocks, turns, blocks) * strip,
        blocks * (weights * config->panel_cols / (double)p->n / model.load_rate),
        (x->b.batch > 1 ? mm67_expected_matrices(p) : 1) * weights / (model.memory_rate * sms),
        ceil(blocks / config->ctas_per_sm) * block};
    const double exposed =
        (blocks > config->ctas_per_sm) * block * model.last_wave + blocks * rows_time;
    const double warps = (double)turns * config->panel_cols / MM67_PACKED_STRIP;
    return (struct mm67_cost){
        .microseconds = model.launch + (p->group_ends ? model.grouped : 0) + warps * model.warp +
                        exposed + mm67_soft_maximum(limits, MM67_COUNT(limits), model.hardness)};
}

/* Every block starts with the first k blocks, which lie together unless B is only a panel. */
static void choose_prefetch(struct mm67_packed_params *params, const struct mm67_product *x,
                            int64_t blocks)
{
    enum { SM_BYTES = 8 << 10 }; /* tuned on an H100, where more only delays the first stages */
    const struct mm67_problem *p = &x->problem;
    const int64_t askers = mm67_min(blocks, x->sms),
                  all = mm67_min((int64_t)mm67_packed_bytes(p), (int64_t)SM_BYTES * x->sms);
    const bool is_whole = p->packing.cols - p->n < MM67_PACKED_COLS;
    params->prefetched = p->b.data;
    params->prefetched_bytes = (uint32_t)(all / askers / MM67_ALIGNMENT * MM67_ALIGNMENT);
    params->askers = is_whole && !p->group_ends && params->prefetched_bytes ? (uint32_t)askers : 0;
}

static void bind(struct mm67_launch *launch, const struct mm67_config *config,
                 const struct mm67_product *x, void *workspace)
{
    (void)workspace;
    struct mm67_packed_params *params = mm67_params_of(launch);
    const int64_t blocks = cut_tiles(params, config->kernel, config->panel_cols, x);
    const int32_t turns = turns_of(params, config, x);
    launch->geometry = (struct mm67_geometry){
        .grid = {(uint32_t)blocks},
        .block = {32, (uint32_t)config->panel_cols / MM67_PACKED_STRIP, (uint32_t)turns},
        .shared_bytes = (uint32_t)lay_out(params, config, x, turns),
        .overlap = true};
    mm67_decoding_of(&params->decoding, &x->problem, true);
    complete(params, x);
    choose_prefetch(params, x, blocks);
    params->turn_bytes = turns * params->k_block_bytes;
}

enum { ACCEPTS = MM67_ANY_OUTPUT | MM67_INVARIANT | MM67_GATED | MM67_GROUPED };

extern struct mm67_entry mm67_packed_mma_8_entry, mm67_packed_mma_16_entry,
    mm67_packed_mma_32_entry, mm67_packed_general_entry;

#define ROW(rows)                                                                                  \
    {                                                                                              \
        "packed_mma_" #rows, &mm67_packed_family, MM67_PACKED_A_TYPES, MM67_PACKED_B_TYPES,        \
            ACCEPTS, .min_arch = 75, .tile_m = (rows), .tile_n = MM67_PACKED_STRIP,                \
                     .tile_k = MM67_PACKED_K,                                                      \
                     .entry = MM67_IF_CUDA(&mm67_packed_mma_##rows##_entry)                        \
    }

static const struct mm67_kernel kernels[] = {ROW(8), ROW(16), ROW(32)};

const struct mm67_family mm67_packed_family = {
    kernels,      MM67_COUNT(kernels), .refusal = refusal, .propose = propose,
    .cost = cost, .bind = bind};

/* ---- general.cu ---- */

/* On the slow side, so that decoding wins wherever it can. */
static struct mm67_cost general_cost(const struct mm67_config *config, const struct mm67_product *x)
{
    const double launch = 100, row_of_b = 2, resident = 4;
    struct mm67_packed_params u;
    const int64_t blocks = cut_tiles(&u, config->kernel, config->kernel->tile_n, x);
    return (struct mm67_cost){.microseconds = launch + ceil((double)blocks / resident / x->sms) *
                                                           (double)x->problem.k * row_of_b,
                              .impossible = is_too_large(&x->problem, blocks)};
}

static void general_bind(struct mm67_launch *launch, const struct mm67_config *config,
                         const struct mm67_product *x, void *workspace)
{
    (void)workspace;
    struct mm67_packed_params *params = mm67_params_of(launch);
    *params = (struct mm67_packed_params){0};
    launch->geometry = (struct mm67_geometry){
        .grid = {(uint32_t)cut_tiles(params, config->kernel, config->kernel->tile_n, x)},
        .block = {MM67_PACKED_GENERAL_COLS}};
    complete(params, x);
}

static const struct mm67_kernel general = {"packed_general",
                                           &mm67_packed_general_family,
                                           MM67_PACKED_A_TYPES,
                                           MM67_PACKED_B_TYPES,
                                           ACCEPTS | MM67_ANY_LAYOUT | MM67_INPUT_POINTERS,
                                           .tile_m = MM67_PACKED_GENERAL_ROWS,
                                           .tile_n = 2 * MM67_PACKED_GENERAL_COLS,
                                           .tile_k = 1,
                                           .entry = MM67_IF_CUDA(&mm67_packed_general_entry)};

const struct mm67_family mm67_packed_general_family = {&general, 1, .cost = general_cost,
                                                       .bind = general_bind};
