// Computes natively the lines of C that the guard has rejected (guard.h), from the caller's
// operands.
//
// A block takes 16 rejected lines and 32 of the lines that cross them. Each of its 16 warps adds up
// its own part of every k block, with a lane for each crossing line; the parts are then added in
// order. So an element's bits do not depend on its line's place in the list.
#pragma once

#include "kernels/common/copy.cuh"
#include "kernels/common/entry.cuh"
#include "kernels/passes/guard.h"
#include "kernels/passes/number.cuh"

#include <type_traits>

namespace
{

constexpr int threads = MM67_RECOMPUTE_THREADS, lines = MM67_RECOMPUTE_LINES,
              width = MM67_RECOMPUTE_WIDTH;
constexpr int warps = threads / 32;
static_assert(width == 32 && warps == lines, "a thread ends with one element");

// An element is a float, a double, or a double2 if it is complex.
template <typename Real>
__device__ __forceinline__ Real read(const Real *from, bool)
{
    return *from;
}

__device__ __forceinline__ double2 read(const double2 *from, bool conjugate)
{
    const auto x = mm67::Number<double, true>::load(from);
    return {x.re, conjugate ? -x.im : x.im};
}

template <typename Real>
__device__ __forceinline__ void add_product(Real &sum, Real a, Real b)
{
    sum = fma(a, b, sum);
}

__device__ __forceinline__ void add_product(double2 &sum, double2 a, double2 b)
{
    mm67::Number<double, true> x = {sum.x, sum.y};
    x.add_product({a.x, a.y}, {b.x, b.y});
    sum = {x.re, x.im};
}

__device__ __forceinline__ void operator+=(double2 &sum, double2 x)
{
    sum = {sum.x + x.x, sum.y + x.y};
}

// A matrix of A, or of B transposed.
template <typename T>
struct Factor {
    const T *data;
    int64_t line_stride, k_stride;
    bool conjugate;
};

template <typename T>
__device__ Factor<T> factor_of(const mm67_problem &p, int side, int64_t batch)
{
    const mm67_operand &x = side == 0 ? p.a : p.b;
    return {static_cast<const T *>(x.data) + mm67::offset_of(x, batch, 0, 0),
            side == 0 ? x.row_stride : x.col_stride, side == 0 ? x.col_stride : x.row_stride,
            bool(p.structure[side] & MM67_CONJUGATE)};
}

struct Work {
    int side;
    uint32_t batch;
    uint32_t first_place, first_crossing; // in the side's lists, and on the other side
    int count;                            // of rejected lines
};

// The sum for the warp's rejected line and the lane's crossing one.
template <typename T>
__device__ T multiply(const mm67_guard &guard, const Work &w)
{
    constexpr int k_block = 1024 / sizeof(T), warp_k = k_block / warps, run = 16 / sizeof(T);
    // Element (k, line) of `stage` lies in column (k + line) % 32, against bank conflicts.
    __shared__ T stage[k_block][width];
    __shared__ mm67::Vector<T> rejected[lines][k_block / run];
    const mm67_problem &p = guard.problem;
    const Factor<T> own = factor_of<T>(p, w.side, w.batch),
                    other = factor_of<T>(p, !w.side, w.batch);
    const int thread = mm67::pinned(threadIdx.x), warp = thread / 32, lane = thread % 32;
    const int crossing = min(guard.sides[!w.side].count - w.first_crossing, int64_t(width));
    const bool k_major = other.k_stride <= other.line_stride;
    const int k0 = k_major ? thread % k_block : warp, k_step = k_major ? 0 : warps;
    const int line0 = k_major ? thread / k_block : lane,
              line_step = k_major ? threads / k_block : 0;
    const int64_t step = k_step * other.k_stride + line_step * other.line_stride;
    const T *const from =
        other.data + (w.first_crossing + line0) * other.line_stride + k0 * other.k_stride;
    const T *const own_from =
        own.data +
        guard.sides[w.side].lists[w.first_place + min(warp, w.count - 1)] * own.line_stride;

    T next[k_block * width / threads], own_next[k_block / 32], sums[lines] = {};
    const int depth = p.k;
    const auto fetch = [&](int k) {
        const T *at = from + k * other.k_stride;
        int left =
            k_major ? (k + k0 < depth) * (crossing - line0) : (line0 < crossing) * (depth - k - k0);
#pragma unroll
        for (int i = 0; i < k_block * width / threads; i++, at += step, left -= k_step + line_step)
            next[i] = left > 0 ? read(at, other.conjugate) : T{};
        at = own_from + (k + lane) * own.k_stride;
        const int own_left = (warp < w.count) * (depth - k - lane);
#pragma unroll
        for (int i = 0; i < k_block / 32; i++, at += 32 * own.k_stride)
            own_next[i] = i * 32 < own_left ? read(at, own.conjugate) : T{};
    };
    fetch(0);
    for (int k = 0; k < depth; k += k_block) {
        __syncthreads();
        uint32_t row = mm67::pinned(k0), line = mm67::pinned(line0); // no room to keep addresses
#pragma unroll
        for (int i = 0; i < k_block * width / threads; i++, row += k_step, line += line_step)
            stage[row][(row + line) % width] = next[i];
#pragma unroll
        for (int i = 0; i < k_block / 32; i++)
            rejected[warp][(lane + i * 32) / run].at[lane % run] = own_next[i];
        __syncthreads();
        fetch(k + k_block);
        const uint32_t first = mm67::pinned(warp * warp_k);
        T b[warp_k];
#pragma unroll
        for (int i = 0; i < warp_k; i++)
            b[i] = stage[first + i][(first + i + lane) % width];
#pragma unroll
        for (int line = 0; line < lines; line++) {
            if (line >= w.count)
                break;
#pragma unroll
            for (int i = 0; i < warp_k; i += run) {
                const mm67::Vector<T> a = rejected[line][(warp * warp_k + i) / run];
#pragma unroll
                for (int e = 0; e < run; e++)
                    add_product(sums[line], a.at[e], b[i + e]);
            }
        }
    }

    // A warp's part of the stage holds the sums of so many lines at a time.
    T sum = {};
#pragma unroll
    for (int first = 0; first < lines; first += warp_k) {
        first > 0 ? __syncthreads() : __syncwarp();
#pragma unroll
        for (int line = 0; line < warp_k; line++)
            stage[warp * warp_k + line][lane] = sums[first + line];
        __syncthreads();
        if (warp_k < lines && warp / warp_k != first / warp_k)
            continue;
#pragma unroll
        for (int part = 0; part < warps; part++)
            sum += stage[part * warp_k + (warp - first)][lane];
    }
    return sum;
}

// Calls use(row, col, its place in `held`) for the thread's element of C, if it has one. A
// rejected row takes the elements that it shares with rejected columns.
template <typename Use>
__device__ void with_element(const mm67_guard &guard, const Work &w, Use use)
{
    const mm67_guard_side &own = guard.sides[w.side], &other = guard.sides[!w.side];
    const int thread = mm67::pinned(threadIdx.x), warp = thread / 32;
    const int64_t place = w.first_place + warp, crossing = w.first_crossing + thread % 32;
    if (warp >= w.count || crossing >= other.count ||
        (w.side == 1 && other.lines[w.batch * other.count + crossing].rejected))
        return;
    const int64_t line = own.lists[place];
    use(w.side == 0 ? line : crossing, w.side == 0 ? crossing : line,
        own.held ? own.held + place * other.count + crossing : nullptr);
}

// The grid's x shares out matrices, sides and crossing lines, and its y the lists.
template <typename Use>
__device__ void each_work(const mm67_guard &guard, Use use)
{
    if (!guard.state->any_rejected || !guard.state->gates[0])
        return;
    const mm67_problem &p = guard.problem;
    const uint32_t across = (p.n + width - 1) / width, both = across + (p.m + width - 1) / width;
    for (uint32_t index = blockIdx.x; index < p.batch * both; index += gridDim.x) {
        const uint32_t batch = index / both, block = index % both;
        const int side = block >= across;
        const mm67_guard_side &x = guard.sides[side];
        const int length = x.lengths[batch];
        for (int first = blockIdx.y * lines; first < length; first += gridDim.y * lines)
            use(Work{side, batch, batch * x.capacity + first, (block - side * across) * width,
                     min(length - first, lines)});
    }
}

// Of a triangle of C, a line has half on average.
__device__ void count_fallbacks(const mm67_guard &guard, int64_t for_each_term)
{
    const mm67_problem &p = guard.problem;
    if (!p.fallbacks || blockIdx.x > 0 || blockIdx.y > 0)
        return;
    for (int64_t batch = threadIdx.x; batch < p.batch; batch += threads) {
        const int64_t kept_rows = guard.state->gates[0] * (p.m - guard.sides[0].lengths[batch]);
        const int64_t all = p.m * p.n - kept_rows * (p.n - guard.sides[1].lengths[batch]),
                      stored = p.structure[2] ? (all + p.m - kept_rows) / 2 : all;
        atomicAdd(reinterpret_cast<unsigned long long *>(p.fallbacks),
                  stored * p.k * for_each_term);
    }
}

// After the emulated product; or before it, if the results are held.
template <typename T>
__device__ __forceinline__ void recompute(const mm67_guard &guard)
{
    const mm67_problem &p = guard.problem;
    mm67::release_next_grid();
    mm67::wait_for_prior_grids();
    count_fallbacks(guard, std::is_same_v<T, double2> ? 4 : 1);
    each_work(guard, [&](const Work &w) {
        const T sum = multiply<T>(guard, w);
        with_element(guard, w, [&](int64_t row, int64_t col, float *held) {
            if constexpr (std::is_same_v<T, float>) {
                if (held) {
                    *held = mm67::finish(p, sum, w.batch, row, col);
                    return;
                }
            } else if (!MM67_IS_STORED(p.structure[2], row, col)) {
                return;
            }
            mm67::finish_and_store(p, sum, w.batch, row, col);
        });
    });
}

} // namespace
