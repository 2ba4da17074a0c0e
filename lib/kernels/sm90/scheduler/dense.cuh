// The tile scheduler of a product, or a batch, whose sizes the host knows: a block's way through
// schedule.h.
#pragma once

#include "kernels/sm90/pipeline.cuh"

namespace mm67::sm90
{

template <int TileM, int TileN>
class DenseScheduler
{
  public:
    static constexpr int tile_m = TileM, tile_n = TileN;
    static constexpr bool grouped = false;

    static __device__ __forceinline__ bool prepare(const mm67_sm90_params &)
    {
        return true;
    }

    __device__ __forceinline__ DenseScheduler(const mm67_sm90_params &params, uint32_t cluster)
        : p(params), cursor(mm67_schedule_start(&p.schedule, cluster))
    {
    }

    __device__ __forceinline__ Work next()
    {
        const mm67_work work = mm67_schedule_next(&p.schedule, &cursor);
        const uint32_t first_k_block = work.first_k_block * p.cluster_k + rank_k(p) * work.k_blocks;
        const WorkTile tile = {int32_t((work.tile_m << p.cluster_m_log2) + rank_m(p)) * TileM,
                               int32_t((work.tile_n << p.cluster_n_log2) + rank_n(p)) * TileN,
                               int32_t(work.matrix),
                               work.k_blocks,
                               work.first_cluster,
                               work.last_cluster,
                               mm67_schedule_done(&p.schedule, &cursor)};
        return {tile, work.product, first_k_block};
    }

    static __device__ __forceinline__ int32_t end_row(const mm67_sm90_params &p, const WorkTile &)
    {
        return int32_t(p.problem.m);
    }

  private:
    const mm67_sm90_params &p;
    mm67_cursor cursor;
};

} // namespace mm67::sm90
