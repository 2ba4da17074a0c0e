// From packed codes in shared memory (base/packed.h) to the tensor cores' A fragments, in F16 from
// sm_75 and in BF16 from sm_80. Streaming from an H100's memory leaves about 40 instructions for
// each word of 8 codes, and these take 15 to 27.
//
// A u4 code goes into the low bits of a power of 2 whose last place is 1. Taking away the zero is
// then exact, and the scale rounds once. A scale with more bits than the type is the sum of two,
// and the smaller product takes the offset along.
#pragma once

#include "base/packed.h"
#include "kernels/common/copy.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>

namespace mm67
{

// These work on pairs of F16 or BF16, as the tag says.
__device__ __forceinline__ uint32_t pair_fma(__half, uint32_t a, uint32_t b, uint32_t c)
{
    asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
}

__device__ __forceinline__ uint32_t pair_fma(__nv_bfloat16, uint32_t a, uint32_t b, uint32_t c)
{
    asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
}

__device__ __forceinline__ uint32_t pair_of(__half, float low, float high)
{
    const __half2_raw pair = __floats2half2_rn(low, high);
    return as<uint32_t>(&pair);
}

__device__ __forceinline__ uint32_t pair_of(__nv_bfloat16, float low, float high)
{
    const __nv_bfloat162_raw pair = __floats2bfloat162_rn(low, high);
    return as<uint32_t>(&pair);
}

// (x & mask) | more, which the compiler would make two instructions for the sake of its constants.
__device__ __forceinline__ uint32_t masked_or(uint32_t x, uint32_t mask, uint32_t more)
{
    asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(x) : "r"(mask), "r"(more));
    return x;
}

// A lane's quarter of one column of a k block.
template <int Form>
class PackedColumn
{
  public:
    static constexpr bool is_f16 = Form & MM67_DECODES_F16;
    using Element = std::conditional_t<is_f16, __half, __nv_bfloat16>;

    // `codes` is the lane's own 16 bytes.
    __device__ __forceinline__ PackedColumn(const mm67_decoding &how, const unsigned char *codes,
                                            const unsigned char *entries)
        : into_range(how.into_range), words(as<Vector<uint32_t>>(codes))
    {
#pragma unroll
        for (int step = 0; step < entry_count; step++) {
            const unsigned char *const at = entries + (step ? how.entry_at[step] : 0);
            entry[step] = as<uint32_t>(at);
            offsets[step] = is_wide && how.has_offsets ? as<float>(at + 4) : 0;
        }
    }

    // Pair i has the rows from 32 step + 8i + 2t. The steps come in order.
    __device__ __forceinline__ void decode(int step, uint32_t (&pairs)[4])
    {
        if constexpr (Form & MM67_DECODES_MXFP4) {
            decode_mxfp4(step, pairs);
        } else {
            if (step < entry_count)
                read_entry(entry[step], offsets[step]);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const uint32_t level =
                    fma(masked_or(words.at[step] >> 4 * i, 0x000f000f, units), ones, minus_zero);
                pairs[i] = fma(level, scale, is_wide ? fma(level, rest, offset) : nothing);
            }
        }
    }

  private:
    static constexpr bool is_wide = Form & MM67_DECODES_WIDE_SCALES;
    static constexpr int entry_count = Form & MM67_DECODES_SMALL_GROUPS ? 4 : 1;
    static constexpr uint32_t ones = is_f16 ? 0x3c003c00 : 0x3f803f80, nothing = 0x80008000;
    static constexpr uint32_t units = is_f16 ? 0x64006400 : 0x43004300; // 1024; 128

    static __device__ __forceinline__ uint32_t fma(uint32_t a, uint32_t b, uint32_t c)
    {
        return pair_fma(Element(), a, b, c);
    }

    static __device__ __forceinline__ uint32_t twice(float x)
    {
        return pair_of(Element(), x, x);
    }

    __device__ __forceinline__ void read_entry(uint32_t bits, float given_offset)
    {
        minus_zero = __byte_perm(bits, units | nothing, 0x5050);
        if constexpr (is_wide) {
            const float factor = is_f16 ? into_range : 1,
                        whole = __uint_as_float(bits & ~0xffu) * factor;
            scale = twice(whole);
            rest = twice(whole - (is_f16 ? __half2float(__ushort_as_half(scale))
                                         : __uint_as_float(scale << 16)));
            offset = twice(given_offset * factor);
        } else { // rounding drops the zero
            scale = is_f16 ? twice(__uint_as_float(bits)) : __byte_perm(bits, 0, 0x3232);
        }
    }

    // In BF16 the scale also makes up for mm67_e2m1_bits. F16 has too little range for that.
    __device__ __forceinline__ void decode_mxfp4(int step, uint32_t (&pairs)[4]) const
    {
        const uint32_t power = (entry[0] >> 8 * step & 0xff) << 23;
        const uint32_t factor = twice(__uint_as_float(power) * into_range);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            uint32_t level = mm67_e2m1_bits(words.at[step], i);
            if constexpr (is_f16)
                level = fma((level | level << 3) & 0x8e008e00, 0x74007400, nothing); // 2^14
            pairs[i] = fma(level, factor, nothing);
        }
    }

    const float into_range;
    const Vector<uint32_t> words;
    uint32_t entry[entry_count];
    float offsets[entry_count];
    uint32_t minus_zero, scale, rest, offset;
};

// The A fragments of a step's two instructions, with one column as row g and the other as g + 8.
template <int Form>
__device__ __forceinline__ void decode_step(uint32_t (*fragments)[4], PackedColumn<Form> &top,
                                            PackedColumn<Form> &bottom, int step)
{
    uint32_t pairs[2][4];
    top.decode(step, pairs[0]);
    bottom.decode(step, pairs[1]);
#pragma unroll
    for (int i = 0; i < 8; i++)
        fragments[i / 4][i % 4] = pairs[i % 2][i / 2];
}

// Calls use(std::integral_constant) for that form.
template <int First = 0, int Count = MM67_DECODING_FORMS, typename Use>
__device__ __forceinline__ void dispatch_decoding(int form, Use use)
{
    if constexpr (Count > 1) {
        if (form < First + Count / 2)
            dispatch_decoding<First, Count / 2>(form, use);
        else
            dispatch_decoding<First + Count / 2, Count - Count / 2>(form, use);
    } else if constexpr (MM67_CODE_ARCH >= (First & MM67_DECODES_F16 ? 75 : 80)) {
        use(std::integral_constant<int, First>());
    }
}

} // namespace mm67
