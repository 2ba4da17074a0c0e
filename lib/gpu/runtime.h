/* What the C that calls CUDA shares: errors, the driver, and a context's device. */
#ifndef MM67_GPU_RUNTIME_H
#define MM67_GPU_RUNTIME_H

#include "core/error.h"
#include "gpu/gpu.h"
#include "gpu/launch.h"

#include <cuda_runtime_api.h>
#include <pthread.h>

struct mm67_gpu {
    int device;
    int device_count;
    void *primary; /* the device's primary CUcontext */
    uint64_t memory_bytes;
    struct mm67_target target;
    pthread_mutex_t lock;        /* for the buses */
    struct mm67_bus *idle_buses; /* transfer.c's */
    _Atomic(cudaMemPool_t) pool; /* NULL until first needed */
};

/* The linker gathers the entry of every MM67_KERNEL between these. */
extern struct mm67_entry mm67_entries_begin[] __asm__("__start_mm67_entries");
extern struct mm67_entry mm67_entries_end[] __asm__("__stop_mm67_entries");

/* Records a CUDA error as "cannot DOING: ..." and clears it from the runtime. */
mm67_status mm67_cuda_fail(cudaError_t error, const char *doing, ...)
    __attribute__((format(printf, 2, 3), cold));

/* `doing` follows "cannot". */
static inline mm67_status mm67_cuda_check(cudaError_t error, const char *doing)
{
    return error == cudaSuccess ? MM67_OK : mm67_cuda_fail(error, "%s", doing);
}

/* Whether mm67_gpu_count() has found a GPU in this process, and not before a fork. */
bool mm67_driver_is_running(void);

/* A function of the driver in its CUDA 12.0 form, such as "cuTensorMapEncodeTiled", or NULL. Slow:
 * keep the result. */
void *mm67_driver_function(const char *name);

/* Whether CUDA allocated or registered these bytes all at once. */
bool mm67_is_one_allocation(const void *data, size_t bytes);

/* Sets the fields before `target`, for a GPU that need not be able to run this build. */
mm67_status mm67_gpu_attach(struct mm67_gpu *gpu, int device);

/* Makes the GPU current on this thread until mm67_gpu_leave(gpu, *saved). Fails after fork. */
mm67_status mm67_gpu_enter(const struct mm67_gpu *gpu, void **saved);
void mm67_gpu_leave(const struct mm67_gpu *gpu, void *saved);

/* Between these, this thread's calls neither join nor spoil a stream capture by any thread. */
enum cudaStreamCaptureMode mm67_relax_capture(void);
void mm67_restore_capture(enum cudaStreamCaptureMode mode);

#endif
