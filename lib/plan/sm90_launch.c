#include "plan/sm90.h"

#include "base/error.h"
#include "device/launch.h"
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
    return (int64_t)config->schedule.clusters * mm67_sm90_size_of(config->cluster);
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
    if (config->splits)
        return mm67_slices_estimate(p, config->splits).workspace;
    if (!config->schedule.stream_k_blocks)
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

static mm67_status use_map(struct mm67_sm90_params *params, uint32_t map,
                           const struct mm67_tensor *tensor, int64_t box_cols, int64_t box_rows)
{
    if (params->maps_used >> map & 1)
        return MM67_OK;
    params->maps_used |= 1u << map;
    return mm67_tensor_map_init(&params->maps[map], tensor, (int32_t)box_cols, (int32_t)box_rows);
}

/* A or B, as TMA sees it. */
struct source {
    uint32_t operand;
    struct mm67_tensor tensor;
    bool mn_major;
    int64_t sharers;
};

/* Each sharer's part of a box is whole periods of the swizzle. */
static int64_t loaded_lines(const struct source *x, int64_t lines)
{
    return mm67_round_up(lines, MM67_SM90_ROW_GROUP * (x->mn_major ? 1 : x->sharers));
}

/* Covers `lines` of m or n. The last box goes to `odd_map` unless it is like the others. */
static mm67_status cover(struct mm67_sm90_params *params, struct mm67_sm90_boxes *boxes,
                         const struct source *x, int64_t lines, uint32_t odd_map)
{
    const int64_t slab = params->block_k; /* a box is as wide as a step is deep */
    const int64_t last_at = x->mn_major ? (lines - 1) / slab * slab : 0;
    const int64_t last_cols = x->mn_major ? lines - last_at : params->block_k;
    *boxes = (struct mm67_sm90_boxes){.rows = (uint32_t)((x->mn_major ? slab : lines) / x->sharers),
                                      .last_at = (int32_t)last_at,
                                      .last_map =
                                          x->mn_major && last_cols == slab ? x->operand : odd_map,
                                      .bytes = (uint32_t)lines * MM67_TMA_ROW_BYTES};
    if (last_at > 0)
        MM67_TRY(use_map(params, x->operand, &x->tensor, slab, boxes->rows));
    return use_map(params, boxes->last_map, &x->tensor, last_cols, boxes->rows);
}

/* Describes A or B, whose tiles of `tile` lines are loaded by `sharers` blocks together. */
static mm67_status map_input(struct mm67_sm90_realign_params *all, uint32_t operand,
                             const struct mm67_kernel *kernel, const struct mm67_input *x,
                             int32_t sharers)
{
    struct mm67_sm90_params *params = &all->common;
    const struct mm67_layout layout = mm67_sm90_layout(kernel, x);
    const bool is_a = operand == MM67_SM90_A, mn_major = layout.mn_major;
    const struct source source = {
        operand,
        {.data = x->data,
         .cols = mn_major ? x->lines : x->k,
         .rows = mn_major ? x->k : x->lines,
         .batch = x->batch,
         .row_stride = (mn_major ? x->k_stride : x->line_stride) * x->element_bytes,
         .batch_stride = x->batch_stride * x->element_bytes,
         .element_bytes = x->element_bytes,
         .round_to_tf32 = kernel->precision == MM67_PRECISION_TF32},
        mn_major,
        sharers};
    struct mm67_sm90_input *input = &params->inputs[operand];
    input->mn_major = mn_major;
    input->batch_mask = x->batch > 1 ? UINT32_MAX : 0;
    for (int i = 0; i < sharers; i++)
        input->sharers |= 1u << (is_a ? i << params->cluster_m_log2 : i);

    const int64_t tile = is_a ? kernel->tile_m : kernel->tile_n;
    input->edge_at = (int32_t)((x->lines - 1) / tile * tile);
    if (layout.realigned)
        return mm67_sm90_map_classes(all, operand, source.tensor, (int32_t)tile);
    const int64_t edge = loaded_lines(&source, x->lines - input->edge_at);
    if (input->edge_at > 0 || edge == tile)
        MM67_TRY(
            cover(params, &input->inner, &source, tile, mn_major ? MM67_SM90_B_NARROW : operand));
    input->edge = input->inner;
    return edge == tile ? MM67_OK
                        : cover(params, &input->edge, &source, edge,
                                is_a ? MM67_SM90_A_EDGE : MM67_SM90_B_EDGE);
}

