// Adds the slices of each element in order, so that the bits are fixed, and finishes it. A thread
// takes an element; the loads do not depend on each other, so many are in flight.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/common/epilogue.cuh"
#include "kernels/pass/reduce.h"

namespace mm67
{

// Integers add as Addend = uint32_t, which wraps.
template <typename Addend, typename Sum = Addend>
__device__ void reduce_slices(const mm67_reduce_params &params)
{
    constexpr int in_flight = 16;
    const mm67_problem &p = params.problem;
    const uint64_t count = p.batch * p.m * p.n, stride = uint64_t(gridDim.x) * blockDim.x;
    for (uint64_t i = uint64_t(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += stride) {
        const uint64_t line = i / p.n, batch = line / p.m;
        const int64_t col = i - line * p.n, row = line - batch * p.m;
        const Addend *slice = static_cast<const Addend *>(params.sums.data) +
                              offset_of(params.sums, batch * params.slices, row, col);
        constexpr Addend nothing = Addend(-0.0); // unlike 0, it leaves -0 as it is
        Addend sum = nothing;
#pragma unroll 1
        for (int left = params.slices; left > 0; left -= in_flight) {
            Addend addends[in_flight];
#pragma unroll
            for (int s = 0; s < in_flight; s++, slice += params.sums.batch_stride)
                addends[s] = s < left ? *slice : nothing;
#pragma unroll
            for (const Addend addend : addends)
                sum += addend;
        }
        finish_and_store(p, Sum(sum), batch, row, col);
    }
}

__device__ __forceinline__ void reduce(const mm67_reduce_params &params)
{
    release_next_grid();
    wait_for_prior_grids();
    if (gate_closed(params.problem))
        return;
    if (params.sums.type == MM67_F32)
        reduce_slices<float>(params);
    else if (params.sums.type == MM67_F64)
        reduce_slices<double>(params);
    else
        reduce_slices<uint32_t, int32_t>(params);
}

} // namespace mm67
