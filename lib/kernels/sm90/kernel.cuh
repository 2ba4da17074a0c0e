// The Hopper kernel: persistent, warp-specialised, wgmma fed by TMA.
//
// Tiling. A block computes a tile of C in k blocks of 128 bytes. The blocks of a cluster take
// neighbouring tiles and multicast what they have in common, or parts of the same tile's k
// (consumer/cluster_split_k.cuh). No cluster waits for another to start, so a grid may have more
// than can run at once. A block's warpgroups are the consumers, one for each 64 rows of the tile;
// then the producers; then any that the loader adds.
//
// Parts. A line of tiles.def chooses the parameters of `gemm`.
//     Scheduler  Which work tiles a block takes (scheduler/). It has tile_m and tile_n. The
//                whole block calls prepare(), which says whether its cluster has work. Several
//                warps then each make one from the parameters and the cluster's index, so all must
//                get the same Work from next(): at least one, none without a k block, and with
//                equal k blocks throughout a cluster. end_row() is a work tile's bound in C: m,
//                unless it is `grouped`, and the host then sets neither `plain` nor `streamlined`.
//     Loader     How A and B reach a stage (loader/). It has the kernel's Params, of which
//                common() is what the other parts see; the block's threads(); the arrivals() that
//                fill a stage; make_barriers() for its own; produce(), for one warp of each
//                operand; produce_scales(), for a third, if it `has_scales`; and, if it adds
//                warpgroups, their `registers` and transform().
//     Mma        The wgmma of one stage (mma.cuh). It has the accumulators' type Acc, whether
//                that is `promoted` and `scaled`, and dispatch(), which picks the operands' Form.
//     Consumer   The main loop and the epilogue (consumer/). It is made for each consumer warp,
//                and run() takes work tiles from the ring until the last. `readers` of each block
//                arrive on an empty barrier.
//
// Shared memory.
//     control   2 KiB               barriers, and a ring of work tiles
//     stages    [A tile | B tile]   rows of 128 swizzled bytes; A may be cut to the rows C has.
//                                   A tile that is to be realigned lands with 144 bytes a row
//     buffers   2 KiB each          pieces of C on their way out, 1 or 2 for each consumer warp;
//                                   in ping-pong each may hold a whole strip
//     vectors   8 B a row or column scales and bias of two work tiles, if the problem has any
//     scales    4 B a row           block scales, a slot for each stage; see loader/scaled.cuh
//     groups    8 B each            see scheduler/groups.h
//
// Barriers.
//     full      the loader's arrivals, and the stage's bytes from whichever block loads them. It
//               also publishes the work tile that starts there, so consumers know no schedule.
//     empty     the readers of every block of the cluster, since a multicast overwrites the stage
//               in several blocks.
//     vectors   a full and an empty one for each of two work tiles; see epilogue/vectors.cuh.
//     partials  for each consumer warp, the bytes that other blocks send it in cluster split-K.
//     named     between warps; pipeline.cuh lists them. One publishes the first work tile.
//
// Consumers do not wait for the grids before this one. They read and write global memory after a
// full barrier, which comes after the producers' wait.
#pragma once

#include "kernels/common/prefetch.cuh"
#include "kernels/sm90/consumer/blocking.cuh"
#include "kernels/sm90/consumer/cooperative.cuh"
#include "kernels/sm90/consumer/pingpong.cuh"
#include "kernels/sm90/consumer/register_a.cuh"
#include "kernels/sm90/loader/realign.cuh"
#include "kernels/sm90/loader/scaled.cuh"
#include "kernels/sm90/scheduler/dense.cuh"
#include "kernels/sm90/scheduler/grouped.cuh"
#include "kernels/sm90/tiles.def"

