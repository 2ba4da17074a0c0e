/* Loading the library's kernels, each on its first use. */
#ifndef MM67_GPU_ENTRY_H
#define MM67_GPU_ENTRY_H

#include "gpu/launch.h"

#include <cuda_runtime_api.h>

/* Loads the entry's unit, and no other, on `device`, which is current, and lifts the kernel's
 * limit on shared memory to the device's. Threads may race to do it, and a capture may be under
 * way. */
cudaError_t mm67_entry_load(struct mm67_entry *entry, int device,
                            struct cudaFuncAttributes *attributes);

/* Still true after cudaDeviceReset has undone it. */
bool mm67_entry_was_loaded(const struct mm67_entry *entry, int device);

#endif
