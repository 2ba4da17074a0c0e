#include "gpu/transfer.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Tuned on an H100 with PCIe 5 and 16 cores. */
enum {
    LANE_BYTES = 2 << 20,
    LEAST_CHUNK_BYTES = 256 << 10,
    DIRECT_CHUNK_BYTES = 16 << 20,
    BYTES_FOR_A_COPIER = 3 << 20, /* repays starting a thread */
    DIRECT_COPIERS = 4,           /* two each way keep both directions of the bus busy */
    LEAST_DIRECT_LINE_BYTES = 512,
};

/* ---- Lanes, which take milliseconds to make and so are kept ---- */

struct mm67_lane {
    cudaStream_t stream;
    void *buffer;
    struct mm67_lane *next;
};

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

/* ---- One chunk ---- */

/* Chunks are whole matrices, whole lines or parts of a line, and so contiguous on the device. */
static void cut(struct mm67_transfer *t, int64_t bytes)
{
    const struct mm67_box *box = &t->box;
    const int64_t unit[3] = {box->extent[1] * box->pitch, box->pitch, 1};
    t->chunks = 1;
    for (int i = 0; i < 3; i++) {
        const int64_t fitting = mm67_min(bytes / box->element_size / unit[i], box->extent[i]);
        t->chunk[i] = fitting ? fitting : 1;
        t->count[i] = mm67_ceil_div(box->extent[i], t->chunk[i]);
        t->chunks *= t->count[i];
    }
}

static struct mm67_chunk chunk_of(const struct mm67_transfer *t, int64_t index)
{
    struct mm67_chunk chunk;
    for (int i = 2; i >= 0; index /= t->count[i], i--) {
        chunk.first[i] = index % t->count[i] * t->chunk[i];
        chunk.extent[i] = mm67_min(t->chunk[i], t->box.extent[i] - chunk.first[i]);
    }
    return chunk;
}

/* The chunk as a box of its own, with axes joined where neither side has a gap between them. */
static struct mm67_box box_of(const struct mm67_box *whole, struct mm67_chunk chunk)
{
    struct mm67_box box = *whole;
    for (int i = 0; i < 3; i++) {
        box.host += chunk.first[i] * box.stride[i] * box.element_size;
        box.extent[i] = chunk.extent[i];
    }
    if (box.extent[2] == 1)
        box.stride[2] = 1;
    if (box.extent[1] == 1)
        box.stride[1] = box.stride[0];
    if (box.stride[0] == box.extent[1] * box.stride[1]) {
        box.extent[1] *= box.extent[0];
        box.extent[0] = 1;
    }
    if (box.extent[0] == 1 && box.extent[2] == box.pitch &&
        box.stride[1] == box.extent[2] * box.stride[2]) {
        box.pitch = box.extent[2] *= box.extent[1];
        box.extent[1] = 1;
    }
    return box;
}

/* Strides are in bytes. */
static inline void copy_strided(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                                int64_t count, size_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, size);
}

/* Strides are in elements. A constant size lets the compiler drop the inner memcpy. */
static void copy_line(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                      int64_t count, int64_t size)
{
    if (to_stride == 1 && from_stride == 1)
        memcpy(to, from, (size_t)(count * size));
    else if (size == 8)
        copy_strided(to, to_stride * 8, from, from_stride * 8, count, 8);
    else if (size == 4)
        copy_strided(to, to_stride * 4, from, from_stride * 4, count, 4);
    else if (size == 2)
        copy_strided(to, to_stride * 2, from, from_stride * 2, count, 2);
    else
        copy_strided(to, to_stride, from, from_stride, count, 1);
}

static void copy_box(const struct mm67_box *box, char *buffer, enum mm67_direction direction)
{
    const int64_t size = box->element_size;
    for (int64_t matrix = 0; matrix < box->extent[0]; matrix++)
        for (int64_t line = 0; line < box->extent[1]; line++) {
            char *host = box->host + (matrix * box->stride[0] + line * box->stride[1]) * size;
            char *staged = buffer + (matrix * box->extent[1] + line) * box->pitch * size;
            if (direction == MM67_UPLOAD)
                copy_line(staged, 1, host, box->stride[2], box->extent[2], size);
            else
                copy_line(host, box->stride[2], staged, 1, box->extent[2], size);
        }
}

static cudaError_t move_staged(const struct mm67_lane *lane, const struct mm67_box *box,
                               char *device, enum mm67_direction direction)
{
    const int64_t elements = (box->extent[0] * box->extent[1] - 1) * box->pitch + box->extent[2];
    const size_t bytes = (size_t)(elements * box->element_size);
    cudaError_t error;
    if (direction == MM67_UPLOAD) {
        copy_box(box, lane->buffer, direction);
        error = cudaMemcpyAsync(device, lane->buffer, bytes, cudaMemcpyHostToDevice, lane->stream);
    } else {
        error = cudaMemcpyAsync(lane->buffer, device, bytes, cudaMemcpyDeviceToHost, lane->stream);
    }
    if (error == cudaSuccess)
        error = cudaStreamSynchronize(lane->stream);
    if (error == cudaSuccess && direction == MM67_DOWNLOAD)
        copy_box(box, lane->buffer, direction);
    return error;
}

/* Whether the copy engine takes the box as it lies, and at speed. */
static bool suits_engine(const struct mm67_box *box)
{
    const int64_t size = box->element_size;
    if (box->extent[0] > 1 || box->stride[2] != 1)
        return false;
    return box->extent[1] == 1 ||
           (box->extent[2] * size >= LEAST_DIRECT_LINE_BYTES && box->stride[1] >= box->extent[2] &&
            box->stride[1] * size <= INT32_MAX);
}

