// The kernel that takes every valid problem, on every architecture: any type, strides and size.
//
// Tiling: a block of 16 x 16 threads walks over 64 x 64 tiles of C, a grid apart. A thread owns
// four adjacent rows and four columns 16 apart, so that a warp's stores are contiguous. Shared
// memory: one 16 x 64 k block each of A and B, k first, widened to the accumulator's type.
// Barriers: one after the k blocks are written and one after they are read.
//
// Each element is one chain of multiply-adds in increasing k, so its bits depend on nothing but its
// row of A and its column of B. Block scales multiply the elements as they are loaded.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/common/epilogue.cuh"
#include "kernels/common/groups.cuh"
#include "kernels/general/general.h"

#include <cuda_fp8.h>
#include <type_traits>

namespace mm67::general
{

constexpr int tile = MM67_GENERAL_TILE;
constexpr int tile_k = MM67_GENERAL_TILE_K;
constexpr int threads = MM67_GENERAL_THREADS;
constexpr int side = 16;          // threads along each axis
constexpr int span = tile / side; // a thread's elements along each axis
static_assert(side * side == threads && tile * tile_k % threads == 0);
static_assert(MM67_SCALE_BLOCK % tile == 0 && MM67_SCALE_BLOCK % tile_k == 0);

// The padding spreads a column over the banks and keeps rows aligned for 16-byte loads.
template <typename Acc>
using KBlock = Acc[tile_k][tile + 4];

template <typename Acc>
__device__ __forceinline__ Acc load_factor(const mm67_operand &x, int64_t offset)
{
    if (sizeof(Acc) == 8 || (x.type != MM67_F8E4M3 && x.type != MM67_F8E5M2))
        return load_element<Acc>(x, offset);
    const uint8_t bits = static_cast<const uint8_t *>(x.data)[offset];
    return __half2float(x.type == MM67_F8E4M3 ? __nv_cvt_fp8_to_halfraw(bits, __NV_E4M3)
                                              : __nv_cvt_fp8_to_halfraw(bits, __NV_E5M2));
}

template <>
__device__ __forceinline__ int32_t load_factor(const mm67_operand &x, int64_t offset)
{
    return static_cast<const int8_t *>(x.data)[offset];
}

template <typename Real>
__device__ __forceinline__ Real multiply_add(Real a, Real b, Real sum)
{
    return fma(a, b, sum);
}

__device__ __forceinline__ int32_t multiply_add(int32_t a, int32_t b, int32_t sum)
{
    return int32_t(uint32_t(a * b) + uint32_t(sum)); // wraps
}

// Copies the k block that starts at element `origin`, with zeros past its `lines` rows of A (or
// columns of B) and its `depth` of k. Adjacent threads follow the shorter stride. `scales`, if not
// NULL, has that of the first line.
template <typename Acc>
__device__ __forceinline__ void load_k_block(KBlock<Acc> &k_block, const mm67_operand &x,
                                             int64_t origin, int64_t line_stride, int64_t k_stride,
                                             int64_t lines, int64_t depth, const float *scales,
                                             int64_t scale_stride)
{
    const bool along_k = k_stride <= line_stride;
#pragma unroll
    for (int pass = 0; pass < tile * tile_k / threads; pass++) {
        const int index = pass * threads + threadIdx.x;
        const int line = along_k ? index / tile_k : index % tile;
        const int l = along_k ? index % tile_k : index / tile;
        Acc factor = 0;
        if (line < lines && l < depth) {
            factor = load_factor<Acc>(x, origin + line * line_stride + l * k_stride);
            if (std::is_same_v<Acc, float> && scales)
                factor *= scales[line * scale_stride];
        }
        k_block[l][line] = factor;
    }
}

template <typename Acc>
__device__ __forceinline__ void compute_tile(const mm67_problem &p, int64_t batch, int64_t row0,
                                             int64_t end_row, int64_t col0)
{
    __shared__ __align__(16) KBlock<Acc> a, b;
    const int row = threadIdx.x / side * span;
    const int col = threadIdx.x % side;

    // Of a matrix of A and of B, which are absent if k is 0.
    const auto one = [&](mm67_operand x) {
        const mm67_type type = x.type;
        x.data = matrix_of(x, batch,
                           type == MM67_F64                        ? 8
                           : type == MM67_F32                      ? 4
                           : type == MM67_F16 || type == MM67_BF16 ? 2
                                                                   : 1);
        return x;
    };
    const mm67_operand from_a = one(p.a), from_b = one(p.b);

    const auto scale = [&](const mm67_operand &x, int64_t i, int64_t j) {
        return x.data ? static_cast<const float *>(x.data) + offset_of(x, batch, i, j) : nullptr;
    };

    Acc acc[span * span] = {};
    for (int64_t k0 = 0; k0 < p.k; k0 += tile_k) {
        load_k_block<Acc>(a, from_a, offset_of(p.a, 0, row0, k0), p.a.row_stride, p.a.col_stride,
                          end_row - row0, p.k - k0, scale(p.a_scale, row0, k0 / MM67_SCALE_BLOCK),
                          p.a_scale.row_stride);
        load_k_block<Acc>(b, from_b, offset_of(p.b, 0, k0, col0), p.b.col_stride, p.b.row_stride,
                          p.n - col0, p.k - k0,
                          scale(p.b_scale, k0 / MM67_SCALE_BLOCK, col0 / MM67_SCALE_BLOCK), 0);
        __syncthreads();
#pragma unroll 4
        for (int l = 0; l < tile_k; l++)
#pragma unroll
            for (int e = 0; e < span * span; e++)
                acc[e] = multiply_add(a[l][row + e / span], b[l][col + e % span * side], acc[e]);
        __syncthreads();
    }

    // Shifting the accumulators down keeps them in registers though the loop is rolled.
#pragma unroll 1
    for (int e = 0; e < span * span; e++) {
        const int64_t i = row0 + row + e / span;
        const int64_t j = col0 + col + e % span * side;
        if (i < end_row && j < p.n)
            finish_and_store(p, acc[0], batch, i, j);
#pragma unroll
        for (int next = 1; next < span * span; next++)
            acc[next - 1] = acc[next];
    }
}

// Acc is double for F64, int32_t for I8 and float for the rest. Any one-dimensional grid will do.
template <typename Acc>
__device__ __forceinline__ void product(const mm67_problem &p)
{
    if (gate_closed(p))
        return;
    const int64_t tiles_m = (p.m - 1) / tile + 1;
    const int64_t tiles_n = (p.n - 1) / tile + 1;
    for (int64_t index = blockIdx.x; index < tiles_m * tiles_n * p.batch; index += gridDim.x) {
        const int64_t tile_row = index / tiles_n;
        int64_t batch = tile_row / tiles_m, row = tile_row % tiles_m * tile, end_row = p.m;
        if (p.group_ends) {
            const Group group = group_of_tile_row(p, tile, uint32_t(tile_row));
            if (group.index < 0)
                return;
            batch = group.index;
            row = group.begin + (tile_row - group.first_tile_row) * tile;
            end_row = group.end;
        }
        compute_tile<Acc>(p, batch, row, end_row, index % tiles_n * tile);
    }
}

} // namespace mm67::general
