#include "gpu/launch.h"

#include "gpu/entry.h"
#include "gpu/runtime.h"
#include "plan/user.h"

#include <cuda.h>

static dim3 extent(const uint32_t size[3])
{
    return (dim3){size[0] ? size[0] : 1, size[1] ? size[1] : 1, size[2] ? size[2] : 1};
}

static cudaError_t enqueue(const struct mm67_call *call, const struct mm67_entry *entry,
                           const struct mm67_geometry *geometry, const void *params)
{
    cudaLaunchAttribute attributes[2];
    cudaLaunchConfig_t config = {.gridDim = extent(geometry->grid),
                                 .blockDim = extent(geometry->block),
                                 .dynamicSmemBytes = geometry->shared_bytes,
                                 .stream = call->stream,
                                 .attrs = attributes};
    if (geometry->cluster > 1)
        attributes[config.numAttrs++] = (cudaLaunchAttribute){
            .id = cudaLaunchAttributeClusterDimension, .val.clusterDim = {geometry->cluster, 1, 1}};
    if (geometry->overlap && call->target->code_arch >= 90)
        attributes[config.numAttrs++] =
            (cudaLaunchAttribute){.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                  .val.programmaticStreamSerializationAllowed = 1};
    void *arguments[] = {(void *)params};
    return cudaLaunchKernelExC(&config, entry->function, arguments);
}

static CUresult (*launch_function)(const CUlaunchConfig *, CUfunction, void **, void **);

static void find_launch_function(void)
{
    *(void **)&launch_function = mm67_driver_function("cuLaunchKernelEx");
}

/* The same for a module's function, which the runtime does not know. The loader has prepared it. */
static CUresult enqueue_function(const struct mm67_call *call, CUfunction function,
                                 const struct mm67_geometry *geometry, const void *params)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_launch_function);
    const dim3 grid = extent(geometry->grid), block = extent(geometry->block);
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config = {
        grid.x,       grid.y,     grid.z, block.x, block.y, block.z, geometry->shared_bytes,
        call->stream, attributes, 0};
    if (geometry->cluster > 1)
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                .value.clusterDim = {geometry->cluster, 1, 1}};
    if (geometry->overlap && call->problem->user.kernels->code_arch >= 90)
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    void *arguments[] = {(void *)params};
    return launch_function(&config, function, arguments, NULL);
}

mm67_status mm67_launch(const struct mm67_call *call, struct mm67_entry *entry,
                        const struct mm67_geometry *geometry, const void *params)
{
    CUfunction copy = mm67_user_function(call->problem, entry);
    if (copy)
        return mm67_cuda_check((cudaError_t)enqueue_function(call, copy, geometry, params),
                               "launch a kernel of options.epilogue");
    if (mm67_entry_was_loaded(entry, call->gpu->device)) {
        if (enqueue(call, entry, geometry, params) == cudaSuccess)
            return MM67_OK;
        cudaGetLastError(); /* perhaps the device has been reset, so try once more */
    }
    struct cudaFuncAttributes attributes;
    cudaError_t error = mm67_entry_load(entry, call->gpu->device, &attributes);
    if (error == cudaSuccess)
        error = enqueue(call, entry, geometry, params);
    return error == cudaSuccess ? MM67_OK : mm67_cuda_fail(error, "launch %s", entry->symbol);
}
