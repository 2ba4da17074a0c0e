#include "staging/copy_pool.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

/* Tuned on an H100 with PCIe 5 and 16 cores. */
enum {
    PIECE_BYTES = 128 << 10,
    BYTES_FOR_A_COPIER = 3 << 20,   /* repays starting a thread */
    LEAST_CACHED_BYTES = 256 << 20, /* in a product; with fewer, each core's speed is the limit */
    PATIENCE_NANOSECONDS = 1000000, /* chunks come more often than a thread could wake for each */
};

static struct mm67_errand *oldest_errand(struct mm67_crew *crew, enum mm67_direction direction)
{
    struct mm67_errand *const all = crew->errands[direction], *oldest = NULL;
    for (struct mm67_errand *errand = all; errand < all + MM67_LANES; errand++)
        if (errand->untaken > 0 && (!oldest || errand->serial < oldest->serial))
            oldest = errand;
    return oldest;
}

static bool copy_piece(struct mm67_crew *crew, enum mm67_direction direction)
{
    for (struct mm67_errand *errand; (errand = oldest_errand(crew, direction));) {
        int64_t untaken = errand->untaken;
        if (untaken == 0 || !atomic_compare_exchange_weak(&errand->untaken, &untaken, untaken - 1))
            continue;
        const struct mm67_chunk piece =
            mm67_box_chunk(&errand->box, &errand->pieces, errand->pieces.chunks - untaken);
        if (direction == MM67_UPLOAD)
            mm67_box_fill(&piece.box, errand->buffer + piece.offset, crew->cached);
        else
            mm67_box_drain(&piece.box, errand->buffer + piece.offset);
        errand->unfinished--;
        return true;
    }
    return false;
}

/* Every other copier looks to downloads first, so that neither direction waits for the other. */
static bool work(struct mm67_crew *crew, int index)
{
    return copy_piece(crew, index % 2) || copy_piece(crew, (index + 1) % 2);
}

static int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void await_news(struct mm67_crew *crew, int64_t posted)
{
    for (const int64_t start = nanoseconds(); nanoseconds() - start < PATIENCE_NANOSECONDS;
         sched_yield())
        if (crew->posted != posted || crew->stop)
            return;
    pthread_mutex_lock(&crew->lock);
    while (crew->posted == posted && !crew->stop)
        pthread_cond_wait(&crew->news, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}

static void *run_copier(void *argument);

/* One that cannot start leaves the work to the others. */
static void hire(struct mm67_crew *crew, int index)
{
    if (index >= crew->size)
        return;
    struct mm67_copier *copier = &crew->copiers[index];
    copier->crew = crew;
    copier->started = pthread_create(&copier->thread, NULL, run_copier, copier) == 0;
}

/* Each starts two more, so that the calling thread is soon free to keep the bus busy. */
static void *run_copier(void *argument)
{
    const struct mm67_copier *copier = argument;
    struct mm67_crew *crew = copier->crew;
    const int index = (int)(copier - crew->copiers);
    hire(crew, 2 * index);
    hire(crew, 2 * index + 1);
    while (!crew->stop) {
        const int64_t posted = crew->posted;
        if (!work(crew, index))
            await_news(crew, posted);
    }
    return NULL;
}

static int count_copiers(double bytes)
{
    const double useful = bytes / BYTES_FOR_A_COPIER;
    if (useful < 2)
        return 1;
    cpu_set_t allowed;
    const int cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
    const int most = (int)mm67_min(cores, MM67_MOST_COPIERS);
    return useful < most ? (int)useful : most;
}

void mm67_crew_start(struct mm67_crew *crew, double bytes)
{
    *crew = (struct mm67_crew){.size = count_copiers(bytes),
                               .cached = bytes >= LEAST_CACHED_BYTES,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .news = PTHREAD_COND_INITIALIZER};
    if (crew->size == 1)
        return;
    /* The caller's signals are for the caller's threads, but for those that a bad address raises.
     */
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    hire(crew, 1);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void mm67_crew_stop(struct mm67_crew *crew)
{
    while (mm67_crew_help(crew))
        continue;
    pthread_mutex_lock(&crew->lock);
    crew->stop = true;
    pthread_cond_broadcast(&crew->news);
    pthread_mutex_unlock(&crew->lock);
    /* A copier is joined after the one that started it. */
    for (int i = 1; i < crew->size; i++)
        if (crew->copiers[i].started)
            pthread_join(crew->copiers[i].thread, NULL);
}

void mm67_crew_post(struct mm67_crew *crew, enum mm67_direction direction, int lane,
                    const struct mm67_box *box, char *buffer)
{
    struct mm67_errand *errand = &crew->errands[direction][lane];
    errand->box = *box;
    errand->pieces = mm67_box_cut(box, PIECE_BYTES);
    errand->buffer = buffer;
    errand->serial = crew->posted;
    errand->unfinished = errand->pieces.chunks;
    errand->untaken = errand->pieces.chunks;

    pthread_mutex_lock(&crew->lock);
    crew->posted++;
    pthread_cond_broadcast(&crew->news);
    pthread_mutex_unlock(&crew->lock);
}

bool mm67_crew_help(struct mm67_crew *crew)
{
    return work(crew, 0);
}
