// From packed codes (base/packed.h) to the tensor cores' A fragments, in F16 from sm_75 and in BF16
// from sm_80. Streaming from an H100's memory leaves about 30 instructions for each word of 8
// codes, and these take 9 to 27.
//
// A u4 code stays where it lies in its byte. In F16 it becomes the end of a power of 2; in BF16 the
// byte is a number as it is, since the least exponent goes on where the subnormals end. One exact
// multiply-add then gives the level, code - zero, and the scale rounds once. A scale with more bits
// than the type is the sum of two, and the smaller product takes the offset along.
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

// A lane's quarter of one column of a k block. With Levels, the caller scales the sums.
template <int Form, bool Levels = false>
class PackedColumn
{
  public:
    static constexpr bool is_f16 = Form & MM67_DECODES_F16;
    static constexpr int entry_count = Form & MM67_DECODES_SMALL_GROUPS ? 4 : 1;
    using Element = std::conditional_t<is_f16, __half, __nv_bfloat16>;

    // `codes` is the lane's own 16 bytes.
    __device__ __forceinline__ void load(const mm67_decoding &how, const unsigned char *codes,
                                         const unsigned char *entries)
    {
        into_range = how.into_range;
        words = as<Vector<uint32_t>>(codes);
#pragma unroll
        for (int step = 0; step < entry_count; step++) {
            const unsigned char *const at = entries + (step ? how.entry_at[step] : 0);
            entry[step] = as<uint32_t>(at);
            offsets[step] = is_wide && how.has_offsets ? as<float>(at + 4) : 0;
        }
    }

    __device__ __forceinline__ float scale_of(int step) const
    {
        return __uint_as_float(entry[step % entry_count] & ~0xffu);
    }

    // Pair i has the rows from 32 step + 8i + 2t. The steps come in order.
    __device__ __forceinline__ void decode(int step, uint32_t (&pairs)[4])
    {
        if constexpr (Form & MM67_DECODES_MXFP4) {
            decode_mxfp4(step, pairs);
        } else {
            if (step < entry_count)
                read_entry(step);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const uint32_t level = level_of(words.at[step] >> i / 2 * 8, i % 2);
                pairs[i] = Levels ? level
                                  : fma(level, scale, is_wide ? fma(level, rest, offset) : nothing);
            }
        }
    }

  private:
    static constexpr bool is_wide = Form & MM67_DECODES_WIDE_SCALES;
    static constexpr uint32_t ones = is_f16 ? 0x3c003c00 : 0x3f803f80, nothing = 0x80008000;

    static __device__ __forceinline__ uint32_t fma(uint32_t a, uint32_t b, uint32_t c)
    {
        return pair_fma(Element(), a, b, c);
    }

    static __device__ __forceinline__ uint32_t twice(float x)
    {
        return pair_of(Element(), x, x);
    }

    // F16 has 1024 + code, or 64 + code. BF16 has the code times 2^-133 or 2^-129, and cannot bring
    // that further than to 2^MM67_BF16_LEVEL_SHIFT times too small.
    __device__ __forceinline__ uint32_t level_of(uint32_t bytes, bool high) const
    {
        const uint32_t mask = high ? 0x00f000f0 : 0x000f000f;
        if constexpr (is_f16)
            return fma(masked_or(bytes, mask, high ? 0x54005400 : 0x64006400), ones, less[high]);
        else
            return fma(bytes & mask, high ? 0x7d007d00 : 0x7f007f00, less[1]);
    }

    __device__ __forceinline__ void read_entry(int step)
    {
        // -(1024 + zero), and 960 more; in BF16 -(2 + zero / 64), and 2 more.
        less[0] = __byte_perm(entry[step], is_f16 ? 0xe4 : 0xc0, 0x4040);
        less[1] = fma(less[0], ones, is_f16 ? 0x63806380 : 0x40004000);
        if constexpr (is_wide) {
            const float whole = is_f16 ? scale_of(step) * into_range : scale_of(step);
            scale = twice(whole);
            rest = twice(whole - (is_f16 ? __half2float(__ushort_as_half(scale))
                                         : __uint_as_float(scale << 16)));
            offset = twice(offsets[step] * into_range);
        } else { // rounding drops the zero
            scale =
                is_f16 ? twice(__uint_as_float(entry[step])) : __byte_perm(entry[step], 0, 0x3232);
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

    float into_range;
    Vector<uint32_t> words;
    uint32_t entry[entry_count];
    float offsets[entry_count];
    uint32_t less[2], scale, rest, offset;
};

// The A fragments of a step's two instructions, with one column as row g and the other as g + 8.
template <typename Column>
__device__ __forceinline__ void decode_step(uint32_t (*fragments)[4], Column &top, Column &bottom,
                                            int step)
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
