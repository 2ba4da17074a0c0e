/* Threads that copy between pageable memory and pinned buffers. They make no CUDA call.
 *
 * One thread copies at a fraction of the copy engine's speed, and the engine wants large chunks. If
 * each thread had chunks of its own, they would leave the cache before the engine took them. So all
 * work on the same chunk, the oldest, a small piece at a time. */
#ifndef MM67_STAGING_COPY_POOL_H
#define MM67_STAGING_COPY_POOL_H

#include "staging/chunk.h"

#include <pthread.h>

enum mm67_direction { MM67_UPLOAD, MM67_DOWNLOAD, MM67_DIRECTIONS };

enum {
    MM67_MOST_COPIERS = 16,
    MM67_STAGING_BUFFERS =
        10, /* each way; they keep the copy engine busy while a thread is off its core */
};

/* The copying of one staging buffer's chunk. */
struct mm67_copy_task {
    _Atomic int64_t untaken; /* pieces; who takes one may read the rest */
    _Atomic int64_t unfinished, serial;
    struct mm67_box box;
    struct mm67_cut pieces;
    char *buffer;
};

/* The calling thread is copiers[0]. The others live for one product. */
struct mm67_copy_pool {
    struct mm67_copy_task tasks[MM67_DIRECTIONS][MM67_STAGING_BUFFERS];
    struct mm67_copier {
        struct mm67_copy_pool *pool;
        pthread_t thread;
        bool started;
    } copiers[MM67_MOST_COPIERS];
    int size;
    bool cached; /* how it fills buffers; see mm67_box_fill */
    pthread_mutex_t lock;
    pthread_cond_t news;
    _Atomic int64_t posted; /* tasks; it changes under the lock, as does `stop` */
    _Atomic bool stop;
};

/* Starts as many threads as those bytes repay. */
void mm67_copy_pool_start(struct mm67_copy_pool *pool, double bytes);
/* Finishes the tasks that were posted. */
void mm67_copy_pool_stop(struct mm67_copy_pool *pool);

/* That staging buffer's last task must be done. */
void mm67_copy_pool_post(struct mm67_copy_pool *pool, enum mm67_direction direction, int index,
                         const struct mm67_box *box, char *buffer);

static inline bool mm67_copy_pool_has_done(const struct mm67_copy_pool *pool,
                                           enum mm67_direction direction, int index)
{
    return pool->tasks[direction][index].unfinished == 0;
}

/* Copies a piece on the calling thread; false if there is none to take. */
bool mm67_copy_pool_help(struct mm67_copy_pool *pool);

#endif
