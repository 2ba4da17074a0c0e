/* Usually this is a CUDA memory pool. Two cases keep blocks instead, each of which serves one
 * stream until that has finished with it:
 *
 * - Driver 580 hangs when a thread ends while its cudaStreamPerThread has work, if that stream has
 *   used a pool or has waited for one that did. So its blocks come from the pool on another stream,
 *   for which only the host waits.
 * - Some devices have no pools, and cudaFree waits for every stream. */
#include "device/pool.h"

#include <stdlib.h>

/* Between calls the pool keeps up to this part of the device's memory. Mapping more again, and
 * unmapping it, costs an H100 2 ms a GiB. */
enum { KEPT_FRACTION = 128 };

struct mm67_pool_block {
    void *data; /* NULL once it has gone back to the device */
    uint64_t bytes;
    atomic_bool taken;       /* by a call, or by a graph */
    unsigned long long user; /* 1 + the id of the stream that had it last; 0 for a graph */
    cudaEvent_t finished;    /* on that stream */
    struct mm67_pool_block *next;
};

/* It is never destroyed: destroying a CUDA pool while a free is pending crashes driver 580 later
 * on, and a context cannot wait for its callers' streams. */
struct mm67_pool {
    cudaMemPool_t cuda; /* NULL on a device without pools */
    uint64_t kept;      /* bytes */
    /* A reset spares the CUDA pool, but not the rest. */
    uint64_t context_id;
    cudaStream_t stream; /* which has nothing but allocations and frees, and so never waits */
    struct mm67_pool_block *blocks;
};

/* ---- With the primary's lock ---- */

static cudaError_t create_pool(struct mm67_primary *primary)
{
    const struct cudaMemPoolProps properties = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = primary->device}};
    struct mm67_pool *pool = calloc(1, sizeof *pool);
    int no = 0;
    const cudaError_t error =
        pool ? cudaMemPoolCreate(&pool->cuda, &properties) : cudaErrorMemoryAllocation;
    if (!mm67_cuda_succeeds(error) && error != cudaErrorNotSupported) {
        free(pool);
        return error;
    }
    pool->kept = primary->memory_bytes / KEPT_FRACTION;
    if (error == cudaSuccess) {
        cudaMemPoolSetAttribute(pool->cuda, cudaMemPoolAttrReleaseThreshold, &pool->kept);
        /* Or it may make one caller's stream wait for another's, which may wait for the first. */
        cudaMemPoolSetAttribute(pool->cuda, cudaMemPoolReuseAllowInternalDependencies, &no);
    }
    primary->pool = pool;
    return cudaSuccess;
}

static void release(struct mm67_primary *primary, struct mm67_pool_block *block)
{
    const struct mm67_pool *pool = primary->pool;
    void *data = block->data;
    block->data = NULL;
    block->bytes = 0;
    if (pool->cuda) {
        mm67_cuda_succeeds(cudaFreeAsync(data, pool->stream));
        mm67_cuda_succeeds(cudaStreamSynchronize(pool->stream));
        return;
    }
    pthread_mutex_unlock(&primary->lock); /* other threads must not wait for the GPU too */
    mm67_cuda_succeeds(cudaFree(data));
    pthread_mutex_lock(&primary->lock);
}

static cudaError_t create_in_primary(const struct mm67_primary *primary, cudaStream_t *stream,
                                     cudaEvent_t *event)
{
    CUcontext saved = mm67_primary_replace_green(primary);
    const cudaError_t error = stream ? cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking)
                                     : cudaEventCreateWithFlags(event, cudaEventDisableTiming);
    mm67_primary_leave(primary, saved);
    return error;
}

static cudaError_t open_pool(struct mm67_primary *primary)
{
    cudaError_t error = primary->pool ? cudaSuccess : create_pool(primary);
    struct mm67_pool *pool = primary->pool;
    if (error != cudaSuccess || pool->context_id == primary->id)
        return error;
    error = create_in_primary(primary, &pool->stream, NULL);
    if (error != cudaSuccess)
        return error;
    pool->context_id = primary->id;
    while (pool->blocks) {
        struct mm67_pool_block *old = pool->blocks;
        pool->blocks = old->next;
        if (old->data && pool->cuda)
            release(primary, old);
        if (!old->taken) /* else a graph may still give it back */
            free(old);
    }
    return cudaSuccess;
}

static bool is_idle(const struct mm67_pool_block *block)
{
    return !block->taken && mm67_cuda_succeeds(cudaEventQuery(block->finished));
}

static void release_idle_blocks(struct mm67_primary *primary, uint64_t kept)
{
    for (struct mm67_pool_block *block = primary->pool->blocks; block; block = block->next) {
        if (block->bytes <= kept)
            kept -= block->bytes;
        else if (is_idle(block))
            release(primary, block);
    }
}

static cudaError_t obtain(const struct mm67_pool *pool, struct mm67_pool_block *block,
                          uint64_t bytes)
{
    void *data;
    cudaError_t error = pool->cuda ? cudaMallocFromPoolAsync(&data, bytes, pool->cuda, pool->stream)
                                   : cudaMalloc(&data, bytes);
    if (error == cudaSuccess && pool->cuda)
        error = cudaStreamSynchronize(pool->stream);
    if (mm67_cuda_succeeds(error)) {
        block->data = data;
        block->bytes = bytes;
    }
    return error;
}

