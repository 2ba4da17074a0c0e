#include "gpu/scratch.h"

#include "gpu/memory.h"

#include <inttypes.h>
#include <stdlib.h>

/* Between calls the pool keeps up to this part of the device's memory. With CUDA's default, none,
 * each call after a synchronisation would spend milliseconds mapping it again. */
enum { KEPT_FRACTION = 8 };

/* A device's contexts share one pool, which is never destroyed: destroying a pool while a free is
 * pending on a stream crashes driver 580 later on, and a context cannot wait for its callers'
 * streams. */
static struct shared_pool {
    int device;
    cudaMemPool_t pool;
    struct shared_pool *next;
} * pools;
static pthread_mutex_t pools_lock = PTHREAD_MUTEX_INITIALIZER;

static cudaError_t find_pool(struct mm67_gpu *gpu)
{
    for (const struct shared_pool *shared = pools; shared; shared = shared->next)
        if (shared->device == gpu->device) {
            gpu->pool = shared->pool;
            return cudaSuccess;
        }
    const struct cudaMemPoolProps properties = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = gpu->device}};
    struct shared_pool *shared = malloc(sizeof *shared);
    const cudaError_t error =
        shared ? cudaMemPoolCreate(&shared->pool, &properties) : cudaErrorMemoryAllocation;
    if (error != cudaSuccess) {
        free(shared);
        return error;
    }
    uint64_t kept = gpu->memory_bytes / KEPT_FRACTION;
    cudaMemPoolSetAttribute(shared->pool, cudaMemPoolAttrReleaseThreshold, &kept);
    shared->device = gpu->device;
    shared->next = pools;
    pools = shared;
    gpu->pool = shared->pool;
    return cudaSuccess;
}

static cudaError_t allocate(struct mm67_gpu *gpu, void **data, uint64_t bytes, void *stream)
{
    cudaError_t error = cudaSuccess;
    if (!gpu->pool) {
        pthread_mutex_lock(&pools_lock);
        error = find_pool(gpu);
        pthread_mutex_unlock(&pools_lock);
    }
    return error == cudaSuccess ? cudaMallocFromPoolAsync(data, bytes, gpu->pool, stream) : error;
}

mm67_status mm67_scratch_take(struct mm67_scratch *scratch, struct mm67_gpu *gpu,
                              const mm67_options *options, uint64_t bytes)
{
    *scratch = (struct mm67_scratch){NULL, false};
    if (bytes == 0)
        return MM67_OK;
    const uint64_t skipped = -(uintptr_t)options->workspace % MM67_WORKSPACE_ALIGN;
    if (options->workspace_size >= skipped && options->workspace_size - skipped >= bytes) {
        if (!mm67_is_device_memory(gpu, options->workspace))
            return mm67_fail(MM67_ERROR_ARGUMENT,
                             "options.workspace is %p, which is not memory of GPU %d",
                             options->workspace, gpu->device);
        scratch->data = (char *)options->workspace + skipped;
        return MM67_OK;
    }
    if (options->flags & MM67_FLAG_NO_ALLOC)
        return mm67_fail(MM67_ERROR_MEMORY,
                         "options.workspace_size is %" PRIu64 " but the call needs %" PRIu64
                         "; give that much, or drop MM67_FLAG_NO_ALLOC",
                         options->workspace_size, mm67_workspace_for(bytes));
    const enum cudaStreamCaptureMode mode = mm67_relax_capture();
    const cudaError_t error = allocate(gpu, &scratch->data, bytes, options->stream);
    mm67_restore_capture(mode);
    if (error != cudaSuccess)
        return mm67_cuda_fail(error,
                              "allocate %" PRIu64 " bytes of scratch on GPU %d (give a workspace, "
                              "or for host operands a smaller memory_budget)",
                              bytes, gpu->device);
    scratch->pooled = true;
    return MM67_OK;
}

void mm67_scratch_return(struct mm67_scratch scratch, const mm67_options *options)
{
    if (!scratch.pooled)
        return;
    const enum cudaStreamCaptureMode mode = mm67_relax_capture();
    if (cudaFreeAsync(scratch.data, options->stream) != cudaSuccess)
        cudaGetLastError(); /* a fault, which the stream reports */
    mm67_restore_capture(mode);
}

void mm67_pool_trim(struct mm67_gpu *gpu)
{
    if (gpu->pool && cudaMemPoolTrimTo(gpu->pool, 0) != cudaSuccess)
        cudaGetLastError();
}
