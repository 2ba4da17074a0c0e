// The stream-K fixup: adds up a tile whose k blocks several clusters shared. Each warp deals with
// its own 16 rows: it leaves its part in scratch and counts itself in, and the last to arrive adds
// the parts from the tile's tail to its head. So the bits do not depend on who is last, and nobody
// waits for anybody.
//
// Scratch may hold anything, and clearing the counters would take another launch. Instead a counter
// counts only under the launch's random 56-bit tag, and the last warp takes the tag off again.
#pragma once

#include "kernels/common/wgmma.cuh"
#include "kernels/sm90/pipeline.cuh"

namespace mm67::sm90
{

__device__ __forceinline__ uint64_t load_acquire(const uint64_t *word)
{
    uint64_t value;
    asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
    return value;
}

__device__ __forceinline__ uint64_t exchange_if(uint64_t *word, uint64_t expected, uint64_t desired)
{
    uint64_t found;
    asm volatile("atom.acq_rel.gpu.global.cas.b64 %0, [%1], %2, %3;"
                 : "=l"(found)
                 : "l"(word), "l"(expected), "l"(desired)
                 : "memory");
    return found;
}

__device__ __forceinline__ uint32_t arrivals_in(uint64_t counter, uint64_t tag)
{
    return (counter ^ tag) >> MM67_SM90_COUNT_BITS ? 0 : uint32_t(counter ^ tag);
}

// Counts the warp in, and returns how many came before. `seen` is a guess at the counter.
__device__ __forceinline__ uint32_t arrive(uint64_t *counter, uint64_t seen, uint64_t tag)
{
    for (;;) {
        const uint32_t before = arrivals_in(seen, tag);
        uint64_t found = 0;
        if (lane_id() == 0)
            found = exchange_if(counter, seen, tag + before + 1);
        found = __shfl_sync(~0u, found, 0);
        if (uniform(found == seen))
            return before;
        seen = found;
    }
}

// Returns whether this warp now holds the total. `warp` counts the block's consumer warps.
template <int Warps, typename Acc, int Count>
__device__ __forceinline__ bool stream_k_fixup(const mm67_sm90_params &p, const WorkTile &work,
                                               uint32_t warp, Acc (&acc)[Count])
{
    const uint32_t lane = lane_id();
    const uint32_t head = uniform(work.first_cluster), tail = uniform(work.last_cluster);
    const uint32_t self = cluster_index(), others = tail - head;
    const auto warp_in = [&](uint32_t cluster) {
        return (blockIdx.x + (cluster - self) * p.cluster_size) * Warps + warp;
    };
    // A cluster shares at most two tiles: the head of one, and a later part of another.
    const auto part_of = [&](uint32_t cluster) {
        const uint32_t slot = 2 * warp_in(cluster) + (cluster == head);
        return static_cast<uint4 *>(p.parts) + size_t(slot) * (Count / 4 * 32) + lane;
    };
    uint64_t *const counter = p.arrivals + warp_in(head);

    // The tail usually finds the other parts ready, and need not store its own.
    const uint64_t seen = self == tail ? __shfl_sync(~0u, load_acquire(counter), 0) : 0;
    if (uniform(arrivals_in(seen, p.tag) != others)) {
        uint4 *const part = part_of(self);
#pragma unroll
        for (int i = 0; i < Count; i += 4)
            __stcg(part + i / 4 * 32, bits_of_four(acc + i));
        __syncwarp();
        if (uniform(arrive(counter, seen, p.tag) != others))
            return false;
    }
    __syncwarp();
    if (lane == 0)
        *counter = 0;

    // Addition commutes, so either of the two parts that come first can stay in its registers.
    const bool in_place = self + 1 >= tail;
    if (!in_place) {
#pragma unroll
        for (Acc &sum : acc)
            sum = -Acc(0);
    }
#pragma unroll 1
    for (uint32_t cluster = tail + 1; cluster-- > head;) {
        if (in_place && cluster == self)
            continue;
        const uint4 *const part = part_of(cluster);
#pragma unroll
        for (int i = 0; i < Count; i += 4)
            add_four(acc + i, __ldcg(part + i / 4 * 32));
    }
    return true;
}

} // namespace mm67::sm90
