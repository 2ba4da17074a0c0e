#include "kernels/common/fitted.h"
#include "kernels/passes/emulated_f32.h"
#include "kernels/passes/guard_bind.h"
#include "kernels/passes/passes.h"

#include <math.h>

extern struct mm67_entry mm67_emulated_f32_surveys_entry, mm67_emulated_f32_halves_entry,
    mm67_guard_losses_entry, mm67_guard_recompute_f32_entry, mm67_guard_store_held_entry;

/* Below this k, a chain of FP32 multiply-adds loses less than the halves do. */
enum { LEAST_USEFUL_K = 256 };

/* Enough blocks for an operand to fill the GPU, from few enough chunks to be quick to add up. */
enum { WANTED_BLOCKS = 512, MAX_CHUNKS = 32 };

/* On an H100 a line costs 4 to 9 times as much when it is recomputed as in an FP32 product, and the
 * guard may have scanned long. */
enum { REJECTED_SHARE = 24 };

enum { SLAB = 64 }; /* halves in a line of the cache */

static int64_t halves_k(int64_t k)
{
    return 2 * mm67_round_up(k, MM67_EMULATED_F32_GROUP);
}

static struct mm67_emulated_f32_operand operand_of(const struct mm67_input *x, int64_t batch,
                                                   char **next)
{
    const bool rows = x->lines == 1 || (x->k > 1 && x->k_stride <= x->line_stride);
    const int64_t k = mm67_round_up(x->k, MM67_EMULATED_F32_GROUP);
    const int64_t line_blocks =
        x->batch *
        mm67_ceil_div(x->lines, rows ? MM67_EMULATED_F32_WARPS : MM67_EMULATED_F32_WARP_COLS);
    const int64_t chunks = mm67_min(mm67_ceil_div(WANTED_BLOCKS, line_blocks), MAX_CHUNKS);
    struct mm67_emulated_f32_operand to = {
        .from = x->data,
        .lines = x->lines,
        .batch = x->batch,
        .batch_stride = x->batch_stride,
        .row_stride = rows ? x->line_stride : x->k_stride,
        .col_stride = rows ? x->k_stride : x->line_stride,
        .lines_are_rows = rows,
        .chunk_k = (int32_t)mm67_round_up(mm67_ceil_div(k, chunks), MM67_EMULATED_F32_WARP_COLS),
        .to_stride = rows ? 2 * k : mm67_round_up(x->lines, SLAB)};
    to.chunks = (int32_t)mm67_ceil_div(k, to.chunk_k);
    to.blocks = (uint32_t)(line_blocks * to.chunks);
    to.to = mm67_carve(
        next, mm67_scratch_bytes(x->batch, rows ? x->lines : 2 * k, to.to_stride, sizeof *to.to));
    to.surveys =
        mm67_carve(next, mm67_scratch_bytes(to.chunks, x->batch, x->lines, sizeof *to.surveys));
    to.scales = mm67_carve(next, mm67_scratch_bytes(1, batch, x->lines, sizeof *to.scales));
    return to;
}

/* The halves as A, and their scales as row_scale; transposed, as B and col_scale. */
static void point_at(struct mm67_operand *halves, struct mm67_operand *scales,
                     const struct mm67_emulated_f32_params *params, bool transposed)
{
    const struct mm67_problem *p = &params->guard.problem;
    const struct mm67_emulated_f32_operand *x = &params->operands[transposed];
    const struct mm67_guard_side *high = &params->guard.sides[transposed];
    const int64_t several = x->lines > 1, line_stride = several * high->line_stride;
    *halves = (struct mm67_operand){.data = x->to,
                                    .row_stride = transposed ? high->k_stride : line_stride,
                                    .col_stride = transposed ? line_stride : high->k_stride,
                                    .batch_stride = high->batch_stride,
                                    .type = MM67_F16,
                                    .memory = MM67_MEMORY_DEVICE};
    *scales = (struct mm67_operand){.data = x->scales,
                                    .row_stride = transposed ? 0 : several,
                                    .col_stride = transposed ? several : 0,
                                    .batch_stride = (p->batch > 1) * x->lines,
                                    .type = MM67_F32,
                                    .memory = MM67_MEMORY_DEVICE};
}

