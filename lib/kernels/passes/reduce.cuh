// The split-K fixup: adds the partial sums of each element in a fixed order, and finishes it. A
// thread takes an element, or a run of them where finishing is simple. Its loads do not depend on
// each other, so many are in flight. Where there are more splits than that, several lanes share
// them. With gating, it takes the same run of both halves.
#pragma once

#include "kernels/common/copy.cuh"
#include "kernels/common/entry.cuh"
#include "kernels/common/epilogue.cuh"
#include "kernels/common/groups.cuh"
#include "kernels/passes/reduce.h"

namespace mm67
{

// Calls finish(halves, batch, row, col) for each run. Integers add as uint32_t, which wraps.
template <typename Addend, int Width, bool Gated = false, typename Finish>
__device__ __forceinline__ void reduce_splits(const mm67_reduce_params &params, Finish finish)
{
    using Run = Vector<Addend, Width>;
    constexpr int halves = Gated ? 2 : 1, in_flight = MM67_REDUCE_IN_FLIGHT / halves / halves;
    struct Addends {
        Run half[halves];
    };
    const mm67_problem &p = params.problem;
    const uint64_t across = uint64_t(p.n) / halves / Width,
                   count = (p.group_ends ? 1 : p.batch) * p.m * across;
    const int lanes = 1 << params.lanes_log2,
              runs = 32 >> params.lanes_log2; // for a run; of a warp
    const int lane = threadIdx.x % 32 / runs;
    const uint64_t warp = (uint64_t(blockIdx.x) * blockDim.x + threadIdx.x) / 32,
                   warps = uint64_t(gridDim.x) * blockDim.x / 32;
    const int64_t stride = params.sums.batch_stride * lanes;
    Addends nothing;
    for (Run &run : nothing.half)
        for (Addend &x : run.at)
            x = Addend(-0.0); // unlike 0, it leaves -0 as it is
    for (uint64_t first = warp * runs; first < count; first += warps * runs) {
        const uint64_t i = first + threadIdx.x % runs, line = i / across, batch = line / p.m;
        const int64_t col = (i - line * across) * Width, row = line - batch * p.m;
        const Addend *partial = static_cast<const Addend *>(params.sums.data) +
                                offset_of(params.sums, batch * params.splits + lane, row, col);
        wait_for_prior_grids();
        const int64_t matrix = p.group_ends ? group_of_row(p, int(line)) : batch;
        const bool wanted = i < count && matrix < p.batch && !gate_closed(p);
        Addends sums = nothing;
#pragma unroll 1
        for (int left = wanted ? params.splits - lane : 0; left > 0; left -= in_flight * lanes) {
            Addends addends[in_flight];
#pragma unroll
            for (int s = 0; s < in_flight; s++, partial += stride) {
                addends[s] = nothing;
#pragma unroll
                for (int h = 0; h < halves; h++)
                    if (s * lanes < left)
                        addends[s].half[h] = as<Run>(partial + h * across * Width);
            }
#pragma unroll
            for (const Addends &next : addends)
#pragma unroll
                for (int j = 0; j < halves * Width; j++)
                    sums.half[j / Width].at[j % Width] += next.half[j / Width].at[j % Width];
        }
#pragma unroll 1
        for (int apart = runs; apart < 32; apart *= 2)
#pragma unroll
            for (Run &run : sums.half)
#pragma unroll
                for (Addend &sum : run.at)
                    sum += __shfl_xor_sync(~0u, sum, apart);
        if (wanted && lane == 0)
            finish(sums.half, matrix, row, col);
    }
}

template <typename Real>
__device__ __forceinline__ Real finish_gated(const mm67_problem &p, Real gate, Real up,
                                             int64_t batch, int64_t row, int64_t col)
{
    Real x = gated(p.activation, scaled(p, gate, batch, row, col),
                   scaled(p, up, batch, row, p.n / 2 + col));
#ifdef MM67_USER_EPILOGUE
    if (p.user.kernels)
        x = call_user(p, false, x, batch, row, col);
#endif
    return x;
}

template <typename Addend, typename Sum = Addend, typename Real = Sum>
__device__ void reduce_elements(const mm67_reduce_params &params)
{
    const mm67_problem &p = params.problem;
    if (p.flags & MM67_FLAG_GATED)
        return reduce_splits<Addend, 1, true>(params, [&](const auto &halves, int64_t batch,
                                                          int64_t row, int64_t col) {
            const Real x =
                finish_gated<Real>(p, Sum(halves[0].at[0]), Sum(halves[1].at[0]), batch, row, col);
            store_element(one_of<Real>(p.c, batch), offset_of(p.c, 0, row, col), x);
        });
    reduce_splits<Addend, 1>(params,
                             [&](const auto &halves, int64_t batch, int64_t row, int64_t col) {
                                 finish_and_store(p, Sum(halves[0].at[0]), batch, row, col);
                             });
}

// A user's module may be compiled without the conversions of __half, so `round` makes them.
template <int Width, typename Round>
__device__ __forceinline__ void store_run(const mm67_operand &c, int64_t offset,
                                          const float (&x)[Width], Round round)
{
    using Element = decltype(round(0.0f));
    Vector<Element, Width> run;
#pragma unroll
    for (int j = 0; j < Width; j++)
        run.at[j] = round(x[j]);
    as<Vector<Element, Width>>(static_cast<Element *>(c.data) + offset) = run;
}

template <bool Gated>
__device__ __forceinline__ void reduce_runs(const mm67_reduce_params &params)
{
    const mm67_problem &p = params.problem;
    reduce_splits<float, MM67_REDUCE_RUN, Gated>(
        params, [&](const auto &halves, int64_t batch, int64_t row, int64_t col) {
            float x[MM67_REDUCE_RUN];
            const auto fill = [&](auto value) {
#pragma unroll
                for (int j = 0; j < MM67_REDUCE_RUN; j++)
                    x[j] = value(halves[0].at[j], halves[Gated].at[j], col + j);
            };
            if (!Gated)
                fill([&](float sum, float, int64_t) { return multiply(sum, float(p.alpha)); });
            else if (params.only_alpha) // the same bits as finish_gated, without its many tests
                fill([&, alpha = alpha_of<float>(p)](float gate, float up, int64_t) {
                    return gated(p.activation, times_alpha(gate, alpha), times_alpha(up, alpha));
                });
            else
                fill([&](float gate, float up, int64_t at) {
                    return finish_gated(p, gate, up, batch, row, at);
                });
            const int64_t offset = offset_of(p.c, batch, row, col);
            if (p.c.type == MM67_F32)
                store_run(p.c, offset, x, [](float y) { return y; });
            else if (p.c.type == MM67_F16)
                store_run(p.c, offset, x, [](float y) { return __float2half_rn(y); });
            else
                store_run(p.c, offset, x, [](float y) { return __float2bfloat16_rn(y); });
        });
}

__device__ __forceinline__ void reduce(const mm67_reduce_params &params)
{
    release_next_grid();
    if (params.by_runs && params.problem.flags & MM67_FLAG_GATED)
        reduce_runs<true>(params);
    else if (params.by_runs)
        reduce_runs<false>(params);
    else if (params.sums.type == MM67_F32)
        reduce_elements<float>(params);
    else if (params.sums.type == MM67_F64)
        reduce_elements<double>(params);
    else
        reduce_elements<uint32_t, int32_t, float>(params);
}

} // namespace mm67
