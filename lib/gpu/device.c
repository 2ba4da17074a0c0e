/* A GPU's facts, and which of this build's code it loads. */
#include "driver/diagnose.h"
#include "gpu/entry.h"
#include "gpu/runtime.h"
#include "gpu/scratch.h"
#include "gpu/transfer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern struct mm67_entry mm67_probe_entry, mm67_sm90_probe_entry;

/* Having no such code for this GPU is one of the facts; having no room for it is a failure. */
static mm67_status try_to_load(struct mm67_entry *entry, int device,
                               struct cudaFuncAttributes *attributes, bool *loads)
{
    const cudaError_t error = mm67_entry_load(entry, device, attributes);
    *loads = error == cudaSuccess;
    return error == cudaErrorMemoryAllocation ? mm67_cuda_check(error, "load a kernel") : MM67_OK;
}

static mm67_status try_sm90a(int device, int capability, bool *loads)
{
    struct mm67_entry *entry = MM67_IF_SM90A(&mm67_sm90_probe_entry);
    struct cudaFuncAttributes attributes;
    *loads = false;
    return entry && capability == 90 ? try_to_load(entry, device, &attributes, loads) : MM67_OK;
}

/* ---- For people ---- */

/* The runtime does not say whether the driver compiled a kernel. It did unless it chose code of an
 * architecture for which the build holds a cubin that fits the card. */
static bool came_from_ptx(const struct cudaFuncAttributes *loaded)
{
    char cubin[32];
    snprintf(cubin, sizeof cubin, "sm_%d", loaded->ptxVersion);
    const char *forced = getenv("CUDA_FORCE_PTX_JIT");
    return loaded->binaryVersion != loaded->ptxVersion || !strstr(MM67_CUDA_GENCODE, cubin) ||
           (forced && strcmp(forced, "1") == 0);
}

static mm67_status run_probe(int32_t *arch)
{
    void *result = NULL;
    cudaStream_t stream = NULL;
    void *arguments[] = {&result};
    const dim3 one = {1, 1, 1};
    cudaError_t error = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    if (error == cudaSuccess)
        error = cudaMalloc(&result, sizeof *arch);
    if (error == cudaSuccess)
        error = cudaLaunchKernel(mm67_probe_entry.function, one, one, arguments, 0, stream);
    if (error == cudaSuccess)
        error = cudaMemcpyAsync(arch, result, sizeof *arch, cudaMemcpyDeviceToHost, stream);
    if (error == cudaSuccess)
        error = cudaStreamSynchronize(stream);
    cudaFree(result);
    if (stream)
        cudaStreamDestroy(stream);
    return mm67_cuda_check(error, "run a kernel");
}

static mm67_status describe(int device, mm67_device_info *info)
{
    MM67_TRY(mm67_driver_query_device(device, info, sizeof *info));
    struct cudaFuncAttributes loaded;
    bool loads;
    MM67_TRY(try_to_load(&mm67_probe_entry, device, &loaded, &loads));
    if (!loads)
        return MM67_OK;
    info->code_from_ptx = came_from_ptx(&loaded);
    MM67_TRY(try_sm90a(device, info->capability, &loads));
    info->code_sm90a = loads;
    return run_probe(&info->code_arch);
}

mm67_status mm67_gpu_describe(int device, mm67_device_info *info)
{
    struct mm67_gpu gpu;
    void *saved;
    MM67_TRY(mm67_gpu_attach(&gpu, device));
    MM67_TRY(mm67_gpu_enter(&gpu, &saved));
    const enum cudaStreamCaptureMode mode = mm67_relax_capture();
    const mm67_status status = describe(device, info);
    mm67_restore_capture(mode);
    mm67_gpu_leave(&gpu, saved);
    return status;
}

/* ---- For the planner ---- */

static mm67_status explain_no_image(int device, cudaError_t error)
{
    mm67_device_info info;
    const mm67_status status = mm67_cuda_fail(error, "load a kernel on GPU %d", device);
    if (status != MM67_ERROR_NO_IMAGE)
        return status;
    MM67_TRY(mm67_driver_query_device(device, &info, sizeof info));
    return mm67_fail_no_image(device, &info, (int)error);
}

/* A GPU that is shared out may refuse the question, and then has none. */
static int count_clusters(unsigned size, const struct mm67_target *target)
{
    const struct mm67_entry *entry = MM67_IF_SM90A(&mm67_sm90_probe_entry);
    cudaLaunchAttribute cluster = {.id = cudaLaunchAttributeClusterDimension,
                                   .val.clusterDim = {size, 1, 1}};
    const cudaLaunchConfig_t config = {.gridDim = {size, 1, 1},
                                       .blockDim = {1, 1, 1},
                                       .dynamicSmemBytes = (size_t)target->shared_per_block,
                                       .attrs = &cluster,
                                       .numAttrs = 1};
    int count;
    if (entry && cudaOccupancyMaxActiveClusters(&count, entry->function, &config) == cudaSuccess)
        return count;
    cudaGetLastError();
    return 0;
}

