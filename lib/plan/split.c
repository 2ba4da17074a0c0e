/* MM67_PRECISION_SPLIT. Three passes split A and B into F16 halves and judge the result; then both
 * the Hopper kernel and an FP32 kernel are enqueued, and the verdict lets one of them run. Nothing
 * waits for the device, so the call can be captured. */
#include "base/error.h"
#include "device/launch.h"
#include "kernels/passes/emulated_f32.h"
#include "plan/plan.h"
#include "plan/repack.h"
#include "plan/sm90.h"

#include <math.h>

extern struct mm67_entry mm67_emulated_f32_maxima_entry, mm67_emulated_f32_halves_entry,
    mm67_emulated_f32_verdict_entry, mm67_sm90_tma_cooperative_promoted_128x128_entry,
    mm67_sm90_tma_cooperative_promoted_64x64_entry;

/* Below this k, a chain of FP32 multiply-adds loses less than the split does. */
enum { LEAST_USEFUL_K = 256 };

/* Enough blocks for an operand to fill the GPU, from few enough chunks to be quick to add up. */
enum { WANTED_BLOCKS = 512, MAX_CHUNKS = 32 };

/* Measured on an H100: the passes and the FP32 kernel that does nothing. */
static const double passes_microseconds = 14, bytes_per_microsecond = 2.6e6,
                    lines_per_microsecond = 1e3;

static const struct mm67_sm90_variant three_products = {.step_cost = 1.5};

static const struct mm67_kernel kernels[] = {
    MM67_SM90_ROW("sm90_split_128x128x32", MM67_TYPE_BIT(MM67_F32), MM67_PRECISION_SPLIT, 128, 128,
                  32, mm67_sm90_tma_cooperative_promoted_128x128_entry, three_products),
    MM67_SM90_ROW("sm90_split_64x64x32", MM67_TYPE_BIT(MM67_F32), MM67_PRECISION_SPLIT, 64, 64, 32,
                  mm67_sm90_tma_cooperative_promoted_64x64_entry, three_products),
};

/* Hands out parts of the scratch. Estimates start it at 0, which is as aligned as the real one. */
static void *carve(uintptr_t *next, uint64_t bytes)
{
    void *const part = (void *)*next; /* NOLINT(performance-no-int-to-ptr) */
    *next += bytes;
    return part;
}

static struct mm67_emulated_f32_operand lay_out(const struct mm67_input *x, int64_t batch,
                                                uintptr_t *next)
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
        .to_stride = rows ? 2 * k : mm67_round_up(x->lines, MM67_SM90_SLAB)};
    to.chunks = (int32_t)mm67_ceil_div(k, to.chunk_k);
    to.blocks = (uint32_t)(line_blocks * to.chunks);
    to.to = carve(
        next, mm67_scratch_bytes(x->batch, rows ? x->lines : 2 * k, to.to_stride, sizeof *to.to));
    to.maxima = carve(next, mm67_scratch_bytes(to.chunks, x->batch, x->lines, sizeof *to.maxima));
    to.census = carve(next, mm67_scratch_bytes(to.chunks, x->batch, x->lines, sizeof *to.census));
    to.scales = carve(next, mm67_scratch_bytes(1, batch, x->lines, sizeof *to.scales));
    return to;
}

/* The halves as A, and their scales as row_scale; transposed, as B and col_scale. */
static void point_at(struct mm67_operand *halves, struct mm67_operand *scales,
                     const struct mm67_problem *p, const struct mm67_emulated_f32_operand *x,
                     bool transposed)
{
    const int64_t several = x->lines > 1;
    const int64_t line_stride = several * (x->lines_are_rows ? x->to_stride : 1),
                  k_stride = x->lines_are_rows ? 1 : x->to_stride;
    *halves = (struct mm67_operand){
        .data = x->to,
        .row_stride = transposed ? k_stride : line_stride,
        .col_stride = transposed ? line_stride : k_stride,
        .batch_stride = (x->batch > 1) * (x->lines_are_rows ? x->lines : p->k) * x->to_stride,
        .type = MM67_F16,
        .memory = MM67_MEMORY_DEVICE};
    *scales = (struct mm67_operand){.data = x->scales,
                                    .row_stride = transposed ? 0 : several,
                                    .col_stride = transposed ? several : 0,
                                    .batch_stride = (p->batch > 1) * x->lines,
                                    .type = MM67_F32,
                                    .memory = MM67_MEMORY_DEVICE};
}