/* A user's function alone, or a smooth activation after nothing but the columns' scale and bias. */
static bool is_streamlined(const struct mm67_sm90_params *params)
{
    const struct mm67_problem *p = &params->problem;
    if (!params->buffers_fit_strips || params->c_mapped_cols != p->n || p->alpha != 1 ||
        p->beta != 0)
        return false;
    if (p->user.kernels)
        return !params->vectors_offset && !p->activation;
    return params->vectors_offset && !p->row_scale.data && !p->bias.row_stride &&
           (p->activation == MM67_ACTIVATION_GELU_TANH || p->activation == MM67_ACTIVATION_SILU);
}

/* A last tile of 32-bit elements must also fit the ring. */
static bool is_plain(const struct mm67_sm90_params *params, const struct mm67_kernel *kernel)
{
    const struct mm67_problem *p = &params->problem;
    const int64_t wide_bytes =
        kernel->tile_m * mm67_round_up(kernel->tile_n * (int64_t)sizeof(float), MM67_TMA_ROW_BYTES);
    if (params->scales || p->beta != 0 || p->activation || p->user.kernels ||
        params->c_mapped_cols != p->n || params->cluster_k > 1 || params->schedule.stream_k_blocks)
        return false;
    return !params->c_is_wide || wide_bytes <= (int64_t)params->stages * params->stage_bytes;
}

/* A piece of C is 16 rows, and as many columns as fill a buffer. */
static mm67_status map_output(struct mm67_sm90_params *params, int32_t tile_n)
{
    const struct mm67_problem *p = &params->problem;
    const int32_t bytes = (int32_t)mm67_type_size(p->c.type), cols = MM67_TMA_ROW_BYTES / bytes;
    const bool by_columns = params->c_by_columns;
    const struct mm67_tensor tensor = {
        .data = p->c.data,
        .cols = by_columns ? p->m : params->c_mapped_cols,
        .rows = by_columns ? p->n : p->m,
        .batch = p->batch * params->schedule.splits,
        .row_stride = (by_columns ? p->c.col_stride : p->c.row_stride) * bytes,
        .batch_stride = p->c.batch_stride * bytes,
        .element_bytes = bytes,
        .swizzle = by_columns ? MM67_SWIZZLE_SHORT_ROWS : MM67_SWIZZLE_ROWS};
    const struct {
        uint32_t map;
        int32_t cols;
    } pieces[] = {{MM67_SM90_C, cols}, {MM67_SM90_C_NARROW, tile_n % cols}};
    for (size_t i = 0; i < sizeof pieces / sizeof *pieces; i++)
        if (pieces[i].cols)
            MM67_TRY(
                by_columns
                    ? use_map(params, pieces[i].map, &tensor, MM67_SM90_WARP_ROWS, pieces[i].cols)
                    : use_map(params, pieces[i].map, &tensor, pieces[i].cols, MM67_SM90_WARP_ROWS));
    return MM67_OK;
}

static void describe_output(struct mm67_sm90_params *params, const struct mm67_kernel *kernel)
{
    const struct mm67_problem *p = &params->problem;
    const int32_t bytes = (int32_t)mm67_type_size(p->c.type);
    params->alpha = (float)p->alpha;
    params->beta = (float)p->beta;
    params->c_is_wide = bytes == 4;
    params->c_by_columns = mm67_sm90_c_by_columns(p);
    params->packs = mm67_sm90_packs(p);
    params->scales = p->alpha != 1 || params->vectors_offset ||
                     (params->packs && (p->beta != 0 || p->activation || p->user.kernels)) ||
                     (p->a.type == MM67_I8 && p->c.type != MM67_I32);
    if (mm67_sm90_c_is_aligned(p))
        params->c_mapped_cols =
            (int32_t)(params->c_by_columns ? p->n : p->n - p->n % (MM67_TMA_ALIGN / bytes));
    params->plain = is_plain(params, kernel);
    params->copies_strips = params->buffers_fit_strips && mm67_sm90_copies_strips(p);
    params->streamlined = is_streamlined(params);
}

