/* Loading the library's kernels. The GPU is current. */
#ifndef MM67_DEVICE_ENTRY_H
#define MM67_DEVICE_ENTRY_H

#include "base/entry.h"
#include "device/runtime.h"

/* The linker gathers the entry of every MM67_KERNEL between these. */
extern struct mm67_entry mm67_entries_begin[] __asm__("__start_mm67_entries");
extern struct mm67_entry mm67_entries_end[] __asm__("__stop_mm67_entries");

/* Each stands for the units that are built as it is. */
extern struct mm67_entry mm67_probe_entry, mm67_sm90_probe_entry;

/* Which of this build's code the GPU takes. */
struct mm67_code {
    cudaError_t error; /* why it takes none */
    struct cudaFuncAttributes probe;
    bool sm90a;
};

/* Having no code for the GPU is one of the facts; having no room for it is a failure. */
mm67_status mm67_code_probe(struct mm67_code *code, int device);

/* The failure to report for a GPU that takes no code. */
mm67_status mm67_code_explain(const struct mm67_code *code, int device);

/* Loads every kernel that the GPU takes, and lifts its limit on shared memory to the device's.
 * Loading a unit waits for the kernels on all streams, and so does the first launch after loading
 * any kernel, so a product must find nothing left to load. */
mm67_status mm67_entries_load(struct mm67_code *code, int device);

#endif
