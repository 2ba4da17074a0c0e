/* A libcuda.so.1 that needs no GPU. Its compiler writes down what it was asked to do, and a launch
 * does nothing but leave its arguments here.
 *
 *   MOCK_GPUS        capabilities, such as "90 90 86" (the default)
 *   MOCK_VERSION     for cuDriverGetVersion; 13000 by default
 *   MOCK_INIT_ERROR  for cuInit
 */
#ifndef MM67_TESTS_MODULE_MOCK_DRIVER_H
#define MM67_TESTS_MODULE_MOCK_DRIVER_H

#include <stdatomic.h>

/* The exported variable `mock`. */
struct mock {
    atomic_int compilations, modules, contexts; /* ever; now loaded; now retained */
    atomic_int refusals;                        /* of the next loads */
    int compile_microseconds;
    int shared_limit;
    unsigned launch[7]; /* grid, block, shared bytes */
    void *stream, **arguments;
};

/* What a CUmodule points to: the text of a compilation, or "cubin sm_NN". */
struct mock_module {
    char code[256];
};

#endif