mm67_status mm67_sm90_launch(const struct mm67_kernel *kernel, const struct mm67_call *call,
                             const struct mm67_sm90_config *config)
{
    const struct mm67_problem oriented = mm67_sm90_orient(call->problem, config->swapped),
                              *p = &oriented;
    const struct mm67_input a = mm67_input_a(p), b = mm67_input_b(p);
    const int32_t a_bytes = mm67_sm90_a_bytes(kernel, p, config->cluster.n),
                  b_bytes = mm67_sm90_b_bytes(kernel, p);
    const struct mm67_sm90_variant *variant = kernel->variant;
    struct mm67_sm90_realign_params all; /* the other kernels take only its first member */
    struct mm67_sm90_params *params = &all.common;
    all.realigned = 0;
    *params = (struct mm67_sm90_params){
        .cluster_m_log2 = __builtin_ctz(config->cluster.m),
        .cluster_n_log2 = __builtin_ctz(config->cluster.n),
        .cluster_k = config->cluster.k,
        .cluster_size = mm67_sm90_size_of(config->cluster),
        .stages = config->stages,
        .by_stages = mm67_divider_of(config->stages),
        .by_cluster_k = mm67_divider_of(config->cluster.k),
        .a_bytes = a_bytes,
        .stage_bytes = a_bytes + b_bytes,
        .block_k = MM67_TMA_ROW_BYTES / a.element_bytes,
        .prefetch_k_blocks = config->prefetch_k_blocks,
        .prefetchers = config->prefetchers,
        .tag = fresh_tag(),
        .stagger = config->stagger,
        .pause_interval = config->pause_interval,
        .buffers = config->buffers,
        .buffer_bytes = config->buffer_bytes,
        .buffers_fit_strips = config->buffer_bytes > MM67_SM90_BUFFER_BYTES,
        .c_streaming = config->c_streaming,
        .inputs = {{.streaming = config->a_streaming}, {.streaming = config->b_streaming}},
        .schedule = config->schedule,
        .problem = config->splits ? mm67_slices_problem(p, call->workspace) : *p,
    };
    const struct mm67_sm90_memory memory = mm67_sm90_memory(kernel, p, config);
    params->buffers_offset = memory.buffers;
    params->vectors_offset = memory.vectors < memory.end ? memory.vectors : 0;
    mm67_schedule_prepare(&params->schedule);
    if (config->schedule.stream_k_blocks) {
        params->arrivals = call->workspace;
        params->parts = (char *)call->workspace + arrivals_bytes(kernel, config);
    }
    MM67_TRY(map_input(&all, MM67_SM90_A, kernel, &a, config->cluster.n));
    MM67_TRY(map_input(&all, MM67_SM90_B, kernel, &b, config->cluster.m));
    describe_output(params, kernel);
    if (params->c_mapped_cols > 0)
        MM67_TRY(map_output(params, kernel->tile_n));
    params->form = MM67_SM90_FORM(p->a.type, params->inputs[MM67_SM90_A].mn_major +
                                                 2 * params->inputs[MM67_SM90_B].mn_major);

    const struct mm67_geometry geometry = {
        .grid = {(uint32_t)blocks_of(config)},
        .block = {variant->shifts ? MM67_SM90_REALIGN_THREADS(kernel->tile_m, kernel->tile_n)
                                  : MM67_SM90_THREADS(kernel->tile_m)},
        .cluster = params->cluster_size,
        .shared_bytes = memory.end,
        .overlap = true};
    MM67_TRY(mm67_launch(call, kernel->entry, &geometry, &all));
    return config->splits ? mm67_slices_launch(call, p, config->splits, call->workspace) : MM67_OK;
}
