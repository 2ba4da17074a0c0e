// From a lane's accumulators straight to C. The lane has two columns of B, and of each 8 rows the
// two from 2t: accumulator i is column i / 2 % 2 and row 8 (i / 4) + 2t + i % 2. The arithmetic is
// that of kernels/common/epilogue.cuh, a step at a time for several rows, so that their loads
// overlap.
#pragma once

#include "kernels/common/decode.cuh"
#include "kernels/common/epilogue.cuh"
#include "kernels/sm90/packed/params.h"

namespace mm67::sm90
{

struct LaneOutput {
    int matrix, row, rows; // the last counts from the lane's first row
    int cols[2];           // of B
};

__device__ constexpr int row_at(int index)
{
    return index / 2 * 8 + index % 2;
}

// The usual epilogues. Without gating the columns are neighbours, in either order, and for each row
// the warp writes one sector.
template <typename Element, int Count>
__device__ __forceinline__ void store_rounded(const mm67_sm90_packed_params &params,
                                              const LaneOutput &out, const float (&acc)[Count])
{
    const mm67_problem &p = params.tma.common.problem;
    const int rows = out.cols[1] < p.n ? out.rows : 0;
    Element *const line = static_cast<Element *>(p.c.data) + offset_of(p.c, out.matrix, out.row, 0);
    const auto each_row = [&](Element *to, auto bits_of) {
#pragma unroll
        for (int i = 0; i < Count / 2; i++, to += i % 2 ? p.c.row_stride : 7 * p.c.row_stride) {
            const float *const sums = acc + i / 2 * 4 + i % 2;
            store_if(row_at(i) < rows, to,
                     bits_of(multiply(sums[0] * params.decoding.back, params.alpha),
                             multiply(sums[2] * params.decoding.back, params.alpha)));
        }
    };
    if (params.gated)
        each_row(line + out.cols[0], [](float gate, float up) {
            return uint16_t(pair_of(Element(), gated(MM67_ACTIVATION_SILU, gate, up), 0));
        });
    else
        each_row(line + out.cols[0] / 2 * 2, [&](float first, float second) {
            return __byte_perm(pair_of(Element(), first, second), 0,
                               out.cols[0] % 2 ? 0x1032 : 0x3210);
        });
}

// Rows of one column. Those beyond the end read the last, and are not stored.
template <int Rows>
struct ColumnPiece {
    template <typename Use>
    __device__ __forceinline__ void load(const mm67_operand &from, const LaneOutput &out, int col,
                                         Use use) const
    {
        const int64_t first = offset_of(from, out.matrix, out.row, col);
        const auto each = [&](auto read) {
#pragma unroll
            for (int i = 0; i < Rows; i++)
                use(i, read(first + min(row_at(i), out.rows - 1) * from.row_stride));
        };
        if (from.type == MM67_F32)
            each([&](int64_t at) { return static_cast<const float *>(from.data)[at]; });
        else
            each([&](int64_t at) {
                return widen(from.type, static_cast<const uint16_t *>(from.data)[at]);
            });
    }

    template <typename Round>
    __device__ __forceinline__ void store_as(const mm67_operand &c, const LaneOutput &out, int col,
                                             Round round) const
    {
        using Bits = decltype(round(0.0f));
        Bits *const first = static_cast<Bits *>(c.data) + offset_of(c, out.matrix, out.row, col);
#pragma unroll
        for (int i = 0; i < Rows; i++)
            store_if(row_at(i) < out.rows, first + row_at(i) * c.row_stride, round(x[i]));
    }

    __device__ __forceinline__ void store(const mm67_operand &c, const LaneOutput &out,
                                          int col) const
    {
        if (c.type == MM67_F32)
            store_as(c, out, col, [](float y) { return __float_as_uint(y); });
        else
            store_as(c, out, col, [&](float y) {
                return uint16_t(c.type == MM67_F16 ? pair_of(__half(), y, y)
                                                   : pair_of(__nv_bfloat16(), y, y));
            });
    }

    template <int Kind = MM67_ACTIVATION_SILU>
    __device__ __forceinline__ void activate_all(int32_t activation)
    {
        if (activation == Kind) {
#pragma unroll
            for (float &y : x)
                y = activate(Kind, y);
        } else if constexpr (Kind > MM67_ACTIVATION_RELU) {
            activate_all<Kind - 1>(activation);
        }
    }

    float x[Rows];
};

// Any epilogue. The loops are rolled, and the accumulators move down to where they read them.
template <int Count>
__device__ __forceinline__ void finish_columns(const mm67_problem &p, bool is_gated, LaneOutput out,
                                               float (&acc)[Count])
{
    constexpr int rows = Count % 16 ? 4 : 8;
    const float alpha = mm67::alpha_of<float>(p), beta = mm67::beta_of<float>(p);
    const int last_col = int(p.n) - 1;
    const bool stores[2] = {out.cols[0] <= last_col && (!is_gated || out.cols[1] <= last_col),
                            out.cols[1] <= last_col && !is_gated};
    const int cols[2] = {min(out.cols[0], last_col), min(out.cols[1], last_col)};
    const auto of_column = [&](const mm67_operand &x, int col, float neutral) {
        return x.data ? load_element<float>(x, offset_of(x, out.matrix, 0, col)) : neutral;
    };
    const float scales[2] = {of_column(p.col_scale, cols[0], 1),
                             of_column(p.col_scale, cols[1], 1)};
    const float biases[2] = {of_column(p.bias, cols[0], -0.0f), of_column(p.bias, cols[1], -0.0f)};
#pragma unroll 1
    for (; out.rows > 0; out.row += 4 * rows, out.rows -= 4 * rows) {
        ColumnPiece<rows> factors, shifts, pieces[2];
#pragma unroll
        for (int i = 0; i < rows; i++)
            factors.x[i] = alpha;
        if (p.row_scale.data)
            factors.load(p.row_scale, out, 0,
                         [&](int i, float y) { factors.x[i] = multiply(alpha, y); });
        if (p.bias.row_stride)
            shifts.load(p.bias, out, 0, [&](int i, float y) { shifts.x[i] = y; });
#pragma unroll
        for (int i = 0; i < 2 * rows; i++) {
            const int side = i / 2 % 2, row = i / 4 * 2 + i % 2;
            const float bias = p.bias.row_stride ? shifts.x[row] : biases[side];
            pieces[side].x[row] = alpha == 0
                                      ? add(0.0f, bias)
                                      : fma(multiply(acc[i], factors.x[row]), scales[side], bias);
        }
#pragma unroll 1
        for (int side = 0; side < 2 - is_gated; side++, pieces[0] = pieces[1]) {
            ColumnPiece<rows> &piece = pieces[0];
            const int col = side ? cols[1] : cols[0];
            if (beta != 0)
                piece.load(addend_of(p), out, col,
                           [&](int i, float y) { piece.x[i] = fma(beta, y, piece.x[i]); });
            piece.activate_all(p.activation);
#pragma unroll
            for (int i = 0; i < rows && is_gated; i++)
                piece.x[i] = multiply(piece.x[i], pieces[1].x[i]);
            if (side ? stores[1] : stores[0])
                piece.store(p.c, out, col);
        }
#pragma unroll
        for (int i = 0; i + 2 * rows < Count; i++)
            acc[i] = acc[i + 2 * rows];
    }
}

} // namespace mm67::sm90
