// F64 on Hopper's tensor cores, fed by TMA. They idle whenever both of a scheduler's warps are
// doing something else, so here those warps do nothing but mma.sync and evenly spaced reads.
//
// A block is the consumer warps, each with WM x WN accumulators, and then its producer warps. A
// stage is 16 of k: A's boxes and then B's, with TMA's 128-byte swizzle and their lines along k or
// x as in global memory. Two barriers for each stage follow the stages: each producer counts its
// share of the boxes into `full`, and each consumer arrives on `empty` after reading.
//
// A core adds to TmaRing:
//     fetch(params, work, k_block, producer)   starts that producer's boxes
//     accumulate(params, k_blocks)             a consumer's main loop
#pragma once

#include "kernels/common/mbarrier.cuh"
#include "kernels/common/tma.cuh"
#include "kernels/common/wgmma.cuh"
#include "kernels/multistage/dmma_tma.h"
#include "kernels/multistage/mma.cuh"

namespace mm67
{

extern __shared__ __align__(1024) char boxes[];

template <int M, int N, int WM, int WN, int STAGES>
struct TmaRing : WarpTiles<double, double, M, N, MM67_DMMA_BOX, WM, WN, STAGES> {
    static constexpr int STAGE = (M + N) * MM67_DMMA_BOX * sizeof(double);
    static constexpr int CONSUMERS = M / WM * (N / WN), PRODUCERS = MM67_DMMA_PRODUCERS(M, N);

    __device__ __forceinline__ TmaRing() : TmaRing::WarpTiles(threadIdx.x)
    {
    }

    __device__ __forceinline__ static uint32_t stage(uint32_t k_block)
    {
        return k_block % STAGES * STAGE;
    }

    __device__ __forceinline__ static uint32_t full(uint32_t k_block)
    {
        return uint32_t(__cvta_generic_to_shared(boxes)) + STAGES * STAGE +
               k_block % STAGES * MM67_DMMA_BARRIER_BYTES;
    }

    __device__ __forceinline__ static uint32_t empty(uint32_t k_block)
    {
        return full(k_block) + MM67_DMMA_BARRIER_BYTES / 2;
    }

    // An arrival does not wait for the warp's loads, so this must follow a product that takes the
    // stage's last fragment.
    __device__ __forceinline__ void hand_back(uint32_t k_block, bool exists = true) const
    {
        tma_fence();
        __syncwarp();
        mbarrier_arrive_if(this->lane == 0 && exists, empty(k_block));
    }
};

template <typename Core>
__device__ __forceinline__ void multiply_boxes(const mm67_dmma_tma_params &params)
{
    // Where the accumulators need it, the consumers take the producers' registers.
    constexpr bool trades = sizeof(Core::acc) > 256;
    constexpr int kept = 24, taken = 232;
    const mm67_multistage_params &t = params.tiled;
    const int producer = uniform(threadIdx.x) / 32 - Core::CONSUMERS;
    start_prefetch(t.prefetch, threadIdx.x == 96);
    if (threadIdx.x < Core::STAGES) {
        mbarrier_init(Core::full(threadIdx.x), Core::PRODUCERS);
        mbarrier_init(Core::empty(threadIdx.x), Core::CONSUMERS);
        mbarrier_publish();
    }
    __syncthreads();
    if (threadIdx.x == 32 || threadIdx.x == 64) // which takes too long for all to wait
        tma_prefetch_map(threadIdx.x == 32 ? params.a : params.b);

    // Each role finds the work tile itself, since few registers are common to both.
    if (producer >= 0) {
        if constexpr (trades)
            shrink_registers<kept>();
        const WorkTile work = work_tile_of<true>(t, blockIdx.x);
        wait_for_prior_grids();
        if (gate_closed(t))
            return;
#pragma unroll 1
        for (uint32_t k_block = 0; k_block * MM67_DMMA_BOX < work.k_count; k_block++) {
            mbarrier_wait(Core::empty(k_block), k_block / Core::STAGES % 2 ^ 1);
            if (elect_one())
                Core::fetch(params, work, k_block, producer);
        }
    } else {
        if constexpr (trades)
            grow_registers<taken>();
        const WorkTile work = work_tile_of<true>(t, blockIdx.x);
        Core core(t);
        wait_for_prior_grids();
        if (gate_closed(t))
            return;
        prefetch_c<Core>(t, work, threadIdx.x);
        core.accumulate(params, (work.k_count + MM67_DMMA_BOX - 1) / MM67_DMMA_BOX);
        release_next_grid();
        store_tile<Core, Core::STAGES * Core::STAGE>(t, work, core, boxes, threadIdx.x);
    }
}

} // namespace mm67

#define MM67_DMMA_TMA_KERNEL(name, blocks, ...)                                                    \
    MM67_KERNEL(name, mm67_dmma_tma_params,                                                        \
                (mm67::__VA_ARGS__::CONSUMERS + mm67::__VA_ARGS__::PRODUCERS) * 32, blocks)        \
    {                                                                                              \
        mm67::multiply_boxes<mm67::__VA_ARGS__>(params);                                           \
    }
