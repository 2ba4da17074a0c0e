// What the kernels for products with a few rows share. The lanes and warps that have the same
// column each take a part of k; their sums meet through shuffles and then through the store's
// shared memory.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/multistage/store.cuh"
#include "kernels/multistage/tiles.def"

#include <type_traits>

namespace mm67
{

// A thread keeps the accumulators of M rows and of TN columns that lie GAP apart. So do LANES lanes
// of its warp.
template <typename T, int M, int N, int TN, int LANES, int SLICE_COUNT, int GAP = 1>
struct SkinnyCore {
    using Element = T;
    using Real = std::conditional_t<std::is_integral_v<T>, int32_t,
                                    std::conditional_t<sizeof(T) == 8, double, float>>;
    static constexpr int BM = M, BN = N, SLICES = SLICE_COUNT, ACC_PAD = 0;
    static constexpr bool STORES_DIRECTLY = false;
    static constexpr int THREADS = N / TN * LANES * SLICES, CHUNK = MM67_VECTOR_BYTES / sizeof(T);

    Real acc[M][TN] = {};
    int slice, col;

    // Where the thread's rows of A and columns of B have that k.
    template <int COLS>
    __device__ __forceinline__ void aim(const char *(&a)[M], const char *(&b)[COLS],
                                        const mm67_multistage_params &t, const WorkTile &work,
                                        int k) const
    {
#pragma unroll
        for (int i = 0; i < M; i++)
            a[i] = address_in(t.a, work, work.corner.row + i, k);
#pragma unroll
        for (int j = 0; j < COLS; j++)
            b[j] = address_in(t.b, work, work.corner.col + col + j * GAP, k);
    }

    __device__ __forceinline__ void add_lanes()
    {
        constexpr int UNROLLED = M * TN <= 8 ? 5 : 1;
#pragma unroll UNROLLED
        for (int distance = 32 / LANES; distance < 32; distance *= 2)
#pragma unroll
            for (int i = 0; i < M * TN; i++)
                acc[i / TN][i % TN] += // in which integers wrap
                    std::conditional_t<std::is_integral_v<T>, uint32_t, Real>(
                        __shfl_xor_sync(~0u, acc[i / TN][i % TN], distance));
    }

    template <typename F>
    __device__ __forceinline__ void for_each_run(F f) const
    {
#pragma unroll
        for (int i = 0; i < M * TN; i++)
            if (threadIdx.x % 32 < 32 / LANES)
                f(slice, i / TN, col + i % TN * GAP, acc[i / TN][i % TN]);
    }
};

// Has L2 fetch the start of a tile's SIDE lines, which begin at `first`: 128 bytes for each thread.
template <typename T, int SIDE>
__device__ __forceinline__ void prefetch_start(const mm67_panel &panel, const WorkTile &work,
                                               int64_t first)
{
    constexpr int LINE = 128 / sizeof(T), ACROSS = (SIDE + LINE - 1) / LINE + 1;
    const int side = inside(panel.extent, first, SIDE), depth = work.k_count;
    const int x = panel.k_major ? threadIdx.x % SIDE : threadIdx.x % ACROSS * LINE;
    const int k = panel.k_major ? threadIdx.x / SIDE * LINE : threadIdx.x / ACROSS;
    // A run's last element may lie in one more line of the cache.
    if (panel.k_major ? x < side && k < depth + LINE : x < side + LINE && k < depth)
        prefetch_l2(address_in(panel, work, first + min(x, side - 1), min(k, depth - 1)));
}

// Where there is room, a 16-bit grid starts beside the one before, and has its first operands in L2
// when that ends. Without room, its blocks would crowd the SMs that come free first.
template <typename Core>
__device__ __forceinline__ void multiply_skinny(const mm67_multistage_params &t)
{
    using T = typename Core::Element;
    using Real = typename Core::Real;
    __shared__ Vector<Real>
        shared[Core::SLICES * Core::BM * Core::BN * sizeof(Real) / MM67_VECTOR_BYTES];
    start_prefetch(t.prefetch, threadIdx.x == 0);
    const WorkTile work = work_tile_of(t, blockIdx.x);
    const bool is_eager = sizeof(T) == 2 && t.roomy;
    Core core;
    if (is_eager) {
        prefetch_start<T, Core::BN>(t.b, work, work.corner.col);
        prefetch_start<T, Core::BM>(t.a, work, work.corner.row);
    }
    wait_for_prior_grids();
    if (is_eager)
        release_next_grid();
    if (gate_closed(t))
        return;
    core.accumulate(t, work);
    release_next_grid();
    core.add_lanes();
    store_tile<Core, sizeof shared>(t, work, core, shared, threadIdx.x);
}

} // namespace mm67