/* With room to spare, so that growing products leave few smaller blocks behind. */
static cudaError_t fill(struct mm67_primary *primary, struct mm67_pool_block *block, uint64_t bytes)
{
    const struct mm67_pool *pool = primary->pool;
    const uint64_t power_of_2 = UINT64_C(2) << (63 - __builtin_clzll((bytes - 1) | 1));
    if ((!pool->cuda || power_of_2 <= pool->kept) && obtain(pool, block, power_of_2) == cudaSuccess)
        return cudaSuccess;
    release_idle_blocks(primary, 0);
    return obtain(pool, block, bytes);
}

/* The smallest that is free for this user and large enough, or else an empty one. */
static struct mm67_pool_block *find_block(const struct mm67_pool *pool, uint64_t bytes,
                                          unsigned long long user)
{
    struct mm67_pool_block *best = NULL, *empty = NULL;
    for (struct mm67_pool_block *block = pool->blocks; block; block = block->next) {
        if (!block->data && !block->taken)
            empty = block;
        else if (block->bytes >= bytes && (!best || block->bytes < best->bytes) &&
                 (user && block->user == user ? !block->taken : is_idle(block)))
            best = block;
    }
    return best ? best : empty;
}

static cudaError_t take_block(struct mm67_pool_block **taken, struct mm67_primary *primary,
                              uint64_t bytes, unsigned long long user)
{
    struct mm67_pool *pool = primary->pool;
    struct mm67_pool_block *block = find_block(pool, bytes, user);
    if (!block) {
        block = calloc(1, sizeof *block);
        const cudaError_t error =
            block ? create_in_primary(primary, NULL, &block->finished) : cudaErrorMemoryAllocation;
        if (error != cudaSuccess) {
            free(block);
            return error;
        }
        block->next = pool->blocks;
        pool->blocks = block;
    }
    block->taken = true; /* filling it may let go of the lock */
    const cudaError_t error = block->data ? cudaSuccess : fill(primary, block, bytes);
    block->user = user;
    block->taken = error == cudaSuccess;
    if (pool->cuda)
        release_idle_blocks(primary, pool->kept);
    *taken = block;
    return error;
}

/* ---- Without it ---- */

static void give_back(void *block)
{
    ((struct mm67_pool_block *)block)->taken = false;
}

/* The block is the graph's until that, its copies and its instances are gone. */
static cudaError_t hand_to_graph(struct mm67_pool_block *block, cudaGraph_t graph)
{
    cudaUserObject_t object;
    cudaError_t error =
        cudaUserObjectCreate(&object, block, give_back, 1, cudaUserObjectNoDestructorSync);
    if (error != cudaSuccess) {
        give_back(block);
        return error;
    }
    error = cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove);
    if (error != cudaSuccess)
        cudaUserObjectRelease(object, 1);
    return error;
}

static cudaError_t allocate(struct mm67_allocation *x, struct mm67_primary *primary, uint64_t bytes)
{
    pthread_mutex_lock(&primary->lock);
    cudaError_t error = open_pool(primary);
    pthread_mutex_unlock(&primary->lock);
    if (error != cudaSuccess)
        return error;

    cudaMemPool_t cuda = primary->pool->cuda;
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = NULL;
    const bool may_use_pool = cuda && x->stream != cudaStreamPerThread;
    if (!may_use_pool)
        error = mm67_cuda.capture_info(x->stream, &capture, NULL, &graph, NULL, NULL);
    const bool captured = capture == cudaStreamCaptureStatusActive;
    x->pooled = may_use_pool || (cuda && captured);
    if (x->pooled)
        return cudaMallocFromPoolAsync(&x->data, bytes, cuda, x->stream);

    struct mm67_pool_block *block = NULL;
    unsigned long long id = 0;
    if (error == cudaSuccess && !captured)
        error = cudaStreamGetId(x->stream, &id);
    pthread_mutex_lock(&primary->lock);
    if (error == cudaSuccess)
        error = take_block(&block, primary, bytes, captured ? 0 : 1 + id);
    pthread_mutex_unlock(&primary->lock);
    if (error != cudaSuccess)
        return error;
    x->data = block->data;
    x->block = captured ? NULL : block;
    return captured ? hand_to_graph(block, graph) : cudaSuccess;
}

cudaError_t mm67_pool_allocate(struct mm67_allocation *x, struct mm67_primary *primary,
                               uint64_t bytes, cudaStream_t stream)
{
    *x = (struct mm67_allocation){.stream = stream};
    const enum cudaStreamCaptureMode mode = mm67_relax_capture();
    const cudaError_t error = allocate(x, primary, bytes);
    mm67_restore_capture(mode);
    x->pooled &= error == cudaSuccess;
    return error;
}

void mm67_pool_free(const struct mm67_allocation *x)
{
    if (!x->pooled && !x->block)
        return;
    const enum cudaStreamCaptureMode mode = mm67_relax_capture();
    mm67_cuda_succeeds(x->block ? cudaEventRecord(x->block->finished, x->stream)
                                : cudaFreeAsync(x->data, x->stream));
    mm67_restore_capture(mode);
    if (x->block)
        give_back(x->block);
}

void mm67_pool_trim(struct mm67_primary *primary, uint64_t kept)
{
    pthread_mutex_lock(&primary->lock);
    const struct mm67_pool *pool = primary->pool;
    if (pool && open_pool(primary) == cudaSuccess) {
        release_idle_blocks(primary, kept);
        if (pool->cuda)
            mm67_cuda_succeeds(cudaMemPoolTrimTo(pool->cuda, kept));
    }
    pthread_mutex_unlock(&primary->lock);
}