static cudaError_t move_direct(const struct mm67_lane *lane, const struct mm67_box *box,
                               char *device, enum mm67_direction direction)
{
    const size_t size = (size_t)box->element_size, lines = (size_t)box->extent[1];
    const size_t width = (size_t)box->extent[2] * size;
    const size_t host_pitch = lines > 1 ? (size_t)box->stride[1] * size : width;
    const size_t device_pitch = lines > 1 ? (size_t)box->pitch * size : width;
    const cudaError_t error =
        direction == MM67_UPLOAD
            ? cudaMemcpy2DAsync(device, device_pitch, box->host, host_pitch, width, lines,
                                cudaMemcpyHostToDevice, lane->stream)
            : cudaMemcpy2DAsync(box->host, host_pitch, device, device_pitch, width, lines,
                                cudaMemcpyDeviceToHost, lane->stream);
    return error == cudaSuccess ? cudaStreamSynchronize(lane->stream) : error;
}

static cudaError_t move(const struct mm67_lane *lane, const struct mm67_transfer *t, int64_t index)
{
    const struct mm67_chunk chunk = chunk_of(t, index);
    const struct mm67_box box = box_of(&t->box, chunk);
    const int64_t line = chunk.first[0] * t->box.extent[1] + chunk.first[1];
    char *device = t->device + (line * t->box.pitch + chunk.first[2]) * box.element_size;
    return t->direct ? move_direct(lane, &box, device, t->direction)
                     : move_staged(lane, &box, device, t->direction);
}

/* ---- The crew ---- */

/* Takes a chunk and moves it, with the lock held on entry and on return. Every other copier looks
 * to downloads first, so that neither direction of the bus waits for the other. */
static bool work(struct mm67_copier *copier)
{
    struct mm67_crew *crew = copier->crew;
    const int preferred = (copier - crew->copiers) % 2 ? MM67_UPLOAD : MM67_DOWNLOAD;
    const int direction = crew->first[preferred] ? preferred : !preferred;
    struct mm67_transfer *t = crew->first[direction];
    if (!t || crew->error != cudaSuccess)
        return false;
    const int64_t index = t->taken++;
    if (t->taken == t->chunks)
        crew->first[direction] = t->next;

    pthread_mutex_unlock(&crew->lock);
    const cudaError_t error = move(copier->lane, t, index);
    pthread_mutex_lock(&crew->lock);

    if (error == cudaSuccess) {
        t->unfinished--;
        return true;
    }
    copier->failed = t;
    copier->failed_chunk = index;
    if (crew->error == cudaSuccess)
        crew->error = error;
    return true;
}

/* One that cannot get a lane leaves the work to the others. */
static void *run_copier(void *argument)
{
    struct mm67_copier *copier = argument;
    struct mm67_crew *crew = copier->crew;
    void *saved;
    if (mm67_gpu_enter(crew->gpu, &saved) != MM67_OK)
        return NULL;
    mm67_relax_capture();
    if (take_lane(crew->gpu, &copier->lane) == cudaSuccess) {
        pthread_mutex_lock(&crew->lock);
        while (!crew->stop)
            if (!work(copier))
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
    for (; crew->size < crew->wanted; crew->size++) {
        struct mm67_copier *copier = &crew->copiers[crew->size];
        copier->crew = crew;
        if (pthread_create(&copier->thread, NULL, run_copier, copier) != 0)
            crew->wanted = crew->size--;
    }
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
                               .wanted = count_copiers(staged_bytes, direct_bytes),
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .work_or_stop = PTHREAD_COND_INITIALIZER};
    return mm67_cuda_check(take_lane(gpu, &crew->copiers[0].lane), "make a pinned buffer");
}

void mm67_crew_stop(struct mm67_crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    crew->stop = true;
    pthread_cond_broadcast(&crew->work_or_stop);
    pthread_mutex_unlock(&crew->lock);
    for (int i = 0; i < crew->size; i++) {
        if (i > 0)
            pthread_join(crew->copiers[i].thread, NULL);
        if (crew->copiers[i].lane)
            return_lane(crew->gpu, crew->copiers[i].lane);
    }
}

static int64_t chunk_bytes(const struct mm67_crew *crew, const struct mm67_transfer *t)
{
    if (t->direct)
        return DIRECT_CHUNK_BYTES;
    const struct mm67_box *box = &t->box;
    const int64_t bytes = box->extent[0] * box->extent[1] * box->pitch * box->element_size;
    const int64_t share = bytes / crew->wanted;
    return share < LEAST_CHUNK_BYTES ? LEAST_CHUNK_BYTES : mm67_min(share, LANE_BYTES);
}

void mm67_crew_submit(struct mm67_crew *crew, struct mm67_transfer *t)
{
    const struct mm67_chunk all = {{0}, {t->box.extent[0], t->box.extent[1], t->box.extent[2]}};
    const struct mm67_box joined = box_of(&t->box, all);
    t->direct = t->direct && suits_engine(&joined);
    cut(t, chunk_bytes(crew, t));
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
    if (crew->size < crew->wanted) /* only now, so that each has work as soon as it starts */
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
        if (crew->copiers[i].failed == transfer && crew->copiers[i].failed_chunk == index)
            return false;
    *chunk = chunk_of(transfer, index);
    return true;
}
