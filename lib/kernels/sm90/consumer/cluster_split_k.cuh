// Cluster split-K: adds up a tile whose k the blocks of a cluster shared, without leaving shared
// memory. Those blocks take the strips of 16 rows in turn. A warp sends its accumulators to the
// block that takes its strip, into the ring, which is free since that tile is the cluster's only
// one. The order of addition is fixed.
#pragma once

#include "kernels/sm90/consumer/mainloop.cuh"

namespace mm67::sm90
{

__device__ __forceinline__ uint32_t partials_barrier(uint32_t warp)
{
    return shared_base() + offsetof(Control, partials) + warp * sizeof(uint64_t);
}

// The rank of the block that has the caller's tile and that part of k.
__device__ __forceinline__ uint32_t rank_with_k(const mm67_sm90_params &p, uint32_t part)
{
    return rank_in_cluster() + ((part - rank_k(p)) << p.cluster_m_log2 << p.cluster_n_log2);
}

// Returns whether this warp now holds the total.
template <typename Mma, typename Acc, int Count>
__device__ __forceinline__ bool cluster_split_k(const mm67_sm90_params &p,
                                                const Mainloop<Mma> &mainloop, uint32_t warp,
                                                Acc (&acc)[Count])
{
    constexpr uint32_t round_bytes = 32 * sizeof(uint4), part_bytes = Count / 4 * round_bytes;
    const uint32_t turn = mm67_divide(warp, p.by_cluster_k), taker = warp - turn * p.cluster_k;
    const uint32_t self = rank_k(p), others = p.cluster_k - 1;
    uint32_t part =
        MM67_SM90_CONTROL_BYTES + turn * others * part_bytes + lane_id() * sizeof(uint4);

    if (self != taker) {
        const uint32_t rank = rank_with_k(p, taker);
        part += (self - (self > taker)) * part_bytes;
        const uint32_t to = address_in_block(shared_base() + part, rank),
                       barrier = address_in_block(partials_barrier(warp), rank);
        mainloop.await_peers();
#pragma unroll
        for (int i = 0; i < Count; i += 4)
            send_to_block(to + i / 4 * round_bytes, bits_of_four(acc + i), barrier);
        return false;
    }
    if (elect_one())
        mbarrier_arrive_expecting(partials_barrier(warp), others * part_bytes);
    mbarrier_wait_in_cluster(partials_barrier(warp), 0);
#pragma unroll 1
    for (uint32_t left = others; left > 0; left--, part += part_bytes) {
#pragma unroll
        for (int i = 0; i < Count; i += 4)
            add_four(acc + i,
                     *reinterpret_cast<const uint4 *>(shared_memory + part + i / 4 * round_bytes));
    }
    return true;
}

} // namespace mm67::sm90
