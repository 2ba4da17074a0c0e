// The Hopper kernel: persistent, warp-specialised, wgmma fed by TMA.
//
// Tiling. A block computes TileM x TileN of C in steps of 128 bytes of k. Each consumer warpgroup
// keeps 64 rows of it in registers (consumer.cuh, trio.cuh), or two take whole tiles in turn
// (alternator.cuh). The blocks of a cluster take neighbouring tiles and multicast what they have in
// common, or parts of the same tile's k (gather.cuh). schedule.h says which cluster does what.
// No cluster waits for another to start, so
// a grid may have more than can run at once. Kernels for unaligned rows have further warpgroups,
// between the producers and the consumers (shifter.cuh).
//
// Shared memory.
//     control   2 KiB               a full barrier, an empty barrier and a job for each stage
//     stages    [A tile | B tile]   rows of 128 swizzled bytes; A may be cut to the rows C has.
//                                   A shifted tile lands with 144 bytes a row
//     buffers   2 KiB each          pieces of C on their way out, 1 or 2 for each consumer warp;
//                                   an alternator's may each hold a whole strip
//     vectors   8 B a row or column scales and bias of two jobs, if the problem has any
//
// Barriers.
//     full    an arrival for each operand, and the stage's bytes from whichever block loads them.
//             It also publishes the job that starts there, so consumers know no schedule.
//     landed  the same for a tile that must be shifted. Each line then arrives on full.
//     empty   one arrival from every warpgroup of the cluster that reads it, since a multicast
//             overwrites the stage in several blocks. In swapped.cuh each warp arrives.
//     vectors a full and an empty one for each of the two jobs; see vectors.cuh.
//     gathered  for each consumer warp, the bytes that other blocks send it.
//     first job  from A's producer. Consumers read that job
//             while its first stage is on its way.
//     named   between the consumer groups: ring_is_free before the last tile is stored through the
//             ring, lead_is_taken where one lags, and an alternator's turns; and within a group of
//             shifters. See pipeline.cuh.
//
// Consumers do not wait for the grids before this one. They read and write global memory after a
// full barrier, which comes after the producers' wait.
#pragma once

#include "kernels/sm90/consumer/blocking.cuh"
#include "kernels/sm90/consumer/cooperative.cuh"
#include "kernels/sm90/consumer/pingpong.cuh"
#include "kernels/sm90/consumer/register_a.cuh"
#include "kernels/sm90/loader/realign.cuh"
#include "kernels/sm90/loader/tma.cuh"
#include "kernels/sm90/tiles.def"

