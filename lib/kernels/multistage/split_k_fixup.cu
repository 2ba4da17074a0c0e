// The split-K fixup: adds the partial sums of each split tile in a fixed order, and finishes them
// (params.h). blockIdx.x is the tile. Threads along x take neighbouring runs of C. Those along y
// take the splits of one run in turn, and the first adds what they have left in shared memory.
#include "kernels/common/entry.cuh"
#include "kernels/multistage/store.cuh"
#include "kernels/multistage/tiles.def"

#include <cuda_fp8.h>

namespace mm67
{

// T has every type of C that sums of type Real may go to.
template <typename T, typename Real>
__device__ __forceinline__ void fix_up(const mm67_multistage_params &t)
{
    constexpr int RUN = MM67_VECTOR_BYTES / sizeof(Real), GROUP = MM67_FIXUP_LOADS;
    __shared__ Vector<Real> sums[MM67_FIXUP_THREADS];
    const mm67_problem &p = t.problem;
    const Corner corner = corner_of<true>(t, t.dp_tiles + blockIdx.x);
    const uint32_t place = (blockIdx.y * blockDim.x + threadIdx.x) * RUN;
    const int y = place / t.tile_n;
    const int64_t row = corner.row + y, col = corner.col + place % t.tile_n;
    const int64_t stride = int64_t(t.split_tiles) * t.tile_m * t.tile_n;
    const Real *from = partial_tile<Real>(t, blockIdx.x) + place + threadIdx.y * stride;
    release_next_grid();
    wait_for_prior_grids();
    const bool wanted = y < t.tile_m && row < p.m && col < p.n && !gate_closed(t);

    Vector<Real> sum = {};
#pragma unroll 1
    for (uint32_t split = threadIdx.y; wanted && split < t.splits;) {
        Vector<Real> more[GROUP] = {};
#pragma unroll
        for (int i = 0; i < GROUP; i++, split += blockDim.y, from += blockDim.y * stride)
            if (split < t.splits)
                more[i] = as<Vector<Real>>(from);
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            sum += more[i];
    }
    if (blockDim.y > 1) {
        sums[threadIdx.y * blockDim.x + threadIdx.x] = sum;
        __syncthreads();
    }
    if (!wanted || threadIdx.y > 0)
        return;
#pragma unroll 4
    for (uint32_t i = blockDim.x; i < MM67_FIXUP_THREADS; i += blockDim.x)
        sum += sums[i + threadIdx.x];

    if (t.vector_c && col + RUN <= p.n && !is_on_diagonal<Real>(t, corner))
        return store_linear<T, RUN>(t, {corner.batch, row, col}, 0, 1, [&](int) { return sum; });
#pragma unroll 1
    for (int e = 0; e < RUN && col + e < p.n; e++) {
        if (is_stored(t, row, col + e))
            finish_and_store(p, sum.at[0], corner.batch, row, col + e);
#pragma unroll
        for (int next = 1; next < RUN; next++) // an index would put `sum` in local memory
            sum.at[next - 1] = sum.at[next];
    }
}

} // namespace mm67

MM67_KERNEL(mm67_split_k_fixup_f32, mm67_multistage_params, MM67_FIXUP_THREADS)
{
    mm67::fix_up<__nv_fp8_e4m3, float>(params);
}

MM67_KERNEL(mm67_split_k_fixup_f64, mm67_multistage_params, MM67_FIXUP_THREADS)
{
    mm67::fix_up<double, double>(params);
}

MM67_KERNEL(mm67_split_k_fixup_i32, mm67_multistage_params, MM67_FIXUP_THREADS)
{
    mm67::fix_up<int8_t, int32_t>(params);
}
