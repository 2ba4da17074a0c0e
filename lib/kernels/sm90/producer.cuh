// The producer: one thread that walks the schedule and keeps the ring full.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/common/tma.cuh"
#include "kernels/sm90/pipeline.cuh"

namespace mm67::sm90
{

// This block's share in loading A or B.
struct Loader {
    const mm67_tensor_map &map;
    const mm67_sm90_input &input;
    uint32_t first_row; // of its share, in each box
    uint16_t blocks;    // that need the same tile, as a mask of ranks

    // Calls copy(offset in the tile, x, y, z) for each box of a step.
    template <typename Copy>
    __device__ void each_box(int mn, int k, int batch, Copy copy) const
    {
        const int x = input.mn_major ? mn : k;
        const int y = (input.mn_major ? k : mn) + first_row;
#pragma unroll 1
        for (uint32_t box = 0; box < input.boxes; box++)
            copy((box * MM67_SM90_SLAB + first_row) * MM67_TMA_ROW_BYTES, x + box * MM67_SM90_SLAB,
                 y, batch & input.batch_mask);
    }

    __device__ void load(uint32_t tile, int mn, int k, int batch, uint32_t barrier) const
    {
        const uint64_t policy = l2_policy(input.streaming);
        each_box(mn, k, batch, [&](uint32_t offset, int x, int y, int z) {
            if (blocks & (blocks - 1))
                tma_multicast(tile + offset, map, x, y, z, barrier, blocks, policy);
            else
                tma_load(tile + offset, map, x, y, z, barrier, policy);
        });
    }

    __device__ void prefetch(int mn, int k, int batch) const
    {
        each_box(mn, k, batch, [&](uint32_t, int x, int y, int z) { tma_prefetch(map, x, y, z); });
    }
};

template <int TileM, int TileN>
__device__ __forceinline__ void produce(const mm67_sm90_params &p)
{
    const uint32_t height = 1 << p.cluster_m_log2, size = 1 << cluster_size_log2(p);
    const uint32_t rank = blockIdx.x & (size - 1);
    const uint32_t rank_m = rank & (height - 1), rank_n = rank >> p.cluster_m_log2;
    const uint32_t column_mask = (1 << height) - 1, row_mask = ((1 << size) - 1) / column_mask;
    const Loader a = {p.a_map, p.a, rank_n * p.a.box_rows, uint16_t(row_mask << rank_m)};
    const Loader b = {p.b_map, p.b, rank_m * p.b.box_rows,
                      uint16_t(column_mask << (rank - rank_m))};

    mm67_cursor cursor = mm67_schedule_start(&p.schedule, blockIdx.x >> cluster_size_log2(p));
    Stage stage;
    uint32_t number = 0;
    bool last;
    do {
        const mm67_work work = mm67_schedule_next(&p.schedule, &cursor);
        last = mm67_schedule_done(&p.schedule, &cursor);
        const int row = ((work.tile_m << p.cluster_m_log2) + rank_m) * TileM;
        const int col = ((work.tile_n << p.cluster_n_log2) + rank_n) * TileN;
        const int batch = work.matrix / p.slices, slice = work.matrix - batch * p.slices;
        int k = (slice * p.schedule.steps + work.first_step) * p.step_k;

        if (number == 0) {
#pragma unroll 1
            for (uint32_t step = 0; step < min(p.prefetch_steps, work.steps); step++) {
                a.prefetch(row, k + step * p.step_k, batch);
                b.prefetch(col, k + step * p.step_k, batch);
            }
            wait_for_prior_grids();
            release_next_grid();
        }

        mbarrier_wait(stage.empty(), stage.parity ^ 1);
        job_at(number++) = {
            row, col, int32_t(work.matrix), work.steps, work.first_cluster, work.last_cluster,
            last};
#pragma unroll 1
        for (uint32_t step = 0; step < work.steps; step++, k += p.step_k) {
            mbarrier_wait(stage.empty(), stage.parity ^ 1);
            mbarrier_arrive_expecting(stage.full(), p.a.bytes + p.b.bytes);
            a.load(stage.a(p), row, k, batch, stage.full());
            b.load(stage.b(p), col, k, batch, stage.full());
            stage.advance(p);
        }
    } while (!last);

    // The block must outlive its peers' arrivals on its barriers.
#pragma unroll 1
    for (uint32_t i = 0; size > 1 && i < p.stages; i++, stage.advance(p))
        mbarrier_wait(stage.empty(), stage.parity ^ 1);
}

} // namespace mm67::sm90
