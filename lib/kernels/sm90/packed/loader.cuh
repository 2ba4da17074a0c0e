// The loader for 4-bit weights. A k block is 128 of k, so A takes two boxes. B's codes and entries
// are contiguous for each run of columns, and need no tensor map.
#pragma once

#include "kernels/common/bulk.cuh"
#include "kernels/sm90/loader/tma.cuh"
#include "kernels/sm90/packed/params.h"

namespace mm67::sm90
{

struct RowsShare : Share {
    using Share::Share;

    __device__ __forceinline__ bool in_halves() const
    {
        return false;
    }

    template <typename Copy>
    __device__ __forceinline__ void each_box(int col, int row, Copy copy) const
    {
        copy(p.maps[boxes.last_map], col, row, 0);
        copy(p.maps[boxes.last_map], col + MM67_SM90_SLAB, row, p.a_bytes / 2);
    }
};

template <int Cols>
struct WeightsShare {
    __device__ __forceinline__ WeightsShare(const mm67_sm90_packed_params &all, uint32_t, uint32_t,
                                            uint32_t)
        : params(all)
    {
    }

    // A tile that lies outside B goes through the motions with the last.
    __device__ __forceinline__ void seek(const Work &work, bool)
    {
        const uint32_t col = min(work.tile.col >> params.gated, params.edge_at),
                       k_block = min(work.first_k_block, params.last_k_block);
        const int64_t first = work.product * params.matrix_bytes + k_block * params.k_block_bytes;
        codes = params.codes + first + uint64_t(col) * MM67_PACKED_CODE_BYTES;
        entries = params.entries + first + uint64_t(col) * params.entries_bytes;
        bytes = col < params.edge_at ? params.inner : params.edge;
        further = params.last_k_block - k_block;
    }

    __device__ __forceinline__ bool in_halves() const
    {
        return false;
    }

    const mm67_sm90_packed_params &params;
    const char *codes, *entries; // of the first run
    mm67_sm90_run_bytes bytes;
    int32_t further; // k blocks that B has; its last stands in for any beyond, where A is zeros
};

// Nothing on the stream writes packed weights, so they do not wait for the grids before.
template <bool, bool, int Cols>
__device__ __forceinline__ void load_share(WeightsShare<Cols> &s, Stage &stage, uint32_t k_blocks,
                                           bool)
{
    const mm67_sm90_packed_params &params = s.params;
    const mm67_sm90_params &p = params.tma.common;
    const uint64_t policy = l2_policy(p.inputs[MM67_SM90_B].streaming);
#pragma unroll 1
    do {
        const uint32_t to = stage.data + p.a_bytes;
        mbarrier_wait(stage.empty(), stage.parity ^ 1);
        bulk_load(to, s.codes, s.bytes.codes, stage.full(), policy);
        bulk_load(to + Cols * MM67_PACKED_CODE_BYTES, s.entries, s.bytes.entries, stage.full(),
                  policy);
        if (params.gated) {
            bulk_load(to + Cols / 2 * MM67_PACKED_CODE_BYTES, s.codes + params.codes_distance,
                      s.bytes.codes, stage.full(), policy);
            bulk_load(stage.data + params.entries_at[1] / MM67_TMA_ALIGN * MM67_TMA_ALIGN,
                      s.entries + params.entries_distance, s.bytes.entries, stage.full(), policy);
        }
        mbarrier_arrive_expecting(stage.full(), (s.bytes.codes + s.bytes.entries) << params.gated);
        if (s.further-- > 0) {
            s.codes += params.k_block_bytes;
            s.entries += params.k_block_bytes;
        }
        stage.advance(p);
    } while (--k_blocks > 0);
}

// Memory would be idle until the barriers are made. So first some warps each ask L2 for a k block.
template <typename Scheduler>
__device__ __forceinline__ void prefetch_weights(const mm67_sm90_packed_params &params)
{
    const uint32_t warp = uniform(threadIdx.x / 32);
    if (Scheduler::grouped || warp >= params.prefetched || !elect_one())
        return;
    const mm67_sm90_first_work first = params.tma.first_work[blockIdx.x];
    WeightsShare<Scheduler::tile_n> s(params, 0, 0, 0);
    s.seek({{0, first.tile_n * Scheduler::tile_n}, first.product, first.first_k_block + warp},
           false);
    const uint64_t policy = l2_policy(params.tma.common.inputs[MM67_SM90_B].streaming);
    bulk_prefetch(s.codes, s.bytes.codes, policy);
    bulk_prefetch(s.entries, s.bytes.entries, policy);
}

struct PackedLoader : TmaLoader {
    using Params = mm67_sm90_packed_params;

    static __device__ __forceinline__ const mm67_sm90_params &common(const Params &params)
    {
        return params.tma.common;
    }

    static __device__ __forceinline__ int arrivals(const Params &params, int m, int n)
    {
        return TmaLoader::arrivals(params.tma, m, n);
    }

    template <typename Swapped>
    static __device__ __forceinline__ void produce(const Params &params, uint32_t operand)
    {
        using Scheduler = typename Swapped::Scheduler;
        const mm67_sm90_params &p = common(params);
        if (operand == MM67_SM90_A)
            run_producer<Scheduler, RowsShare>(p, p, MM67_SM90_A, params.tma.first_work);
        else
            run_producer<Scheduler, WeightsShare<Scheduler::tile_n>>(p, params, MM67_SM90_B,
                                                                     params.tma.first_work);
    }
};

} // namespace mm67::sm90
