/* F64 by mma.sync on operands that TMA can read (lib/kernels/mma/dmma_tma.cu). */
#include "kernels/mma/dmma_tma.h"
#include "plan/tiled.h"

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

/* TMA counts words in 32 bits, and takes strides from 1 to 2^40 bytes. */
static bool can_map(const struct mm67_panel *x, int64_t k)
{
    return x->aligned && (x->line_stride > 0 || (x->k_major ? x->extent : k) == 1) &&
           x->extent < INT32_MAX / 4 && x->batch_stride < INT64_C(1) << 40;
}

static const char *refusal(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                           const struct mm67_target *t)
{
    const struct mm67_panel a = mm67_panel_of(p, true), b = mm67_panel_of(p, false);
    if (!can_map(&a, p->k) || !can_map(&b, p->k))
        return "needs A and B to have contiguous rows or columns, each aligned to 16 bytes";
    return mm67_tiled_refusal(kernel, p, t);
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

static mm67_status launch(const struct mm67_kernel *kernel, const struct mm67_call *call)
{
    struct mm67_dmma_tma_params params = {.tiled = mm67_tiled_params_of(kernel, call)};
    mm67_status status = map(&params.a, &params.tiled.a, call->problem);
    if (status == MM67_OK)
        status = map(&params.b, &params.tiled.b, call->problem);
    return status == MM67_OK ? mm67_tiled_enqueue(kernel, call, &params.tiled, &params) : status;
}
#endif

const struct mm67_family mm67_dmma_tma_family = {
    .kernels = kernels,
    .count = sizeof kernels / sizeof kernels[0],
    .needs_sm90a = true,
    .refusal = refusal,
    .estimate = mm67_tiled_estimate,
    .launch = MM67_IF_SM90A(launch),
};