static void show_high_halves(struct mm67_guard_side *side,
                             const struct mm67_emulated_f32_operand *x, int64_t k)
{
    side->copy = x->to;
    side->line_stride = x->lines_are_rows ? x->to_stride : 1;
    side->k_stride = x->lines_are_rows ? 1 : x->to_stride;
    side->k_block_stride = side->k_stride * 2 * MM67_EMULATED_F32_GROUP;
    side->batch_stride =
        (x->batch > 1) * (x->lines_are_rows ? x->lines : halves_k(k)) * x->to_stride;
}

/* Losses get a quarter of the documented bound, and should keep to what k roundings come to by
 * chance. The guard adds up high halves, which may exceed a lossy line's elements by 2^9 times its
 * loss; up to a share of 2^-12, that is at most an eighth of the sum that it asks for. */
static void allow_for_losses(struct mm67_guard *guard, int64_t k)
{
    int64_t root = 1;
    while (4 * root * root <= k)
        root *= 2;
    guard->certain = 0x1p-25f * (float)mm67_min(k, 1 << 13);
    guard->expected = 0x1p-24f * (float)root;
}

/* Returns the bytes of the workspace. */
static uint64_t lay_out(struct mm67_emulated_f32_params *params, const struct mm67_product *x,
                        char *workspace)
{
    const struct mm67_problem *p = &x->problem;
    char *next = workspace;
    mm67_guard_lay_out(&params->guard, p,
                       &(struct mm67_guard_terms){p->k, REJECTED_SHARE, p->beta != 0}, &next);
    allow_for_losses(&params->guard, p->k);
    for (int i = 0; i < 2; i++) {
        params->operands[i] = operand_of(i ? &x->b : &x->a, p->batch, &next);
        show_high_halves(&params->guard.sides[i], &params->operands[i], p->k);
    }
    return (uint64_t)(next - workspace);
}

const char *mm67_halving_of(struct mm67_halving *halving, const struct mm67_product *x,
                            void *workspace)
{
    const struct mm67_problem *p = &x->problem;
    const int64_t lines = p->batch * mm67_max(p->m, p->n);
    if (p->k > INT64_C(1) << 28 || lines > INT64_C(1) << 30)
        return "needs k to be at most 2^28, and at most 2^30 rows and columns in the batch";
    struct mm67_emulated_f32_params params;
    struct mm67_problem *halves = &halving->halves;
    halving->bytes = lay_out(&params, x, workspace);
    *halves = *p;
    halves->k = halves_k(p->k);
    halves->gate = params.guard.state->gates;
    point_at(&halves->a, &halves->row_scale, &params, false);
    point_at(&halves->b, &halves->col_scale, &params, true);
    /* Each operand is read twice and written once. */
    halving->microseconds = p->k < LEAST_USEFUL_K
                                ? INFINITY
                                : mm67_pass_time(&mm67_common_fitted.halving,
                                                 3 * (double)halving->bytes, (double)lines);
    return NULL;
}

static void bind(struct mm67_launch *launch, const struct mm67_config *config,
                 const struct mm67_product *x, void *workspace)
{
    struct mm67_emulated_f32_params *params = mm67_params_of(launch);
    lay_out(params, x, workspace);
    const struct mm67_geometry tiles = {
        .grid = {(uint32_t)mm67_max(params->operands[0].blocks, params->operands[1].blocks), 2},
        .block = {MM67_EMULATED_F32_WARPS * 32},
        .overlap = true};
    const ptrdiff_t pass = config->kernel - mm67_halving_passes;
    launch->geometry = pass < MM67_HALVING_GUARD    ? tiles
                       : pass == MM67_HALVING_GUARD ? mm67_guard_geometry(x)
                                                    : mm67_recompute_geometry(x);
}

static const struct mm67_family family = {.bind = bind};
const struct mm67_kernel mm67_halving_passes[MM67_HALVING_PASSES] = {
    {"surveys", &family, .entry = MM67_IF_SM90A(&mm67_emulated_f32_surveys_entry)},
    {"halves", &family, .entry = MM67_IF_SM90A(&mm67_emulated_f32_halves_entry)},
    {"guard", &family, .entry = MM67_IF_CUDA(&mm67_guard_losses_entry)},
    {"recompute", &family, .entry = MM67_IF_SM90A(&mm67_guard_recompute_f32_entry)},
    {"store_held", &family, .entry = MM67_IF_SM90A(&mm67_guard_store_held_entry)},
};
