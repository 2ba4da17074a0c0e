#include "kernels/sm90/packed/policy.h"

_Static_assert(sizeof(struct mm67_sm90_packed_params) <= MM67_MAX_PARAMS,
               "the most that a kernel may take");

enum { SWIZZLE_PERIOD = MM67_SM90_ROW_GROUP * MM67_TMA_ROW_BYTES };

/* In k blocks, tuned on an H100. These keep memory busy; more only make its queues long and uneven,
 * and the grid waits for the block that was served last. */
enum { LEAST_STAGES = 3, MOST_STAGES = 5, PREFETCHED = 1 };

bool mm67_sm90_lay_out_packed(struct mm67_sm90_setup *u)
{
    const struct mm67_problem *p = &u->x->problem;
    const int32_t column = MM67_PACKED_CODE_BYTES + mm67_entries_bytes(&p->packing);
    const int32_t groups = mm67_sm90_groups_bytes(u);
    u->a_bytes = u->kernel->tile_m * 2 * MM67_TMA_ROW_BYTES;
    /* The second run's entries may start inside TMA's 16 bytes. */
    const int32_t slack = u->x->traits & MM67_GATED && p->n / 2 % 4 ? 2 * MM67_TMA_ALIGN : 0;
    u->b_bytes = (int32_t)mm67_round_up(u->kernel->tile_n * column + slack, SWIZZLE_PERIOD);
    u->stages =
        (int32_t)mm67_min((u->x->target->shared_per_block - MM67_SM90_CONTROL_BYTES - groups) /
                              (u->a_bytes + u->b_bytes),
                          MOST_STAGES);
    u->buffers_offset = u->groups_offset =
        MM67_SM90_CONTROL_BYTES + u->stages * (u->a_bytes + u->b_bytes);
    u->end = u->groups_offset + groups;
    return u->stages >= LEAST_STAGES &&
           u->kernel->tile_m % (u->config->cluster_n * MM67_SM90_ROW_GROUP) == 0;
}

/* Without gating, it stores whole words. */
static bool only_rounds(const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    const int64_t first = (int64_t)((uintptr_t)p->c.data / sizeof(uint16_t));
    return mm67_only_rounds(x) && (x->traits & MM67_GATED ||
                                   (first | p->n | p->c.row_stride | p->c.batch_stride) % 2 == 0);
}

/* `skipped` bytes of entries come before the second run's, and both runs load as many. */
static struct mm67_sm90_run_bytes bytes_of(int64_t cols, int64_t entries_bytes, int64_t skipped)
{
    return (struct mm67_sm90_run_bytes){
        (uint32_t)cols * MM67_PACKED_CODE_BYTES,
        (uint32_t)mm67_round_up(skipped + cols * entries_bytes, MM67_TMA_ALIGN)};
}

static void describe_weights(struct mm67_sm90_packed_params *params,
                             const struct mm67_sm90_setup *u)
{
    const struct mm67_problem *p = &u->x->problem;
    const struct mm67_packed_column first = mm67_packed_column_at(&p->b, &p->packing, 0, 0, 0);
    const int64_t cols = mm67_c_cols(p), run = u->kernel->tile_n >> params->gated;
    const int64_t entries = mm67_entries_bytes(&p->packing),
                  skipped = params->gated * cols * entries % MM67_TMA_ALIGN;
    params->codes = (const char *)first.codes;
    params->entries = (const char *)first.entries;
    params->k_block_bytes = mm67_k_block_bytes(&p->packing);
    params->matrix_bytes = p->b.batch_stride;
    params->entries_bytes = (uint32_t)entries;
    params->edge_at = (uint32_t)((cols - 1) / run * run);
    params->last_k_block = (uint32_t)mm67_sm90_k_blocks(u->x) - 1;
    params->inner = bytes_of(run, entries, skipped);
    params->edge = bytes_of(cols - params->edge_at, entries, skipped);
    params->codes_distance = cols * MM67_PACKED_CODE_BYTES;
    params->entries_distance = cols * entries - skipped;
    params->entries_at[0] = (uint32_t)(u->a_bytes + u->kernel->tile_n * MM67_PACKED_CODE_BYTES);
    params->entries_at[1] = params->entries_at[0] + params->inner.entries + (uint32_t)skipped;
}

void mm67_sm90_bind_packed(struct mm67_launch *launch, const struct mm67_sm90_setup *u)
{
    struct mm67_sm90_packed_params *params = mm67_params_of(launch);
    struct mm67_sm90_params *common = &params->tma.common;
    common->block_k = MM67_PACKED_K;
    common->inputs[MM67_SM90_A].inner.bytes *= 2;
    common->inputs[MM67_SM90_A].edge.bytes *= 2;
    common->inputs[MM67_SM90_B] = (struct mm67_sm90_input){
        .sharers = 1,
        .streaming = u->grouped ? u->x->problem.m <= u->x->problem.batch * u->kernel->tile_m
                                : u->b_streaming};
    params->gated = (u->x->traits & MM67_GATED) != 0;
    params->prefetched = common->lists_first_work ? PREFETCHED : 0;
    params->only_rounds = only_rounds(u->x);
    params->alpha = (float)u->x->problem.alpha;
    mm67_decoding_of(&params->decoding, &u->x->problem, false);
    describe_weights(params, u);
}
