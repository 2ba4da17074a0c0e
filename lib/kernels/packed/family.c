/* The families of few_rows.cu and general.cu. A config of the first has the block's columns, and
 * ctas_per_sm, by which the blocks divide an SM's 16 warps and its shared memory. */
#include "kernels/common/routing.h"
#include "kernels/packed/packed.h"
#include "kernels/packed/params.h"

enum {
    MOST_CTAS = 4,
    INVARIANT_CTAS = 2, /* the number of warps decides the bits */
    MOST_COLS = 8 * MM67_PACKED_STRIP,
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
    params->by_row_tiles = mm67_divider_of(params->row_tiles);
    params->by_col_tiles = mm67_divider_of(params->col_tiles);
    params->only_rounds = !x->fused && x->problem.beta == 0 && !(x->traits & MM67_GATED);
    params->problem = x->problem;
}

static bool is_too_large(const struct mm67_problem *p, int64_t blocks)
{
    return blocks > INT32_MAX || mm67_max(p->m, p->k) > INT32_MAX / 2;
}

/* ---- few_rows.cu ---- */

static int32_t warps_of(const struct mm67_config *config)
{
    return MM67_PACKED_MOST_WARPS / config->ctas_per_sm;
}

/* Returns the block's bytes of shared memory. */
static int32_t lay_out(struct mm67_packed_params *params, const struct mm67_config *config,
                       const struct mm67_product *x)
{
    const struct mm67_target *t = x->target;
    const int32_t cols = config->panel_cols, rows = config->kernel->tile_m,
                  warps = warps_of(config);
    /* Each block costs the SM the bytes that a lone one cannot have. */
    const int32_t room =
        t->shared_per_sm / config->ctas_per_sm - (t->shared_per_sm - t->shared_per_block);
    params->entries_bytes = mm67_entries_bytes(&x->problem.packing);
    params->sums_bytes = cols * rows * (int32_t)sizeof(float);
    params->a_offset = cols * (MM67_PACKED_CODE_BYTES + params->entries_bytes);
    params->stage_bytes =
        params->a_offset + (int32_t)mm67_min(rows, x->problem.m) * MM67_PACKED_A_PITCH;
    const int64_t useful = mm67_min(t->code_arch >= 80 ? MM67_PACKED_MOST_STAGES : 1,
                                    mm67_ceil_div(params->k_blocks, warps));
    params->stages = (int32_t)mm67_max(
        mm67_min((room / warps - params->sums_bytes) / params->stage_bytes, useful), 1);
    return warps * (params->sums_bytes + params->stages * params->stage_bytes);
}

static const char *refusal(const struct mm67_kernel *kernel, const struct mm67_product *x)
{
    (void)kernel;
    return x->problem.a.type == MM67_BF16 && x->target->code_arch < 80
               ? "needs code for sm_80 to multiply bf16"
               : mm67_decoding_refusal(&x->problem);
}

static void propose(const struct mm67_kernel *const *kernels, int count, struct mm67_search *search)
{
    const struct mm67_product *x = search->products[0];
    for (int i = 0; i < count; i++) {
        if (i > 0 && kernels[i - 1]->tile_m >= x->problem.m && !search->exhaustive)
            break;
        struct mm67_config c = {.kernel = kernels[i]};
        for (c.ctas_per_sm = 1; c.ctas_per_sm <= MOST_CTAS; c.ctas_per_sm *= 2)
            for (c.panel_cols = MM67_PACKED_STRIP; c.panel_cols <= MOST_COLS;
                 c.panel_cols += MM67_PACKED_STRIP)
                if (!(x->traits & MM67_INVARIANT) || c.ctas_per_sm == INVARIANT_CTAS)
                    search->offer(search, &c);
    }
}

/* Fitted to an H100, in microseconds and bytes. */
static const struct {
    double launch, grouped, block, latency;
    double strip, mma, k_block, row; /* of an SM's issue slots */
    double memory_rate, load_rate;   /* for each SM */
    double hardness;
} model = {2.0, 0.8, 1.0, 0.7, 0.026, 0.006, 0.015, 0.001, 22.5e3, 60e3, 4};

static struct mm67_cost cost(const struct mm67_config *config, const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    struct mm67_packed_params u;
    const int64_t most_blocks = cut_tiles(&u, config->kernel, config->panel_cols, x);
    const int32_t shared = lay_out(&u, config, x), sms = x->target->sm_count;
    if (shared > x->target->shared_per_block || is_too_large(p, most_blocks))
        return (struct mm67_cost){.impossible = true};
    const double resident =
        fmin(config->ctas_per_sm, floor((double)x->target->shared_per_sm / shared));
    const double tile_rows = mm67_expected_tile_rows(p, config->kernel->tile_m);
    const double rows = (double)(mm67_c_batch(p) * p->m) / tile_rows,
                 blocks = ceil(tile_rows * u.col_tiles / sms);
    const double strips = (double)config->panel_cols / MM67_PACKED_STRIP,
                 eights = (double)config->kernel->tile_m / MM67_PACKED_MMA_ROWS;
    const double k_block =
        strips * (model.strip + eights * model.mma) + model.k_block + rows * model.row;
    const double rounds = (double)mm67_ceil_div(u.k_blocks, warps_of(config));
    const double limits[] = {
        blocks * u.k_blocks * k_block,
        blocks * u.k_blocks * (u.a_offset + rows * MM67_PACKED_A_PITCH) / model.load_rate,
        (x->b.batch > 1 ? mm67_expected_matrices(p) : 1) * mm67_packed_bytes(p) /
            (model.memory_rate * sms),
        ceil(blocks / resident) *
            (model.block + rounds * fmax(6 * k_block, (model.latency + 6 * k_block) / u.stages))};
    double sum = 0;
    for (int i = 0; i < MM67_COUNT(limits); i++)
        sum += pow(limits[i], model.hardness);
    return (struct mm67_cost){.microseconds = model.launch + (p->group_ends ? model.grouped : 0) +
                                              pow(sum, 1 / model.hardness)};
}

static void bind(struct mm67_launch *launch, const struct mm67_config *config,
                 const struct mm67_product *x, void *workspace)
{
    (void)workspace;
    struct mm67_packed_params *params = mm67_params_of(launch);
    const int64_t blocks = cut_tiles(params, config->kernel, config->panel_cols, x);
    launch->geometry = (struct mm67_geometry){.grid = {(uint32_t)blocks},
                                              .block = {(uint32_t)warps_of(config) * 32},
                                              .shared_bytes = (uint32_t)lay_out(params, config, x),
                                              .overlap = true};
    mm67_decoding_of(&params->decoding, &x->problem);
    complete(params, x);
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
