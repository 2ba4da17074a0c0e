/* F64 by mma.sync on operands that TMA can read, as they are or repacked
 * (lib/kernels/multistage/dmma_tma.cu). */
#include "kernels/multistage/dmma_tma.h"
#include "plan/repack.h"
#include "plan/tiled.h"

#include <math.h>

MM67_DMMA_TMA_TILES(MM67_TILED_ENTRY)

#define ROW(id, m, n, wm, wn, stage_count, block_count, peak_share)                                \
    {.name = #id,                                                                                  \
     .types = MM67_TYPE_BIT(MM67_F64),                                                             \
     .tile_m = (m),                                                                                \
     .tile_n = (n),                                                                                \
     .tile_k = MM67_DMMA_BOX,                                                                      \
     .entry = MM67_IF_SM90A(&mm67_##id##_entry),                                                   \
     .variant = &(const struct mm67_tiled_row){                                                    \
         .threads = ((m) / (wm) * ((n) / (wn)) + MM67_DMMA_PRODUCERS) * 32,                        \
         .loaders = MM67_DMMA_PRODUCERS * 32,                                                      \
         .teams = 1,                                                                               \
         .blocks = (block_count),                                                                  \
         .stages = (stage_count),                                                                  \
         .stage_bytes = MM67_MMA_STAGE_BYTES(8, m, n, MM67_DMMA_BOX) + MM67_DMMA_BARRIER_BYTES,    \
         .share = (peak_share),                                                                    \
         .mma = true,                                                                              \
         .reorders = true,                                                                         \
     }},
static const struct mm67_kernel kernels[] = {MM67_DMMA_TMA_TILES(ROW)};

/* Repacking can shift lines of F64 but not gather them, and TMA counts words in 32 bits. */
static bool can_map(struct mm67_input x)
{
    const struct mm67_layout layout = mm67_layout_of(&x, false);
    return (!layout.repacked || (layout.mn_major ? x.line_stride : x.k_stride) == 1) &&
           x.lines < INT32_MAX / 4;
}

static const char *refusal(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                           const struct mm67_target *t)
{
    if (!can_map(mm67_input_a(p)) || !can_map(mm67_input_b(p)))
        return "needs A and B to have contiguous rows or columns, aligned to 16 bytes if short";
    return mm67_tiled_refusal(kernel, p, t);
}

/* The rows of dmma.c take such operands in place, which is better than running out of memory. */
static struct mm67_estimate estimate(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                                     const struct mm67_target *t)
{
    struct mm67_estimate estimate = mm67_tiled_estimate_repacked(kernel, p, t);
    if (estimate.workspace > UINT64_C(1) << 30)
        estimate.microseconds = INFINITY;
    return estimate;
}

#if MM67_HAVE_SM90A
static mm67_status map(struct mm67_tensor_map *map, const struct mm67_panel *x,
                       const struct mm67_problem *p)
{
    const struct mm67_tensor words = {.data = (void *)x->data,
                                      .cols = 2 * (x->k_major ? p->k : x->extent),
                                      .rows = x->k_major ? x->extent : p->k,
                                      .batch = x->batch_stride ? p->batch : 1,
                                      .row_stride = x->line_stride,
                                      .batch_stride = x->batch_stride,
                                      .element_bytes = 4};
    return mm67_tensor_map_init(map, &words, 2 * MM67_DMMA_BOX, MM67_DMMA_BOX);
}

static mm67_status launch_aligned(const struct mm67_kernel *kernel, const struct mm67_call *call)
{
    struct mm67_dmma_tma_params params = {.tiled = mm67_tiled_params_of(kernel, call)};
    mm67_status status = map(&params.a, &params.tiled.a, call->problem);
    if (status == MM67_OK)
        status = map(&params.b, &params.tiled.b, call->problem);
    return status == MM67_OK ? mm67_tiled_enqueue(kernel, call, &params.tiled, &params) : status;
}

static mm67_status launch(const struct mm67_kernel *kernel, const struct mm67_call *call)
{
    return mm67_tiled_launch_repacked(kernel, call, launch_aligned);
}
#endif

const struct mm67_family mm67_dmma_tma_family = {
    .kernels = kernels,
    .count = sizeof kernels / sizeof kernels[0],
    .needs_sm90a = true,
    .shared_bytes = mm67_tiled_shared_bytes,
    .refusal = refusal,
    .estimate = estimate,
    .launch = MM67_IF_SM90A(launch),
};
