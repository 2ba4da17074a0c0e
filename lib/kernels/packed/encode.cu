// Packs weights. A thread takes one column of a k block, and neighbours take neighbouring columns.
#include "kernels/common/entry.cuh"
#include "kernels/packed/encode.h"

MM67_KERNEL(mm67_packed_encode, mm67_encode_params, MM67_ENCODE_THREADS)
{
    const int64_t cols = params.packing.cols,
                  k_blocks = (params.k + MM67_PACKED_K - 1) / MM67_PACKED_K;
    uint32_t findings[MM67_FINDINGS] = {};
    for (int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
         i < params.batch * k_blocks * cols; i += int64_t(gridDim.x) * blockDim.x)
        mm67_encode_column(&params, i / cols / k_blocks, i / cols % k_blocks, i % cols, findings);
#pragma unroll
    for (int field = 0; field < MM67_FINDINGS; field++)
        if (findings[field] > params.findings[field]) // which soon spares nearly all the atomics
            atomicMax(&params.findings[field], findings[field]);
}
