/* How C knows a kernel. */
#ifndef MM67_BASE_ENTRY_H
#define MM67_BASE_ENTRY_H

#include <stdbool.h>

/* A __global__ function that takes one struct by value. MM67_KERNEL (kernels/common/entry.cuh)
 * defines both. */
struct mm67_entry {
    const void *function;
    const char *symbol;
    bool needs_sm90a;
};

/* An entry's address in the builds that compile it. */
#if MM67_HAVE_CUDA
#define MM67_IF_CUDA(entry) (entry)
#else
#define MM67_IF_CUDA(entry) NULL
#endif
#if MM67_HAVE_SM90A
#define MM67_IF_SM90A(entry) (entry)
#else
#define MM67_IF_SM90A(entry) NULL
#endif

#endif
