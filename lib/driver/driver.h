/* libcuda.so.1, opened directly. The runtime refuses to say anything under a driver older than
 * itself, and is missing from a build without CUDA; diagnosis has to work in both cases. So the few
 * calls that it and the loader need are declared here, without a CUDA header. */
#ifndef MM67_DRIVER_DRIVER_H
#define MM67_DRIVER_DRIVER_H

#include <mm67.h>
#include <stdbool.h>

/* Name, the suffix of its symbol, and parameters. Each returns a CUresult; handles are void *. */
#define MM67_DRIVER_FUNCTIONS(X)                                                                   \
    X(cuInit, "", unsigned flags)                                                                  \
    X(cuDriverGetVersion, "", int *version)                                                        \
    X(cuGetProcAddress, "_v2", const char *name, void **function, int version, uint64_t flags,     \
      void *result)                                                                                \
    X(cuGetErrorString, "", int error, const char **text)                                          \
    X(cuDeviceGetCount, "", int *count)                                                            \
    X(cuDeviceGet, "", int *device, int index)                                                     \
    X(cuDeviceGetName, "", char *name, int size, int device)                                       \
    X(cuDeviceGetAttribute, "", int *value, int attribute, int device)                             \
    X(cuDeviceTotalMem, "_v2", size_t *bytes, int device)                                          \
    X(cuDevicePrimaryCtxRetain, "", void **context, int device)                                    \
    X(cuDevicePrimaryCtxRelease, "_v2", int device)                                                \
    X(cuCtxGetId, "", void *context, unsigned long long *id)                                       \
    X(cuCtxGetDevice, "", int *device)                                                             \
    X(cuStreamGetGreenCtx, "", void *stream, void **green)                                         \
    X(cuCtxPushCurrent, "_v2", void *context)                                                      \
    X(cuCtxPopCurrent, "_v2", void **context)                                                      \
    X(cuLinkCreate, "_v2", unsigned count, int *options, void **values, void **link)               \
    X(cuLinkAddData, "_v2", void *link, int type, const void *data, size_t size, const char *name, \
      unsigned count, int *options, void **values)                                                 \
    X(cuLinkComplete, "", void *link, void **cubin, size_t *size)                                  \
    X(cuLinkDestroy, "", void *link)                                                               \
    X(cuModuleLoadData, "", void **module, const void *image)                                      \
    X(cuModuleUnload, "", void *module)                                                            \
    X(cuModuleGetFunction, "", void **function, void *module, const char *name)                    \
    X(cuModuleGetGlobal, "_v2", void **address, size_t *size, void *module, const char *name)      \
    X(cuFuncGetAttribute, "", int *value, int attribute, void *function)                           \
    X(cuFuncSetAttribute, "", void *function, int attribute, int value)                            \
    X(cuLaunchKernel, "", void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,       \
      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream,   \
      void **arguments, void **extra)

/* The values of cuda.h's constants of the same names, after MM67_. */
enum {
    MM67_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1,
    MM67_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8,
    MM67_CU_DEVICE_ATTRIBUTE_WARP_SIZE = 10,
    MM67_CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK = 12,
    MM67_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    MM67_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38,
    MM67_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39,
    MM67_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    MM67_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    MM67_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR = 81,
    MM67_CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR = 82,
    MM67_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    MM67_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
    MM67_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    MM67_CU_JIT_MAX_REGISTERS = 0,
    MM67_CU_JIT_ERROR_LOG_BUFFER = 5,
    MM67_CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
    MM67_CU_JIT_GENERATE_LINE_INFO = 13,
    MM67_CU_JIT_INPUT_PTX = 1,
};

struct mm67_driver {
    void *library; /* NULL if there is none */
    int init_error, version, gpu_count;
    /* Changes whenever the installed library does: its real path, size and time. */
    char identity[512];
#define MM67_DECLARE(name, suffix, ...) int (*name)(__VA_ARGS__);
    MM67_DRIVER_FUNCTIONS(MM67_DECLARE)
#undef MM67_DECLARE
};

/* Calls a function that an old driver may lack: CUDA_ERROR_NOT_SUPPORTED then. */
#define MM67_CU(driver, name, ...) ((driver)->name ? (driver)->name(__VA_ARGS__) : 801)

/* Opens and starts the driver, once. Its absence is no failure; use after fork() is. */
mm67_status mm67_driver_open(const struct mm67_driver **driver);

/* MM67_OK for result 0. Otherwise fails with "<doing> failed: <the driver's words>". */
mm67_status mm67_driver_check(const struct mm67_driver *driver, int result, const char *doing);

/* Whether this thread's context is a green one of that CUdevice. The default streams are then its
 * own, so it must stay current for work on a stream. */
bool mm67_driver_green_is_current(int device);

/* Questions about one GPU, of which the first to fail silences the rest. */
struct mm67_asker {
    const struct mm67_driver *driver;
    int device; /* a CUdevice */
    int error;
};

struct mm67_asker mm67_ask_about(const struct mm67_driver *driver, int index);
int32_t mm67_ask(struct mm67_asker *asker, int attribute);
int32_t mm67_ask_capability(struct mm67_asker *asker);

/* The MM67_JUDGE_* flags that the environment asks for. */
uint32_t mm67_driver_judge_flags(void);

#endif
