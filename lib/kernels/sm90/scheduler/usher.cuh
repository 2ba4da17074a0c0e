// Gives the SMs of a GPC neighbouring tiles, because L2 answers their requests for a line together.
//
// Blocks that start as the grid before ends get whichever SM is free first, so their indices say
// nothing of their places. A seated grid has a block for each SM, and a block's place in the
// schedule is its SM's seat. But nothing promises that blocks get different SMs. So an usher in
// each books that seat, or another if it has gone.
//
// Meanwhile the producers fill the ring for the seat that they hope for, and the consumers wait
// for the verdict. If the hope fails, or the seat has no work, the usher turns those steps into a
// job outside C.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/sm90/pipeline.cuh"
#include "kernels/sm90/scheduler/ledger.cuh"

namespace mm67::sm90
{

static __device__ Ledger ledgers[256]; // twice the grids that a GPU can run at once

// The verdict if the first job stands. Any other is the block's seat.
constexpr uint32_t as_hoped = UINT32_MAX;

// The block's place in the schedule, or the seat that it hopes for. A block may be moved to another
// SM at any time, so its two producers may hope for different ones.
__device__ __forceinline__ uint32_t first_place(const mm67_sm90_params &p)
{
    if (!p.seated)
        return p.cluster_size > 1 ? cluster_index() : blockIdx.x;
    return mm67_schedule_seat(uniform(sm_index()));
}

// The steps that the producers load before the verdict.
__device__ __forceinline__ uint32_t hopeful_steps(const mm67_sm90_params &p)
{
    return control().hopes[MM67_SM90_A] < p.schedule.clusters ? min(p.stages, p.schedule.k_blocks)
                                                              : 1;
}

__device__ __forceinline__ uint32_t await_verdict()
{
    await_first_job();
    return control().verdict;
}

// Called by a whole warp, in place of await_barriers().
__device__ __forceinline__ void usher(const mm67_sm90_params &p)
{
    Booking booking(ledgers, p.tag, grid_id());
    booking.prefetch();
    await_barriers(p);
    if (!elect_one())
        return;
    const uint32_t hope = control().hopes[MM67_SM90_A], seat = booking.take(hope);
    const bool stands =
        seat == hope && seat == control().hopes[MM67_SM90_B] && seat < p.schedule.clusters;
    if (!stands) {
        WorkTile &job = job_at(0);
        job.row = int32_t(p.problem.m);
        job.k_blocks = hopeful_steps(p);
        job.is_last = seat >= p.schedule.clusters;
    }
    control().verdict = stands ? as_hoped : seat;
    mbarrier_arrive(first_job_barrier());
    booking.close();
}

} // namespace mm67::sm90
