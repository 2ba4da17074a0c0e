// The split-K fixup: adds the partial sums of each split tile in order, and finishes them
// (params.h). A thread takes one run of C; blockIdx.x is the tile.
#include "kernels/common/entry.cuh"
#include "kernels/multistage/store.cuh"

namespace mm67
{

template <typename Real>
__device__ __forceinline__ void fix_up(const mm67_multistage_params &t)
{
    constexpr int RUN = MM67_VECTOR_BYTES / sizeof(Real);
    const mm67_problem &p = t.problem;
    const Corner corner = corner_of(t, t.dp_tiles + blockIdx.x);
    const uint32_t place = (blockIdx.y * MM67_FIXUP_THREADS + threadIdx.x) * RUN;
    const int y = place / t.tile_n;
    const int64_t row = corner.row + y, col = corner.col + place % t.tile_n;
    release_next_grid();
    wait_for_prior_grids();
    if (y >= t.tile_m || row >= p.m || col >= p.n || gate_closed(p))
        return;

    const Real *from = partial_tile<Real>(t, blockIdx.x) + place;
    const int64_t stride = int64_t(t.split_tiles) * t.tile_m * t.tile_n;
    Vector<Real> sum = {};
    constexpr int GROUP = 8; // loads in flight
#pragma unroll 1
    for (uint32_t first = 0; first < t.splits; first += GROUP, from += GROUP * stride) {
        Vector<Real> more[GROUP] = {};
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            if (first + i < t.splits)
                more[i] = as<Vector<Real>>(from + i * stride);
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            sum += more[i];
    }

    if (t.vector_c && col + RUN <= p.n) {
        const int64_t offset = offset_of(p.c, corner.batch, row, col);
        const auto run_at = [&](int) { return sum; };
        if (sizeof(Real) == 8 || p.c.type == MM67_F32)
            store_plain<Real, Real>(p, offset, 0, 1, run_at);
        else if (p.c.type == MM67_F16)
            store_plain<__half, Real>(p, offset, 0, 1, run_at);
        else
            store_plain<__nv_bfloat16, Real>(p, offset, 0, 1, run_at);
        return;
    }
#pragma unroll 1
    for (int e = 0; e < RUN && col + e < p.n; e++) {
        finish_and_store(p, sum.at[0], corner.batch, row, col + e);
#pragma unroll
        for (int next = 1; next < RUN; next++) // an index would put `sum` in local memory
            sum.at[next - 1] = sum.at[next];
    }
}

} // namespace mm67

MM67_KERNEL(mm67_split_k_fixup_f32, mm67_multistage_params, MM67_FIXUP_THREADS)
{
    mm67::fix_up<float>(params);
}

MM67_KERNEL(mm67_split_k_fixup_f64, mm67_multistage_params, MM67_FIXUP_THREADS)
{
    mm67::fix_up<double>(params);
}
