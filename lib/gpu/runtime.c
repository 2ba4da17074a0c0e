/* Starting the driver, and sharing a thread with a caller who uses CUDA too. */
#include "gpu/runtime.h"

#include "driver/diagnose.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_bool started, forked;

/* The runtime's cudaSetDevice cannot put things back: it starts a context on the device it returns
 * to, and knows nothing of a caller's own contexts. */
static struct {
    CUresult (*device_get)(CUdevice *, int);
    CUresult (*total_memory)(size_t *, CUdevice);
    CUresult (*retain_primary)(CUcontext *, CUdevice);
    CUresult (*get_current)(CUcontext *);
    CUresult (*set_current)(CUcontext);
    CUresult (*pointer_attribute)(void *, CUpointer_attribute, CUdeviceptr);
} driver;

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

void *mm67_driver_function(const char *name)
{
    void *function = NULL;
#if CUDART_VERSION >= 13000
    cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableLegacyStream, NULL);
#else
    cudaGetDriverEntryPoint(name, &function, cudaEnableLegacyStream, NULL);
#endif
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
    *(void **)&driver.device_get = mm67_driver_function("cuDeviceGet");
    *(void **)&driver.total_memory = mm67_driver_function("cuDeviceTotalMem");
    *(void **)&driver.retain_primary = mm67_driver_function("cuDevicePrimaryCtxRetain");
    *(void **)&driver.get_current = mm67_driver_function("cuCtxGetCurrent");
    *(void **)&driver.set_current = mm67_driver_function("cuCtxSetCurrent");
    *(void **)&driver.pointer_attribute = mm67_driver_function("cuPointerGetAttribute");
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

bool mm67_is_one_allocation(const void *data, size_t bytes)
{
    unsigned long long ids[2];
    const CUdeviceptr ends[2] = {(uintptr_t)data, (uintptr_t)data + bytes - 1};
    for (int i = 0; i < 2; i++)
        if (driver.pointer_attribute(&ids[i], CU_POINTER_ATTRIBUTE_BUFFER_ID, ends[i]))
            return false;
    return ids[0] == ids[1];
}

mm67_status mm67_gpu_attach(struct mm67_gpu *gpu, int device)
{
    MM67_TRY(mm67_gpu_count(&gpu->device_count));
    if (device >= gpu->device_count)
        return mm67_fail(MM67_ERROR_NO_DEVICE, "there is no GPU %d; the last visible one is %d",
                         device, gpu->device_count - 1);
    gpu->device = device;
    /* Never released, as the runtime's is not: memory from mm67_alloc outlives its context. */
    CUdevice handle;
    CUcontext primary = NULL;
    size_t memory_bytes = 0;
    CUresult result = driver.device_get(&handle, device);
    if (result == CUDA_SUCCESS)
        result = driver.total_memory(&memory_bytes, handle);
    if (result == CUDA_SUCCESS)
        result = driver.retain_primary(&primary, handle);
    gpu->primary = primary;
    gpu->memory_bytes = memory_bytes;
    if (result != CUDA_SUCCESS) /* the two APIs number their errors alike */
        return mm67_cuda_fail((cudaError_t)result, "start GPU %d", device);
    return MM67_OK;
}

mm67_status mm67_gpu_enter(const struct mm67_gpu *gpu, void **saved)
{
    MM67_TRY(mm67_check_fork());
    CUcontext current = NULL;
    CUresult result = driver.get_current(&current);
    if (result == CUDA_SUCCESS && current != gpu->primary)
        result = driver.set_current(gpu->primary);
    /* A thread without a context is on device 0 already, and need not switch on every call. */
    *saved = !current && gpu->device == 0 ? gpu->primary : current;
    return mm67_cuda_check((cudaError_t)result, "make the GPU current");
}

void mm67_gpu_leave(const struct mm67_gpu *gpu, void *saved)
{
    if (saved != gpu->primary)
        driver.set_current(saved);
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
