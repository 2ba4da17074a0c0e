// The loader of aligned operands. A producer is one thread that walks the schedule and keeps the
// ring supplied with A, or with B. A k block of a small tile lasts under 200 cycles, which is why
// there are two and the loop is so bare.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/common/tma.cuh"
#include "kernels/sm90/pipeline.cuh"

namespace mm67::sm90
{

// The boxes that one block loads of an operand, k block by k block.
struct Share {
    __device__ __forceinline__ Share(const mm67_sm90_params &params, uint32_t operand,
                                     uint32_t rank_m, uint32_t rank_n)
        : p(params), map(p.maps[operand]), input(p.inputs[operand]), is_a(operand == MM67_SM90_A),
          index(is_a ? rank_n : rank_m),
          blocks(
              input.sharers << (rank_in_cluster() - (is_a ? rank_n << p.cluster_m_log2 : rank_m))),
          dx(input.mn_major ? 0 : p.block_k), dy(p.block_k - dx), policy(l2_policy(input.streaming))
    {
    }

    // A block whose tile lies wholly outside C still owes its peers their shares of the other
    // operand, and so goes through the motions with the last tile of this one.
    __device__ __forceinline__ void seek(const Work &work, bool grouped, bool cuts_boxes = true)
    {
        const int k = work.first_k_block * p.block_k;
        int mn = is_a ? work.tile.row : work.tile.col;
        if (grouped && is_a) {
            boxes = work.tile.end_row - mn > input.edge_at ? input.inner : input.edge;
        } else {
            boxes = mn < input.edge_at ? input.inner : input.edge;
            mn = min(mn, input.edge_at) >> in_halves();
        }
        const uint32_t first_row = cuts_boxes ? index * boxes.rows : 0;
        offset = (is_a ? 0 : p.a_bytes) + first_row * MM67_TMA_ROW_BYTES;
        x = input.mn_major ? mn : k;
        y = (input.mn_major ? k : mn) + first_row;
        z = work.product & input.batch_mask;
    }

    // Whether the boxes are loaded twice, the second time from B's right half.
    __device__ __forceinline__ bool in_halves() const
    {
        return !is_a && in_library(p.gated);
    }

    // The one that counts the bytes of the next k block.
    __device__ __forceinline__ uint32_t next_barrier(const Stage &stage) const
    {
        return stage.full();
    }

    // Calls copy(map, x, y, offset in the share) for each box of the k block at (col, row).
    template <typename Copy>
    __device__ __forceinline__ void each_box(int col, int row, Copy copy) const
    {
#pragma unroll 1
        for (int at = 0; at < boxes.last_at; at += p.block_k)
            copy(map, col + at, row, at * MM67_TMA_ROW_BYTES);
        copy(p.maps[boxes.last_map], col + boxes.last_at, row, boxes.last_at * MM67_TMA_ROW_BYTES);
    }

