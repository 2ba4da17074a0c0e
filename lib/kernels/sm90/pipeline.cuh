// The ring of stages between a block's producer and its consumers.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/common/mbarrier.cuh"
#include "kernels/sm90/consumer/accumulators.cuh"
#include "kernels/sm90/params.h"

namespace mm67::sm90
{

// What the consumers are to do with the next `steps` stages.
struct alignas(16) WorkTile {
    int32_t row, col, matrix; // of the block's corner of C
    uint32_t k_blocks;
    uint32_t first_cluster, last_cluster;
    uint32_t is_last;
};

// Jobs have a ring of their own, which saves the consumers from keeping them in registers. The
// producer leads by at most a job a stage, and a consumer may still be storing either of the two
// jobs before.
constexpr uint32_t job_slots = 32;
static_assert(job_slots >= MM67_SM90_MAX_STAGES + 3);

struct Control {
    uint64_t full[MM67_SM90_MAX_STAGES], empty[MM67_SM90_MAX_STAGES];
    uint64_t vectors_full[MM67_SM90_VECTOR_SLOTS], vectors_empty[MM67_SM90_VECTOR_SLOTS];
    WorkTile jobs[job_slots];
    uint64_t gathered[MM67_SM90_MAX_ROWS / MM67_SM90_WARP_ROWS];
    uint64_t has_first_job;
    uint64_t landed[MM67_SM90_LANDINGS]; // see shifter.cuh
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

// In a shifting kernel.
__device__ __forceinline__ const mm67_sm90_realign_params &shifting(const mm67_sm90_params &p)
{
    return reinterpret_cast<const mm67_sm90_realign_params &>(p);
}

__device__ __forceinline__ bool both_are_shifted(const mm67_sm90_params &p)
{
    return shifting(p).realigned == (1 << MM67_SM90_A | 1 << MM67_SM90_B);
}

__device__ __forceinline__ bool is_shifted(const mm67_sm90_params &p, uint32_t operand)
{
    return shifting(p).realigned >> operand & 1;
}

// For the block's shifted tile of that number. A's comes before B's.
__device__ __forceinline__ uint32_t landed_barrier(uint32_t tile)
{
    return shared_base() + offsetof(Control, landed) + tile % MM67_SM90_LANDINGS * sizeof(uint64_t);
}

// A layer is the blocks of a cluster that have the same part of k. Returns the caller's.
__device__ __forceinline__ uint32_t layer_of(const mm67_sm90_params &p)
{
    return rank_in_cluster() >> p.cluster_m_log2 >> p.cluster_n_log2;
}

// The rank of the block that has the caller's tile in that layer.
__device__ __forceinline__ uint32_t rank_in_layer(const mm67_sm90_params &p, uint32_t layer)
{
    return rank_in_cluster() + ((layer - layer_of(p)) << p.cluster_m_log2 << p.cluster_n_log2);
}

// The block's job of that number.
__device__ __forceinline__ WorkTile &job_at(uint32_t number)
{
    return control().jobs[number % job_slots];
}

__device__ __forceinline__ uint32_t first_job_barrier()
{
    return shared_base() + offsetof(Control, has_first_job);
}

__device__ __forceinline__ void await_first_job()
{
    mbarrier_wait(first_job_barrier(), 0);
}

// Read afresh each time, or what follows from it is hoisted into registers that are not there.
__device__ __forceinline__ uint32_t lane_id()
{
    uint32_t lane;
    asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

// A block's way through the schedule.
template <int TileM, int TileN>
class TileScheduler
{
  public:
    __device__ __forceinline__ TileScheduler(const mm67_sm90_params &params, uint32_t cluster)
        : p(params), cursor(mm67_schedule_start(&p.schedule, cluster))
    {
    }

    // The block's place in its cluster.
    __device__ __forceinline__ uint32_t rank_m() const
    {
        return rank_in_cluster() & ((1 << p.cluster_m_log2) - 1);
    }

    __device__ __forceinline__ uint32_t rank_n() const
    {
        return rank_in_cluster() >> p.cluster_m_log2 & ((1 << p.cluster_n_log2) - 1);
    }

    __device__ __forceinline__ WorkTile next()
    {
        const mm67_work work = mm67_schedule_next(&p.schedule, &cursor);
        product = work.product;
        first_k_block = work.first_k_block * p.cluster_k + layer_of(p) * work.k_blocks;
        return {int32_t((work.tile_m << p.cluster_m_log2) + rank_m()) * TileM,
                int32_t((work.tile_n << p.cluster_n_log2) + rank_n()) * TileN,
                int32_t(work.matrix),
                work.k_blocks,
                work.first_cluster,
                work.last_cluster,
                mm67_schedule_done(&p.schedule, &cursor)};
    }

    uint32_t product, first_k_block; // of the last job

  private:
    const mm67_sm90_params &p;
    mm67_cursor cursor;
};

// A position in a tile of C.
struct Place {
    int32_t row, col, matrix;
    int32_t cols; // from there to the tile's end
};

// The first element of a consumer warp's part of a job.
__device__ __forceinline__ Place corner_of(const WorkTile &job, uint32_t warp, int cols)
{
    return {int32_t(uniform(job.row) + warp * MM67_SM90_WARP_ROWS), int32_t(uniform(job.col)),
            int32_t(uniform(job.matrix)), cols};
}

__device__ __forceinline__ bool is_inside(const mm67_sm90_params &p, Place place)
{
    return place.row < int(p.problem.m) && place.col < int(p.problem.n);
}

// The named barriers: the others are made, for the producers' group and for the consumers; no wgmma
// will read the ring again; a Consumer's first group has taken its lead; and an alternator's and a
// shifter's, for each group.
constexpr uint32_t made_for_producers = 0, made_for_consumers = 1, ring_is_free = 2,
                   lead_is_taken = 3, first_turn = 4, first_tile_is_read = 6;

// For all but the consumers. Without a cluster, cluster_wait() would hold the consumers back until
// the others had come to it.
__device__ __forceinline__ void await_barriers(const mm67_sm90_params &p)
{
    if (p.cluster_size > 1)
        cluster_wait();
    else
        named_barrier_sync(made_for_producers, blockDim.x);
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
