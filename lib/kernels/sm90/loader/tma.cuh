// A producer: one thread that walks the schedule and keeps the ring supplied with A, or with B. A
// step of a small tile lasts under 200 cycles, which is why there are two and the loop is so bare.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/common/tma.cuh"
#include "kernels/sm90/pipeline.cuh"

namespace mm67::sm90
{

// One block's share of an operand, step by step. A Shifted one comes in a box for each class of
// rows; see shifter.cuh.
template <bool Shifted>
class TmaLoader
{
  public:
    __device__ __forceinline__ TmaLoader(const mm67_sm90_params &params, uint32_t operand,
                                         uint32_t rank_m, uint32_t rank_n)
        : p(params), map(p.maps[operand]), input(p.inputs[operand]), is_a(operand == MM67_SM90_A),
          share(is_a ? rank_n : rank_m),
          blocks(
              input.sharers << (rank_in_cluster() - (is_a ? rank_n << p.cluster_m_log2 : rank_m))),
          dx(input.mn_major ? 0 : p.block_k), dy(p.block_k - dx), policy(l2_policy(input.streaming))
    {
    }

    // A block whose tile lies wholly outside C still owes its peers their shares of the other
    // operand, and so goes through the motions with the last tile of this one.
    __device__ __forceinline__ void seek(const WorkTile &job, int k, int batch)
    {
        const int mn = min(is_a ? job.row : job.col, input.edge_at);
        boxes = mn < input.edge_at ? input.inner : input.edge;
        const uint32_t first_row = Shifted ? 0 : share * boxes.rows;
        offset = (is_a ? 0 : p.a_bytes) + first_row * MM67_TMA_ROW_BYTES;
        x = input.mn_major ? mn : k;
        y = (input.mn_major ? k : mn) + first_row;
        if constexpr (Shifted)
            y += batch * shifting(p).rows[!is_a].of_matrix;
        z = batch & input.batch_mask;
    }

    __device__ __forceinline__ void prefetch(uint32_t turn, uint32_t k_blocks) const
    {
#pragma unroll 1
        for (uint32_t step = turn & (p.prefetchers - 1); step < k_blocks; step += p.prefetchers)
            each_box(step, [&](const mm67_tensor_map &from, int col, int row, uint32_t) {
                tma_prefetch(from, col, row, z);
            });
    }

    // The wait stands here so that nothing is left to do between it and the first load.
    template <bool Multicast>
    __device__ __forceinline__ void load(Stage &stage, uint32_t k_blocks, bool waits)
    {
        if (waits) {
            wait_for_prior_grids();
            release_next_grid();
        }
#pragma unroll 1
        do {
            mbarrier_wait(stage.empty(), stage.parity ^ 1);
            const uint32_t barrier = Shifted ? landed_barrier(tile) : stage.full();
            if constexpr (Shifted)
                tile += 1 + both_are_shifted(p);
            mbarrier_arrive_expecting(barrier, boxes.bytes);
            each_box(0, [&](const mm67_tensor_map &from, int col, int row, uint32_t place) {
                const uint32_t to = stage.data + offset + place;
                if constexpr (Multicast)
                    tma_multicast(to, from, col, row, z, barrier, blocks, policy);
                else
                    tma_load(to, from, col, row, z, barrier, policy);
            });
            x += dx;
            y += dy;
            stage.advance(p);
        } while (--k_blocks > 0);
    }

  private:
    // Calls copy(map, x, y, offset in the share) for each box of the step that lies so far ahead.
    template <typename Copy>
    __device__ __forceinline__ void each_box(int ahead, Copy copy) const
    {
        const int col = x + ahead * dx, row = y + ahead * dy;
        if constexpr (Shifted) {
            const uint32_t pitch =
                (is_a ? p.a_bytes : p.stage_bytes - p.a_bytes) / MM67_SM90_CLASSES;
            const uint32_t sharers = 1 << (is_a ? p.cluster_n_log2 : p.cluster_m_log2);
#pragma unroll 1
            for (uint32_t i = share; i < MM67_SM90_CLASSES; i += sharers)
                copy(shifting(p).classes[!is_a][(row + i) % MM67_SM90_CLASSES], col,
                     (row + i) / MM67_SM90_CLASSES, i * pitch);
        } else {
#pragma unroll 1
            for (int at = 0; at < boxes.last_at; at += p.block_k)
                copy(map, col + at, row, at * MM67_TMA_ROW_BYTES);
            copy(p.maps[boxes.last_map], col + boxes.last_at, row,
                 boxes.last_at * MM67_TMA_ROW_BYTES);
        }
    }

    const mm67_sm90_params &p;
    const mm67_tensor_map &map;
    const mm67_sm90_input &input;
    const bool is_a;
    const uint32_t share;  // among the blocks that need the same tile
    const uint16_t blocks; // those, as a mask of ranks
    const int dx, dy;
    const uint64_t policy;
    mm67_sm90_boxes boxes;
    uint32_t offset; // of the share, in a stage
    int x, y, z;
    uint32_t tile = Shifted && !is_a && both_are_shifted(p); // the next one's number, if Shifted
};

// Called by a whole warp.
template <int TileM, int TileN, bool Shifted>
__device__ __forceinline__ void produce(const mm67_sm90_params &p, uint32_t operand)
{
    TileScheduler<TileM, TileN> walk(p, p.cluster_size > 1 ? cluster_index() : blockIdx.x);
    TmaLoader<Shifted> feed(p, operand, walk.rank_m(), walk.rank_n());
    const auto next_job = [&] {
        const WorkTile job = walk.next();
        feed.seek(job, walk.first_k_block * p.block_k, walk.product);
        return job;
    };

    WorkTile job = next_job();
    if (elect_one()) {
        if (operand == MM67_SM90_A)
            job_at(0) = job;
        feed.prefetch(operand == MM67_SM90_A ? uint32_t(job.col) / TileN >> p.cluster_n_log2
                                             : uint32_t(job.row) / TileM >> p.cluster_m_log2,
                      min(uint32_t(p.prefetch_k_blocks), job.k_blocks));
    }
    await_barriers(p);
    if (!elect_one())
        return;
    if (operand == MM67_SM90_A)
        mbarrier_arrive(first_job_barrier());

    Stage stage;
    for (uint32_t number = 0, waits = true;; waits = false) {
        if (p.inputs[operand].sharers == 1)
            feed.template load<false>(stage, job.k_blocks, waits);
        else
            feed.template load<true>(stage, job.k_blocks, waits);
        if (job.is_last)
            break;
        job = next_job();
        if (operand == MM67_SM90_A) {
            mbarrier_wait(stage.empty(), stage.parity ^ 1);
            job_at(++number) = job;
        }
    }

    // The block must outlive its peers' arrivals on its barriers.
#pragma unroll 1
    for (uint32_t i = 0; p.cluster_size > 1 && i < p.stages; i++, stage.advance(p))
        mbarrier_wait(stage.empty(), stage.parity ^ 1);
}

} // namespace mm67::sm90
