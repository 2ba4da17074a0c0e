#include "gpu/entry.h"

#include "gpu/runtime.h"

/* If driver 580 runs out of memory as it loads a kernel, every later launch of that kernel fails
 * with error 999. So it is not asked without this much to spare. */
enum { ROOM_TO_LOAD = 16 << 20 };

static uint64_t bit_of(int device)
{
    return device < 64 ? UINT64_C(1) << device : 0;
}

bool mm67_entry_was_loaded(const struct mm67_entry *entry, int device)
{
    return __atomic_load_n(&entry->loaded, __ATOMIC_ACQUIRE) & bit_of(device);
}

static cudaError_t check_room(void)
{
    size_t available, total;
    const cudaError_t error = cudaMemGetInfo(&available, &total);
    return error == cudaSuccess && available < ROOM_TO_LOAD ? cudaErrorMemoryAllocation : error;
}

static cudaError_t allow_all_shared(const void *function, int device,
                                    const struct cudaFuncAttributes *attributes)
{
    int most;
    cudaError_t error =
        cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
    if (error == cudaSuccess)
        error = cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     most - (int)attributes->sharedSizeBytes);
    return error;
}

cudaError_t mm67_entry_load(struct mm67_entry *entry, int device,
                            struct cudaFuncAttributes *attributes)
{
    const enum cudaStreamCaptureMode mode = mm67_relax_capture();
    cudaError_t error = mm67_entry_was_loaded(entry, device) ? cudaSuccess : check_room();
    if (error == cudaSuccess)
        error = cudaFuncGetAttributes(attributes, entry->function);
    if (error == cudaSuccess)
        error = allow_all_shared(entry->function, device, attributes);
    if (error == cudaSuccess)
        __atomic_fetch_or(&entry->loaded, bit_of(device), __ATOMIC_RELEASE);
    else
        cudaGetLastError();
    mm67_restore_capture(mode);
    return error;
}
