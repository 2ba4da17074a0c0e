/* How a family starts its kernels. Needs no CUDA header, so that lib/plan/ builds without one. */
#ifndef MM67_DEVICE_LAUNCH_H
#define MM67_DEVICE_LAUNCH_H

#include "plan/kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

struct mm67_gpu; /* one context's device */

/* A planned product on its way to the device, which is current. */
struct mm67_call {
    const struct mm67_problem *problem;
    const struct mm67_target *target;
    struct mm67_gpu *gpu;
    void *stream;
    void *workspace;          /* as much as the estimate asked for, with any contents */
    struct mm67_notes *notes; /* plan/plan.h; may be NULL */
};

/* A __global__ function that takes one struct by value. MM67_KERNEL (kernels/common/entry.cuh)
 * defines both. */
struct mm67_entry {
    const void *function;
    const char *symbol;
    bool needs_sm90a;
};

struct mm67_geometry {
    uint32_t grid[3], block[3]; /* 0 counts as 1 */
    uint32_t cluster;           /* blocks along x; 0 or 1 for none */
    uint32_t shared_bytes;      /* dynamic, up to the target's shared_per_block */
    /* The kernel calls wait_for_prior_grids() before it reads or writes global memory, so it may
     * start while its predecessor drains. Ignored where code_arch is below 90. */
    bool overlap;
};

mm67_status mm67_launch(const struct mm67_call *call, struct mm67_entry *entry,
                        const struct mm67_geometry *geometry, const void *params);

#ifdef __cplusplus
}
#endif

#endif