namespace mm67::sm90
{

constexpr int producer_registers = 24, constant_line_bytes = 64;
static_assert(offsetof(mm67_sm90_params, inputs) <= constant_line_bytes &&
                  offsetof(mm67_sm90_params, form) <= 4 * constant_line_bytes,
              "see mm67_sm90_params");

// The hardware makes barriers one at a time in each warp, so the warps share them out. The first
// load waits for this, and a loop would take a fence for each stage, so it makes all there could
// be.
template <int TileM, int TileN, typename Loader, int Readers>
__device__ __forceinline__ void make_barriers(const typename Loader::Params &params, uint32_t warp)
{
    constexpr int warps = TileM / MM67_SM90_WARP_ROWS;
    static_assert(MM67_SM90_MAX_STAGES % warps == 0);
    const mm67_sm90_params &p = Loader::common(params);
    if (!elect_one())
        return;
    const int arrivals = Loader::arrivals(params, TileM, TileN), readers = Readers * p.cluster_size;
#pragma unroll
    for (uint32_t first = 0; first < MM67_SM90_MAX_STAGES; first += warps) {
        mbarrier_init(Stage{first + warp}.full(), arrivals);
        mbarrier_init(Stage{first + warp}.empty(), readers);
    }
    mbarrier_init(partials_barrier(warp), 1);
    if (warp < MM67_SM90_VECTOR_SLOTS) {
        const Vectors<TileM, TileN> vectors(p, warp);
        mbarrier_init(vectors.full(), 32);
        mbarrier_init(vectors.empty(), warps * 32);
    }
    Loader::template make_barriers<warps>(warp);
    mbarrier_publish();
}

template <typename Scheduler>
__device__ __forceinline__ void meet_consumers(const mm67_sm90_params &p)
{
    named_barrier_sync(made_for_consumers, (Scheduler::tile_m / MM67_SM90_WARP_ROWS + 1) * 32);
    if (p.cluster_size > 1)
        cluster_wait();
}

// The third warp of the producers' group tells the consumers their first work tile, and goes on to
// fetch scales and bias.
template <typename Scheduler>
__device__ __forceinline__ void assist(const mm67_sm90_params &p)
{
    Scheduler scheduler(p, own_cluster(p));
    WorkTile work = scheduler.next().tile;
    if (elect_one())
        work_tile_at(0) = work;
    __syncwarp();
    meet_consumers<Scheduler>(p);
    if (!p.vectors_offset)
        return;
    wait_for_prior_grids();
    for (uint32_t number = 0;; number++, work = scheduler.next().tile) {
        Vectors<Scheduler::tile_m, Scheduler::tile_n>(p, number).fetch(work);
        if (work.is_last)
            return;
    }
}

// The constant cache starts cold, and a miss in the last epilogue would delay the whole grid. So
// consumers read each line of the parameters while they wait for their first stage. Returns 0.
__device__ __forceinline__ uint32_t warm_constants(const mm67_sm90_params &p)
{
    uint32_t bits = p.zero;
#pragma unroll
    for (int at = constant_line_bytes; at < int(offsetof(mm67_sm90_params, problem.row_scale));
         at += constant_line_bytes)
        bits &= reinterpret_cast<const uint32_t *>(&p)[at / sizeof bits];
    return bits;
}

// An SM has 512 registers for each thread of a warpgroup. A block starts with all that it can have,
// or half if it has just two groups, and the consumers get what the others give up.
__device__ constexpr int consumer_registers(int groups, int consumers, int loader_registers)
{
    const int at_start = groups == 2 ? 128 : 512 / groups / 8 * 8, added = groups - consumers - 1;
    const int left = groups * at_start - producer_registers - added * loader_registers;
    return left > 240 * consumers ? 240 : left / consumers / 8 * 8;
}

template <typename Scheduler, typename Loader, typename Mma,
          template <typename, typename> class Consumer>
__device__ __forceinline__ void gemm(const typename Loader::Params &params)
{
    constexpr int tile_m = Scheduler::tile_m, tile_n = Scheduler::tile_n;
    constexpr int warps = tile_m / MM67_SM90_WARP_ROWS,
                  groups = Loader::threads(tile_m, tile_n) / 128;
    static_assert(tile_m % MM67_SM90_GROUP_ROWS == 0 && tile_m <= MM67_SM90_MAX_ROWS);
    const mm67_sm90_params &p = Loader::common(params);
    const uint32_t warp = uniform(threadIdx.x / 32);

    start_prefetch(p.prefetch, threadIdx.x == (warps + 3) * 32); // a warp that loads no stage
    if (p.maps_used >> warp & 1)
        tma_prefetch_map(p.maps[warp]);
    if (Mma::promoted && !Mma::scaled && !has_user_epilogue &&
        p.problem.gate) { // only emulated F32 has one
        wait_for_prior_grids();
        if (uniform(gate_closed(p.problem)))
            return;
    }
    if (warp < warps)
        make_barriers<tile_m, tile_n, Loader, Consumer<Scheduler, Mma>::readers>(params, warp);
    if (!Scheduler::prepare(p))
        return;
    if (p.cluster_size > 1)
        cluster_arrive();
    else if (warp < warps)
        named_barrier_arrive(made_for_producers, p.made_threads);

    if constexpr (4 * groups > warps + 4) {
        if (warp >= warps + 4) {
            shrink_registers<Loader::registers>();
            return Loader::template transform<Scheduler>(params, (warp - warps - 4) / 4);
        }
    }
    if (warp >= warps) {
        shrink_registers<producer_registers>();
        const uint32_t operand = warp - warps;
        if (__builtin_expect(operand < MM67_SM90_C, true))
            return Loader::template produce<Scheduler>(params, operand);
        if (operand == MM67_SM90_C)
            return assist<Scheduler>(p);
        if constexpr (Loader::has_scales)
            Loader::template produce_scales<Scheduler>(params);
        else if (p.cluster_size > 1)
            cluster_wait();
    } else {
        grow_registers<consumer_registers(groups, warps / 4, Loader::registers)>();
        if (warm_constants(p))
            __trap();
        meet_consumers<Scheduler>(p);
        Consumer<Scheduler, Mma>(p, warp).run();
    }
}

} // namespace mm67::sm90

