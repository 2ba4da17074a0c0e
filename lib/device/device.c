/* Opening a GPU, and describing it and its kernels to people. */
#include "device/scratch.h"
#include "device/state.h"
#include "driver/diagnose.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static mm67_status find(struct mm67_primary **primary, int device, int *count)
{
    MM67_TRY(mm67_gpu_count(count));
    if (device >= *count)
        return mm67_fail(MM67_ERROR_NO_DEVICE, "there is no GPU %d; the last visible one is %d",
                         device, *count - 1);
    return mm67_primary_find(primary, device);
}

/* ---- Facts ---- */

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

static void describe_code(mm67_device_info *info, const struct mm67_code *code)
{
    info->code_arch = code->probe.ptxVersion;
    info->code_from_ptx = came_from_ptx(&code->probe);
    info->code_sm90a = code->sm90a;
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

static mm67_status describe(int device, void *user)
{
    mm67_device_info *info = user;
    struct mm67_code code;
    MM67_TRY(mm67_code_probe(&code, device));
    if (code.error != cudaSuccess)
        return MM67_OK;
    describe_code(info, &code);
    return run_probe(&info->code_arch);
}

mm67_status mm67_gpu_describe(int device, mm67_device_info *info)
{
    struct mm67_primary *primary;
    int count;
    MM67_TRY(find(&primary, device, &count));
    MM67_TRY(mm67_driver_query_device(device, info, sizeof *info));
    if (!primary->id) /* NOLINT(clang-analyzer-core.NullDereference): mm67_fail is never OK */
        return mm67_primary_visit(primary, describe, info);
    describe_code(info, &primary->code); /* without waiting for the caller's kernels */
    return MM67_OK;
}

mm67_status mm67_gpu_describe_kernel(struct mm67_gpu *gpu, const struct mm67_entry *entry,
                                     mm67_kernel_info *info)
{
    CUcontext saved;
    MM67_TRY(mm67_primary_enter(gpu->primary, &saved));
    struct cudaFuncAttributes loaded;
    const cudaError_t error = cudaFuncGetAttributes(&loaded, entry->function);
    mm67_primary_leave(gpu->primary, saved);
    if (error != cudaSuccess)
        return mm67_cuda_fail(error, "ask about kernel %s", entry->symbol);
    info->registers = loaded.numRegs;
    info->shared_bytes = loaded.sharedSizeBytes;
    info->local_bytes = loaded.localSizeBytes;
    return MM67_OK;
}

/* ---- A context's GPU ---- */

static mm67_status try_code(int device, void *unused)
{
    (void)unused;
    struct mm67_code code;
    MM67_TRY(mm67_code_probe(&code, device));
    return code.error == cudaSuccess ? MM67_OK : mm67_code_explain(&code, device);
}

mm67_status mm67_gpu_open(struct mm67_gpu **gpu, int device)
{
    struct mm67_gpu opened = {.lock = PTHREAD_MUTEX_INITIALIZER};
    CUcontext saved;
    MM67_TRY(find(&opened.primary, device, &opened.device_count));
    /* A GPU that is turned down should not be left with a context. The driver has the last word. */
    if (!opened.primary->id && !mm67_build_suits(device))
        MM67_TRY(mm67_primary_visit(opened.primary, try_code, NULL));
    MM67_TRY(mm67_primary_enter(opened.primary, &saved));
    const mm67_status status = mm67_target_read(&opened);
    mm67_primary_leave(opened.primary, saved);
    MM67_TRY(status);
    *gpu = malloc(sizeof **gpu);
    if (!*gpu)
        return mm67_fail(MM67_ERROR_MEMORY, "no host memory for a context");
    **gpu = opened;
    return MM67_OK;
}

void mm67_gpu_close(struct mm67_gpu *gpu, void (*release)(struct mm67_gpu *))
{
    struct mm67_primary *primary = gpu->primary;
    CUcontext saved;
    if (!mm67_driver_is_running()) {
        /* After fork() all of it is the parent's. */
    } else if (mm67_primary_is(primary, primary->id) &&
               mm67_primary_enter(primary, &saved) == MM67_OK) {
        const enum cudaStreamCaptureMode mode = mm67_relax_capture();
        mm67_pool_trim(primary, 0);
        release(gpu);
        mm67_restore_capture(mode);
        mm67_primary_leave(primary, saved);
    } else {
        release(gpu);
    }
    free(gpu);
}

const struct mm67_target *mm67_gpu_target(const struct mm67_gpu *gpu)
{
    return &gpu->target;
}

mm67_status mm67_gpu_warmup(struct mm67_gpu *gpu)
{
    CUcontext saved;
    MM67_TRY(mm67_primary_enter(gpu->primary, &saved));
    mm67_primary_leave(gpu->primary, saved);
    return MM67_OK;
}
