#include "gpu/transfer.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Tuned on an H100 with PCIe 5 and 16 cores. */
enum {
    LANE_BYTES = 2 << 20,
    LEAST_CHUNK_BYTES = 256 << 10,
    DIRECT_CHUNK_BYTES = 16 << 20,
    BYTES_FOR_A_COPIER = 3 << 20, /* repays starting a thread */
    DIRECT_COPIERS = 4,           /* two each way keep both directions of the bus busy */
};

/* ---- Lanes, which take milliseconds to make and so are kept ---- */

static void destroy_lane(struct mm67_lane *lane)
{
    if (lane->stream)
        cudaStreamDestroy(lane->stream);
    if (lane->buffer)
        cudaFreeHost(lane->buffer);
    free(lane);
}

static cudaError_t take_lane(struct mm67_gpu *gpu, struct mm67_lane **taken)
{
    pthread_mutex_lock(&gpu->lock);
    *taken = gpu->idle_lanes;
    if (*taken)
        gpu->idle_lanes = (*taken)->next;
    pthread_mutex_unlock(&gpu->lock);
    if (*taken)
        return cudaSuccess;

    struct mm67_lane *lane = calloc(1, sizeof *lane);
    if (!lane)
        return cudaErrorMemoryAllocation;
    cudaError_t error = cudaStreamCreateWithFlags(&lane->stream, cudaStreamNonBlocking);
    if (error == cudaSuccess)
        error = cudaMallocHost(&lane->buffer, LANE_BYTES);
    if (error == cudaSuccess)
        *taken = lane;
    else
        destroy_lane(lane);
    return error;
}

static void return_lane(struct mm67_gpu *gpu, struct mm67_lane *lane)
{
    pthread_mutex_lock(&gpu->lock);
    lane->next = gpu->idle_lanes;
    gpu->idle_lanes = lane;
    pthread_mutex_unlock(&gpu->lock);
}

void mm67_lanes_destroy(struct mm67_gpu *gpu)
{
    while (gpu->idle_lanes) {
        struct mm67_lane *lane = gpu->idle_lanes;
        gpu->idle_lanes = lane->next;
        destroy_lane(lane);
    }
}

/* ---- The crew ---- */

/* Every other copier looks to downloads first, so that neither direction waits for the other. One
 * with a download in hand leaves the last chunks to those who have none. */
static bool take(struct mm67_copier *copier, struct mm67_job *job, const struct mm67_job *in_hand)
{
    struct mm67_crew *crew = copier->crew;
    const int preferred = (copier - crew->copiers) % 2 ? MM67_UPLOAD : MM67_DOWNLOAD;
    const int direction = crew->first[preferred] ? preferred : !preferred;
    struct mm67_transfer *t = crew->first[direction];
    if (!t || crew->stop || crew->error != cudaSuccess)
        return false;
    if (in_hand && in_hand->transfer->direction == MM67_DOWNLOAD && !t->next &&
        !crew->first[!direction] && t->chunks - t->taken < crew->planned_size)
        return false;
    job->transfer = t;
    job->index = t->taken++;
    if (t->taken == t->chunks)
        crew->first[direction] = t->next;
    return true;
}

static bool is_under_way(const struct mm67_job *job)
{
    return job->transfer && job->error == cudaSuccess;
}

/* Begins a chunk and finishes the one before; false if there was neither. The lock is held on entry
 * and on return. */
static bool work(struct mm67_copier *copier)
{
    struct mm67_crew *crew = copier->crew;
    struct mm67_job *next = &copier->jobs[copier->turn], *last = &copier->jobs[!copier->turn];
    const bool finishes = is_under_way(last), begins = take(copier, next, finishes ? last : NULL);
    if (!begins && !finishes)
        return false;

    pthread_mutex_unlock(&crew->lock);
    if (begins)
        next->error = mm67_job_begin(next);
    if (finishes)
        last->error = mm67_job_finish(last);
    pthread_mutex_lock(&crew->lock);

    if (finishes && last->error == cudaSuccess) {
        last->transfer->unfinished--;
        last->transfer = NULL;
    }
    if (crew->error == cudaSuccess)
        crew->error = last->error != cudaSuccess ? last->error : next->error;
    copier->turn = !copier->turn;
    return true;
}

static cudaError_t take_lanes(struct mm67_copier *copier)
{
    const cudaError_t error = take_lane(copier->crew->gpu, &copier->jobs[0].lane);
    return error == cudaSuccess ? take_lane(copier->crew->gpu, &copier->jobs[1].lane) : error;
}

