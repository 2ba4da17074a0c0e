#include "kernels/multistage/dmma_tma.h"
#include "kernels/multistage/policy.h"
#include "kernels/multistage/tiles.def"

/* Beyond this k, L2 would lose the old C before it was needed, and its wait matters little. */
enum { MAX_PREFETCH_K = 512 };

static struct mm67_panel panel_of(const struct mm67_input *x)
{
    const int64_t size = x->element_bytes;
    struct mm67_panel panel = {
        .data = x->data,
        .extent = x->lines,
        .x_stride = x->line_stride * size,
        .k_stride = x->k_stride * size,
        .batch_stride = x->batch_stride * (x->has_pointers ? (int64_t)sizeof(void *) : size),
        .line_stride = x->pitch,
        .element_stride = (x->mn_major ? x->line_stride : x->k_stride) * size,
        .k_major = !x->mn_major,
        .dense = mm67_multistage_is_dense(x),
        .has_pointers = x->has_pointers,
        .offset = x->offset * size};
    panel.end = panel.data + (x->batch - 1) * panel.batch_stride + (x->lines - 1) * panel.x_stride +
                (x->k - 1) * panel.k_stride + size;
    /* Unlike TMA, these loaders take a pitch of 0. */
    const uint64_t starts = x->has_pointers ? 0 : (uintptr_t)x->data | (uint64_t)panel.batch_stride;
    panel.aligned = panel.dense && (starts | (uint64_t)x->pitch) % MM67_VECTOR_BYTES == 0;
    return panel;
}

/* Memory takes C best in whole rows, but each raster group reads all of B again. */
static uint32_t raster_log2_of(const struct mm67_product *x)
{
    return mm67_stays_in_l2(&x->b, x->target) ? 1 : __builtin_ctz(MM67_MULTISTAGE_RASTER_GROUP);
}

static struct mm67_multistage_params params_of(const struct mm67_config *config,
                                               const struct mm67_product *x,
                                               const struct mm67_multistage_cut *cut,
                                               void *workspace)
{
    const struct mm67_kernel *kernel = config->kernel;
    const struct mm67_problem *p = &x->problem;
    const uint32_t tiles_m = (uint32_t)mm67_ceil_div(p->m, kernel->tile_m),
                   tiles_n = (uint32_t)mm67_ceil_div(p->n, kernel->tile_n);
    const uint32_t raster_log2 = raster_log2_of(x);
    return (struct mm67_multistage_params){
        .problem = *p,
        .a = panel_of(&x->a),
        .b = panel_of(&x->b),
        .tile_m = kernel->tile_m,
        .tile_n = kernel->tile_n,
        .tiles_m = tiles_m,
        .tiles_n = tiles_n,
        .raster_log2 = raster_log2,
        .triangle = p->structure[MM67_C] & MM67_TRIANGLE,
        .triangle_tiles = (uint32_t)(p->structure[MM67_C] ? cut->tiles / p->batch : 0),
        .stair = (uint32_t)mm67_stair_of(kernel, p),
        .pair_bits = !!(p->structure[MM67_C] & MM67_PAIRED),
        .dp_tiles = (uint32_t)(cut->tiles - cut->split_tiles),
        .split_tiles = (uint32_t)cut->split_tiles,
        .splits = (uint32_t)cut->splits,
        .cluster_k = (uint32_t)mm67_max(config->cluster_k, 1),
        .split_k = kernel->tile_k * (config->cluster_k > 1
                                         ? (int32_t)mm67_ceil_div(cut->k_blocks, config->cluster_k)
                                         : config->tail_k),
        .by_parts = mm67_divider_of(
            (uint32_t)(config->cluster_k > 1 ? config->cluster_k : cut->split_tiles)),
        .by_matrix = mm67_divider_of(tiles_m * tiles_n),
        .by_tiles_n = mm67_divider_of(tiles_n),
        .by_last_height = mm67_divider_of(tiles_m % (1u << raster_log2)),
        .partials = workspace,
        .one = 1,
        .prefetches_c = p->beta != 0 && p->k <= MAX_PREFETCH_K && p->c.type == p->a.type &&
                        !(x->traits & MM67_OUTPUT_POINTERS),
        .linear = x->linear,
        .vector_c = mm67_multistage_stores_runs(x),
        .roomy = 2 * (cut->tiles + cut->split_tiles * (cut->splits - 1)) <= cut->places,
        .has_gate = p->gate,
        .plain = {x->linear && p->beta == 0 && !p->device_alpha, (float)p->alpha, p->alpha, p->c},
    };
}