    const mm67_sm90_params &p;
    const mm67_tensor_map &map;
    const mm67_sm90_input &input;
    const bool is_a;
    const uint32_t index;  // among the blocks that need the same tile
    const uint16_t blocks; // those, as a mask of ranks
    const int dx, dy;      // from one k block to the next
    const uint64_t policy;
    mm67_sm90_boxes boxes;
    uint32_t offset; // in a stage
    int x, y, z;
};

// The wait stands here so that nothing is left to do between it and the first load.
template <bool Multicast, bool InHalves, typename Share>
__device__ __forceinline__ void load_share(Share &s, Stage &stage, uint32_t k_blocks, bool waits)
{
    if (waits) {
        wait_for_prior_grids();
        release_next_grid();
    }
#pragma unroll 1
    do {
        mbarrier_wait(stage.empty(), stage.parity ^ 1);
        const uint32_t barrier = s.next_barrier(stage);
        mbarrier_arrive_expecting(barrier, s.boxes.bytes);
        const auto copy = [&](const mm67_tensor_map &from, int col, int row, uint32_t place) {
            const uint32_t to = stage.data + s.offset + place;
            if constexpr (Multicast)
                tma_multicast(to, from, col, row, s.z, barrier, s.blocks, s.policy);
            else
                tma_load(to, from, col, row, s.z, barrier, s.policy);
        };
        s.each_box(s.x, s.y, [&](const mm67_tensor_map &from, int col, int row, uint32_t place) {
            copy(from, col, row, place);
            if constexpr (InHalves) {
                const int n = int(s.p.problem.n), across = s.dx ? 0 : n;
                copy(from, col + across, row + n - across,
                     place + (s.p.stage_bytes - s.p.a_bytes) / 2);
            }
        });
        s.x += s.dx;
        s.y += s.dy;
        stage.advance(s.p);
    } while (--k_blocks > 0);
}

// Called by a whole warp. The Share is made from `params`, of which `p` is the common part. With
// the caches cold the scheduler takes 500 cycles, so the host lists the first work tiles if it can.
template <typename Scheduler, typename Share, typename Params>
__device__ __forceinline__ void run_producer(const mm67_sm90_params &p, const Params &params,
                                             uint32_t operand, const mm67_sm90_first_work *list)
{
    Work work;
    if (__builtin_expect(!Scheduler::grouped && list && p.lists_first_work, true)) {
        const mm67_sm90_first_work first = list[blockIdx.x];
        work = {
            {first.tile_m * Scheduler::tile_m, first.tile_n * Scheduler::tile_n, 0, first.k_blocks},
            first.product,
            first.first_k_block};
    } else {
        work = Scheduler(p, own_cluster(p)).next();
    }
    Share share(params, operand, rank_m(p), rank_n(p));
    share.seek(work, Scheduler::grouped);
    await_barriers(p);
    if (!elect_one())
        return;

    Stage stage;
    const auto load = [&](bool waits) __attribute__((always_inline))
    {
        const bool alone = p.inputs[operand].sharers == 1;
        const uint32_t k_blocks = work.tile.k_blocks;
        if (__builtin_expect(share.in_halves(), false))
            alone ? load_share<false, true>(share, stage, k_blocks, waits)
                  : load_share<true, true>(share, stage, k_blocks, waits);
        else
            alone ? load_share<false, false>(share, stage, k_blocks, waits)
                  : load_share<true, false>(share, stage, k_blocks, waits);
    };
    load(true);
    Scheduler scheduler(p, own_cluster(p));
    work = scheduler.next();
#pragma unroll 1
    for (uint32_t number = 1; !work.tile.is_last; number++) {
        work = scheduler.next();
        share.seek(work, Scheduler::grouped);
        if (operand == MM67_SM90_A) {
            mbarrier_wait(stage.empty(), stage.parity ^ 1);
            work_tile_at(number) = work.tile;
        }
        load(false);
    }

    // The block must outlive its peers' arrivals on its barriers.
#pragma unroll 1
    for (uint32_t i = 0; p.cluster_size > 1 && i < p.stages; i++, stage.advance(p))
        mbarrier_wait(stage.empty(), stage.parity ^ 1);
}

struct TmaLoader {
    using Params = mm67_sm90_tma_params;
    static constexpr int registers = 0;
    static constexpr bool has_scales = false;

    static __device__ __forceinline__ const mm67_sm90_params &common(const Params &params)
    {
        return params.common;
    }

    static __host__ __device__ constexpr int threads(int tile_m, int)
    {
        return MM67_SM90_THREADS(tile_m);
    }

    // One from each producer.
    static __device__ __forceinline__ int arrivals(const Params &, int, int)
    {
        return 2;
    }

    template <int Warps>
    static __device__ __forceinline__ void make_barriers(uint32_t)
    {
    }

    template <typename Scheduler>
    static __device__ __forceinline__ void produce(const Params &params, uint32_t operand)
    {
        run_producer<Scheduler, Share>(params.common, params.common, operand, params.first_work);
    }
};

} // namespace mm67::sm90
