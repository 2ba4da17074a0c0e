/* Moving tiles between host and device on several threads.
 *
 * One thread copies pageable memory at a fraction of the bus's speed. So a tile is cut into chunks,
 * which the threads of a crew take in turn. Each has two lanes, a lane being a small pinned buffer
 * and a stream, and copies in one while the bus serves the other. A thread waits for its own
 * chunks, so a transfer that is done needs no further synchronisation. */
#ifndef MM67_GPU_TRANSFER_H
#define MM67_GPU_TRANSFER_H

#include "gpu/chunk.h"

enum { MM67_MOST_COPIERS = 16 };

struct mm67_copier {
    struct mm67_crew *crew;
    pthread_t thread;
    struct mm67_job jobs[2]; /* one for each lane; a job that failed stays here */
    int turn;                /* the lane for the next chunk */
};

/* The calling thread is copiers[0]. The others live for one product. */
struct mm67_crew {
    struct mm67_gpu *gpu;
    struct mm67_copier copiers[MM67_MOST_COPIERS];
    int size, planned_size;
    bool hired;
    pthread_mutex_t lock;
    pthread_cond_t work_or_stop;
    struct mm67_transfer *first[2], *last[2]; /* a queue for each direction */
    bool stop;
    _Atomic(cudaError_t) error; /* the first; no chunk is taken after it */
};

/* Gathers a crew to suit the bytes that will pass through buffers and the bytes that will not. */
mm67_status mm67_crew_start(struct mm67_crew *crew, struct mm67_gpu *gpu, double staged_bytes,
                            double direct_bytes);
/* Finishes the chunks that have been taken, and abandons the rest. */
void mm67_crew_stop(struct mm67_crew *crew);

/* The transfer must stay where it is until it is done or the crew has stopped. */
void mm67_crew_submit(struct mm67_crew *crew, struct mm67_transfer *transfer);
/* Does a chunk's worth of work on the calling thread; false if there is none. */
bool mm67_crew_help(struct mm67_crew *crew);

static inline bool mm67_transfer_is_done(const struct mm67_transfer *transfer)
{
    return transfer->unfinished == 0;
}

/* Once the crew has stopped: whether chunk `index`, of `taken`, was moved, and where it is. */
bool mm67_chunk_was_moved(const struct mm67_crew *crew, const struct mm67_transfer *transfer,
                          int64_t index, struct mm67_chunk *chunk);

/* Frees the lanes that the GPU keeps between products. */
void mm67_lanes_destroy(struct mm67_gpu *gpu);

#endif
