// The part of C that a block computes, and how its sums get there.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/common/epilogue.cuh"
#include "kernels/common/groups.cuh"
#include "kernels/packed/params.h"

namespace mm67::packed
{

struct Tile {
    int matrix, row, rows; // it has no rows if the routing leaves the block no work
    int col[2], cols[2];   // of each run; the second may have none, or fewer
};

// Blocks that read the same weights are neighbours. With groups, those without work come last, and
// this waits for the grids before.
__device__ __forceinline__ Tile tile_of(const mm67_packed_params &params, int tile_m)
{
    const mm67_problem &p = params.problem;
    Tile tile;
    int end = params.m;
    uint32_t col_tile;
    if (__builtin_expect(params.grouped, false)) {
        const uint32_t row_tile = mm67_divide(blockIdx.x, params.by_col_tiles);
        col_tile = blockIdx.x - row_tile * params.col_tiles;
        wait_for_prior_grids();
        const Group group = group_of_tile_row(p, tile_m, row_tile);
        tile.matrix = group.index;
        tile.row = group.index < 0 ? 0 : group.begin + (row_tile - group.first_tile_row) * tile_m;
        end = group.end;
    } else {
        const uint32_t line = mm67_divide(blockIdx.x, params.by_row_tiles);
        tile.matrix = mm67_divide(line, params.by_col_tiles);
        tile.row = (blockIdx.x - line * params.row_tiles) * tile_m;
        col_tile = line - tile.matrix * params.col_tiles;
    }
    tile.rows = min(end - tile.row, tile_m);
    tile.col[0] = col_tile * params.tile_step;
    tile.col[1] = tile.col[0] + params.run_distance;
    tile.cols[0] = min(params.first_end - tile.col[0], params.run);
    tile.cols[1] = min(params.n - tile.col[1], params.run);
    return tile;
}

// Finishes the sums of one row with the column at `index` of each run.
__device__ __forceinline__ void store_sums(const mm67_packed_params &params, const Tile &tile,
                                           int row, int index, float first, float second)
{
    const mm67_problem &p = params.problem;
    if (row >= tile.rows || index >= tile.cols[0])
        return;
    row += tile.row;
    const int col = tile.col[0] + index, other = tile.col[1] + index;
    const mm67_operand c = one_of<float>(p.c, tile.matrix);
    // Both are finished before either is stored, so that their loads overlap.
    const int last = index < tile.cols[1] ? other : col;
    if (p.flags & MM67_FLAG_GATED) {
        first = gated(p.activation, scaled(p, first, tile.matrix, row, col),
                      scaled(p, second, tile.matrix, row, last));
    } else {
        first = finish(p, first, tile.matrix, row, col);
        second = finish(p, second, tile.matrix, row, last);
        if (last != col)
            store_element(c, offset_of(c, 0, row, last), second);
    }
    store_element(c, offset_of(c, 0, row, col), first);
}

} // namespace mm67::packed
