// Moving 16 bytes at a time between global memory, shared memory and registers.
#pragma once

#include <stdint.h>
#include <type_traits>

// The architecture being compiled, as in mm67_target; 0 in the host's pass.
#ifdef __CUDA_ARCH__
#define MM67_CODE_ARCH (__CUDA_ARCH__ / 10)
#else
#define MM67_CODE_ARCH 0
#endif

namespace mm67
{

// N consecutive elements, moved by one instruction.
template <typename T, int N = 16 / sizeof(T)>
struct alignas(N * sizeof(T)) Vector {
    T at[N];

    __device__ __forceinline__ void operator+=(const Vector &more)
    {
#pragma unroll
        for (int e = 0; e < N; e++)
            if constexpr (std::is_same_v<T, int32_t>) // which wraps
                at[e] += uint32_t(more.at[e]);
            else
                at[e] += more.at[e];
    }
};

template <typename V>
__device__ __forceinline__ V &as(void *address)
{
    return *static_cast<V *>(address);
}

template <typename V>
__device__ __forceinline__ const V &as(const void *address)
{
    return *static_cast<const V *>(address);
}

// Keeps a value in a register, which the compiler would rather work out again on every iteration.
__device__ __forceinline__ uint32_t pinned(uint32_t value)
{
    asm volatile("" : "+r"(value));
    return value;
}

__device__ __forceinline__ const char *pinned(const char *address)
{
    asm volatile("" : "+l"(address));
    return address;
}

// The 16 bytes that start `shift % 16` bytes into `low`, and run on into `high`.
__device__ __forceinline__ uint4 chunk_across(uint4 low, uint4 high, uint32_t shift)
{
    uint32_t w[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (int i = 0; i < 6; i++)
        w[i] = shift & 8 ? w[i + 2] : w[i];
#pragma unroll
    for (int i = 0; i < 5; i++)
        w[i] = shift & 4 ? w[i + 1] : w[i];
#pragma unroll
    for (int i = 0; i < 4; i++)
        w[i] = __funnelshift_r(w[i], w[i + 1], shift * 8);
    return {w[0], w[1], w[2], w[3]};
}

// An instruction under the predicate %0, where the compiler would make a branch for each.
#define MM67_PREDICATED(instruction) "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p " instruction "; }"

// Writes to global memory. It is not ordered against the thread's plain loads and stores.
__device__ __forceinline__ void store_if(bool wanted, void *to, uint16_t x)
{
    asm volatile(MM67_PREDICATED("st.global.u16 [%1], %2")::"r"(+wanted), "l"(to), "h"(x));
}

__device__ __forceinline__ void store_if(bool wanted, void *to, uint32_t x)
{
    asm volatile(MM67_PREDICATED("st.global.u32 [%1], %2")::"r"(+wanted), "l"(to), "r"(x));
}

__device__ __forceinline__ void store_if(bool wanted, void *to, uint4 x)
{
    asm volatile(MM67_PREDICATED("st.global.v4.u32 [%1], {%2, %3, %4, %5}")::"r"(+wanted), "l"(to),
                 "r"(x.x), "r"(x.y), "r"(x.z), "r"(x.w));
}

// Reads 16 bytes of global memory, and has L2 fetch the rest of their line. ONCE keeps them out of
// L1, for what this SM will not need again.
template <bool ONCE = false>
__device__ __forceinline__ uint4 load_chunk(const void *from)
{
#if __CUDA_ARCH__ >= 750
    uint4 r;
    if constexpr (ONCE)
        asm volatile("ld.global.L1::no_allocate.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
                     : "l"(from));
    else
        asm volatile("ld.global.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
                     : "l"(from));
    return r;
#else
    return as<uint4>(from);
#endif
}

__device__ __forceinline__ void prefetch_l2(const void *line)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(line));
}

// Starts a copy of BYTES from global to shared memory (sm_80); 16 pass L1 by.
template <int BYTES>
__device__ __forceinline__ void copy_async_if(bool wanted, void *to, const void *from)
{
    const uint32_t address = __cvta_generic_to_shared(to);
    if constexpr (BYTES == 16)
        asm volatile(
            MM67_PREDICATED("cp.async.cg.shared.global.L2::128B [%1], [%2], 16")::"r"(+wanted),
            "r"(address), "l"(from)
            : "memory");
    else
        asm volatile(
            MM67_PREDICATED("cp.async.ca.shared.global.L2::128B [%1], [%2], %3")::"r"(+wanted),
            "r"(address), "l"(from), "n"(BYTES)
            : "memory");
}

// The same, reading only the first `valid` bytes and writing zeros for the rest.
// THROUGH_L1 is for an operand that many blocks may read: L2 serves the readers of a line in turn,
// which costs about 8 ns a block on an H200.
constexpr bool THROUGH_L1 = true;
template <int BYTES, bool CACHED = BYTES != 16>
__device__ __forceinline__ void copy_async(void *to, const void *from, int valid)
{
    const uint32_t address = __cvta_generic_to_shared(to);
    if constexpr (!CACHED)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from),
                     "r"(valid)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(address), "l"(from),
                     "r"(valid), "n"(BYTES)
                     : "memory");
}

// Closes a group of this thread's copies.
__device__ __forceinline__ void commit_copies()
{
    asm volatile("cp.async.commit_group;" ::: "memory");
}

// Returns when all but this thread's newest PENDING groups have landed.
template <int PENDING>
__device__ __forceinline__ void wait_for_copies()
{
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

// Stores 16 bits or a float at an address in shared memory, without a branch.
template <typename V>
__device__ __forceinline__ void store_shared_if(bool wanted, uint32_t to, V x)
{
    if constexpr (sizeof(V) == 2)
        asm volatile(MM67_PREDICATED("st.shared.b16 [%1], %2")::"r"(+wanted), "r"(to),
                     "h"(as<uint16_t>(&x))
                     : "memory");
    else
        asm volatile(MM67_PREDICATED("st.shared.f32 [%1], %2")::"r"(+wanted), "r"(to), "f"(x)
                     : "memory");
}

} // namespace mm67
