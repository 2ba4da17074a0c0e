/* Device memory for one call: the caller's workspace if it is large enough, else the pool's. */
#ifndef MM67_DEVICE_SCRATCH_H
#define MM67_DEVICE_SCRATCH_H

#include "device/pool.h"
#include "device/state.h"

/* The workspace, at any address, that holds `bytes` of scratch. */
static inline uint64_t mm67_workspace_for(uint64_t bytes)
{
    return bytes ? bytes + MM67_WORKSPACE_ALIGN - 1 : 0;
}

/* Ordered on the options' stream, and aligned to MM67_WORKSPACE_ALIGN. The GPU is current. Give it
 * back with mm67_pool_free. */
mm67_status mm67_scratch_take(struct mm67_allocation *scratch, struct mm67_gpu *gpu,
                              const mm67_options *options, uint64_t bytes);

#endif
