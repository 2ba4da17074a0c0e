#include "kernels/sm90/packed/policy.h"

#include <math.h>

_Static_assert(sizeof(struct mm67_sm90_realign_params) <= MM67_MAX_PARAMS,
               "the most that a kernel may take");
_Static_assert(MM67_SM90_MAPS + 2 * MM67_SM90_CLASSES <= MM67_MAX_TENSOR_MAPS,
               "a launch holds them all");
_Static_assert((int)MM67_SM90_COUNT_BITS <= (int)MM67_NONCE_ZEROS,
               "a counter lies in its tag's low bits");

static void use_map(struct mm67_launch *launch, uint32_t map, const struct mm67_tensor *tensor,
                    int64_t box_cols, int64_t box_rows)
{
    struct mm67_sm90_params *params = mm67_params_of(launch);
    if (!(params->maps_used >> map & 1))
        mm67_request_map(launch, &params->maps[map], tensor, box_cols, box_rows);
    params->maps_used |= 1u << map;
}

/* ---- A and B ---- */

/* As TMA sees it. */
struct source {
    uint32_t operand;
    struct mm67_tensor tensor;
    bool mn_major;
    int64_t sharers; /* the blocks that load a tile together */
};

/* Covers `lines` of m or n. The last box goes to `odd_map` unless it is like the others. */
static struct mm67_sm90_boxes cover(struct mm67_launch *launch, const struct source *x,
                                    int64_t lines, uint32_t odd_map)
{
    const int64_t slab =
        MM67_TMA_ROW_BYTES / x->tensor.element_bytes; /* a box is as wide as a k block is deep */
    const int64_t last_at = x->mn_major ? (lines - 1) / slab * slab : 0;
    const int64_t last_cols = x->mn_major ? lines - last_at : slab;
    const struct mm67_sm90_boxes boxes = {
        .rows = (uint32_t)((x->mn_major ? slab : lines) / x->sharers),
        .last_at = (int32_t)last_at,
        .last_map = x->mn_major && last_cols == slab ? x->operand : odd_map,
        .bytes = (uint32_t)lines * MM67_TMA_ROW_BYTES};
    if (last_at > 0)
        use_map(launch, x->operand, &x->tensor, slab, boxes.rows);
    use_map(launch, boxes.last_map, &x->tensor, last_cols, boxes.rows);
    return boxes;
}

/* Rows that lie 8 apart share their alignment, so each class of them has a map; see
 * loader/realign.cuh. */
static void map_classes(struct mm67_launch *launch, const struct source *source, int32_t lines)
{
    struct mm67_sm90_realign_params *params = mm67_params_of(launch);
    struct mm67_sm90_input *input = &params->common.inputs[source->operand];
    struct mm67_sm90_rows *rows = &params->rows[source->operand];
    struct mm67_tensor x = source->tensor;
    const int32_t depth = params->common.block_k;
    const int64_t box_rows =
        mm67_ceil_div(mm67_min(input->mn_major ? depth : lines, x.rows), MM67_SM90_CLASSES);
    const int64_t box_cols = (input->mn_major ? lines : depth) + MM67_TMA_ALIGN / x.element_bytes;
    input->inner.bytes = (uint32_t)(MM67_SM90_CLASSES * box_rows * box_cols * x.element_bytes);
    input->edge = input->inner;
    params->realigned |= 1u << source->operand;
    *rows = (struct mm67_sm90_rows){.first = (uint32_t)(uintptr_t)x.data,
                                    .pitch = (uint32_t)x.row_stride};
    if (!mm67_is_aligned_stride(x.batch, x.batch_stride, 1)) {
        rows->of_matrix = (uint32_t)x.rows;
        x.rows *= x.batch;
        x.batch = 1;
        input->batch_mask = 0;
    }
    for (int i = 0; i < MM67_SM90_CLASSES; i++) {
        char *const first = (char *)x.data + i * x.row_stride;
        const int32_t shift = (int32_t)((uintptr_t)first % MM67_TMA_ALIGN);
        struct mm67_tensor part = x;
        part.data = first - shift;
        part.cols += shift / x.element_bytes;
        part.rows = mm67_ceil_div(x.rows - i, MM67_SM90_CLASSES);
        part.row_stride *= MM67_SM90_CLASSES;
        part.swizzle = MM67_SWIZZLE_NONE;
        mm67_request_map(launch,
                         (struct mm67_tensor_map *)mm67_sm90_class_map(params, source->operand, i),
                         &part, box_cols, box_rows);
    }
}

