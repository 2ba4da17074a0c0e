#ifndef MM67_MODULE_MODULE_H
#define MM67_MODULE_MODULE_H

#include "driver/driver.h"

struct mm67_compilation;

/* An mm67_function * is the driver's CUfunction, with the opt-in shared memory limit already set.
 */
struct mm67_module {
    const struct mm67_driver *driver;
    int index;  /* the GPU's, as in mm67_context_device() */
    int device; /* its CUdevice */
    int32_t capability, shared_bytes_limit;
    void *context, *handle;        /* the retained primary CUcontext; the CUmodule */
    unsigned long long context_id; /* which changes if the GPU is reset */
    int32_t source;
    mm67_image image; /* of the file that served */
    char *path;
    char reason[1024];
    struct mm67_compilation *compilation; /* held so that other loads can share it */
    struct mm67_user_kernels *epilogue;   /* NULL unless it has a user's epilogue */
};

/* mm67_module_load() for a GPU's index, which needs only the driver and not the runtime. */
mm67_status mm67_module_open(int index, mm67_module **module, const char *path,
                             const mm67_module_options *options);

/* Fails if fork() or a reset of the GPU has taken the module's kernels away. */
mm67_status mm67_module_check(const mm67_module *module);

/* Where a __device__ or __constant__ variable lies on the GPU. MM67_ERROR_ARGUMENT if the module
 * has none of that name. */
mm67_status mm67_module_global(const mm67_module *module, const char *name, void **address,
                               size_t *size);

/* Sets handle, source, image, path and reason from the first source that works. The module's
 * context is current. */
mm67_status mm67_module_fill(mm67_module *module, const char *path,
                             const mm67_module_options *options);

#endif