/* Everything that a call enqueues. */
struct steps {
    struct mm67_emulated_f32_params passes;
    struct mm67_problem halves, plain;
    struct mm67_sm90_config config;
    struct mm67_plan fallback;
    void *scratch; /* for whichever product runs */
    struct mm67_estimate estimate;
};

static mm67_status plan_steps(struct steps *s, const struct mm67_kernel *kernel,
                              const struct mm67_problem *p, const struct mm67_target *target,
                              uintptr_t workspace)
{
    uintptr_t next = workspace;
    const struct mm67_input a = mm67_input_a(p), b = mm67_input_b(p);
    s->passes.problem = s->halves = s->plain = *p;
    s->passes.gates = carve(&next, MM67_WORKSPACE_ALIGN);
    s->passes.operands[0] = lay_out(&a, p->batch, &next);
    s->passes.operands[1] = lay_out(&b, p->batch, &next);
    const uint64_t copies = next - workspace;
    s->scratch = carve(&next, 0);

    s->halves.k = 2 * mm67_round_up(p->k, MM67_EMULATED_F32_GROUP);
    point_at(&s->halves.a, &s->halves.row_scale, &s->halves, &s->passes.operands[0], false);
    point_at(&s->halves.b, &s->halves.col_scale, &s->halves, &s->passes.operands[1], true);
    const double product = mm67_sm90_choose(kernel, &s->halves, target, &s->config);

    s->plain.precision = MM67_PRECISION_DEFAULT;
    MM67_TRY(mm67_plan_recall(&s->fallback, &s->plain, target, NULL));
    /* Each operand is read twice and written once. */
    s->estimate.microseconds = passes_microseconds + 3 * (double)copies / bytes_per_microsecond +
                               (double)(p->batch * mm67_max(p->m, p->n)) / lines_per_microsecond +
                               product;
    s->estimate.workspace =
        copies + (uint64_t)mm67_max((int64_t)mm67_sm90_workspace(kernel, &s->halves, &s->config),
                                    (int64_t)s->fallback.estimate.workspace);
    return MM67_OK;
}

static const char *refusal(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                           const struct mm67_target *target)
{
    if (p->k > INT64_C(1) << 28 || p->batch * mm67_max(p->m, p->n) > INT64_C(1) << 30)
        return "needs k to be at most 2^28, and at most 2^30 rows and columns in the batch";
    return mm67_sm90_refusal(kernel, p, target);
}

static struct mm67_estimate estimate(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                                     const struct mm67_target *target)
{
    struct steps steps = {0};
    if (plan_steps(&steps, kernel, p, target, 0) != MM67_OK || p->k < LEAST_USEFUL_K)
        steps.estimate.microseconds = INFINITY;
    return steps.estimate;
}

static mm67_status launch(const struct mm67_kernel *kernel, const struct mm67_call *call)
{
    struct steps s = {0};
    MM67_TRY(plan_steps(&s, kernel, call->problem, call->target, (uintptr_t)call->workspace));
    const struct mm67_geometry tiles = {
        .grid = {(uint32_t)mm67_max(s.passes.operands[0].blocks, s.passes.operands[1].blocks), 2},
        .block = {MM67_EMULATED_F32_WARPS * 32},
        .overlap = true};
    const struct mm67_geometry one_block = {.block = {MM67_EMULATED_F32_VERDICT_THREADS},
                                            .overlap = true};
    MM67_TRY(mm67_launch(call, MM67_IF_SM90A(&mm67_emulated_f32_maxima_entry), &tiles, &s.passes));
    MM67_TRY(mm67_launch(call, MM67_IF_SM90A(&mm67_emulated_f32_halves_entry), &tiles, &s.passes));
    MM67_TRY(
        mm67_launch(call, MM67_IF_SM90A(&mm67_emulated_f32_verdict_entry), &one_block, &s.passes));

    s.halves.gate = &s.passes.gates[0];
    s.plain.gate = &s.passes.gates[1];
    struct mm67_call product = *call;
    product.workspace = s.scratch;
    product.problem = &s.halves;
    MM67_TRY(mm67_sm90_launch(kernel, &product, &s.config));
    product.problem = &s.plain;
    return mm67_plan_launch(&s.fallback, &product);
}

const struct mm67_family mm67_split_family = {
    .kernels = kernels,
    .count = sizeof kernels / sizeof *kernels,
    .needs_sm90a = true,
    .persistent = true,
    .refusal = refusal,
    .estimate = estimate,
    .launch = launch,
};
