// The user's function on a warp's values in the Hopper kernel, 16 x 32 at a time.
#pragma once

#include "kernels/common/epilogue.cuh"
#include "kernels/sm90/pipeline.cuh"

namespace mm67::sm90
{

// Where the orientation is known and no element is guarded, the compiler can share what the user
// reads for a row or a column, and start those loads together.
template <bool Guarded>
__device__ __forceinline__ void apply_user_half(const mm67_problem &p, bool transposed, Place at,
                                                int rows, int cols, float *x)
{
    const int row = lane_id() / 4, col = lane_id() % 4 * 2;
    const int64_t first_row = at.row + row, first_col = at.col + col;
#pragma unroll
    for (int i = 0; i < 16; i++) {
        const int down = i / 2 % 2 * 8, across = i / 4 * 8 + i % 2;
        if (!Guarded || (down < rows - row && across < cols - col))
            x[i] = call_user(p, transposed, x[i], at.matrix, first_row + down, first_col + across);
    }
}

// `cols` of the values' columns belong to this tile and to C.
__device__ __forceinline__ void apply_user(const mm67_problem &p, Place at, int cols, float *x)
{
    if (!p.user.kernels)
        return;
    const int rows = int(p.m) - at.row;
    if (rows < 16 || cols < 32)
        apply_user_half<true>(p, p.transposed, at, rows, cols, x);
    else if (p.transposed)
        apply_user_half<false>(p, true, at, rows, cols, x);
    else
        apply_user_half<false>(p, false, at, rows, cols, x);
    __syncwarp();
}

} // namespace mm67::sm90
