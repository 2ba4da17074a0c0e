// The ring of stages between a block's producers and its consumers.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/common/mbarrier.cuh"
#include "kernels/sm90/consumer/accumulators.cuh"
#include "kernels/sm90/reach.cuh"

namespace mm67::sm90
{

// What the consumers are to do with the next `k_blocks` stages.
struct alignas(16) WorkTile {
    int32_t row, col, matrix; // of the block's corner of C
    uint32_t k_blocks;
    uint32_t first_cluster, last_cluster;
    uint32_t is_last;
    int32_t end_row; // for the scheduler's function of that name
};

// What a scheduler hands out: that, and where the loader finds it in A and B.
struct Work {
    WorkTile tile;
    uint32_t product, first_k_block;
};

// Work tiles have a ring of their own, which saves the consumers from keeping them in registers.
// The producer leads by at most a work tile a stage, and a consumer may still be storing either of
// the two work tiles before.
constexpr uint32_t work_tile_slots = 32;
static_assert(work_tile_slots >= MM67_SM90_MAX_STAGES + 3);

struct Control {
    uint64_t full[MM67_SM90_MAX_STAGES], empty[MM67_SM90_MAX_STAGES];
    uint64_t vectors_full[MM67_SM90_VECTOR_SLOTS], vectors_empty[MM67_SM90_VECTOR_SLOTS];
    WorkTile work_tiles[work_tile_slots];
    uint64_t partials[MM67_SM90_MAX_ROWS / MM67_SM90_WARP_ROWS];
    uint64_t of_loader[MM67_SM90_LANDINGS];
    uint32_t of_warps[2][16]; // see scheduler/grouped.cuh, for both
    mm67_schedule schedule;
};
static_assert(sizeof(Control) <= MM67_SM90_CONTROL_BYTES);

// 1024 bytes is the period of the swizzle. The kernel has no static shared memory to come first.
extern __shared__ __align__(1024) unsigned char shared_memory[];

__device__ __forceinline__ uint32_t shared_base()
{
    return uint32_t(__cvta_generic_to_shared(shared_memory));
}

__device__ __forceinline__ Control &control()
{
    return *reinterpret_cast<Control *>(shared_memory);
}

// Without a cluster, cluster_index() would divide for nothing.
__device__ __forceinline__ uint32_t own_cluster(const mm67_sm90_params &p)
{
    return p.cluster_size > 1 ? cluster_index() : blockIdx.x;
}

// The block's place in its cluster.
__device__ __forceinline__ uint32_t rank_m(const mm67_sm90_params &p)
{
    return rank_in_cluster() & ((1 << p.cluster_m_log2) - 1);
}

__device__ __forceinline__ uint32_t rank_n(const mm67_sm90_params &p)
{
    return rank_in_cluster() >> p.cluster_m_log2 & ((1 << p.cluster_n_log2) - 1);
}

__device__ __forceinline__ uint32_t rank_k(const mm67_sm90_params &p)
{
    return rank_in_cluster() >> p.cluster_m_log2 >> p.cluster_n_log2;
}

// The block's work tile of that number.
__device__ __forceinline__ WorkTile &work_tile_at(uint32_t number)
{
    return control().work_tiles[number % work_tile_slots];
}

// Read afresh each time, or what follows from it is hoisted into registers that are not there.
__device__ __forceinline__ uint32_t lane_id()
{
    uint32_t lane;
    asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

// A position in a tile of C.
struct Place {
    int32_t row, col, matrix;
    int32_t cols;    // from there to the tile's end, before any gating
    int32_t end_row; // the work tile's bound: nothing is stored from there on
};

// The first element of a consumer warp's part of a work tile.
template <typename Scheduler>
__device__ __forceinline__ Place corner_of(const mm67_sm90_params &p, const WorkTile &work,
                                           uint32_t warp)
{
    const int32_t end_row = Scheduler::end_row(p, work);
    return {int32_t(uniform(work.row) + warp * MM67_SM90_WARP_ROWS),
            int32_t(uniform(work.col) >> in_library(p.gated)),
            Scheduler::grouped ? 0 : int32_t(uniform(work.matrix)), Scheduler::tile_n,
            Scheduler::grouped ? int32_t(uniform(end_row)) : end_row};
}

// The column of B that a work tile has in that place, or else the last that it could have.
template <int TileN>
__device__ __forceinline__ uint32_t column_of_b(const mm67_sm90_params &p, const WorkTile &work,
                                                int place)
{
    const int n = int(p.problem.n), is_up = in_library(p.gated) && place >= TileN / 2;
    return min((work.col >> in_library(p.gated)) + place - is_up * (TileN / 2), n - 1) + is_up * n;
}

__device__ __forceinline__ bool is_inside(const mm67_sm90_params &p, Place place)
{
    return place.row < place.end_row && place.col < int(p.problem.n);
}

// The tile's columns from there on that C has.
__device__ __forceinline__ int cols_inside(const mm67_sm90_params &p, Place place)
{
    return min(place.cols, int(p.problem.n) - place.col);
}

// The named barriers. The last two are the first of a pair, with one for each warpgroup.
enum : uint32_t {
    made_for_producers = 0, // the mbarriers are made
    made_for_consumers = 1, // and the first work tile is in its slot
    ring_is_free = 2,       // no wgmma will read it again, so the last tile may leave through it
    lead_is_taken = 3,      // see the stagger in consumer/cooperative.cuh
    first_turn = 4,         // see consumer/pingpong.cuh
    first_tile_is_read = 6, // see loader/realign.cuh
};

// For the loader's warps. Without a cluster, cluster_wait() would hold the consumers back until
// the others had come to it.
__device__ __forceinline__ void await_barriers(const mm67_sm90_params &p)
{
    if (p.cluster_size > 1)
        cluster_wait();
    else
        named_barrier_sync(made_for_producers, p.made_threads);
}

// ptxas hoists plain copies out of their branches, or tries to merge them and spills.
__device__ __forceinline__ float moved(const mm67_sm90_params &p, float word)
{
    return as<float>(as<uint32_t>(word) ^ p.zero);
}

// A place in the ring.
struct Stage {
    uint32_t index = 0, parity = 0;
    uint32_t data = shared_base() + MM67_SM90_CONTROL_BYTES; // A's tile, and then B's

    __device__ __forceinline__ void advance(const mm67_sm90_params &p)
    {
        data += p.stage_bytes;
        if (++index == p.stages)
            *this = {0, parity ^ 1};
    }
    __device__ __forceinline__ void skip(const mm67_sm90_params &p, uint32_t count)
    {
        const uint32_t laps = mm67_divide(index + count, p.by_stages);
        *this = {index + count - laps * p.stages, parity ^ laps % 2};
        data += index * p.stage_bytes;
    }
    // See loader/scaled.cuh.
    __device__ __forceinline__ float *scales(const mm67_sm90_params &p) const
    {
        return reinterpret_cast<float *>(shared_memory + p.scales_offset + index * p.scales_bytes);
    }
    __device__ __forceinline__ uint32_t full() const
    {
        return shared_base() + offsetof(Control, full) + index * sizeof(uint64_t);
    }
    __device__ __forceinline__ uint32_t empty() const
    {
        return shared_base() + offsetof(Control, empty) + index * sizeof(uint64_t);
    }
};

} // namespace mm67::sm90
