/* Starting the driver, and reporting its errors. */
#include "device/runtime.h"

#include "device/gpu.h"
#include "driver/diagnose.h"
#include "driver/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_bool started, forked;

struct mm67_cuda_functions mm67_cuda;

static mm67_status status_of(cudaError_t error)
{
    switch (error) {
    case cudaErrorMemoryAllocation:
        return MM67_ERROR_MEMORY;
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
    case cudaErrorInvalidKernelImage:
    case cudaErrorInvalidPtx:
    case cudaErrorSymbolNotFound:
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorJitCompilationDisabled:
    case cudaErrorJitCompilerNotFound:
        return MM67_ERROR_NO_IMAGE;
    case cudaErrorDevicesUnavailable:
        return MM67_ERROR_NO_DEVICE;
    default:
        return MM67_ERROR_DEVICE;
    }
}

mm67_status mm67_cuda_fail(cudaError_t error, const char *doing, ...)
{
    char action[MM67_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, doing);
    vsnprintf(action, sizeof action, doing, arguments);
    va_end(arguments);
    cudaGetLastError(); /* a program linked with libmm67.a shares this runtime */
    return mm67_fail(status_of(error), "cannot %s: %s (CUDA error %d)", action,
                     cudaGetErrorString(error), (int)error);
}

/* Asks the driver itself, since the runtime knows nothing newer than its own version. */
void *mm67_driver_function(const char *name, int version)
{
    const struct mm67_driver *d;
    void *function = NULL;
    if (mm67_driver_open(&d) == MM67_OK)
        MM67_CU(d, cuGetProcAddress, name, &function, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                NULL);
    return function;
}

static void mark_forked(void)
{
    forked = true;
}

static bool driver_came_first; /* something else loaded it, and may have started it */

static void look_for_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    driver_came_first = library != NULL;
    if (library)
        dlclose(library);
}

static void start_once(void)
{
    *(void **)&mm67_cuda.device_get = mm67_driver_function("cuDeviceGet", 12000);
    *(void **)&mm67_cuda.total_memory = mm67_driver_function("cuDeviceTotalMem", 12000);
    *(void **)&mm67_cuda.primary_state = mm67_driver_function("cuDevicePrimaryCtxGetState", 12000);
    *(void **)&mm67_cuda.retain_primary = mm67_driver_function("cuDevicePrimaryCtxRetain", 12000);
    *(void **)&mm67_cuda.release_primary = mm67_driver_function("cuDevicePrimaryCtxRelease", 12000);
    *(void **)&mm67_cuda.create_context = mm67_driver_function("cuCtxCreate", 12000);
    *(void **)&mm67_cuda.destroy_context = mm67_driver_function("cuCtxDestroy", 12000);
    *(void **)&mm67_cuda.context_id = mm67_driver_function("cuCtxGetId", 12000);
    *(void **)&mm67_cuda.get_current = mm67_driver_function("cuCtxGetCurrent", 12000);
    *(void **)&mm67_cuda.set_current = mm67_driver_function("cuCtxSetCurrent", 12000);
    *(void **)&mm67_cuda.pointer_attribute = mm67_driver_function("cuPointerGetAttribute", 12000);
    *(void **)&mm67_cuda.capture_info = mm67_driver_function("cuStreamGetCaptureInfo", 12000);
    *(void **)&mm67_cuda.launch = mm67_driver_function("cuLaunchKernelEx", 12000);
    *(void **)&mm67_cuda.encode_tensor_map = mm67_driver_function("cuTensorMapEncodeTiled", 12000);
    *(void **)&mm67_cuda.capture_edges = mm67_driver_function("cuStreamGetCaptureInfo", 12030);
    *(void **)&mm67_cuda.node_edges = mm67_driver_function("cuGraphNodeGetDependencies", 12030);
    *(void **)&mm67_cuda.green_of_stream = mm67_driver_function("cuStreamGetGreenCtx", 12040);
    *(void **)&mm67_cuda.context_of_green = mm67_driver_function("cuCtxFromGreenCtx", 12040);
    pthread_atfork(NULL, NULL, mark_forked);
    started = true;
}

bool mm67_driver_is_running(void)
{
    return started && !forked;
}

mm67_status mm67_check_fork(void)
{
    if (!forked)
        return MM67_OK;
    return mm67_fail(MM67_ERROR_FORKED,
                     "CUDA was started before fork(), so this child cannot use a GPU; fork before "
                     "making a context, call exec, or use MM67_DEVICE_CPU");
}

mm67_status mm67_gpu_count(int *count)
{
    *count = 0;
    MM67_TRY(mm67_check_fork());
    static pthread_once_t looked = PTHREAD_ONCE_INIT;
    pthread_once(&looked, look_for_driver);
    int found = 0;
    const cudaError_t error = cudaGetDeviceCount(&found);
    if (error != cudaSuccess || found == 0) {
        cudaGetLastError();
        /* This is all that the driver says of a fork that we did not see. */
        if (error == cudaErrorInitializationError && driver_came_first)
            mark_forked();
        MM67_TRY(mm67_check_fork());
        return mm67_fail_no_gpu((int)error);
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
    *count = found;
    return MM67_OK;
}

enum cudaStreamCaptureMode mm67_relax_capture(void)
{
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

void mm67_restore_capture(enum cudaStreamCaptureMode mode)
{
    cudaThreadExchangeStreamCaptureMode(&mode);
}
