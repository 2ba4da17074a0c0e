#include "plan/sm90.h"

#include "gpu/launch.h"
#include "plan/repack.h"
#include "plan/slices.h"

#include <stdatomic.h>
#include <time.h>

static int32_t consumer_warps(const struct mm67_kernel *kernel)
{
    return kernel->tile_m / MM67_SM90_WARP_ROWS;
}

static int64_t blocks_of(const struct mm67_sm90_config *config)
{
    return (int64_t)config->schedule.clusters * config->cluster_m * config->cluster_n;
}

static uint64_t arrivals_bytes(const struct mm67_kernel *kernel,
                               const struct mm67_sm90_config *config)
{
    return mm67_scratch_bytes(blocks_of(config), consumer_warps(kernel), 1, sizeof(uint64_t));
}

/* Shared tiles and slices exclude each other. */
uint64_t mm67_sm90_workspace(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                             const struct mm67_sm90_config *config)
{
    if (config->slices)
        return mm67_slices_estimate(p, config->slices).workspace;
    if (!config->schedule.shared_steps)
        return 0;
    return arrivals_bytes(kernel, config) +
           mm67_scratch_bytes(2 * blocks_of(config), kernel->tile_m, kernel->tile_n, sizeof(float));
}

/* A value that nothing in the caller's scratch was made from; see combine.cuh. It is SplitMix64 of
 * the clock and a counter, and changes no result. */
static uint64_t fresh_tag(void)
{
    static _Atomic uint64_t launches;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t x = (uint64_t)now.tv_sec << 30 ^ (uint64_t)now.tv_nsec;
    x += UINT64_C(0x9e3779b97f4a7c15) * atomic_fetch_add(&launches, 1);
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return (x ^ x >> 31) << MM67_SM90_COUNT_BITS;
}

/* Describes A or B, whose tile of `tile_bytes` is loaded by `sharers` blocks together. */
static mm67_status map_input(struct mm67_tensor_map *map, struct mm67_sm90_input *input,
                             const struct mm67_kernel *kernel, const struct mm67_input *x,
                             int32_t tile_bytes, int32_t sharers)
{
    const struct mm67_sm90_variant *variant = kernel->variant;
    const bool mn_major = mm67_layout_of(x, variant->k_major_only).mn_major;
    const int32_t rows = tile_bytes / MM67_TMA_ROW_BYTES;
    input->mn_major = mn_major;
    input->boxes = mn_major ? rows / MM67_SM90_SLAB : 1;
    input->box_rows = (mn_major ? MM67_SM90_SLAB : rows) / sharers;
    input->bytes = tile_bytes;
    input->batch_mask = x->batch > 1 ? UINT32_MAX : 0;
    const struct mm67_tensor tensor = {.data = x->data,
                                       .cols = mn_major ? x->lines : x->k,
                                       .rows = mn_major ? x->k : x->lines,
                                       .batch = x->batch,
                                       .row_stride = (mn_major ? x->k_stride : x->line_stride) *
                                                     x->element_bytes,
                                       .batch_stride = x->batch_stride * x->element_bytes,
                                       .element_bytes = x->element_bytes};
    return mm67_tensor_map_init(map, &tensor, (int32_t)input->box_rows,
                                kernel->precision == MM67_PRECISION_TF32);
}

bool mm67_sm90_c_is_mappable(const struct mm67_problem *p)
{
    const int32_t bytes = (int32_t)mm67_type_size(p->c.type);
    return (uintptr_t)p->c.data % MM67_TMA_ALIGN == 0 &&
           mm67_is_vector_stride(p->m, p->c.row_stride, bytes) &&
           mm67_is_vector_stride(p->batch, p->c.batch_stride, bytes);
}

static mm67_status map_output(struct mm67_sm90_params *params)
{
    const struct mm67_problem *p = &params->problem;
    const int32_t bytes = (int32_t)mm67_type_size(p->c.type);
    params->plain = bytes == 2 && p->beta == 0 && !MM67_IS_FUSED(p);
    params->c_mapped = mm67_sm90_c_is_mappable(p);
    if (!params->c_mapped)
        return MM67_OK;
    const struct mm67_tensor tensor = {.data = p->c.data,
                                       .cols = p->n,
                                       .rows = p->m,
                                       .batch = p->batch * params->slices,
                                       .row_stride = p->c.row_stride * bytes,
                                       .batch_stride = p->c.batch_stride * bytes,
                                       .element_bytes = bytes};
    return mm67_tensor_map_init(&params->c_map, &tensor, MM67_SM90_WARP_ROWS, false);
}

mm67_status mm67_sm90_launch(const struct mm67_kernel *kernel, const struct mm67_call *call,
                             const struct mm67_sm90_config *config)
{
    const struct mm67_problem *p = call->problem;
    const struct mm67_input a = mm67_input_a(p), b = mm67_input_b(p);
    struct mm67_sm90_params params = {
        .problem = config->slices ? mm67_slices_problem(p, call->workspace) : *p,
        .schedule = config->schedule,
        .a.streaming = config->a_streaming,
        .b.streaming = config->b_streaming,
        .c_streaming = config->c_streaming,
        .cluster_m_log2 = config->cluster_m / 2,
        .cluster_n_log2 = config->cluster_n / 2,
        .stages = config->stages,
        .buffers = config->buffers,
        .step_k = MM67_TMA_ROW_BYTES / a.element_bytes,
        .slices = (uint32_t)mm67_max(config->slices, 1),
        .prefetch_steps = config->prefetch_steps,
    };
    if (config->schedule.shared_steps) {
        params.arrivals = call->workspace;
        params.parts = (char *)call->workspace + arrivals_bytes(kernel, config);
        params.tag = fresh_tag();
    }

    mm67_status status =
        map_input(&params.a_map, &params.a, kernel, &a,
                  mm67_sm90_a_bytes(kernel, p, config->cluster_n), config->cluster_n);
    if (status == MM67_OK)
        status = map_input(&params.b_map, &params.b, kernel, &b,
                           kernel->tile_n * MM67_TMA_ROW_BYTES, config->cluster_m);
    if (status == MM67_OK)
        status = map_output(&params);
    if (status != MM67_OK)
        return status;
    params.form = MM67_SM90_FORM(p->a.type, params.a.mn_major + 2 * params.b.mn_major);

    const struct mm67_geometry geometry = {
        .grid = {(uint32_t)blocks_of(config)},
        .block = {MM67_SM90_THREADS(kernel->tile_m)},
        .cluster = config->cluster_m * config->cluster_n,
        .shared_bytes = MM67_SM90_CONTROL_BYTES +
                        config->stages * (params.a.bytes + params.b.bytes) +
                        consumer_warps(kernel) * config->buffers * MM67_SM90_BUFFER_BYTES,
        .overlap = true};
    status = mm67_launch(call, kernel->entry, &geometry, &params);
    if (status == MM67_OK && config->slices)
        status = mm67_slices_launch(call, p, config->slices, call->workspace);
    return status;
}
