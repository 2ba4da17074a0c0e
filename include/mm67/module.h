/* Kernels that ship as files: the loader, and how to launch what it loads. Part of mm67.h. */
#ifndef MM67_MODULE_H
#define MM67_MODULE_H

#ifndef MM67_H
#error "include <mm67.h> instead"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Device code, loaded on one GPU. */
typedef struct mm67_module mm67_module;
/* A kernel of a module. It lives as long as the module. */
typedef struct mm67_function mm67_function;

enum {
    MM67_MODULE_NO_CUBIN = 1 << 0,  /* pass over the cubins */
    MM67_MODULE_NO_CACHE = 1 << 1,  /* neither read nor write the cache on disk */
    MM67_MODULE_LINE_INFO = 1 << 2, /* compile PTX with line numbers, for profilers */
};

/* Like mm67_options: start from {sizeof(mm67_module_options)}; zero is each field's default. */
typedef struct mm67_module_options {
    uint64_t size;
    uint32_t flags;        /* MM67_MODULE_* */
    int32_t max_registers; /* for each thread, when PTX is compiled */
} mm67_module_options;

/* Loads the kernels of `path` on the context's GPU. For "dir/add1" or "dir/add1.ptx" it takes the
 * best dir/add1.sm_NN.cubin that fits, else dir/add1.cubin, else the cached compilation of
 * dir/add1.ptx, else it compiles that and caches the result. A path that ends in .cubin means that
 * file alone. `options` may be NULL.
 *
 * MM67_ERROR_NO_IMAGE: nothing there fits the GPU. MM67_ERROR_FILE: there are no such files, or
 * they are corrupt; for PTX that does not compile, mm67_last_error() holds the driver's log.
 * MM67_ERROR_UNSUPPORTED: it is an epilogue that was built for another release. */
MM67_API mm67_status mm67_module_load(mm67_context *ctx, mm67_module **module, const char *path,
                                      const mm67_module_options *options);
/* Its kernels must have finished. NULL is allowed. The module may outlive its context. */
MM67_API void mm67_module_unload(mm67_module *module);

enum { MM67_SOURCE_CUBIN = 1, MM67_SOURCE_CACHE = 2, MM67_SOURCE_PTX = 3 };

/* The strings live as long as the module. */
typedef struct mm67_module_info {
    const char *path;   /* the cubin or the PTX */
    const char *reason; /* why this source, in words */
    int32_t source;     /* MM67_SOURCE_* */
    int32_t arch;       /* that the file was built for */
} mm67_module_info;

/* Fills the first `size` bytes of *info; pass sizeof *info. */
MM67_API mm67_status mm67_module_query(const mm67_module *module, mm67_module_info *info,
                                       size_t size);

/* `name` is the symbol: declare the kernel extern "C" to keep it from being mangled. */
MM67_API mm67_status mm67_module_function(const mm67_module *module, const char *name,
                                          mm67_function **function);

/* Like mm67_options: start from {sizeof(mm67_launch_options)}; zero is each field's default. */
typedef struct mm67_launch_options {
    uint64_t size;
    void *stream;               /* a cudaStream_t; NULL is the legacy default stream */
    uint32_t grid[3], block[3]; /* 0 counts as 1 */
    uint64_t shared_bytes;      /* dynamic, up to the GPU's opt-in limit */
} mm67_launch_options;

/* Enqueues the kernel; mm67_wait() reports a fault in it. `arguments` points to each of its
 * parameters in turn. With NULL `options`, one thread runs. */
MM67_API mm67_status mm67_module_launch(const mm67_module *module, mm67_function *function,
                                        void **arguments, const mm67_launch_options *options);

#ifdef __cplusplus
}
#endif

#endif
