#include "kernels/packed/packed.h"
#include "kernels/packed/params.h"
#include "kernels/passes/passes.h"

extern struct mm67_entry mm67_packed_decode_entry;

static struct mm67_decode_params params_of(const struct mm67_problem *p, void *workspace)
{
    const int64_t k_blocks = mm67_ceil_div(p->k, MM67_PACKED_K), depth = k_blocks * MM67_PACKED_K;
    const int64_t batch = p->b.batch_stride ? p->batch : 1;
    return (struct mm67_decode_params){p->b,
                                       {workspace, p->k > 1, p->n > 1 ? depth : 0,
                                        batch > 1 ? p->n * depth : 0, p->a.type, MM67_MEMORY_DEVICE,
                                        0},
                                       p->packing,
                                       k_blocks,
                                       p->n,
                                       batch};
}

struct mm67_decoded mm67_decoded_of(const struct mm67_problem *p, const struct mm67_target *target,
                                    void *workspace)
{
    const double launch = 2.5, sm_bytes = 11e3; /* microseconds, and bytes in one; on an H100 */
    const struct mm67_decode_params params = params_of(p, workspace);
    const uint64_t bytes =
        mm67_scratch_bytes(params.batch, p->n, params.k_blocks, sizeof(uint16_t) * MM67_PACKED_K);
    return (struct mm67_decoded){params.to, bytes,
                                 launch + (double)bytes / sm_bytes / target->sm_count};
}

static void bind(struct mm67_launch *launch, const struct mm67_config *config,
                 const struct mm67_product *x, void *workspace)
{
    (void)config;
    const struct mm67_decode_params params = params_of(&x->problem, workspace);
    *(struct mm67_decode_params *)mm67_params_of(launch) = params;
    launch->geometry = (struct mm67_geometry){
        .grid = {(uint32_t)mm67_ceil_div(params.n, MM67_DECODE_COLS),
                 (uint32_t)mm67_min(mm67_ceil_div(params.k_blocks, MM67_DECODE_DEPTH),
                                    MM67_MOST_GRID_YZ),
                 (uint32_t)mm67_min(params.batch, MM67_MOST_GRID_YZ)},
        .block = {MM67_DECODE_COLS * 16},
        .overlap = true};
}

static const struct mm67_family family = {.bind = bind};
const struct mm67_kernel mm67_decode_pass = {"decode", &family,
                                             .entry = MM67_IF_CUDA(&mm67_packed_decode_entry)};
