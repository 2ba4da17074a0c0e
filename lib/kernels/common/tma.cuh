// The tensor memory accelerator (sm_90): boxes of a three-dimensional tensor, copied between global
// and shared memory. x is the contiguous axis. Loads give zero outside the tensor. Stores
// clip too, but along x only to the next 16 bytes.
#pragma once

#include "base/tensor_map.h"

namespace mm67
{

__device__ __forceinline__ void tma_prefetch_map(const mm67_tensor_map &map)
{
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
}

// Brings a box into L2. L2 is coherent, so this is harmless even while the box is being written.
__device__ __forceinline__ void tma_prefetch(const mm67_tensor_map &map, int x, int y, int z)
{
    asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(&map),
                 "r"(x), "r"(y), "r"(z));
}

// An L2 policy: for data that is used once, or none. None is not createpolicy's evict_normal: any
// policy stops L2 from answering several SMs' requests for a line together, which cost up to 30%.
__device__ __forceinline__ uint64_t l2_policy(bool streaming)
{
    uint64_t first;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
    return streaming ? first : uint64_t(1) << 60;
}

__device__ __forceinline__ void tma_load(uint32_t to, const mm67_tensor_map &map, int x, int y,
                                         int z, uint32_t barrier, uint64_t policy)
{
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
                 "l"(&map), "r"(x), "r"(y), "r"(z), "r"(barrier), "l"(policy)
                 : "memory");
}

// Delivers to the same address, and signals the same barrier, in each block of the mask `blocks`.
__device__ __forceinline__ void tma_multicast(uint32_t to, const mm67_tensor_map &map, int x, int y,
                                              int z, uint32_t barrier, uint16_t blocks,
                                              uint64_t policy)
{
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
        ".multicast::cluster.L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %6, %7;" ::"r"(to),
        "l"(&map), "r"(x), "r"(y), "r"(z), "r"(barrier), "h"(blocks), "l"(policy)
        : "memory");
}

// Orders this thread's accesses to shared memory before TMA's: its writes before a store, and its
// reads before a load that overwrites them.
__device__ __forceinline__ void tma_fence()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ __forceinline__ void tma_store(const mm67_tensor_map &map, int x, int y, int z,
                                          uint32_t from, uint64_t policy)
{
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint"
                 " [%0, {%1, %2, %3}], [%4], %5;" ::"l"(&map),
                 "r"(x), "r"(y), "r"(z), "r"(from), "l"(policy)
                 : "memory");
}

// Makes a group of this thread's stores since the last one.
__device__ __forceinline__ void tma_store_commit()
{
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

// Waits until all but this thread's last `Pending` groups have read their shared memory.
template <int Pending>
__device__ __forceinline__ void tma_store_wait()
{
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

// Four 8 x 8 matrices of 16-bit elements, a register of each from every lane. Lane l gives the
// address of row l % 8 of matrix l / 8.
__device__ __forceinline__ void store_matrices(uint32_t row, const float *words)
{
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
                 "f"(words[0]), "f"(words[1]), "f"(words[2]), "f"(words[3])
                 : "memory");
}

// The same, with each matrix transposed on the way.
__device__ __forceinline__ void store_transposed_matrices(uint32_t row, const float *words)
{
    asm volatile(
        "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
        "f"(words[0]), "f"(words[1]), "f"(words[2]), "f"(words[3])
        : "memory");
}

} // namespace mm67
