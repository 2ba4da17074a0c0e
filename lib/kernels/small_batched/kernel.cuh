// Products with a short k, of any alignment: batches of small matrices, and tall or shallow ones.
//
// Memory bounds them, and their rows are often too short to be worth aligning. So a block copies a
// few whole matrices, or a panel of one, into shared memory as they lie: 16 bytes at a time, or by
// one bulk copy if they are contiguous (sm_90). Its warps or threads share out the tiles of C,
// which leaves in the way that A and B came. Nothing overlaps within a block; the other blocks on
// the SM hide its waits, and an earlier block has had L2 fetch its inputs.
//
//     shared memory   | A | B | the addend | C, or its sums |, each followed by any pointers to it,
//                     or by its bulk copy's barrier
//     barriers        one after reading pointers, one after loading, and one before storing
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/common/prefetch.cuh"
#include "kernels/small_batched/stage.cuh"
#include "kernels/small_batched/thread_tile.cuh"
#include "kernels/small_batched/warp_tile.cuh"

namespace mm67::small_batched
{

template <typename T>
using SumOf = std::conditional_t<sizeof(T) == 8, double,
                                 std::conditional_t<std::is_same_v<T, int8_t>, int32_t, float>>;

struct Panels {
    Panel a, b, c, addend;

    template <typename Visit>
    __device__ __forceinline__ void each(Visit visit) const
    {
        visit(a), visit(b), visit(c), visit(addend);
    }
};

template <typename Tile, typename T, typename Twin>
__device__ __forceinline__ void multiply_tiles(const Params &w, const WorkTile &work,
                                               const Panels &x, Scalars<SumOf<T>> scalars)
{
    constexpr uint32_t PER_WARP = WARP / Tile::LANES;
    const uint32_t count = work.matrices.count * w.tiles;
    const int depth = uniform(scalars.alpha == 0 ? 0 : w.problem.k);
#pragma unroll 1
    for (uint32_t first = uniform(threadIdx.x / WARP) * PER_WARP; first < count;
         first += blockDim.x / Tile::LANES) {
        const uint32_t own = first + threadIdx.x % PER_WARP, index = min(own, count - 1);
        const uint32_t matrix = mm67_divide(index, w.by_tiles), at = index - matrix * w.tiles,
                       down = mm67_divide(at, w.by_tiles_n);
        Tile tile(w, down, at - down * w.tiles_n);
        if (!tile.meets(work))
            continue;
        if (!std::is_same_v<T, Twin> &&
            w.problem.a.type == (sizeof(T) == 2 ? MM67_BF16 : MM67_F8E5M2))
            tile.template accumulate<Twin>(x.a, x.b, matrix, work, depth);
        else
            tile.template accumulate<T>(x.a, x.b, matrix, work, depth);
        const Elements<Tile> elements(tile, matrix, own < count ? work.rows.count : 0,
                                      work.cols.count);
        stage<sizeof(T) <= 2>(w, work, scalars, tile, elements, x.c, x.addend);
        __syncwarp();
    }
}

template <typename Sum>
__device__ __forceinline__ void finish_sums(const Params &w, const WorkTile &work)
{
    __syncthreads();
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < work.matrices.count * w.rows * w.cols; i += blockDim.x) {
        const uint32_t line = mm67_divide(i, w.by_cols), matrix = mm67_divide(line, w.by_rows);
        const uint32_t row = line - matrix * w.rows, col = i - line * w.cols;
        if (row < work.rows.count && col < work.cols.count)
            finish_and_store(w.problem, shared<Sum>(work.origin + w.c.start + i * sizeof(Sum)),
                             work.matrices.first + matrix, work.rows.first + row,
                             work.cols.first + col);
    }
}

// A kernel for F16 also serves its Twin, BF16, and one for E4M3 serves E5M2.
template <typename Tile, typename T, typename Twin>
__device__ __forceinline__ void multiply_panels(const Params &w)
{
    using Sum = SumOf<T>;
    start_prefetch(w.at_start, threadIdx.x == 0);
    const WorkTile work(w);
    Panels x = {{w.a, work, work.rows},
                {w.b, work, work.cols},
                {w.c, work, work.rows, work.cols},
                {w.addend, work, work.rows, work.cols}};

    if (w.pointers)
        x.each([&](const Panel &panel) { panel.prefetch_pointers(w.problem.batch); });
    wait_for_prior_grids();
    if (gate_closed(w.problem))
        return;
    const Scalars<Sum> scalars(w);
    const uint32_t warp = uniform(threadIdx.x / WARP);
    if (w.pointers) {
        x.each([](const Panel &panel) { panel.read_pointers(); });
        finish_loading();
    }
    if (scalars.alpha != 0) {
        start_loading(x.a, warp == 0);
        start_loading(x.b, warp == 1);
    }
    if (scalars.beta != 0)
        start_loading(x.addend);
    start_prefetch(w.ahead, threadIdx.x == 0);
    x.a.pin();
    x.b.pin();
    x.c.pin();
    __syncwarp();
    if (uniform(scalars.alpha != 0)) {
        await_bulk_copy(x.a, warp == 0);
        await_bulk_copy(x.b, warp == 1);
    }
    finish_loading();
    release_next_grid();
    multiply_tiles<Tile, T, Twin>(w, work, x, scalars);
    if (w.plain)
        store(x.c);
    else
        finish_sums<Sum>(w, work);
}

} // namespace mm67::small_batched