// The words of tiles.def.
#define MM67_SM90_PART_tma mm67::sm90::TmaLoader
#define MM67_SM90_PART_realign mm67::sm90::RealignLoader
#define MM67_SM90_PART_scales mm67::sm90::ScaledLoader
#define MM67_SM90_PART_cooperative mm67::sm90::Cooperative
#define MM67_SM90_PART_blocking mm67::sm90::Blocking
#define MM67_SM90_PART_pingpong mm67::sm90::Pingpong
#define MM67_SM90_PART_register_a mm67::sm90::RegisterA
#define MM67_SM90_PART_direct mm67::sm90::Direct
#define MM67_SM90_PART_integer mm67::sm90::Integer
#define MM67_SM90_PART_fp8 mm67::sm90::Fp8
#define MM67_SM90_PART_scaled mm67::sm90::Scaled
#define MM67_SM90_PART_promoted mm67::sm90::Promoted

// Two blocks of two warpgroups may share an SM.
#define MM67_SM90_KERNEL_OF(prefix, Scheduler, loader, consumer, mma, m, n)                        \
    MM67_KERNEL(prefix##loader##_##consumer##_##mma##_##m##x##n, MM67_SM90_PART_##loader::Params,  \
                MM67_SM90_PART_##loader::threads(m, n),                                            \
                MM67_SM90_PART_##loader::threads(m, n) == 256 ? 2 : 1)                             \
    {                                                                                              \
        mm67::sm90::gemm<mm67::sm90::Scheduler<m, n>, MM67_SM90_PART_##loader,                     \
                         MM67_SM90_PART_##mma, MM67_SM90_PART_##consumer>(params);                 \
    }
#define MM67_SM90_KERNEL(...) MM67_SM90_KERNEL_OF(mm67_sm90_, DenseScheduler, __VA_ARGS__)
#define MM67_SM90_GROUPED_KERNEL(...)                                                              \
    MM67_SM90_KERNEL_OF(mm67_sm90_grouped_, GroupedScheduler, __VA_ARGS__)