/* One that cannot get its lanes leaves the work to the others. */
static void *run_copier(void *argument)
{
    struct mm67_copier *copier = argument;
    struct mm67_crew *crew = copier->crew;
    void *saved;
    if (mm67_gpu_enter(crew->gpu, &saved) != MM67_OK)
        return NULL;
    mm67_relax_capture();
    if (take_lanes(copier) == cudaSuccess) {
        pthread_mutex_lock(&crew->lock);
        for (bool worked; (worked = work(copier)) || !crew->stop;)
            if (!worked)
                pthread_cond_wait(&crew->work_or_stop, &crew->lock);
        pthread_mutex_unlock(&crew->lock);
    }
    mm67_gpu_leave(crew->gpu, saved);
    return NULL;
}

/* The caller's signals are for the caller's threads, but for those that a bad address raises. */
static void hire(struct mm67_crew *crew)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    for (; crew->size < crew->planned_size; crew->size++) {
        struct mm67_copier *copier = &crew->copiers[crew->size];
        copier->crew = crew;
        if (pthread_create(&copier->thread, NULL, run_copier, copier) != 0)
            break;
    }
    crew->hired = true;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static int count_copiers(double staged_bytes, double direct_bytes)
{
    const double direct = direct_bytes / DIRECT_CHUNK_BYTES;
    const double useful =
        staged_bytes / BYTES_FOR_A_COPIER + (direct < DIRECT_COPIERS ? direct : DIRECT_COPIERS);
    if (useful < 2)
        return 1;
    cpu_set_t allowed;
    const int cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
    const int most = (int)mm67_min(cores, MM67_MOST_COPIERS);
    return useful < most ? (int)useful : most;
}

mm67_status mm67_crew_start(struct mm67_crew *crew, struct mm67_gpu *gpu, double staged_bytes,
                            double direct_bytes)
{
    *crew = (struct mm67_crew){.gpu = gpu,
                               .copiers = {{.crew = crew}},
                               .size = 1,
                               .planned_size = count_copiers(staged_bytes, direct_bytes),
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .work_or_stop = PTHREAD_COND_INITIALIZER};
    return mm67_cuda_check(take_lanes(&crew->copiers[0]), "make a pinned buffer");
}

void mm67_crew_stop(struct mm67_crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    crew->stop = true;
    pthread_cond_broadcast(&crew->work_or_stop);
    work(&crew->copiers[0]);
    pthread_mutex_unlock(&crew->lock);
    for (int i = 0; i < crew->size; i++) {
        if (i > 0)
            pthread_join(crew->copiers[i].thread, NULL);
        for (int j = 0; j < 2; j++)
            if (crew->copiers[i].jobs[j].lane)
                return_lane(crew->gpu, crew->copiers[i].jobs[j].lane);
    }
}

static int64_t chunk_bytes(const struct mm67_crew *crew, const struct mm67_transfer *t)
{
    if (t->direct)
        return DIRECT_CHUNK_BYTES;
    const struct mm67_box *box = &t->box;
    const int64_t bytes = box->extent[0] * box->extent[1] * box->pitch * box->element_size;
    const int64_t share = bytes / crew->planned_size;
    return share < LEAST_CHUNK_BYTES ? LEAST_CHUNK_BYTES : mm67_min(share, LANE_BYTES);
}

void mm67_crew_submit(struct mm67_crew *crew, struct mm67_transfer *t)
{
    t->direct = t->direct && mm67_box_suits_engine(&t->box);
    mm67_transfer_cut(t, chunk_bytes(crew, t));
    t->taken = 0;
    t->unfinished = t->chunks;
    t->next = NULL;

    pthread_mutex_lock(&crew->lock);
    if (crew->first[t->direction])
        crew->last[t->direction]->next = t;
    else
        crew->first[t->direction] = t;
    crew->last[t->direction] = t;
    pthread_cond_broadcast(&crew->work_or_stop);
    pthread_mutex_unlock(&crew->lock);
}

bool mm67_crew_help(struct mm67_crew *crew)
{
    if (!crew->hired &&
        crew->planned_size > 1) /* only now, so that each has work as soon as it starts */
        hire(crew);
    pthread_mutex_lock(&crew->lock);
    const bool worked = work(&crew->copiers[0]);
    pthread_mutex_unlock(&crew->lock);
    return worked;
}

bool mm67_chunk_was_moved(const struct mm67_crew *crew, const struct mm67_transfer *transfer,
                          int64_t index, struct mm67_chunk *chunk)
{
    for (int i = 0; i < crew->size; i++)
        for (const struct mm67_job *job = crew->copiers[i].jobs; job < crew->copiers[i].jobs + 2;
             job++)
            if (job->transfer == transfer && job->index == index)
                return false;
    *chunk = mm67_chunk_of(transfer, index);
    return true;
}
