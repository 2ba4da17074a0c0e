// The whole epilogue on a warp's sums: `finish` of common/epilogue.cuh, operation for operation,
// but a piece at a time, so that each choice is made once for 32 values. The loop over pieces stays
// rolled, which keeps one copy of each activation in the kernel.
#pragma once

#include "kernels/sm90/store.cuh"

namespace mm67::sm90
{

// x[i] = op(x[i], the vector's value there), for a scale or a bias.
template <int Count, typename Op>
__device__ __forceinline__ void apply_vector(const mm67_problem &p, const mm67_operand &vector,
                                             Place at, float (&x)[Count], Op op)
{
    const int lane = lane_id();
    const auto load = [&](int row, int col) {
        return load_element<float>(vector,
                                   offset_of(vector, at.matrix, min(at.row + row, int(p.m) - 1),
                                             min(at.col + col, int(p.n) - 1)));
    };
    if (vector.col_stride == 0) {
        const float value[2] = {load(lane / 4, 0), load(lane / 4 + 8, 0)};
#pragma unroll
        for (int i = 0; i < Count; i++)
            x[i] = op(x[i], value[i / 2 % 2]);
    } else {
        const float value[2] = {load(0, 2 * lane), load(0, 2 * lane + 1)};
#pragma unroll
        for (int i = 0; i < Count / 2; i++) {
            const float mine = __shfl_sync(~0u, value[i % 2], i / 2 * 4 + lane % 4);
            float *const pair = x + i / 2 * 4 + i % 2;
            pair[0] = op(pair[0], mine);
            pair[2] = op(pair[2], mine);
        }
    }
}

// The bits of C's present elements, in the order of the sums; anything for those outside C.
template <typename Element, int Count>
__device__ __forceinline__ void load_c(const mm67_sm90_params &params, Place at,
                                       uint32_t (&bits)[Count])
{
    struct alignas(2 * sizeof(Element)) Pair {
        Element first, second;
    };
    const mm67_problem &p = params.problem;
    const int lane = lane_id(), col = at.col + lane % 4 * 2;
    const Element *rows[2];
#pragma unroll
    for (int i = 0; i < 2; i++)
        rows[i] = static_cast<const Element *>(p.c.data) +
                  offset_of(p.c, at.matrix, min(at.row + lane / 4 + 8 * i, int(p.m) - 1), 0) + col;

    if (params.c_mapped && at.col + 2 * Count <= p.n) {
#pragma unroll
        for (int i = 0; i < Count; i += 2) {
            const Pair pair = *reinterpret_cast<const Pair *>(rows[i / 2 % 2] + i / 4 * 8);
            bits[i] = pair.first;
            bits[i + 1] = pair.second;
        }
    } else {
#pragma unroll
        for (int i = 0; i < Count; i++) {
            const int offset = i / 4 * 8 + i % 2;
            bits[i] = offset < int(p.n) - col ? rows[i / 2 % 2][offset] : 0;
        }
    }
}

template <int Count>
__device__ __forceinline__ void add_c(const mm67_sm90_params &params, Place at, float (&x)[Count])
{
    const mm67_type type = params.problem.c.type;
    uint32_t bits[Count];
    if (type == MM67_F32) {
        load_c<uint32_t>(params, at, bits);
    } else {
        load_c<uint16_t>(params, at, bits);
#pragma unroll
        for (uint32_t &c : bits)
            c = type == MM67_F16 ? __float_as_uint(__half2float(__ushort_as_half(c))) : c << 16;
    }
#pragma unroll
    for (int i = 0; i < Count; i++)
        x[i] = fma(float(params.problem.beta), __uint_as_float(bits[i]), x[i]);
}

template <int Activation, int Count>
__device__ __forceinline__ void activate_if(int32_t activation, float (&x)[Count])
{
    if (activation == Activation) {
#pragma unroll
        for (float &value : x)
            value = activate(Activation, value);
    }
}

// `x` holds sums times alpha.
template <int Count>
__device__ __forceinline__ void finish_piece(const mm67_sm90_params &params, Place at,
                                             float (&x)[Count])
{
    const mm67_problem &p = params.problem;
    const auto times = [](float a, float b) { return multiply(a, b); };
    if (p.row_scale.data)
        apply_vector(p, p.row_scale, at, x, times);
    if (p.col_scale.data)
        apply_vector(p, p.col_scale, at, x, times);
    if (p.beta != 0)
        add_c(params, at, x);
    if (p.bias.data)
        apply_vector(p, p.bias, at, x, [](float a, float b) { return add(a, b); });
    activate_if<MM67_ACTIVATION_RELU>(p.activation, x);
    activate_if<MM67_ACTIVATION_GELU>(p.activation, x);
    activate_if<MM67_ACTIVATION_GELU_TANH>(p.activation, x);
    activate_if<MM67_ACTIVATION_SILU>(p.activation, x);
}

// `x` holds the bits of integer sums, and C is I32.
template <int Count>
__device__ __forceinline__ void finish_integers(const mm67_sm90_params &params, Place at,
                                                float (&x)[Count])
{
    if (params.problem.beta == 0)
        return;
    uint32_t bits[Count];
    load_c<uint32_t>(params, at, bits);
#pragma unroll
    for (int i = 0; i < Count; i++)
        x[i] = __uint_as_float(__float_as_uint(x[i]) + bits[i]);
}

// Taking a sum out of its tile costs an instruction, which may as well apply alpha.
__device__ __forceinline__ float as_float(float sum, float alpha)
{
    return multiply(sum, alpha);
}

__device__ __forceinline__ float as_float(int32_t sum, float)
{
    return __int_as_float(sum);
}

template <typename Sum, int Count>
__device__ __forceinline__ void finish_tile(const mm67_sm90_params &params,
                                            const Sum (&sums)[Count], Place at, Writer &writer)
{
    constexpr int cols = piece_cols<2 * Count>, pieces = 2 * Count / cols;
    const mm67_problem &p = params.problem;
    const bool integers = Sum(0.5) == 0 && p.c.type == MM67_I32;
    const float alpha = float(p.alpha);
#pragma unroll 1
    for (int piece = 0; piece < pieces && at.col < p.n; piece++, at.col += cols) {
        float x[cols / 2];
        with_constant<pieces>(piece, [&](int j) {
#pragma unroll
            for (int i = 0; i < cols / 2; i++)
                x[i] = as_float(sums[j * cols / 2 + i], alpha);
        });
        if (integers) {
            finish_integers(params, at, x);
        } else {
            if constexpr (Sum(0.5) == 0) {
#pragma unroll
                for (float &value : x)
                    value = multiply(float(__float_as_int(value)), alpha);
            }
            finish_piece(params, at, x);
        }

        if (integers || p.c.type == MM67_F32) {
#pragma unroll
            for (int i = 0; i < cols; i += 32) {
                writer.begin();
                writer.put_words(x + i / 2);
                writer.end<uint32_t, 32>({at.row, at.col + i, at.matrix});
            }
        } else {
            uint32_t words[cols / 4];
            pack_all(p.c.type, words, x);
            writer.begin();
            writer.put_packed<cols>(words);
            writer.end<uint16_t, cols>(at);
        }
    }
}

} // namespace mm67::sm90
