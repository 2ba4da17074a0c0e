/* Moving tiles between host and device on several threads.
 *
 * One thread copies pageable memory at a fraction of the bus's speed. So a tile is cut into chunks,
 * and each thread of a crew takes one chunk at a time through its own lane: a small pinned buffer,
 * which stays in cache, and a stream. A thread waits for its own chunk, while the others keep the
 * bus busy; so a transfer that is done needs no further synchronisation. */
#ifndef MM67_GPU_TRANSFER_H
#define MM67_GPU_TRANSFER_H

#include "gpu/runtime.h"
#include "plan/tiling.h"

enum { MM67_MOST_COPIERS = 16 };
enum mm67_direction { MM67_UPLOAD, MM67_DOWNLOAD };

struct mm67_transfer {
    struct mm67_box box;
    char *device;
    enum mm67_direction direction;
    bool direct; /* the host memory is pinned, and need not pass through a lane's buffer */

    /* The rest is the crew's. */
    int64_t chunk[3], count[3]; /* a chunk's extents; chunks along each */
    int64_t chunks, taken;
    _Atomic int64_t unfinished;
    struct mm67_transfer *next;
};

struct mm67_copier {
    struct mm67_crew *crew;
    struct mm67_lane *lane;
    pthread_t thread;
    const struct mm67_transfer *failed; /* with `failed_chunk`, where it stopped */
    int64_t failed_chunk;
};

/* The calling thread is copiers[0]. The others live for one product. */
struct mm67_crew {
    struct mm67_gpu *gpu;
    struct mm67_copier copiers[MM67_MOST_COPIERS];
    int size, wanted;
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
/* Moves one chunk on the calling thread; false if none is waiting. */
bool mm67_crew_help(struct mm67_crew *crew);

static inline bool mm67_transfer_is_done(const struct mm67_transfer *transfer)
{
    return transfer->unfinished == 0;
}

/* A part of a transfer's box. */
struct mm67_chunk {
    int64_t first[3], extent[3];
};

/* After the crew has stopped: whether the index-th chunk, of `taken`, was moved, and where it is.
 */
bool mm67_chunk_was_moved(const struct mm67_crew *crew, const struct mm67_transfer *transfer,
                          int64_t index, struct mm67_chunk *chunk);

/* Frees the lanes that the GPU keeps between products. */
void mm67_lanes_destroy(struct mm67_gpu *gpu);

#endif