/* Any tile of a group may be its last, and in a decoding step each is. */
static void map_groups(struct mm67_launch *launch, const struct source *source, int32_t tile)
{
    struct mm67_sm90_input *input =
        &((struct mm67_sm90_params *)mm67_params_of(launch))->inputs[MM67_SM90_A];
    const int64_t rows = mm67_min(mm67_round_up(source->tensor.rows, MM67_SM90_ROW_GROUP), tile);
    input->edge_at = (int32_t)mm67_min(
        tile > MM67_SM90_GROUP_ROWS ? MM67_SM90_GROUP_ROWS : MM67_SM90_WARP_ROWS, rows);
    input->edge = cover(launch, source, input->edge_at, MM67_SM90_A_EDGE);
    input->inner = rows > input->edge_at ? cover(launch, source, rows, MM67_SM90_A) : input->edge;
}

static void map_input(struct mm67_launch *launch, const struct mm67_sm90_setup *u, uint32_t operand)
{
    struct mm67_sm90_params *params = mm67_params_of(launch);
    const bool is_a = operand == MM67_SM90_A;
    const struct mm67_input *x = is_a ? &u->x->a : &u->x->b;
    const struct source source = {operand,
                                  {.data = x->data,
                                   .cols = x->mn_major ? x->lines : x->k,
                                   .rows = x->mn_major ? x->k : x->lines,
                                   .batch = x->batch,
                                   .row_stride = x->pitch,
                                   .batch_stride = x->batch_stride * x->element_bytes,
                                   .element_bytes = x->element_bytes,
                                   .round_to_tf32 = u->kernel->precision == MM67_PRECISION_TF32},
                                  x->mn_major,
                                  is_a ? u->config->cluster_n : u->config->cluster_m};
    const int32_t tile = is_a ? u->kernel->tile_m : u->kernel->tile_n;
    struct mm67_sm90_input *input = &params->inputs[operand];
    *input = (struct mm67_sm90_input){.mn_major = x->mn_major,
                                      .batch_mask = x->batch > 1 ? UINT32_MAX : 0,
                                      .streaming = is_a ? u->a_streaming : u->b_streaming,
                                      .edge_at = (int32_t)((x->lines - 1) / tile * tile)};
    for (int i = 0; i < source.sharers; i++)
        input->sharers |= 1u << (is_a ? i << params->cluster_m_log2 : i);
    if (!x->aligned) {
        map_classes(launch, &source, tile);
        return;
    }
    if (is_a && u->grouped) {
        map_groups(launch, &source, tile);
        return;
    }
    /* Each sharer's part of a box is whole periods of the swizzle. */
    const int halves = !is_a && u->gated;
    const int64_t whole = tile >> halves,
                  edge = mm67_round_up((x->lines - input->edge_at) >> halves,
                                       MM67_SM90_ROW_GROUP * (x->mn_major ? 1 : source.sharers));
    if (input->edge_at > 0 || edge == whole)
        input->inner = cover(launch, &source, whole, x->mn_major ? MM67_SM90_B_NARROW : operand);
    input->edge = edge == whole
                      ? input->inner
                      : cover(launch, &source, edge, is_a ? MM67_SM90_A_EDGE : MM67_SM90_B_EDGE);
    input->inner.bytes <<= halves;
    input->edge.bytes <<= halves;
}

/* ---- C ---- */