/* Attribute by attribute, since cudaGetDeviceProperties takes milliseconds. */
static mm67_status read_target(int device, struct mm67_target *target)
{
    int major, minor, l2_bytes;
    const struct {
        int *value;
        enum cudaDeviceAttr attribute;
    } facts[] = {
        {&major, cudaDevAttrComputeCapabilityMajor},
        {&minor, cudaDevAttrComputeCapabilityMinor},
        {&l2_bytes, cudaDevAttrL2CacheSize},
        {&target->sm_count, cudaDevAttrMultiProcessorCount},
        {&target->shared_per_block, cudaDevAttrMaxSharedMemoryPerBlockOptin},
        {&target->shared_per_sm, cudaDevAttrMaxSharedMemoryPerMultiprocessor},
    };
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        MM67_TRY(mm67_cuda_check(cudaDeviceGetAttribute(facts[i].value, facts[i].attribute, device),
                                 "read the GPU's attributes"));
    target->capability = major * 10 + minor;
    target->l2_bytes = l2_bytes;

    struct cudaFuncAttributes loaded;
    const cudaError_t error = mm67_entry_load(&mm67_probe_entry, device, &loaded);
    if (error != cudaSuccess)
        return explain_no_image(device, error);
    target->code_arch = loaded.ptxVersion;
    MM67_TRY(try_sm90a(device, target->capability, &target->sm90a));
    for (unsigned size = 3; target->sm90a && size <= MM67_MAX_CLUSTER; size++)
        target->clusters_of[size] = (uint8_t)count_clusters(size, target);
    return MM67_OK;
}

mm67_status mm67_gpu_open(struct mm67_gpu **gpu, int device)
{
    struct mm67_gpu opened = {.lock = PTHREAD_MUTEX_INITIALIZER};
    void *saved;
    MM67_TRY(mm67_gpu_attach(&opened, device));
    MM67_TRY(mm67_gpu_enter(&opened, &saved));
    const mm67_status status = read_target(device, &opened.target);
    mm67_gpu_leave(&opened, saved);
    MM67_TRY(status);
    *gpu = malloc(sizeof **gpu);
    if (!*gpu)
        return mm67_fail(MM67_ERROR_MEMORY, "no host memory for a context");
    **gpu = opened;
    return MM67_OK;
}

void mm67_gpu_close(struct mm67_gpu *gpu)
{
    void *saved;
    if (mm67_driver_is_running() && mm67_gpu_enter(gpu, &saved) == MM67_OK) {
        const enum cudaStreamCaptureMode mode = mm67_relax_capture();
        mm67_pool_trim(gpu);
        mm67_buses_destroy(gpu);
        mm67_restore_capture(mode);
        mm67_gpu_leave(gpu, saved);
    }
    free(gpu);
}

const struct mm67_target *mm67_gpu_target(const struct mm67_gpu *gpu)
{
    return &gpu->target;
}

/* ---- Kernels ---- */

mm67_status mm67_gpu_describe_kernel(struct mm67_gpu *gpu, const struct mm67_kernel *kernel,
                                     mm67_kernel_info *info)
{
    void *saved;
    MM67_TRY(mm67_gpu_enter(gpu, &saved));
    struct cudaFuncAttributes loaded;
    const cudaError_t error = mm67_entry_load(kernel->entry, gpu->device, &loaded);
    mm67_gpu_leave(gpu, saved);
    if (error != cudaSuccess)
        return mm67_cuda_fail(error, "load kernel %s", kernel->name);
    info->registers = loaded.numRegs;
    info->shared_bytes = loaded.sharedSizeBytes;
    info->local_bytes = loaded.localSizeBytes;
    return MM67_OK;
}

mm67_status mm67_gpu_warmup(struct mm67_gpu *gpu)
{
    void *saved;
    MM67_TRY(mm67_gpu_enter(gpu, &saved));
    mm67_status status = MM67_OK;
    for (struct mm67_entry *entry = mm67_entries_begin;
         entry != mm67_entries_end && status == MM67_OK; entry++) {
        struct cudaFuncAttributes loaded;
        const cudaError_t error = mm67_entry_load(entry, gpu->device, &loaded);
        if (error != cudaSuccess)
            status = mm67_cuda_fail(error, "load kernel %s", entry->symbol);
        if (status == MM67_ERROR_NO_IMAGE && !gpu->target.sm90a) /* a kernel for Hopper alone */
            status = MM67_OK;
    }
    mm67_gpu_leave(gpu, saved);
    return status;
}
