#include "gpu/scratch.h"

#include "gpu/memory.h"

#include <inttypes.h>

/* Between calls the pool keeps up to this part of the device's memory. With CUDA's default, none,
 * each call after a synchronisation would spend milliseconds mapping it again. */
enum { KEPT_FRACTION = 8 };

static cudaError_t make_pool(struct mm67_gpu *gpu)
{
    const struct cudaMemPoolProps properties = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = gpu->device}};
    uint64_t kept = gpu->memory_bytes / KEPT_FRACTION;
    cudaMemPool_t pool;
    const cudaError_t error = cudaMemPoolCreate(&pool, &properties);
    if (error != cudaSuccess)
        return error;
    cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept);
    gpu->pool = pool;
    return cudaSuccess;
}

static cudaError_t allocate(struct mm67_gpu *gpu, void **data, uint64_t bytes, void *stream)
{
    cudaError_t error = cudaSuccess;
    if (!gpu->pool) {
        pthread_mutex_lock(&gpu->lock);
        if (!gpu->pool)
            error = make_pool(gpu);
        pthread_mutex_unlock(&gpu->lock);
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

void mm67_pool_destroy(struct mm67_gpu *gpu)
{
    if (gpu->pool && cudaMemPoolDestroy(gpu->pool) != cudaSuccess)
        cudaGetLastError();
}
