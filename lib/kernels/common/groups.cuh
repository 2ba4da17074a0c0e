// From a row, or a row of tiles, to its group. The grid before may write the ends, so these come
// after wait_for_prior_grids(). All lanes of a warp call them together, and read 32 ends at a time.
#pragma once

#include "base/problem.h"

namespace mm67
{

// The group of this lane's row, or p.batch for a row past the last. No row is less than lane 0's.
// Since an end counts as at least the one before, it is the first group that ends after the row.
__device__ __forceinline__ int group_of_row(const mm67_problem &p, int row)
{
    const int groups = int(p.batch), least = __shfl_sync(~0u, row, 0);
    int group = groups;
#pragma unroll 1
    for (int first = 0; first < groups && group == groups; first += 32) {
        const int own = first + threadIdx.x % 32;
        if (const uint32_t after = __ballot_sync(~0u, own < groups && p.group_ends[own] > least))
            group = first + __ffs(after) - 1;
    }
    while (group < groups && p.group_ends[group] <= row)
        group++;
    return group;
}

// Each group starts a new row of tiles, and an empty one has none.
struct Group {
    int index;      // negative for none
    int begin, end; // its rows
    uint32_t first_tile_row, tile_rows;
};

// The group that has that row of tiles, on which the warp agrees.
__device__ __forceinline__ Group group_of_tile_row(const mm67_problem &p, uint32_t tile_m,
                                                   uint32_t tile_row)
{
    const int groups = int(p.batch), lane = threadIdx.x % 32;
    const auto end_of = [&](int group) {
        return group < groups ? min(p.group_ends[group], int(p.m)) : 0;
    };
    int last_end = 0, next = end_of(lane);
    uint32_t passed = 0; // rows of tiles
#pragma unroll 1
    for (int first = 0; first < groups; first += 32) {
        int end = max(next, last_end);
        next = end_of(first + 32 + lane);
#pragma unroll
        for (int apart = 1; apart < 32; apart *= 2)
            end = max(end, __shfl_up_sync(~0u, end, apart));
        const int before = __shfl_up_sync(~0u, end, 1), begin = lane ? before : last_end;
        const uint32_t count = (end - begin + tile_m - 1) / tile_m;
        uint32_t through = count + (lane ? 0 : passed);
#pragma unroll
        for (int apart = 1; apart < 32; apart *= 2) {
            const uint32_t more = __shfl_up_sync(~0u, through, apart);
            through += lane >= apart ? more : 0;
        }
        if (const uint32_t after = __ballot_sync(~0u, through > tile_row)) {
            const int owner = __ffs(after) - 1;
            return {first + owner, __shfl_sync(~0u, begin, owner), __shfl_sync(~0u, end, owner),
                    __shfl_sync(~0u, through - count, owner), __shfl_sync(~0u, count, owner)};
        }
        last_end = __shfl_sync(~0u, end, 31);
        passed = __shfl_sync(~0u, through, 31);
    }
    return {-1};
}

} // namespace mm67
