#include "device/launch.h"

#include "device/runtime.h"
#include "plan/user.h"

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

/* The same for a module's function, which the runtime does not know. The loader has prepared it.
 *
 * It never overlaps the grid before. The compiler may move a user's read-only loads above the wait,
 * and code from PTX for an older GPU has no wait at all. */
static cudaError_t enqueue_function(const struct mm67_call *call, CUfunction function,
                                    const struct mm67_geometry *geometry, const void *params)
{
    const dim3 grid = extent(geometry->grid), block = extent(geometry->block);
    CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                 .value.clusterDim = {geometry->cluster, 1, 1}};
    const CUlaunchConfig config = {grid.x,
                                   grid.y,
                                   grid.z,
                                   block.x,
                                   block.y,
                                   block.z,
                                   geometry->shared_bytes,
                                   call->stream,
                                   &cluster,
                                   geometry->cluster > 1};
    void *arguments[] = {(void *)params};
    return mm67_cuda.launch(&config, function, arguments, NULL);
}

mm67_status mm67_launch(const struct mm67_call *call, struct mm67_entry *entry,
                        const struct mm67_geometry *geometry, const void *params)
{
    CUfunction copy = mm67_user_function(call->problem, entry);
    if (copy)
        return mm67_cuda_check(enqueue_function(call, copy, geometry, params),
                               "launch a kernel of options.epilogue");
    const cudaError_t error = enqueue(call, entry, geometry, params);
    return error == cudaSuccess ? MM67_OK : mm67_cuda_fail(error, "launch %s", entry->symbol);
}
