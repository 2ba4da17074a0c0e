// The user's function on a warp's values in the Hopper kernel: 16 rows, in wgmma's order.
#pragma once

#include "kernels/common/epilogue.cuh"
#include "kernels/sm90/pipeline.cuh"

namespace mm67::sm90
{

// Where no element is guarded, the compiler can start the user's loads together.
template <int Count, bool Guarded = false>
__device__ __forceinline__ void call_user_on(float *x, const mm67_problem &p, Place at,
                                             int rows = 0, int cols = 0)
{
    const int row = lane_id() / 4, col = lane_id() % 4 * 2;
    const int64_t first_row = at.row + row, first_col = at.col + col;
#pragma unroll
    for (int i = 0; i < Count; i++) {
        const int down = i / 2 % 2 * 8, across = i / 4 * 8 + i % 2;
        if (!Guarded || (down < rows - row && across < cols - col))
            x[i] =
                call_user(p, p.transposed, x[i], at.matrix, first_row + down, first_col + across);
    }
}

// Values that all lie inside C. Knowing the orientation, the compiler can share the user's loads
// for a row or a column.
template <typename Acc, int Count>
__device__ __forceinline__ void apply_user_inside(const mm67_problem &p, Place at, Acc (&x)[Count])
{
    const int64_t first_row = at.row + lane_id() / 4, first_col = at.col + lane_id() % 4 * 2;
    const auto apply = [&](bool transposed) {
        transform(x, [&](int i, float value) {
            return call_user(p, transposed, value, at.matrix, first_row + i / 2 % 2 * 8,
                             first_col + i / 4 * 8 + i % 2);
        });
    };
    p.transposed ? apply(true) : apply(false);
    __syncwarp();
}

// `at.cols` of the values' columns belong to this tile and to C.
template <int Count>
__device__ __forceinline__ void apply_user(const mm67_problem &p, Place at, float (&x)[Count])
{
    constexpr int strip_cols = 16; // every tile's width is a multiple
    const int rows = at.end_row - at.row;
    if (rows >= MM67_SM90_WARP_ROWS && at.cols >= 2 * Count)
        return apply_user_inside(p, at, x);
#pragma unroll
    for (int i = 0; i < Count; i += strip_cols / 2, at.col += strip_cols, at.cols -= strip_cols) {
        if (rows >= MM67_SM90_WARP_ROWS && at.cols >= strip_cols)
            call_user_on<strip_cols / 2>(x + i, p, at);
        else if (at.cols > 0)
            call_user_on<strip_cols / 2, true>(x + i, p, at, rows, at.cols);
    }
    __syncwarp();
}

} // namespace mm67::sm90
