/* What the C that calls CUDA shares: errors, the driver, and stream capture. */
#ifndef MM67_DEVICE_RUNTIME_H
#define MM67_DEVICE_RUNTIME_H

#include "base/error.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdbool.h>

/* CUgraphEdgeData, which headers before CUDA 12.3 lack. */
struct mm67_graph_edge {
    unsigned char from_port, to_port, type, reserved[5];
};

/* What the runtime cannot do. Its cudaSetDevice, for one, cannot put things back: it starts a
 * context on the device it returns to, and knows nothing of a caller's own contexts.
 *
 * Set once mm67_gpu_count() has found a GPU. The two APIs number their errors alike. */
extern struct mm67_cuda_functions {
    cudaError_t (*device_get)(CUdevice *, int);
    cudaError_t (*total_memory)(size_t *, CUdevice);
    cudaError_t (*primary_state)(CUdevice, unsigned *flags, int *active);
    cudaError_t (*retain_primary)(CUcontext *, CUdevice);
    cudaError_t (*release_primary)(CUdevice);
    cudaError_t (*create_context)(CUcontext *, void *affinities, int count, unsigned flags,
                                  CUdevice);
    cudaError_t (*destroy_context)(CUcontext);
    cudaError_t (*context_id)(CUcontext, unsigned long long *);
    cudaError_t (*get_current)(CUcontext *);
    cudaError_t (*set_current)(CUcontext);
    cudaError_t (*pointer_attribute)(void *, CUpointer_attribute, CUdeviceptr);
    cudaError_t (*capture_info)(CUstream, enum cudaStreamCaptureStatus *, cuuint64_t *id, CUgraph *,
                                const CUgraphNode **dependencies, size_t *count);
    cudaError_t (*launch)(const CUlaunchConfig *, CUfunction, void **arguments, void **extra);
    __typeof__(cuTensorMapEncodeTiled) *encode_tensor_map;
    /* NULL before CUDA 12.3. */
    cudaError_t (*capture_edges)(CUstream, enum cudaStreamCaptureStatus *, cuuint64_t *id,
                                 CUgraph *, const CUgraphNode **dependencies,
                                 const struct mm67_graph_edge **, size_t *count);
    cudaError_t (*node_edges)(CUgraphNode, CUgraphNode *dependencies, struct mm67_graph_edge *,
                              size_t *count);
    /* NULL before CUDA 12.4. */
    cudaError_t (*green_of_stream)(CUstream, void **green);
    cudaError_t (*context_of_green)(CUcontext *, void *green);
} mm67_cuda;

/* Records a CUDA error as "cannot DOING: ..." and clears it from the runtime. */
mm67_status mm67_cuda_fail(cudaError_t error, const char *doing, ...)
    __attribute__((format(printf, 2, 3), cold));

/* `doing` follows "cannot". */
static inline mm67_status mm67_cuda_check(cudaError_t error, const char *doing)
{
    return error == cudaSuccess ? MM67_OK : mm67_cuda_fail(error, "%s", doing);
}

/* For a call whose failure is an answer, or is reported elsewhere. */
static inline bool mm67_cuda_succeeds(cudaError_t error)
{
    if (error != cudaSuccess)
        cudaGetLastError(); /* a program linked with libmm67.a shares this runtime */
    return error == cudaSuccess;
}

/* Whether mm67_gpu_count() has found a GPU in this process, and not before a fork. */
bool mm67_driver_is_running(void);

/* A function of the driver in the form that it had in that CUDA version, or NULL. Slow: keep the
 * result. */
void *mm67_driver_function(const char *name, int version);

/* Between these, this thread's calls neither join nor spoil a stream capture by any thread. */
enum cudaStreamCaptureMode mm67_relax_capture(void);
void mm67_restore_capture(enum cudaStreamCaptureMode mode);

#endif
