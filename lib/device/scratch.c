#include "device/scratch.h"

#include "device/memory.h"

#include <inttypes.h>

mm67_status mm67_scratch_take(struct mm67_allocation *scratch, struct mm67_gpu *gpu,
                              const mm67_options *options, uint64_t bytes)
{
    *scratch = (struct mm67_allocation){.data = NULL};
    if (bytes == 0)
        return MM67_OK;
    const uint64_t skipped = -(uintptr_t)options->workspace % MM67_WORKSPACE_ALIGN;
    if (options->workspace_size >= skipped && options->workspace_size - skipped >= bytes) {
        if (!mm67_is_device_memory(gpu, options->workspace))
            return mm67_fail(MM67_ERROR_ARGUMENT,
                             "options.workspace is %p, which is not memory of GPU %d",
                             options->workspace, gpu->primary->device);
        scratch->data = (char *)options->workspace + skipped;
        return MM67_OK;
    }
    if (options->flags & MM67_FLAG_NO_ALLOC)
        return mm67_fail(MM67_ERROR_MEMORY,
                         "options.workspace_size is %" PRIu64 " but the call needs %" PRIu64
                         "; give that much, or drop MM67_FLAG_NO_ALLOC",
                         options->workspace_size, mm67_workspace_for(bytes));
    const cudaError_t error = mm67_pool_allocate(scratch, gpu->primary, bytes, options->stream);
    if (error != cudaSuccess)
        return mm67_cuda_fail(error,
                              "allocate %" PRIu64 " bytes of scratch on GPU %d (give a workspace, "
                              "or for host operands a smaller memory_budget)",
                              bytes, gpu->primary->device);
    return MM67_OK;
}
