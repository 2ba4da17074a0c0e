#include "device/launch.h"

#include "device/overlap.h"
#include "device/runtime.h"

#include <stdatomic.h>
#include <time.h>

/* A value that nothing in the caller's scratch was made from: SplitMix64 of the clock and a
 * counter. */
static uint64_t fresh_nonce(void)
{
    static _Atomic uint64_t launches;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t x = (uint64_t)now.tv_sec << 30 ^ (uint64_t)now.tv_nsec;
    x += UINT64_C(0x9e3779b97f4a7c15) * atomic_fetch_add(&launches, 1);
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return (x ^ x >> 31) << MM67_NONCE_ZEROS;
}

static dim3 extent(const uint32_t size[3])
{
    return (dim3){size[0] ? size[0] : 1, size[1] ? size[1] : 1, size[2] ? size[2] : 1};
}

static cudaError_t enqueue(struct mm67_launch *launch, void *stream)
{
    const struct mm67_geometry *geometry = &launch->geometry;
    cudaLaunchAttribute attributes[2];
    cudaLaunchConfig_t config = {.gridDim = extent(geometry->grid),
                                 .blockDim = extent(geometry->block),
                                 .dynamicSmemBytes = geometry->shared_bytes,
                                 .stream = stream,
                                 .attrs = attributes};
    if (geometry->cluster > 1)
        attributes[config.numAttrs++] = (cudaLaunchAttribute){
            .id = cudaLaunchAttributeClusterDimension, .val.clusterDim = {geometry->cluster, 1, 1}};
    const struct mm67_overlap overlap =
        geometry->overlap ? mm67_overlap_on(stream) : (struct mm67_overlap){.gains = false};
    if (overlap.gains && !geometry->in_order)
        attributes[config.numAttrs++] =
            (cudaLaunchAttribute){.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                  .val.programmaticStreamSerializationAllowed = 1};
    const cudaError_t error =
        cudaLaunchKernelExC(&config, launch->entry->function, (void *[]){launch->params});
    if (overlap.captured && error == cudaSuccess)
        mm67_note_release(stream);
    return error;
}

/* The same for a module's function, which the runtime does not know. The loader has prepared it. */
static cudaError_t enqueue_function(struct mm67_launch *launch, void *stream)
{
    const struct mm67_geometry *geometry = &launch->geometry;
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
                                   stream,
                                   &cluster,
                                   geometry->cluster > 1};
    return mm67_cuda.launch(&config, launch->user_function, (void *[]){launch->params}, NULL);
}

mm67_status mm67_launch(struct mm67_launch *launch, void *stream)
{
    for (int i = 0; i < launch->map_count; i++)
        MM67_TRY(mm67_encode_map(&launch->maps[i]));
    if (launch->nonce)
        *launch->nonce = fresh_nonce();
    if (launch->user_function)
        return mm67_cuda_check(enqueue_function(launch, stream),
                               "launch a kernel of options.epilogue");
    const cudaError_t error = enqueue(launch, stream);
    return error == cudaSuccess ? MM67_OK
                                : mm67_cuda_fail(error, "launch %s", launch->entry->symbol);
}
