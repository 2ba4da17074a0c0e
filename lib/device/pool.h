/* A GPU's stream-ordered memory, which its contexts share. The GPU is current. Allocating and
 * freeing do not wait for it. */
#ifndef MM67_DEVICE_POOL_H
#define MM67_DEVICE_POOL_H

#include "device/primary.h"

struct mm67_allocation {
    void *data;
    /* Its source, if it needs freeing. */
    bool pooled;
    struct mm67_pool_block *block;
    cudaStream_t stream;
};

cudaError_t mm67_pool_allocate(struct mm67_allocation *x, struct mm67_primary *primary,
                               uint64_t bytes, cudaStream_t stream);

/* After the work that is now on its stream. A failure is a fault, which the stream reports. */
void mm67_pool_free(const struct mm67_allocation *x);

/* Gives idle memory beyond `kept` bytes back to the device. Memory is idle once the host has waited
 * for the stream on which it was freed. */
void mm67_pool_trim(struct mm67_primary *primary, uint64_t kept);

#endif
