// What a consumer does with one stage, for each kind of operand. A stage holds 128 bytes of k,
// which is four wgmma. Types and layouts differ only in those instructions, so one kernel holds a
// short main loop for each of several forms, and `dispatch` picks one.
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

template <mm67_type Type, int MnMajor = 0>
struct Form {
    template <typename Sums>
    static __device__ void multiply(Sums &d, uint32_t a, uint32_t b, uint32_t keep)
    {
#pragma unroll
        for (int i = 0; i < 4; i++)
            wgmma<Type, MnMajor>(d, a + i * (MnMajor & 1 ? mn_major_step : k_major_step),
                                 b + i * (MnMajor & 2 ? mn_major_step : k_major_step),
                                 i > 0 ? 1 : keep);
    }
};

// A row holds the high halves of 32 elements of F32 and then their low halves, as F16. The small
// products go first, while the accumulator is small too; low times low is dropped.
struct SplitForm {
    template <typename Sums>
    static __device__ void multiply(Sums &d, uint32_t a, uint32_t b, uint32_t keep)
    {
        constexpr uint32_t low = 2 * k_major_step, next = k_major_step;
        wgmma<MM67_F16, 0>(d, a + low, b, keep);
        wgmma<MM67_F16, 0>(d, a + low + next, b + next, true);
        wgmma<MM67_F16, 0>(d, a, b + low, true);
        wgmma<MM67_F16, 0>(d, a + next, b + low + next, true);
        wgmma<MM67_F16, 0>(d, a, b, true);
        wgmma<MM67_F16, 0>(d, a + next, b + next, true);
    }
};

// F16 and BF16 in every layout, and TF32.
struct Direct {
    using Sum = float;
    static constexpr bool promoted = false;

    template <mm67_type Type, typename Run>
    static __device__ void by_layout(uint32_t form, Run run)
    {
        if (form & 2)
            form & 1 ? run(Form<Type, 3>()) : run(Form<Type, 2>());
        else
            form & 1 ? run(Form<Type, 1>()) : run(Form<Type, 0>());
    }

    template <typename Run>
    static __device__ void dispatch(uint32_t form, Run run)
    {
        if (form >= MM67_SM90_FORM(MM67_BF16, 0))
            by_layout<MM67_BF16>(form, run);
        else if (form >= MM67_SM90_FORM(MM67_F16, 0))
            by_layout<MM67_F16>(form, run);
        else
            run(Form<MM67_F32>());
    }
};

struct Integer {
    using Sum = int32_t;
    static constexpr bool promoted = false;

    template <typename Run>
    static __device__ void dispatch(uint32_t, Run run)
    {
        run(Form<MM67_I8>());
    }
};

// FP8, whose accumulator has 13 bits; and split F32, where its truncation would add up.
struct Promoted {
    using Sum = float;
    static constexpr bool promoted = true;

    template <typename Run>
    static __device__ void dispatch(uint32_t form, Run run)
    {
        if (form == MM67_SM90_FORM(MM67_F8E4M3, 0))
            run(Form<MM67_F8E4M3>());
        else if (form == MM67_SM90_FORM(MM67_F8E5M2, 0))
            run(Form<MM67_F8E5M2>());
        else
            run(SplitForm());
    }
};

} // namespace mm67::sm90
