// A thread's accumulators: an array that lives in registers, of float or, for I8, of int32_t.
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

// An accumulator's bits in a register of their own. If the compiler sees through this, it changes
// the type in which it carries the accumulators, and copies them while wgmma is writing them.
template <typename To = float, typename Acc>
__device__ __forceinline__ To copy_of(Acc sum)
{
    if constexpr (is_real<Acc>) {
        uint32_t bits;
        asm volatile("mov.b32 %0, %1;" : "=r"(bits) : "f"(sum));
        return as<To>(bits);
    } else {
        float bits;
        asm volatile("mov.b32 %0, %1;" : "=f"(bits) : "r"(sum));
        return as<To>(bits);
    }
}

// acc[i] = op(i, acc[i]), with the bits taken as floats.
template <typename Acc, int Count, typename Op>
__device__ __forceinline__ void transform(Acc (&acc)[Count], Op op)
{
#pragma unroll
    for (int i = 0; i < Count; i++) {
        if constexpr (is_real<Acc>)
            acc[i] = op(i, acc[i]);
        else
            acc[i] = copy_of<Acc>(op(i, copy_of(acc[i])));
    }
}

// Four accumulators on their way to another block.
template <typename Acc>
__device__ __forceinline__ uint4 bits_of_four(const Acc *acc)
{
    return {copy_of<uint32_t>(acc[0]), copy_of<uint32_t>(acc[1]), copy_of<uint32_t>(acc[2]),
            copy_of<uint32_t>(acc[3])};
}

// Integers add as uint32_t, which wraps.
template <typename Acc>
__device__ __forceinline__ void add_four(Acc *acc, uint4 addends)
{
    const uint32_t bits[] = {addends.x, addends.y, addends.z, addends.w};
#pragma unroll
    for (int i = 0; i < 4; i++) {
        if constexpr (is_real<Acc>)
            acc[i] += __uint_as_float(bits[i]);
        else
            acc[i] = Acc(uint32_t(acc[i]) + bits[i]);
    }
}

} // namespace mm67::sm90
