// cp.async for data that nothing reads again, and that would push code and activations out of L2.
#pragma once

#include "kernels/common/copy.cuh"
#include "kernels/common/tma.cuh"

namespace mm67
{

// As copy_async_if. The hint was measured, and its code tested, only on Hopper with CUDA 13.
template <int BYTES>
__device__ __forceinline__ void copy_once_if(bool wanted, void *to, const void *from)
{
#if __CUDA_ARCH__ == 900 && __CUDACC_VER_MAJOR__ >= 13
    const uint32_t address = __cvta_generic_to_shared(to);
    const uint64_t policy = l2_policy(true);
    if constexpr (BYTES == 16)
        asm volatile(
            MM67_PREDICATED("cp.async.cg.shared.global.L2::cache_hint [%1], [%2], 16, %3")::"r"(
                +wanted),
            "r"(address), "l"(from), "l"(policy)
            : "memory");
    else
        asm volatile(
            MM67_PREDICATED("cp.async.ca.shared.global.L2::cache_hint [%1], [%2], %4, %3")::"r"(
                +wanted),
            "r"(address), "l"(from), "l"(policy), "n"(BYTES)
            : "memory");
#else
    copy_async_if<BYTES>(wanted, to, from);
#endif
}

} // namespace mm67