/* TMA counts words. `lines` counts complex ones if there are two parts. */
static void request_map(struct mm67_launch *launch, struct mm67_tensor_map *map,
                        const struct mm67_input *x, int64_t lines, int64_t parts)
{
    const int64_t size = x->element_bytes / 4;
    const struct mm67_tensor words = {.data = x->data,
                                      .cols = size * (x->mn_major ? lines * parts : x->k),
                                      .rows = x->mn_major ? x->k / parts : lines,
                                      .batch = x->batch,
                                      .row_stride = x->pitch,
                                      .batch_stride = x->batch_stride * x->element_bytes,
                                      .element_bytes = 4,
                                      .swizzle = size == 2 ? MM67_SWIZZLE_ROWS : MM67_SWIZZLE_NONE};
    mm67_request_map(launch, map, &words, size * MM67_DMMA_BOX, MM67_DMMA_BOX / parts);
}

#define DECLARE(name, ...)                                                                         \
    extern struct mm67_entry mm67_##name##_entry, mm67_##name##_cf32_entry,                        \
        mm67_##name##_cf64_entry;
MM67_DMMA_TMA_TILES(DECLARE)

/* The kernel with the same tile for complex inputs whose parts have that type. */
static const struct mm67_entry *complex_entry(const struct mm67_entry *real, mm67_type type)
{
#define ENTRIES(name, ...)                                                                         \
    {MM67_IF_SM90A(&mm67_##name##_entry), MM67_IF_SM90A(&mm67_##name##_cf32_entry),                \
     MM67_IF_SM90A(&mm67_##name##_cf64_entry)},
    static const struct {
        const struct mm67_entry *real, *cf32, *cf64;
    } all[] = {MM67_DMMA_TMA_TILES(ENTRIES)};
    int i = 0;
    while (i + 1 < MM67_COUNT(all) && all[i].real != real)
        i++;
    return type == MM67_F32 ? all[i].cf32 : all[i].cf64;
}

static struct mm67_multistage_params *bind_maps(struct mm67_launch *launch,
                                                const struct mm67_product *x)
{
    struct mm67_dmma_tma_params *params = mm67_params_of(launch);
    const int64_t parts = x->traits & MM67_COMPLEX_INPUTS ? 2 : 1;
    request_map(launch, &params->a, &x->a, x->a.lines, parts);
    request_map(launch, &params->b, &x->b, x->b.lines / parts, parts);
    params->factor[0] = x->problem.alpha;
    params->factor[1] = x->problem.alpha_imag;
    if (parts == 2)
        launch->entry = complex_entry(launch->entry, x->problem.a.type);
    return &params->tiled;
}

void mm67_multistage_bind(struct mm67_launch *launch, const struct mm67_config *config,
                          const struct mm67_product *x, void *workspace)
{
    const struct mm67_multistage_tile *tile = config->kernel->variant;
    const struct mm67_multistage_cut cut = mm67_multistage_cut_of(config, x);
    struct mm67_multistage_params *params =
        tile->loaders && !config->fixup ? bind_maps(launch, x) : mm67_params_of(launch);
    *params = params_of(config, x, &cut, workspace);
    if (x->problem.alpha_imag != 0) /* the kernel has applied it to the sums */
        params->problem.alpha = params->plain.alpha_f64 = params->plain.alpha_f32 = 1;
    if (config->fixup) {
        mm67_multistage_bind_fixup(launch, x);
        return;
    }
    const int64_t ctas =
        mm67_ceil_div(params->dp_tiles + cut.split_tiles * cut.splits, tile->teams) *
        params->cluster_k;
    params->prefetch = mm67_prefetch_at_start(x, ctas);
    /* Clusters leave some SMs idle, so the others must hold as much as in a larger grid. */
    const int64_t load = params->cluster_k == 1
                             ? ctas
                             : mm67_ceil_div(cut.tiles, x->target->clusters_of[params->cluster_k]) *
                                   x->target->sm_count;
    launch->geometry = (struct mm67_geometry){
        .grid = {(uint32_t)ctas},
        .block = {(uint32_t)tile->threads},
        .cluster = params->cluster_k,
        .shared_bytes = mm67_spreading_bytes(
            x->target, mm67_multistage_shared_bytes(tile, x->target), tile->blocks, load),
        .overlap = true};
}