namespace mm67::sm90
{

constexpr int producer_registers = 24, constant_line_bytes = 64;
static_assert(offsetof(mm67_sm90_params, inputs) <= constant_line_bytes &&
                  offsetof(mm67_sm90_params, form) <= 4 * constant_line_bytes,
              "see mm67_sm90_params");

// The hardware makes barriers one at a time in each warp, so the warps share them out.
template <int TileM, int TileN, int Readers, bool Shifts>
__device__ __forceinline__ void make_barriers(const mm67_sm90_params &p, uint32_t warp)
{
    constexpr int Warps = TileM / MM67_SM90_WARP_ROWS;
    if (!elect_one())
        return;
    if (p.vectors_offset && warp < MM67_SM90_VECTOR_SLOTS) {
        const Vectors<TileM, TileN> vectors(p, warp);
        mbarrier_init(vectors.full(), 32);
        mbarrier_init(vectors.empty(), Warps * 32);
    }
    if (p.cluster_k > 1)
        mbarrier_init(gathered(warp), 1);
    const auto arrivals = [&](uint32_t operand, int lines) {
        return Shifts && is_shifted(p, operand) ? lines : 1;
    };
#pragma unroll 1
    for (Stage stage = {warp}; stage.index < p.stages; stage.index += Warps) {
        mbarrier_init(stage.full(), arrivals(MM67_SM90_A, TileM) + arrivals(MM67_SM90_B, TileN));
        mbarrier_init(stage.empty(), Readers * p.cluster_size);
    }
#pragma unroll
    for (uint32_t tile = 0; Shifts && tile < MM67_SM90_LANDINGS; tile += Warps)
        mbarrier_init(landed_barrier(tile + warp), 1);
    if (warp == Warps - 1)
        mbarrier_init(first_job_barrier(), 1);
    mbarrier_publish();
}

// The third warp of the producers' group warms the cache of tensor maps.
__device__ __forceinline__ void assist(const mm67_sm90_params &p)
{
#pragma unroll 1
    for (uint32_t map = 0; p.maps_used >> map; map++)
        if (p.maps_used >> map & 1)
            tma_prefetch_map(p.maps[map]);
    await_barriers(p);
}

// The fourth fetches scales and bias.
template <int TileM, int TileN>
__device__ __forceinline__ void fetch_vectors(const mm67_sm90_params &p)
{
    await_barriers(p);
    if (!p.vectors_offset)
        return;
    wait_for_prior_grids();
    TileScheduler<TileM, TileN> walk(p, uniform(cluster_index()));
    for (uint32_t number = 0, last = false; !last; number++) {
        const WorkTile job = walk.next();
        Vectors<TileM, TileN>(p, number).fetch(job);
        last = job.is_last;
    }
}

// The constant cache starts cold, and a miss in the last epilogue would delay the whole grid. So
// consumers read each line of the parameters while they wait for their first stage. Returns 0.
__device__ __forceinline__ uint32_t warm_constants(const mm67_sm90_params &p)
{
    uint32_t bits = p.zero;
#pragma unroll
    for (int at = constant_line_bytes; at < int(offsetof(mm67_sm90_params, maps));
         at += constant_line_bytes)
        bits &= reinterpret_cast<const uint32_t *>(&p)[at / sizeof bits];
    return bits;
}

// An SM has 512 registers for each thread of a warpgroup. A block starts with all that it can have,
// or half if it has just two groups, and the consumers get what the others give up.
__device__ constexpr int consumer_registers(int consumers, int shifters)
{
    const int groups = consumers + 1 + shifters,
              at_start = groups == 2 ? 128 : 512 / groups / 8 * 8;
    const int left = groups * at_start - producer_registers - shifters * shifter_registers;
    return left > 240 * consumers ? 240 : left / consumers / 8 * 8;
}

template <template <typename, int, int> class Kind, typename Arithmetic, int TileM, int TileN,
          bool Shifts = false>
__device__ __forceinline__ void gemm(const mm67_sm90_params &p)
{
    static_assert(TileM % MM67_SM90_GROUP_ROWS == 0 && TileM <= MM67_SM90_MAX_ROWS);
    constexpr int warps = TileM / MM67_SM90_WARP_ROWS;
    const uint32_t warp = uniform(threadIdx.x / 32);

    if (Arithmetic::promoted && p.problem.gate) {
        wait_for_prior_grids();
        if (uniform(gate_closed(p.problem)))
            return;
    }
    if (warp < warps)
        make_barriers<TileM, TileN, Kind<Arithmetic, TileM, TileN>::readers, Shifts>(p, warp);
    if (p.cluster_size > 1)
        cluster_arrive();
    else if (warp < warps)
        named_barrier_arrive(made_for_producers, blockDim.x);

    if constexpr (Shifts) {
        if (warp >= warps + 4) {
            shrink_registers<shifter_registers>();
            return shift<TileM, TileN>(p, (warp - warps - 4) / 4);
        }
    }
    if (warp >= warps) {
        shrink_registers<producer_registers>();
        const uint32_t operand = warp - warps;
        if (Shifts && is_shifted(p, operand))
            return produce<TileM, TileN, Shifts>(p, operand);
        if (operand < MM67_SM90_C)
            return produce<TileM, TileN, false>(p, operand);
        if (operand == MM67_SM90_C)
            return assist(p);
        fetch_vectors<TileM, TileN>(p);
    } else {
        grow_registers<consumer_registers(warps / 4, Shifts * MM67_SM90_REALIGNERS(TileN))>();
        if (p.cluster_size > 1)
            cluster_wait();
        else
            named_barrier_sync(made_for_consumers, warps * 32);
        if (warm_constants(p))
            __trap();
        await_first_job();
        Kind<Arithmetic, TileM, TileN>(p, warp).run();
    }
}

// The words of tiles.def.
namespace part
{
template <typename Mma, int TileM, int TileN>
using cooperative = Cooperative<Mma, TileM, TileN>;
template <typename Mma, int TileM, int TileN>
using blocking = Blocking<Mma, TileM, TileN>;
template <typename Mma, int TileM, int TileN>
using pingpong = Pingpong<Mma, TileM, TileN>;
template <typename Mma, int TileM, int TileN>
using register_a = RegisterA<Mma, TileM, TileN>;
using direct = Direct;
using integer = Integer;
using promoted = Promoted;
} // namespace part

} // namespace mm67::sm90

#define MM67_SM90_KERNEL(loader, consumer, mma, m, n)                                              \
    MM67_SM90_KERNEL_##loader(mm67_sm90_##loader##_##consumer##_##mma##_##m##x##n, consumer, mma,  \
                              m, n)
#define MM67_SM90_KERNEL_tma(name, consumer, mma, m, n)                                            \
    MM67_KERNEL(name, mm67_sm90_params, MM67_SM90_THREADS(m), m == 64 ? 2 : 1)                     \
    {                                                                                              \
        mm67::sm90::gemm<mm67::sm90::part::consumer, mm67::sm90::part::mma, m, n>(params);         \
    }
#define MM67_SM90_KERNEL_realign(name, consumer, mma, m, n)                                        \
    MM67_KERNEL(name, mm67_sm90_realign_params, MM67_SM90_REALIGN_THREADS(m, n), 1)                \
    {                                                                                              \
        mm67::sm90::gemm<mm67::sm90::part::consumer, mm67::sm90::part::mma, m, n, true>(           \
            params.common);                                                                        \
    }
