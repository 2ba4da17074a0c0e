// From a block's number to its work tile (params.h).
#pragma once

#include "kernels/common/copy.cuh"
#include "kernels/common/entry.cuh"
#include "kernels/common/groups.cuh"
#include "kernels/common/prefetch.cuh"
#include "kernels/multistage/params.h"

namespace mm67
{

// The first element of a tile of C.
struct Corner {
    int64_t batch, row, col;
};

constexpr uint32_t RASTER_GROUP = MM67_MULTISTAGE_RASTER_GROUP;

// In a triangle, a raster group is a rectangle beside a staircase of tiles on the diagonal.
__device__ __forceinline__ Corner corner_in_triangle(const mm67_multistage_params &t, uint32_t tile)
{
    const bool lower = t.triangle & MM67_LOWER;
    const uint32_t batch = tile / t.triangle_tiles;
    uint32_t index = tile % t.triangle_tiles, top = 0, height, left, right, beside;
#pragma unroll 1
    for (;; top += RASTER_GROUP) {
        height = min(RASTER_GROUP, t.tiles_m - top);
        left = top * t.stair;
        right = min((top + height) * t.stair, t.tiles_n);
        beside = height * (lower ? left : t.tiles_n - right);
        const uint32_t in_group = beside + RASTER_GROUP * (RASTER_GROUP + 1) / 2 * t.stair;
        if (top + height == t.tiles_m || index < in_group)
            break;
        index -= in_group;
    }
    uint32_t row = top + index % height, col = (lower ? 0 : right) + index / height;
    if (index >= beside) {
        index -= beside;
#pragma unroll 1
        for (row = top;; row++) {
            const uint32_t first = lower ? left : row * t.stair;
            const uint32_t end = lower ? (row + 1) * t.stair : right;
            col = first + index;
            if (col < end)
                break;
            index = col - end;
        }
    }
    return {batch, int64_t(row) * t.tile_m, int64_t(col) * t.tile_n};
}

// Tiles run down raster groups, so that the blocks in flight share rows of A and columns of B.
__device__ __forceinline__ Corner corner_in_matrix(const mm67_multistage_params &t, uint32_t batch,
                                                   uint32_t tiles_m, uint32_t tile)
{
    const uint32_t group = 1 << t.raster_log2;
    const uint32_t top = mm67_divide(tile, t.by_tiles_n) & -group;
    const uint32_t in_group = tile - top * t.tiles_n;
    const uint32_t height = min(group, tiles_m - top);
    const uint32_t col = height == group        ? in_group >> t.raster_log2
                         : tiles_m == t.tiles_m ? mm67_divide(in_group, t.by_last_height)
                                                : in_group / height;
    return {batch, int64_t(top + in_group - col * height) * t.tile_m, int64_t(col) * t.tile_n};
}

template <bool TRIANGLES = false>
__device__ __forceinline__ Corner corner_of(const mm67_multistage_params &t, uint32_t tile)
{
    const uint32_t per_matrix = t.tiles_m * t.tiles_n;
    if (per_matrix == 1)
        return {tile, 0, 0};
    if (TRIANGLES && __builtin_expect(t.triangle, false))
        return corner_in_triangle(t, tile);
    const uint32_t batch = mm67_divide(tile, t.by_matrix);
    return corner_in_matrix(t, batch, t.tiles_m, tile - batch * per_matrix);
}

// Whether C has that element.
__device__ __forceinline__ bool is_stored(const mm67_multistage_params &t, int64_t row, int64_t col)
{
    col >>= t.pair_bits;
    return !(t.triangle & (row > col ? MM67_UPPER : row < col ? MM67_LOWER : 0));
}

// Whether a tile of a product of T has elements that C does not.
template <typename T>
__device__ __forceinline__ bool is_on_diagonal(const mm67_multistage_params &t, const Corner &at)
{
    return sizeof(T) >= 4 && t.triangle && uint64_t((at.col >> t.pair_bits) - at.row) < t.tile_m;
}

struct WorkTile {
    Corner corner;
    int32_t k_begin, k_count;
    int32_t partial; // which tile of the workspace takes a split; negative for a whole tile
    int32_t end_row; // of its group, if the product has groups
};

template <bool TRIANGLES = false>
__device__ __forceinline__ WorkTile work_tile_of(const mm67_multistage_params &t, uint32_t index)
{
    const int32_t partial = t.cluster_k > 1 ? -1 : int32_t(index - t.dp_tiles);
    const uint32_t quotient = mm67_divide(partial < 0 ? index : partial, t.by_parts);
    const uint32_t split = t.cluster_k > 1 ? index - quotient * t.cluster_k
                           : partial < 0   ? 0
                                           : quotient;
    const uint32_t tile = t.cluster_k > 1 ? quotient : index - split * t.split_tiles;
    const int32_t k_begin = split * t.split_k, k_left = int32_t(t.problem.k) - k_begin;
    return {corner_of<TRIANGLES>(t, tile), k_begin,
            t.cluster_k > 1 || partial >= 0 ? min(t.split_k, k_left) : k_left, partial};
}

// Kernels for types of up to 16 bits take groups, and the others triangles.
template <typename T>
__device__ __forceinline__ bool has_groups(const mm67_multistage_params &t)
{
    return sizeof(T) <= 2 && t.problem.group_ends;
}

// The same for a product of T. A grid has enough blocks for any routing, so some find no tile.
template <typename T>
__device__ __forceinline__ bool find_work_tile(WorkTile &work, const mm67_multistage_params &t,
                                               uint32_t index)
{
    if (__builtin_expect(!has_groups<T>(t), true)) {
        work = work_tile_of<sizeof(T) >= 4>(t, index);
        return true;
    }
    wait_for_prior_grids();
    const Group group = group_of_tile_row(t.problem, t.tile_m, index / t.tiles_n);
    if (int(uniform(group.index)) < 0)
        return false;
    Corner corner = corner_in_matrix(t, uniform(group.index), uniform(group.tile_rows),
                                     index - uniform(group.first_tile_row) * t.tiles_n);
    corner.row += uniform(group.begin);
    work = {corner, 0, int32_t(t.problem.k), -1, int32_t(uniform(group.end))};
    return true;
}

__device__ __forceinline__ bool gate_closed(const mm67_multistage_params &t)
{
    return t.has_gate && gate_closed(t.problem);
}

// Where the rows that a work tile may store end. It may load those of the next group.
template <typename T>
__device__ __forceinline__ int64_t end_row_of(const mm67_multistage_params &t, const WorkTile &work)
{
    return has_groups<T>(t) ? work.end_row : t.problem.m;
}

// How much of a tile's side, which starts at `begin`, lies inside the matrix.
__device__ __forceinline__ int inside(int64_t extent, int64_t begin, int side)
{
    return extent - begin < side ? int(extent - begin) : side;
}

// Element (x, k) of a work tile's part of a panel. An x past the end repeats the last.
__device__ __forceinline__ const char *address_in(const mm67_panel &panel, const WorkTile &work,
                                                  int64_t x, int k)
{
    const char *matrix = panel.data + work.corner.batch * panel.batch_stride;
    if (panel.has_pointers) {
        wait_for_prior_grids();
        matrix = as<const char *>(matrix) + panel.offset;
    }
    return matrix + min(x, panel.extent - 1) * panel.x_stride + (work.k_begin + k) * panel.k_stride;
}

// A chunk whose elements are `stride` bytes apart, with zeros after the first `elements`.
template <typename T>
__device__ __forceinline__ Vector<T> gather(const char *from, int64_t stride, int elements)
{
    Vector<T> chunk;
#pragma unroll
    for (int e = 0; e < MM67_VECTOR_BYTES / sizeof(T); e++)
        chunk.at[e] = e < elements ? as<T>(from + e * stride) : T(0.0f);
    return chunk;
}

// A team is the threads that share a tile: a block's workers, or at most a warp.
template <int THREADS>
__device__ __forceinline__ void sync_team()
{
    if constexpr (THREADS <= 32)
        __syncwarp();
    else
        __syncthreads(); // which does not wait for the producer warps that have left
}

} // namespace mm67
