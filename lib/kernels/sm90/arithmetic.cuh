// What a consumer does with one stage, for each kind of operand. A stage holds 128 bytes of k,
// which is four wgmma. Types and layouts differ only in those instructions, so one kernel holds
// several forms of them and picks by a uniform branch, which the tensor cores' queue hides.
//
// A `promoted` arithmetic starts each stage from zero and adds the result to FP32 sums of its own,
// because the tensor cores' accumulator is too short for it.
#pragma once

#include "kernels/common/wgmma.cuh"
#include "kernels/sm90/params.h"

namespace mm67::sm90
{

// In descriptor units: one wgmma further along k is 32 bytes of a row, or 16 rows if MN-major.
constexpr uint32_t k_major_step = 32 >> 4, mn_major_step = 16 * MM67_TMA_ROW_BYTES >> 4;

template <mm67_type Type, int MnMajor = 0, typename Sums>
__device__ __forceinline__ void multiply_stage(Sums &d, uint32_t a, uint32_t b, bool keep)
{
    wgmma_begin();
#pragma unroll
    for (int i = 0; i < 4; i++)
        wgmma<Type, MnMajor>(d, a + i * (MnMajor & 1 ? mn_major_step : k_major_step),
                             b + i * (MnMajor & 2 ? mn_major_step : k_major_step), keep || i > 0);
    wgmma_commit();
}

// F16 and BF16 in every layout, and TF32.
struct Direct {
    using Sum = float;
    static constexpr bool promoted = false;

    template <mm67_type Type, typename Sums>
    static __device__ void any_layout(uint32_t form, Sums &d, uint32_t a, uint32_t b, bool keep)
    {
        if (form & 2)
            form & 1 ? multiply_stage<Type, 3>(d, a, b, keep)
                     : multiply_stage<Type, 2>(d, a, b, keep);
        else
            form & 1 ? multiply_stage<Type, 1>(d, a, b, keep)
                     : multiply_stage<Type, 0>(d, a, b, keep);
    }

    template <typename Sums>
    static __device__ void multiply(uint32_t form, Sums &d, uint32_t a, uint32_t b, bool keep)
    {
        if (form >= MM67_SM90_FORM(MM67_BF16, 0))
            any_layout<MM67_BF16>(form, d, a, b, keep);
        else if (form >= MM67_SM90_FORM(MM67_F16, 0))
            any_layout<MM67_F16>(form, d, a, b, keep);
        else
            multiply_stage<MM67_F32>(d, a, b, keep);
    }
};

struct Integer {
    using Sum = int32_t;
    static constexpr bool promoted = false;

    template <typename Sums>
    static __device__ void multiply(uint32_t, Sums &d, uint32_t a, uint32_t b, bool keep)
    {
        multiply_stage<MM67_I8>(d, a, b, keep);
    }
};

// FP8, whose accumulator has 13 bits; and split F32, where the accumulator's truncation would add
// up.
struct Promoted {
    using Sum = float;
    static constexpr bool promoted = true;

    // A row holds the high halves of 32 elements and then their low halves, as F16. The small
    // products go first, while the accumulator is small too; low times low is dropped.
    template <typename Sums>
    static __device__ void multiply_split(Sums &d, uint32_t a, uint32_t b)
    {
        constexpr uint32_t low = 2 * k_major_step, next = k_major_step;
        wgmma_begin();
        wgmma<MM67_F16, 0>(d, a + low, b, false);
        wgmma<MM67_F16, 0>(d, a + low + next, b + next, true);
        wgmma<MM67_F16, 0>(d, a, b + low, true);
        wgmma<MM67_F16, 0>(d, a + next, b + low + next, true);
        wgmma<MM67_F16, 0>(d, a, b, true);
        wgmma<MM67_F16, 0>(d, a + next, b + next, true);
        wgmma_commit();
    }

    template <typename Sums>
    static __device__ void multiply(uint32_t form, Sums &d, uint32_t a, uint32_t b, bool)
    {
        if (form == MM67_SM90_FORM(MM67_F8E4M3, 0))
            multiply_stage<MM67_F8E4M3>(d, a, b, false);
        else if (form == MM67_SM90_FORM(MM67_F8E5M2, 0))
            multiply_stage<MM67_F8E5M2>(d, a, b, false);
        else
            multiply_split(d, a, b);
    }
};

} // namespace mm67::sm90
