// The Hopper kernel: persistent, warp-specialised, wgmma fed by TMA.
//
// Tiling. A block computes TileM x TileN of C in steps of 128 bytes of k. Each consumer warpgroup
// keeps 64 rows of it in registers. The blocks of a cluster take neighbouring tiles and multicast
// what they have in common. schedule.h says which cluster does what.
//
// Shared memory.
//     control   2 KiB               a full barrier, an empty barrier and a job for each stage
//     stages    [A tile | B tile]   rows of 128 swizzled bytes; A may be cut to the rows C has
//     buffers   2 KiB each          pieces of C on their way out, 1, 2 or 4 for each consumer warp
//
// Barriers.
//     full    the producer's one arrival, and the stage's bytes from whichever block loads them.
//             It also publishes the job that starts there, so consumers know no schedule.
//     empty   one arrival from every consumer warp of the cluster, since a multicast overwrites
//             the stage in several blocks.
//
// Only the producer waits for the grids before this one. Consumers touch global memory after a full
// barrier, which comes after that wait.
#pragma once

#include "kernels/sm90/arithmetic.cuh"
#include "kernels/sm90/combine.cuh"
#include "kernels/sm90/finish.cuh"
#include "kernels/sm90/producer.cuh"

namespace mm67::sm90
{

// A consumer warp's end of the ring.
class Reader
{
  public:
    __device__ Reader(const mm67_sm90_params &params, uint32_t warp)
        : p(params), rows_offset(warp / 4 * MM67_SM90_GROUP_ROWS * MM67_TMA_ROW_BYTES)
    {
    }

    // The number of steps in the job that starts at the next stage.
    __device__ uint32_t await_job(uint32_t number) const
    {
        mbarrier_wait(stage.full(), stage.parity);
        return uniform(job_at(number).steps);
    }

    // Starts the wgmma of the next stage, and returns the barrier that will free it.
    template <typename Arithmetic, typename Sums>
    __device__ uint32_t multiply(Sums &sums, bool keep)
    {
        const uint32_t empty = stage.empty();
        mbarrier_wait(stage.full(), stage.parity);
        Arithmetic::multiply(p.form, sums, wgmma_operand(stage.a(p) + rows_offset),
                             wgmma_operand(stage.b(p)), keep);
        stage.advance(p);
        return empty;
    }

    // Lane i tells block i of the cluster.
    __device__ void release(uint32_t empty) const
    {
        const uint32_t lane = threadIdx.x % 32;
        if (lane >> cluster_size_log2(p) == 0)
            mbarrier_arrive(address_in_block(empty, lane));
    }

  private:
    const mm67_sm90_params &p;
    const uint32_t rows_offset;
    Stage stage;
};

// sums = the product over the next `steps` stages. `meanwhile` runs once a step, under the wgmma.
template <typename Arithmetic, typename Sum, int Count, typename Meanwhile>
__device__ __forceinline__ void accumulate(Reader &reader, uint32_t steps, Sum (&sums)[Count],
                                           Meanwhile meanwhile)
{
    if constexpr (Arithmetic::promoted) {
#pragma unroll
        for (Sum &sum : sums)
            sum = 0;
#pragma unroll 1
        for (uint32_t step = 0; step < steps; step++) {
            Sum part[Count];
            const uint32_t empty = reader.multiply<Arithmetic>(part, false);
            meanwhile();
            wgmma_finish(part);
            reader.release(empty);
#pragma unroll
            for (int i = 0; i < Count; i++)
                sums[i] += part[i];
        }
    } else {
        uint32_t in_use = 0, step = 0;
#pragma unroll 1
        do {
            const uint32_t empty = reader.multiply<Arithmetic>(sums, step > 0);
            wgmma_wait<1>();
            if (step > 0)
                reader.release(in_use);
            in_use = empty;
            meanwhile();
        } while (++step < steps);
        wgmma_finish(sums);
        reader.release(in_use);
    }
}

template <typename Arithmetic, int Warps, int TileN>
__device__ __forceinline__ void consume(const mm67_sm90_params &p, uint32_t warp)
{
    using Sum = typename Arithmetic::Sum;
    // Whether there are registers for a held tile beside the sums.
    constexpr bool can_hold = Sum(0.5) != 0 && TileN * (Arithmetic::promoted ? 5 : 3) / 4 <= 192;

    Reader reader(p, warp);
    Writer writer(p, warp);
    HeldTile<TileN> held;
    uint32_t number = 0;
    do {
        Sum sums[TileN / 2];
        accumulate<Arithmetic>(reader, reader.await_job(number), sums, [&] {
            if (can_hold && !held.empty())
                held.store_piece(writer);
        });
        if (can_hold)
            held.store_rest(writer);

        const Job &job = job_at(number);
        const Place corner = corner_of(number, warp);
        const bool mine =
            corner.row < p.problem.m && corner.col < p.problem.n &&
            (uniform(job.first_cluster == job.last_cluster) || combine<Warps>(p, job, warp, sums));
        if constexpr (can_hold) {
            if (mine && p.plain) {
                held.hold(p.problem, sums, corner);
                continue;
            }
        }
        if (mine)
            finish_tile(p, sums, corner, writer);
        held.hold_nothing();
    } while (!uniform(job_at(number++).is_last));
    if (can_hold)
        held.store_rest(writer);
    writer.close();
}

template <typename Arithmetic, int TileM, int TileN>
__device__ __forceinline__ void gemm(const mm67_sm90_params &p)
{
    static_assert(TileM == 64 || TileM == 128, "one or two consumer warpgroups");
    constexpr int warps = TileM / MM67_SM90_WARP_ROWS;
    const uint32_t warp = uniform(threadIdx.x / 32);

    if (Arithmetic::promoted && p.problem.gate) {
        wait_for_prior_grids();
        if (uniform(gate_closed(p.problem)))
            return;
    }
    if (threadIdx.x < p.stages) {
        const Stage stage = {threadIdx.x};
        mbarrier_init(stage.full(), 1);
        mbarrier_init(stage.empty(), warps << cluster_size_log2(p));
        mbarrier_publish();
    } else if (warp == warps && elect_one()) {
        tma_prefetch_map(p.a_map);
        tma_prefetch_map(p.b_map);
        if (p.c_mapped)
            tma_prefetch_map(p.c_map);
    }
    __syncthreads();
    if (cluster_size_log2(p) > 0)
        cluster_sync_relaxed();

    // Three warpgroups start with 168 registers a thread; two have 255 anyway.
    if (warp >= warps) {
        if constexpr (TileM == 128)
            shrink_registers<40>();
        if (warp == warps && elect_one())
            produce<TileM, TileN>(p);
    } else {
        if constexpr (TileM == 128)
            grow_registers<232>();
        consume<Arithmetic, warps, TileN>(p, warp);
    }
}

} // namespace mm67::sm90

#define MM67_SM90_KERNEL(name, Arithmetic, tile_m, tile_n)                                         \
    MM67_KERNEL(name, mm67_sm90_params, MM67_SM90_THREADS(tile_m), 1)                              \
    {                                                                                              \
        mm67::sm90::gemm<mm67::sm90::Arithmetic, tile_m, tile_n>(params);                          \
    }
