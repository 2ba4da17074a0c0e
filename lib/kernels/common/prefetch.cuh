// The device's side of prefetch.h.
#pragma once

#include "kernels/common/prefetch.h"

namespace mm67
{

// One thread of a block `asks`. L2 is coherent, so it need not wait for the grids before this one.
__device__ __forceinline__ void start_prefetch(const mm67_prefetch &prefetch, bool asks)
{
#if __CUDA_ARCH__ >= 900
    if (!asks || blockIdx.x >= prefetch.blocks)
        return;
#pragma unroll
    for (const mm67_prefetch::mm67_prefetch_runs &runs : prefetch.inputs) {
        const uint64_t at = uint64_t(runs.first) + uint64_t(blockIdx.x) * runs.stride;
        if (runs.bytes)
            asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(at / 16 * 16),
                         "r"(runs.bytes));
    }
#endif
}

} // namespace mm67
