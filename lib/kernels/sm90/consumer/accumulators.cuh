// A thread's sums: an array that lives in registers, of float or, for I8, of int32_t.
#pragma once

#include "kernels/common/wgmma.cuh"

namespace mm67::sm90
{

// The same 32 bits as another type.
template <typename To, typename From>
__device__ __forceinline__ To as(From value)
{
    static_assert(sizeof(To) == sizeof(From));
    To same;
    memcpy(&same, &value, sizeof same);
    return same;
}

// A sum's bits in a register of their own. If the compiler sees through this, it changes the type
// in which it carries the sums, and copies them while wgmma is writing them.
template <typename To = float, typename Sum>
__device__ __forceinline__ To copy_of(Sum sum)
{
    if constexpr (is_real<Sum>) {
        uint32_t bits;
        asm volatile("mov.b32 %0, %1;" : "=r"(bits) : "f"(sum));
        return as<To>(bits);
    } else {
        float bits;
        asm volatile("mov.b32 %0, %1;" : "=f"(bits) : "r"(sum));
        return as<To>(bits);
    }
}

// sums[i] = op(i, sums[i]), with the bits taken as floats.
template <typename Sum, int Count, typename Op>
__device__ __forceinline__ void transform(Sum (&sums)[Count], Op op)
{
#pragma unroll
    for (int i = 0; i < Count; i++) {
        if constexpr (is_real<Sum>)
            sums[i] = op(i, sums[i]);
        else
            sums[i] = copy_of<Sum>(op(i, copy_of(sums[i])));
    }
}

// Four sums on their way to another block.
template <typename Sum>
__device__ __forceinline__ uint4 bits_of_four(const Sum *sums)
{
    return {copy_of<uint32_t>(sums[0]), copy_of<uint32_t>(sums[1]), copy_of<uint32_t>(sums[2]),
            copy_of<uint32_t>(sums[3])};
}

// Integers add as uint32_t, which wraps.
template <typename Sum>
__device__ __forceinline__ void add_four(Sum *sums, uint4 addends)
{
    const uint32_t bits[] = {addends.x, addends.y, addends.z, addends.w};
#pragma unroll
    for (int i = 0; i < 4; i++) {
        if constexpr (is_real<Sum>)
            sums[i] += __uint_as_float(bits[i]);
        else
            sums[i] = Sum(uint32_t(sums[i]) + bits[i]);
    }
}

} // namespace mm67::sm90
