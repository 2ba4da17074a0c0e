// What a consumer does with one stage, for each kind of operand. A stage holds 128 bytes of k,
// which is four wgmma. Types and layouts differ only in those instructions, so one kernel holds a
// short main loop for each of several forms, and `dispatch` picks one.
//
// A `promoted` Mma starts each stage from zero and adds the result to FP32 accumulators of its own,
// because the tensor cores' accumulator is too short for it.
#pragma once

#include "kernels/common/wgmma.cuh"
#include "kernels/sm90/reach.cuh"

namespace mm67::sm90
{

// In descriptor units: one wgmma further along k is 32 bytes of a row, or 16 rows if MN-major.
constexpr uint32_t k_major_stride = 32 >> 4, mn_major_stride = 16 * MM67_TMA_ROW_BYTES >> 4;

template <mm67_type Type, int MnMajor = 0>
struct Form {
    // Quarter i of A's stage times quarter j of B's.
    template <typename Accumulators>
    static __device__ __forceinline__ void product(Accumulators &d, uint32_t a, int i, uint32_t b,
                                                   int j, uint32_t keep)
    {
        wgmma<Type, MnMajor>(d, a + i * (MnMajor & 1 ? mn_major_stride : k_major_stride),
                             b + j * (MnMajor & 2 ? mn_major_stride : k_major_stride), keep);
    }

    template <typename Accumulators>
    static __device__ __forceinline__ void multiply(Accumulators &d, uint32_t a, uint32_t b,
                                                    uint32_t keep)
    {
#pragma unroll
        for (int i = 0; i < 4; i++)
            product(d, a, i, b, i, i > 0 ? 1 : keep);
    }
};

// A stage holds the high halves of 32 elements of F32 along k, and then their low halves, as F16.
// The low ones are scaled up, so their products have accumulators of their own. Low times low is
// dropped.
template <mm67_type Type, int MnMajor>
struct EmulatedForm {
    using Plain = Form<Type, MnMajor>;

    template <typename Accumulators>
    static __device__ __forceinline__ void multiply_high(Accumulators &d, uint32_t a, uint32_t b)
    {
        Plain::product(d, a, 0, b, 0, false);
        Plain::product(d, a, 1, b, 1, true);
    }

    template <typename Accumulators>
    static __device__ __forceinline__ void multiply_low(Accumulators &d, uint32_t a, uint32_t b,
                                                        uint32_t keep)
    {
        constexpr int low = 2;
        Plain::product(d, a, low, b, 0, keep);
        Plain::product(d, a, low + 1, b, 1, true);
        Plain::product(d, a, 0, b, low, true);
        Plain::product(d, a, 1, b, low + 1, true);
    }
};

template <template <mm67_type, int> class Kind, mm67_type Type, typename Run>
__device__ __forceinline__ void dispatch_layout(uint32_t form, Run run)
{
    if (form & 2)
        form & 1 ? run(Kind<Type, 3>()) : run(Kind<Type, 2>());
    else
        form & 1 ? run(Kind<Type, 1>()) : run(Kind<Type, 0>());
}

// F16 and BF16 in every layout, and TF32.
struct Direct {
    using Acc = float;
    static constexpr bool promoted = false, scaled = false;

    template <typename Run>
    static __device__ __forceinline__ void dispatch(uint32_t form, Run run)
    {
        if (has_type(MM67_BF16) &&
            (form >= MM67_SM90_FORM(MM67_BF16, 0) || !(has_type(MM67_F16) || has_type(MM67_F32))))
            dispatch_layout<Form, MM67_BF16>(form, run);
        else if (has_type(MM67_F16) && (form >= MM67_SM90_FORM(MM67_F16, 0) || !has_type(MM67_F32)))
            dispatch_layout<Form, MM67_F16>(form, run);
        else
            run(Form<MM67_F32>());
    }
};

struct Integer {
    using Acc = int32_t;
    static constexpr bool promoted = false, scaled = false;

    template <typename Run>
    static __device__ __forceinline__ void dispatch(uint32_t, Run run)
    {
        run(Form<MM67_I8>());
    }
};

// FP8, whose accumulator has 13 bits.
struct Fp8 {
    using Acc = float;
    static constexpr bool promoted = true, scaled = false;

    template <typename Run>
    static __device__ __forceinline__ void dispatch(uint32_t form, Run run)
    {
        form == MM67_SM90_FORM(MM67_F8E4M3, 0) ? run(Form<MM67_F8E4M3>())
                                               : run(Form<MM67_F8E5M2>());
    }
};

// FP8 whose stages have block scales, which multiply their sums as those are promoted.
struct Scaled : Fp8 {
    static constexpr bool scaled = true;
};

// FP8, and emulated F32, where the accumulator's truncation would add up.
struct Promoted : Fp8 {
    template <typename Run>
    static __device__ __forceinline__ void dispatch(uint32_t form, Run run)
    {
        if (has_user_epilogue || form >= MM67_SM90_FORM(MM67_F8E4M3, 0))
            Fp8::dispatch(form, run);
        else
            dispatch_layout<EmulatedForm, MM67_F16>(form, run);
    }
};

} // namespace mm67::sm90
