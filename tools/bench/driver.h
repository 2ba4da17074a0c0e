/* The few calls of the CUDA driver that timing needs. The driver is opened at run time and its
 * binary interface is declared here, so the command builds without a toolkit. */
#ifndef MM67_BENCH_DRIVER_H
#define MM67_BENCH_DRIVER_H

#include <stdbool.h>
#include <stddef.h>

enum { BENCH_CU_STREAM_NON_BLOCKING = 1, BENCH_CU_STREAM_CAPTURE_MODE_RELAXED = 2 };

struct bench_driver {
    int (*init)(unsigned flags);
    int (*error_string)(int result, const char **text);
    int (*device_get)(int *device, int index);
    int (*context_retain)(void **context, int device);
    int (*context_set)(void *context);
    int (*stream_create)(void **stream, unsigned flags);
    int (*stream_destroy)(void *stream);
    int (*module_load)(void **module, const void *image);
    int (*module_function)(void **function, void *module, const char *name);
    int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                  unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                  void *stream, void **arguments, void **extra);
    int (*begin_capture)(void *stream, int mode);
    int (*end_capture)(void *stream, void **graph);
    int (*graph_instantiate)(void **executable, void *graph, unsigned long long flags);
    int (*graph_destroy)(void *graph);
    int (*graph_launch)(void *executable, void *stream);
    int (*executable_destroy)(void *executable);
    int (*event_create)(void **event, unsigned flags);
    int (*event_destroy)(void *event);
    int (*event_record)(void *event, void *stream);
    int (*event_elapsed)(float *milliseconds, void *start, void *end);
    int (*memset_async)(void *data, unsigned char value, size_t bytes, void *stream);
    int (*memset_16)(void *data, unsigned short value, size_t count);
    int (*stream_wait)(void *stream);
    int (*memory_info)(size_t *free_bytes, size_t *total_bytes);
    int (*alloc)(void **data, size_t bytes);
    int (*alloc_pinned)(void **data, size_t bytes);
    int (*free_pinned)(void *data);
    int (*copy_async)(void *to, const void *from, size_t bytes, void *stream);
};

extern struct bench_driver bench_cu;

/* Fills bench_cu and makes the GPU's primary context current. It is the context that libmm67 and
 * cuBLAS use, and it stays until the process ends. */
bool bench_driver_open(int device);
/* Reports a failed driver call. */
bool bench_cu_ok(int result, const char *action);

#endif
