// The tile scheduler of a grouped product, whose groups the host does not know. Each block reads
// their ends, and makes the table and the schedule of groups.h in shared memory. Blocks have no
// clusters: neighbours have the same B, and L2 merges their requests as long as they keep in step.
// So a tile with few rows is multiplied in full. Passing over its idle warpgroup loses 6 to 11%.
#pragma once

#include "kernels/sm90/pipeline.cuh"
#include "kernels/sm90/scheduler/groups.h"

namespace mm67::sm90
{

template <int TileM, int TileN>
class GroupedScheduler
{
  public:
    static constexpr int tile_m = TileM, tile_n = TileN;
    static constexpr bool grouped = true;

    // A thread for each group. Ends count as at least the one before and at most m, whatever the
    // memory holds.
    static __device__ __forceinline__ bool prepare(const mm67_sm90_params &p)
    {
        const uint32_t groups = uint32_t(p.problem.batch);
        mm67_group *const to = table(p);
        if (threadIdx.x == 0) {
            to[0] = {0, 0};
            control().schedule = p.schedule;
        }
        wait_for_prior_grids();
        mm67_group before = {0, 0};
#pragma unroll 1
        for (uint32_t first = 0; first < groups; first += blockDim.x) {
            const uint32_t group = first + threadIdx.x;
            const int32_t given = group < groups ? __ldcg(p.problem.group_ends + group) : 0;
            const uint32_t end = max(min(given, int32_t(p.problem.m)), 0);
            const uint32_t begin = scan<Maximum>(end, before.rows, 0),
                           rows = max(end, begin) - begin;
            const uint32_t tile_rows = (rows + TileM - 1) / TileM,
                           above = scan<Sum>(tile_rows, before.tile_rows, 1);
            if (group < groups)
                to[group + 1] = {begin + rows, above + tile_rows};
        }
        mm67_schedule *const s = &control().schedule;
        if (threadIdx.x == 0)
            mm67_schedule_groups(s, before.tile_rows * p.schedule.tiles_n);
        __syncthreads();
        const mm67_cursor first = mm67_schedule_start(s, blockIdx.x);
        return uniform(!mm67_schedule_done(s, &first));
    }

    __device__ __forceinline__ GroupedScheduler(const mm67_sm90_params &params, uint32_t cluster)
        : p(params), cursor(mm67_schedule_start(&control().schedule, cluster))
    {
    }

    __device__ __forceinline__ Work next()
    {
        const mm67_schedule *const s = &control().schedule;
        mm67_work work;
        const mm67_group_tile place =
            mm67_group_tile_at(&p.schedule, table(p), uint32_t(p.problem.batch), TileM,
                               mm67_schedule_take(s, &cursor, &work));
        const WorkTile tile = {int32_t(place.row),
                               int32_t(place.tile_n) * TileN,
                               int32_t(place.group),
                               work.k_blocks,
                               work.first_cluster,
                               work.last_cluster,
                               mm67_schedule_done(s, &cursor),
                               int32_t(place.end_row)};
        return {tile, place.group, work.first_k_block};
    }

    static __device__ __forceinline__ int32_t end_row(const mm67_sm90_params &,
                                                      const WorkTile &work)
    {
        return work.end_row;
    }

  private:
    struct Maximum {
        static __device__ __forceinline__ uint32_t of(uint32_t a, uint32_t b)
        {
            return max(a, b);
        }
        static __device__ __forceinline__ uint32_t of_warp(uint32_t x)
        {
            return __reduce_max_sync(~0u, x);
        }
    };

    struct Sum {
        static __device__ __forceinline__ uint32_t of(uint32_t a, uint32_t b)
        {
            return a + b;
        }
        static __device__ __forceinline__ uint32_t of_warp(uint32_t x)
        {
            return __reduce_add_sync(~0u, x);
        }
    };

    // Returns `total` joined with the values of the block's threads before this one, and joins all
    // to `total`. Scans that follow one another take turns at two slots.
    template <typename Join>
    static __device__ __forceinline__ uint32_t scan(uint32_t value, uint32_t &total, int slot)
    {
        const uint32_t lane = threadIdx.x % 32, warp = threadIdx.x / 32;
        uint32_t *const of_warps = control().of_warps[slot];
#pragma unroll
        for (uint32_t step = 1; step < 32; step *= 2) {
            const uint32_t earlier = __shfl_up_sync(~0u, value, step);
            value = Join::of(value, lane >= step ? earlier : 0);
        }
        if (lane == 31)
            of_warps[warp] = value;
        const uint32_t in_warp = __shfl_up_sync(~0u, value, 1);
        __syncthreads();
        const uint32_t part = lane < blockDim.x / 32 ? of_warps[lane] : 0;
        const uint32_t before = Join::of(total, Join::of_warp(lane < warp ? part : 0));
        total = Join::of(total, Join::of_warp(part));
        return Join::of(before, lane > 0 ? in_warp : 0);
    }

    static __device__ __forceinline__ mm67_group *table(const mm67_sm90_params &p)
    {
        return reinterpret_cast<mm67_group *>(shared_memory + p.groups_offset);
    }

    const mm67_sm90_params &p;
    mm67_cursor cursor;
};

} // namespace mm67::sm90
