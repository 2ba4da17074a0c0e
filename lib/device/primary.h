/* A GPU's primary CUDA context, which the library shares with its caller, who may reset it. */
#ifndef MM67_DEVICE_PRIMARY_H
#define MM67_DEVICE_PRIMARY_H

#include "device/entry.h"

#include <pthread.h>
#include <stdatomic.h>

/* One for each GPU in use, for the life of the process. */
struct mm67_primary {
    int device;
    CUdevice handle;
    CUcontext context;
    uint64_t memory_bytes;
    /* Of the context in which the kernels are loaded. cudaDeviceReset destroys its streams, events
     * and memory, and the one that follows has another id. */
    _Atomic uint64_t id;
    struct mm67_code code;
    pthread_mutex_t lock;
    struct mm67_pool *pool; /* pool.c's */
    struct mm67_primary *next;
};

/* The device must exist. Starts no context. */
mm67_status mm67_primary_find(struct mm67_primary **primary, int device);

/* Whether the context of that id has not been reset. */
bool mm67_primary_is(const struct mm67_primary *primary, uint64_t id);

/* Makes the GPU current on this thread until mm67_primary_leave(primary, *saved), and loads the
 * kernels if the context is new. Fails after fork. */
mm67_status mm67_primary_enter(struct mm67_primary *primary, CUcontext *saved);
void mm67_primary_leave(const struct mm67_primary *primary, CUcontext saved);

/* The same for work on a stream. A green context of this GPU stays current, since the default
 * streams are then its own. */
mm67_status mm67_primary_enter_for_stream(struct mm67_primary *primary, CUcontext *saved);

/* Within those, for making what must outlive a green context. Ends in mm67_primary_leave. */
CUcontext mm67_primary_replace_green(const struct mm67_primary *primary);

/* Calls `visit` in a context of the GPU, and leaves none behind that was not there before. */
mm67_status mm67_primary_visit(struct mm67_primary *primary,
                               mm67_status (*visit)(int device, void *user), void *user);

#endif
