/* What an mm67_context keeps of its GPU. */
#ifndef MM67_DEVICE_STATE_H
#define MM67_DEVICE_STATE_H

#include "device/gpu.h"
#include "device/primary.h"

enum { MM67_KNOWN_GREENS = 16 };

struct mm67_gpu {
    struct mm67_primary *primary;
    int device_count;
    struct mm67_target target; /* the whole GPU, or what MPS or MIG leaves of it */

    pthread_mutex_t lock; /* for the rest */
    /* The green contexts that were met last. */
    struct mm67_green_target {
        uint64_t id;
        struct mm67_target target;
    } greens[MM67_KNOWN_GREENS];
    unsigned greens_met;
    struct mm67_copy_engine *idle_engines; /* transfer.c's */
};

/* The SMs that the stream's kernels can have. The GPU is current. */
struct mm67_target mm67_target_of_stream(struct mm67_gpu *gpu, void *stream);

/* Reads gpu->target. The GPU is current. */
mm67_status mm67_target_read(struct mm67_gpu *gpu);

#endif