/* A user's function alone, or a smooth activation after nothing but the columns' scale and bias. */
static bool is_streamlined(const struct mm67_sm90_params *params)
{
    const struct mm67_problem *p = &params->problem;
    if (!params->buffers_fit_strips || params->c_mapped_cols != p->n || p->alpha != 1 ||
        p->device_alpha || p->beta != 0)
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

static void describe_output(struct mm67_sm90_params *params, const struct mm67_sm90_setup *u)
{
    const struct mm67_product *x = u->x;
    const struct mm67_problem *p = &params->problem;
    if (u->gated) {
        params->gate_activation = p->activation;
        params->problem.activation = MM67_ACTIVATION_NONE;
        params->problem.n /= 2;
    }
    params->alpha = (float)p->alpha;
    params->beta = (float)p->beta;
    params->addend_map = p->addend.data ? MM67_SM90_ADDEND : MM67_SM90_C;
    if (p->beta != 0 && !p->addend.data)
        params->problem.addend = p->c;
    params->c_is_wide = x->c.element_bytes == 4;
    params->c_by_columns = x->c.by_columns;
    params->packs = mm67_sm90_packs(x);
    params->scales = p->alpha != 1 || p->device_alpha || params->vectors_offset || u->gated ||
                     (params->packs && (p->beta != 0 || p->activation || p->user.kernels)) ||
                     (p->a.type == MM67_I8 && p->c.type != MM67_I32);
    if (x->c.aligned)
        params->c_mapped_cols =
            (int32_t)(x->c.by_columns ? p->n : p->n - p->n % (MM67_TMA_ALIGN / x->c.element_bytes));
    params->plain = !u->grouped && is_plain(params, u->kernel);
    params->copies_strips = params->buffers_fit_strips && mm67_sm90_copies_strips(x);
    params->streamlined = is_streamlined(params);
}

/* A piece of C is 16 rows, and as many columns as fill a buffer. */
static void map_output(struct mm67_launch *launch, const struct mm67_sm90_setup *u,
                       const struct mm67_operand *c, uint32_t map)
{
    const struct mm67_sm90_params *params = mm67_params_of(launch);
    const struct mm67_problem *p = &params->problem;
    const int32_t bytes = u->x->c.element_bytes, cols = MM67_TMA_ROW_BYTES / bytes;
    const bool by_columns = u->x->c.by_columns;
    const struct mm67_tensor tensor = {
        .data = c->data,
        .cols = by_columns ? p->m : params->c_mapped_cols,
        .rows = by_columns ? p->n : p->m,
        .batch = u->grouped ? 1 : p->batch * params->schedule.splits,
        .row_stride = (by_columns ? c->col_stride : c->row_stride) * bytes,
        .batch_stride = c->batch_stride * bytes,
        .element_bytes = bytes,
        .swizzle = by_columns ? MM67_SWIZZLE_SHORT_ROWS : MM67_SWIZZLE_ROWS};
    for (int narrow = 0; narrow <= (map == MM67_SM90_C); narrow++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no element is wider than a row */
        const int32_t width = narrow ? (u->kernel->tile_n >> u->gated) % cols : cols;
        if (width)
            use_map(launch, narrow ? MM67_SM90_C_NARROW : map, &tensor,
                    by_columns ? MM67_SM90_WARP_ROWS : width,
                    by_columns ? width : MM67_SM90_WARP_ROWS);
    }
}

/* ---- The grid ---- */

/* On a long batch of small matrices, memory is about 6% faster for blocks that the hardware starts
 * in turn than for persistent ones. That costs some 3 microseconds, and does not pay where a matrix
 * takes more than two blocks, or most of the traffic is C. Tuned on an H100. */
static uint32_t clusters_to_start(const struct mm67_sm90_setup *u)
{
    enum { MOST_K_BLOCKS = 2, LEAST_L2S = 3, BLOCK_BYTES = 96 << 10 }; /* the last hide its start */
    const struct mm67_schedule *s = &u->schedule;
    const struct mm67_product *x = u->x;
    const double read = x->a.bytes + x->b.bytes, all = read + x->c.bytes,
                 blocks = (double)s->dp_tiles * u->cluster_size;
    if (u->ctas_per_sm == 1 || u->grouped || s->k_blocks > MOST_K_BLOCKS ||
        blocks > 2.0 * (double)x->problem.batch || read <= x->c.bytes ||
        all < LEAST_L2S * (double)x->target->l2_bytes)
        return s->clusters;
    return (uint32_t)fmax(ceil(s->dp_tiles / ceil(BLOCK_BYTES * blocks / all)), s->clusters);
}

/* As DenseScheduler would find them. It saves the GPU a quarter of a microsecond and costs the host
 * more, so only short products have it. */
static void list_first_work(struct mm67_sm90_tma_params *params, const struct mm67_sm90_setup *u)
{
    enum { MOST_K_BLOCKS = 24 };
    const struct mm67_config *c = u->config;
    const struct mm67_schedule *s = &u->schedule;
    if (s->clusters * u->cluster_size > MM67_SM90_LISTED_BLOCKS || s->dp_tiles > s->clusters ||
        s->stream_k_blocks || s->k_blocks > MOST_K_BLOCKS)
        return;
    params->common.lists_first_work = true;
    struct mm67_sm90_first_work *first = params->first_work;
    for (uint32_t cluster = 0; cluster < s->clusters; cluster++) {
        struct mm67_cursor cursor = mm67_schedule_start(s, cluster);
        const struct mm67_work work = mm67_schedule_next(s, &cursor);
        for (int32_t k = 0; k < c->cluster_k; k++)
            for (int32_t n = 0; n < c->cluster_n; n++)
                for (int32_t m = 0; m < c->cluster_m; m++)
                    *first++ = (struct mm67_sm90_first_work){
                        work.tile_m * c->cluster_m + m, work.tile_n * c->cluster_n + n,
                        work.product, work.first_k_block * c->cluster_k + k * work.k_blocks,
                        work.k_blocks};
    }
}

void mm67_sm90_bind(struct mm67_launch *launch, const struct mm67_config *config,
                    const struct mm67_product *x, void *workspace)
{
    const struct mm67_kernel *kernel = config->kernel;
    struct mm67_sm90_setup u;
    mm67_sm90_set_up(&u, config, x);
    u.schedule.clusters = clusters_to_start(&u);
    mm67_schedule_prepare(&u.schedule);

    const uint32_t threads = u.parts->loader == MM67_SM90_REALIGN
                                 ? MM67_SM90_REALIGN_THREADS(kernel->tile_m, kernel->tile_n)
                                 : MM67_SM90_THREADS(mm67_sm90_strips(&u) * MM67_SM90_WARP_ROWS);
    struct mm67_sm90_params *params = mm67_params_of(launch); /* each kernel's first member */
    *params = (struct mm67_sm90_params){
        .cluster_m_log2 = __builtin_ctz(config->cluster_m),
        .cluster_n_log2 = __builtin_ctz(config->cluster_n),
        .cluster_k = config->cluster_k,
        .cluster_size = u.cluster_size,
        .made_threads = threads - (u.parts->loader == MM67_SM90_SCALES ? 1 : 2) * 32,
        .gated = u.gated,
        .stages = u.stages,
        .by_stages = mm67_divider_of(u.stages),
        .by_cluster_k = mm67_divider_of(config->cluster_k),
        .a_bytes = u.a_bytes,
        .stage_bytes = u.a_bytes + u.b_bytes,
        .block_k = MM67_TMA_ROW_BYTES / x->a.element_bytes,
        .vectors_offset = u.vectors_offset,
        .schedule = u.schedule,
        .form = MM67_SM90_FORM(x->problem.a.type, x->a.mn_major + 2 * x->b.mn_major),
        .stagger = u.stagger,
        .pause_interval = u.pause_interval,
        .buffers = u.buffers,
        .buffer_bytes = u.buffer_bytes,
        .buffers_fit_strips = mm67_sm90_buffers_fit_strips(&u),
        .buffers_offset = u.buffers_offset,
        .c_streaming = u.c_streaming,
        .problem = x->problem,
        .scales_offset = u.scales_offset,
        .scales_bytes = u.scales_bytes,
        .groups_offset = u.groups_offset,
    };
    if (u.parts->loader == MM67_SM90_REALIGN)
        ((struct mm67_sm90_realign_params *)params)->realigned = 0;
    if (config->stream_k) {
        launch->nonce = &params->tag;
        params->arrivals = workspace;
        params->parts = (char *)workspace + mm67_sm90_arrivals_bytes(&u);
    }
    params->prefetch = mm67_prefetch_at_start(x, u.schedule.clusters * u.cluster_size);
    map_input(launch, &u, MM67_SM90_A);
    if (u.parts->loader != MM67_SM90_REALIGN && !u.grouped)
        list_first_work(mm67_params_of(launch), &u);
    if (u.parts->loader == MM67_SM90_PACKED) {
        mm67_sm90_bind_packed(launch, &u);
    } else {
        map_input(launch, &u, MM67_SM90_B);
        describe_output(params, &u);
    }
    if (params->c_mapped_cols > 0)
        map_output(launch, &u, &x->problem.c, MM67_SM90_C);
    if (params->c_mapped_cols > 0 && x->problem.addend.data)
        map_output(launch, &u, &x->problem.addend, MM67_SM90_ADDEND);
    launch->geometry = (struct mm67_geometry){.grid = {u.schedule.clusters * u.cluster_size},
                                              .block = {threads},
                                              .cluster = u.cluster_size,
                                              .shared_bytes = u.end,
                                              .overlap = true,
                                              .in_order = u.in_order};
}
