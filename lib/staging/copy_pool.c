#include "staging/copy_pool.h"

#include "base/integers.h"
#include "device/threads.h"

#include <sched.h>
#include <stdatomic.h>
#include <time.h>

/* Tuned on an H100 with PCIe 5 and 16 cores. */
enum {
    PIECE_BYTES = 128 << 10,
    BYTES_FOR_A_COPIER = 3 << 20,   /* repays starting a thread */
    LEAST_CACHED_BYTES = 256 << 20, /* in a product; with fewer, each core's speed is the limit */
    PATIENCE_NANOSECONDS = 1000000, /* chunks come more often than a thread could wake for each */
};

static struct mm67_copy_task *oldest_task(struct mm67_copy_pool *pool,
                                          enum mm67_direction direction)
{
    struct mm67_copy_task *const all = pool->tasks[direction], *oldest = NULL;
    for (struct mm67_copy_task *task = all; task < all + MM67_STAGING_BUFFERS; task++)
        if (task->untaken > 0 && (!oldest || task->serial < oldest->serial))
            oldest = task;
    return oldest;
}

static bool copy_piece(struct mm67_copy_pool *pool, enum mm67_direction direction)
{
    for (struct mm67_copy_task *task; (task = oldest_task(pool, direction));) {
        int64_t untaken = task->untaken;
        if (untaken == 0 || !atomic_compare_exchange_weak(&task->untaken, &untaken, untaken - 1))
            continue;
        const struct mm67_chunk piece =
            mm67_box_chunk(&task->box, &task->pieces, task->pieces.chunks - untaken);
        if (direction == MM67_UPLOAD)
            mm67_box_fill(&piece.box, task->buffer + piece.offset, pool->cached);
        else
            mm67_box_drain(&piece.box, task->buffer + piece.offset);
        task->unfinished--;
        return true;
    }
    return false;
}

/* Every other copier looks to downloads first, so that neither direction waits for the other. */
static bool work(struct mm67_copy_pool *pool, int index)
{
    return copy_piece(pool, index % 2) || copy_piece(pool, (index + 1) % 2);
}

static int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void await_news(struct mm67_copy_pool *pool, int64_t posted)
{
    for (const int64_t start = nanoseconds(); nanoseconds() - start < PATIENCE_NANOSECONDS;
         sched_yield())
        if (pool->posted != posted || pool->stop)
            return;
    pthread_mutex_lock(&pool->lock);
    while (pool->posted == posted && !pool->stop)
        pthread_cond_wait(&pool->news, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

static void *run_copier(void *argument);

/* One that cannot start leaves the work to the others. */
static void start_copier(struct mm67_copy_pool *pool, int index)
{
    if (index >= pool->size)
        return;
    struct mm67_copier *copier = &pool->copiers[index];
    copier->pool = pool;
    copier->started = pthread_create(&copier->thread, NULL, run_copier, copier) == 0;
}

/* Each starts two more, so that the calling thread is soon free to keep the copy engine busy. */
static void *run_copier(void *argument)
{
    const struct mm67_copier *copier = argument;
    struct mm67_copy_pool *pool = copier->pool;
    const int index = (int)(copier - pool->copiers);
    start_copier(pool, 2 * index);
    start_copier(pool, 2 * index + 1);
    while (!pool->stop) {
        const int64_t posted = pool->posted;
        if (!work(pool, index))
            await_news(pool, posted);
    }
    return NULL;
}

static int count_copiers(double bytes)
{
    const double useful = bytes / BYTES_FOR_A_COPIER;
    if (useful < 2)
        return 1;
    const int most = (int)mm67_min(mm67_count_cores(), MM67_MOST_COPIERS);
    return useful < most ? (int)useful : most;
}

void mm67_copy_pool_start(struct mm67_copy_pool *pool, double bytes)
{
    *pool = (struct mm67_copy_pool){.size = count_copiers(bytes),
                                    .cached = bytes >= LEAST_CACHED_BYTES,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .news = PTHREAD_COND_INITIALIZER};
    if (pool->size == 1)
        return;
    const sigset_t before = mm67_block_signals();
    start_copier(pool, 1);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void mm67_copy_pool_stop(struct mm67_copy_pool *pool)
{
    while (mm67_copy_pool_help(pool))
        continue;
    pthread_mutex_lock(&pool->lock);
    pool->stop = true;
    pthread_cond_broadcast(&pool->news);
    pthread_mutex_unlock(&pool->lock);
    /* A copier is joined after the one that started it. */
    for (int i = 1; i < pool->size; i++)
        if (pool->copiers[i].started)
            pthread_join(pool->copiers[i].thread, NULL);
}

void mm67_copy_pool_post(struct mm67_copy_pool *pool, enum mm67_direction direction, int index,
                         const struct mm67_box *box, char *buffer)
{
    struct mm67_copy_task *task = &pool->tasks[direction][index];
    task->box = *box;
    task->pieces = mm67_box_cut(box, PIECE_BYTES);
    task->buffer = buffer;
    task->serial = pool->posted;
    task->unfinished = task->pieces.chunks;
    task->untaken = task->pieces.chunks;

    pthread_mutex_lock(&pool->lock);
    pool->posted++;
    pthread_cond_broadcast(&pool->news);
    pthread_mutex_unlock(&pool->lock);
}

bool mm67_copy_pool_help(struct mm67_copy_pool *pool)
{
    return work(pool, 0);
}
