// The user's function on a warp's values in the Hopper kernel: 16 rows, in wgmma's order.
#pragma once

#include "kernels/common/epilogue.cuh"
#include "kernels/sm90/pipeline.cuh"

namespace mm67::sm90
{

// Where no element is guarded, the compiler can start the user's loads together; where it also
// knows the orientation, it can share those for a row or a column.
template <int Count, bool Guarded = false>
__device__ __forceinline__ void call_user_on(float *x, const mm67_problem &p, bool transposed,
                                             Place at, int rows = 0, int cols = 0)
{
    const int row = lane_id() / 4, col = lane_id() % 4 * 2;
    const int64_t first_row = at.row + row, first_col = at.col + col;
#pragma unroll
    for (int i = 0; i < Count; i++) {
        const int down = i / 2 % 2 * 8, across = i / 4 * 8 + i % 2;
        if (!Guarded || (down < rows - row && across < cols - col))
            x[i] = call_user(p, transposed, x[i], at.matrix, first_row + down, first_col + across);
    }
}

// `cols` of the values' columns belong to this tile and to C.
template <int Count>
__device__ __forceinline__ void apply_user(const mm67_problem &p, Place at, int cols,
                                           float (&x)[Count])
{
    constexpr int strip_cols = 16; // every tile's width is a multiple
    const int rows = int(p.m) - at.row;
    if (!p.user.kernels)
        return;
    if (rows >= MM67_SM90_WARP_ROWS && cols >= 2 * Count)
        return p.transposed ? call_user_on<Count>(x, p, true, at)
                            : call_user_on<Count>(x, p, false, at);
#pragma unroll
    for (int i = 0; i < Count; i += strip_cols / 2, at.col += strip_cols, cols -= strip_cols) {
        if (rows >= MM67_SM90_WARP_ROWS && cols >= strip_cols)
            call_user_on<strip_cols / 2>(x + i, p, p.transposed, at);
        else if (cols > 0)
            call_user_on<strip_cols / 2, true>(x + i, p, p.transposed, at, rows, cols);
    }
    __syncwarp();
}

} // namespace mm67::sm90
