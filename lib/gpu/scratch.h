/* Device memory for one call: the caller's workspace if it is large enough, else the pool's. */
#ifndef MM67_GPU_SCRATCH_H
#define MM67_GPU_SCRATCH_H

#include "gpu/runtime.h"

struct mm67_scratch {
    void *data; /* aligned to MM67_WORKSPACE_ALIGN; NULL for 0 bytes */
    bool pooled;
};

/* The workspace, at any address, that holds `bytes` of scratch. */
static inline uint64_t mm67_workspace_for(uint64_t bytes)
{
    return bytes ? bytes + MM67_WORKSPACE_ALIGN - 1 : 0;
}

/* Both are ordered on the options' stream. The GPU is current. */
mm67_status mm67_scratch_take(struct mm67_scratch *scratch, struct mm67_gpu *gpu,
                              const mm67_options *options, uint64_t bytes);
void mm67_scratch_return(struct mm67_scratch scratch, const mm67_options *options);

/* Gives the pool's idle memory back to the device. */
void mm67_pool_trim(struct mm67_gpu *gpu);

#endif
