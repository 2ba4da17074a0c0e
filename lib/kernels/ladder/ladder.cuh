// What the rungs share: which tile of C a block owns, and how an element of A or B is read.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/common/epilogue.cuh"
#include "kernels/ladder/ladder.h"

namespace mm67::ladder
{

constexpr int side = MM67_LADDER_SIDE;

// Where a tile starts.
struct Corner {
    int64_t batch, row, col;
};

// Blocks are numbered along a row of tiles, then down the matrix, then through the batch.
template <int tile>
__device__ __forceinline__ Corner corner_of_block(const mm67_problem &p)
{
    const uint32_t tiles_m = (p.m - 1) / tile + 1;
    const uint32_t tiles_n = (p.n - 1) / tile + 1;
    const uint32_t tile_row = blockIdx.x / tiles_n;
    return {tile_row / tiles_m, int64_t(tile_row % tiles_m) * tile,
            int64_t(blockIdx.x % tiles_n) * tile};
}

__device__ __forceinline__ float at(const mm67_operand &x, int64_t batch, int64_t row, int64_t col)
{
    return static_cast<const float *>(x.data)[offset_of(x, batch, row, col)];
}

// Past an edge these give zero, which adds nothing to a sum.
__device__ __forceinline__ float a_or_zero(const mm67_problem &p, int64_t batch, int64_t row,
                                           int64_t l)
{
    return row < p.m && l < p.k ? at(p.a, batch, row, l) : 0.0f;
}

__device__ __forceinline__ float b_or_zero(const mm67_problem &p, int64_t batch, int64_t l,
                                           int64_t col)
{
    return l < p.k && col < p.n ? at(p.b, batch, l, col) : 0.0f;
}

} // namespace mm67::ladder
