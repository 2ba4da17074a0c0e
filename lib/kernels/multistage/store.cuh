// From a block's accumulators to C, or to the workspace.
#pragma once

#include "kernels/common/cluster.cuh"
#include "kernels/common/epilogue.cuh"
#include "kernels/multistage/work.cuh"

#include <type_traits>

namespace mm67
{

template <typename Real>
__device__ __forceinline__ Real *partial_tile(const mm67_multistage_params &t, int64_t partial)
{
    return static_cast<Real *>(t.partials) + partial * t.tile_m * t.tile_n;
}

// In bytes, from an element of a linear product's C to what beta multiplies.
__device__ __forceinline__ ptrdiff_t addend_distance(const mm67_problem &p)
{
    return static_cast<const char *>(addend_of(p).data) - static_cast<const char *>(p.c.data);
}

// Calls f with a value of C's type, among those that a product of T may have.
template <typename T, typename F>
__device__ __forceinline__ void with_output_type(const mm67_operand &c, F f)
{
    constexpr bool INTEGER = std::is_integral_v<T>;
    if constexpr (sizeof(T) < 4)
        if (c.type == MM67_F32)
            return f(float());
    if constexpr (sizeof(T) == 1)
        if (c.type == MM67_F16)
            return f(__half());
    if constexpr (INTEGER)
        if (c.type == MM67_I32)
            return f(int32_t());
    f(std::conditional_t<sizeof(T) == 1, __nv_bfloat16, T>());
}

template <typename Real>
__device__ __forceinline__ Real plain_alpha(const mm67_multistage_params &t)
{
    return sizeof(Real) == 8 ? Real(t.plain.alpha_f64) : Real(t.plain.alpha_f32);
}

// The usual case of the next. A short product ends with it, and so waits for each instruction.
template <typename T, int RUN, typename RunAt>
__device__ __forceinline__ void store_plain(const mm67_multistage_params &t, const Corner &at,
                                            int gap, int count, RunAt run_at)
{
    using Real = std::conditional_t<sizeof(T) == 8, double, float>;
    const mm67_operand &c = t.plain.c;
    with_output_type<T>(c, [&](auto tag) {
        using Out = decltype(tag);
        Out *to = static_cast<Out *>(c.data) + offset_of(c, at.batch, at.row, at.col);
#pragma unroll 1
        for (int i = 0; i < count; i++, to += gap * c.row_stride) {
            const auto sum = run_at(i);
            Vector<Out, RUN> run;
#pragma unroll
            for (int e = 0; e < RUN; e++)
                if constexpr (std::is_integral_v<Out>)
                    run.at[e] = sum.at[e];
                else
                    run.at[e] = Out(times_alpha(Real(sum.at[e]), plain_alpha<Real>(t)));
            as<Vector<Out, RUN>>(to) = run;
        }
    });
}

// Finishes `count` runs of RUN elements, `gap` rows apart in C, with only alpha and beta; run_at(i)
// gives run i. Four runs of the old C are in flight at a time. T is the operands' type.
template <typename T, int RUN, typename RunAt>
__device__ __forceinline__ void store_linear(const mm67_multistage_params &t, const Corner &at,
                                             int gap, int count, RunAt run_at)
{
    if (__builtin_expect(t.plain.serves, true))
        return store_plain<T, RUN>(t, at, gap, count, run_at);
    using Real = std::conditional_t<sizeof(T) == 8, double, float>;
    constexpr int GROUP = 4;
    const mm67_problem &p = t.problem;
    const int64_t offset = offset_of(p.c, at.batch, at.row, at.col), stride = gap * p.c.row_stride;
    const Real alpha = alpha_of<Real>(p), beta = beta_of<Real>(p);
    const bool reads_c = beta != 0;
    with_output_type<T>(p.c, [&](auto tag) {
        using Out = decltype(tag);
        using Run = Vector<Out, RUN>;
        Out *c = static_cast<Out *>(p.c.data) + offset;
#pragma unroll 1
        for (int first = 0; first < count; first += GROUP, c += GROUP * stride) {
            Run runs[GROUP];
#pragma unroll
            for (int i = 0; i < GROUP; i++)
                if (reads_c && first + i < count)
                    runs[i] =
                        as<Run>(reinterpret_cast<char *>(c + i * stride) + addend_distance(p));
#pragma unroll
            for (int i = 0; i < GROUP; i++) {
                if (first + i >= count)
                    break;
                const auto sum = run_at(first + i);
#pragma unroll
                for (int e = 0; e < RUN; e++) {
                    Out &to = runs[i].at[e];
                    if constexpr (std::is_integral_v<Out>) {
                        to = uint32_t(sum.at[e]) + (reads_c ? to : 0); // wraps
                    } else {
                        const Real x = times_alpha(Real(sum.at[e]), alpha);
                        to = Out(reads_c ? fma(beta, Real(to), x) : x);
                    }
                }
                as<Run>(c + i * stride) = runs[i];
            }
        }
    });
}

// Finishes the `rows` x `cols` accumulators that lie in shared memory, PITCH apart and in SLICES
// copies to be added. They belong `row` rows down the work tile. T is the operands' type.
template <typename T, typename Real, int BN, int PITCH, int SLICES, int SLICE_SIZE, int THREADS>
__device__ __forceinline__ void store_rows(const mm67_multistage_params &t, const WorkTile &work,
                                           const Real *staged, int row, int rows, int cols,
                                           uint32_t thread)
{
    constexpr int RUN = MM67_VECTOR_BYTES / sizeof(Real), LANES = BN / RUN, GAP = THREADS / LANES;
    const mm67_problem &p = t.problem;
    const Corner &at = work.corner;
    const int y = thread / LANES, x = thread % LANES * RUN;
    const int count = x < cols ? (rows - y + GAP - 1) / GAP : 0;
    const auto run_at = [&](int i) {
        const Real *from = staged + (y + i * GAP) * PITCH + x;
        Vector<Real> sum = as<Vector<Real>>(from);
#pragma unroll
        for (int slice = 1; slice < SLICES; slice++)
            sum += Vector<Real>(as<Vector<Real>>(from + slice * SLICE_SIZE));
        return sum;
    };

    const auto sum_at = [&](uint32_t i) {
        const Real *from = staged + i / BN * PITCH + i % BN;
        Real sum = *from;
#pragma unroll
        for (int slice = 1; slice < SLICES; slice++)
            sum += from[slice * SLICE_SIZE];
        return sum;
    };

    if (work.partial >= 0) {
        Real *to = partial_tile<Real>(t, work.partial) + (row + y) * BN + x;
#pragma unroll 2
        for (int i = 0; i < count; i++)
            as<Vector<Real>>(to + i * GAP * BN) = run_at(i);
    } else if (t.vector_c && cols % RUN == 0 && !is_on_diagonal<T>(t, at)) {
        store_linear<T, RUN>(t, {at.batch, at.row + row + y, at.col + x}, GAP, count, run_at);
    } else if (t.linear && !is_on_diagonal<T>(t, at)) {
        // Unaligned rows take this way. The next would cost a short product most of its time.
        static_assert(THREADS % BN == 0, "a thread keeps to one column");
        constexpr int STEP = THREADS / BN;
        const int first = thread / BN, col = thread % BN;
        store_linear<T, 1>(t, {at.batch, at.row + row + first, at.col + col}, STEP,
                           col < cols ? (rows - first + STEP - 1) / STEP : 0,
                           [&](int i) { return Vector<Real, 1>{{sum_at(thread + i * THREADS)}}; });
    } else {
#pragma unroll 1
        for (uint32_t i = thread; i < rows * BN; i += THREADS)
            if (i % BN < cols &&
                (sizeof(T) < 4 || is_stored(t, at.row + row + i / BN, at.col + i % BN)))
                finish_and_store(p, sum_at(i), at.batch, at.row + row + i / BN, at.col + i % BN);
    }
}

// Brings the old tile of C into L2 while a short product is under way.
template <typename Core>
__device__ __forceinline__ void prefetch_c(const mm67_multistage_params &t, const WorkTile &work,
                                           uint32_t thread)
{
    constexpr int LINE = 128; // bytes
    constexpr int SIZE = sizeof(typename Core::Element),
                  LINES = (Core::BN * SIZE + LINE - 1) / LINE;
    const mm67_problem &p = t.problem;
    if (!t.prefetches_c || work.partial >= 0)
        return;
    const int rows = inside(p.m, work.corner.row, Core::BM);
    const int64_t col = work.corner.col + thread % LINES * (LINE / SIZE);
#pragma unroll 1
    for (int row = thread / LINES; row < rows && col < p.n; row += Core::THREADS / LINES)
        prefetch_l2(static_cast<const char *>(addend_of(p).data) +
                    offset_of(addend_of(p), work.corner.batch, work.corner.row + row, col) * SIZE);
}

// The most rows, halving from `rows`, whose accumulators fit.
__host__ __device__ constexpr int rows_that_fit(int rows, int row_bytes, int bytes)
{
    return rows * row_bytes <= bytes ? rows : rows_that_fit(rows / 2, row_bytes, bytes);
}

// Stores a whole tile from registers, for a core whose runs fill sectors and have C's type.
template <typename Core>
__device__ __forceinline__ void store_directly(const mm67_multistage_params &t, const Corner &at,
                                               const Core &core)
{
    using Real = typename Core::Real;
    const mm67_problem &p = t.problem;
    Real *c = static_cast<Real *>(t.plain.c.data) + offset_of(t.plain.c, at.batch, at.row, at.col);
    Real alpha = plain_alpha<Real>(t), beta = 0;
    if (!__builtin_expect(t.plain.serves, true))
        alpha = alpha_of<Real>(p), beta = beta_of<Real>(p);
    constexpr int GROUP = 8; // runs of the old C in flight
    constexpr int RUNS = Core::BM * Core::BN * sizeof(Real) / MM67_VECTOR_BYTES / Core::THREADS;
    const auto for_group = [&](int first, auto f) {
        int n = -first;
        core.for_each_run([&](int, int row, int col, Vector<Real> run) {
            if (n >= 0 && n < GROUP)
                f(n, as<Vector<Real>>(c + row * t.plain.c.row_stride + col), run);
            n++;
        });
    };
    const auto store = [&](bool reads_c) {
#pragma unroll
        for (int first = 0; first < RUNS; first += GROUP) {
            Vector<Real> old[GROUP];
            if (reads_c)
                for_group(first, [&](int n, Vector<Real> &to, Vector<Real>) {
                    old[n] = as<Vector<Real>>(reinterpret_cast<char *>(&to) + addend_distance(p));
                });
            for_group(first, [&](int n, Vector<Real> &to, Vector<Real> run) {
#pragma unroll
                for (int e = 0; e < MM67_VECTOR_BYTES / sizeof(Real); e++) {
                    const Real x = times_alpha(run.at[e], alpha);
                    run.at[e] = reads_c ? fma(beta, old[n].at[e], x) : x;
                }
                to = run;
            });
        }
    };
    beta != 0 ? store(true) : store(false);
}

#if __CUDA_ARCH__ >= 900
// Adds to a block's first slice of `rows` staged rows the same rows of the cluster's other blocks.
template <typename Real, int BN, int PITCH, int SLICES, int SLICE_SIZE, int THREADS>
__device__ __forceinline__ void add_other_blocks(Real *staged, int rows, uint32_t blocks,
                                                 uint32_t thread)
{
    constexpr int RUN = MM67_VECTOR_BYTES / sizeof(Real), LANES = BN / RUN, GAP = THREADS / LANES;
    constexpr int GROUP = SLICES == 1 ? 4 : SLICES == 2 ? 2 : 1; // rows in flight
    const uint32_t rank = __clusterRelativeBlockRank();
#pragma unroll 1
    for (int y = thread / LANES; y < rows; y += GROUP * GAP) {
        Real *const own = staged + y * PITCH + thread % LANES * RUN;
        Vector<Real> sums[GROUP] = {};
#pragma unroll 3
        for (uint32_t other = 0; other + 1 < blocks; other++) {
            const Real *from =
                static_cast<Real *>(__cluster_map_shared_rank(own, other + (other >= rank)));
#pragma unroll
            for (int i = 0; i < GROUP * SLICES; i++)
                if (y + i / SLICES * GAP < rows)
                    sums[i / SLICES] += Vector<Real>(as<Vector<Real>>(
                        from + i / SLICES * GAP * PITCH + i % SLICES * SLICE_SIZE));
        }
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            if (y + i * GAP < rows)
                as<Vector<Real>>(own + i * GAP * PITCH) += sums[i];
    }
}
#endif

// Passes a core's accumulators through the BYTES of shared memory that its operands have left, some
// rows at a time, so that C is written in whole lines by one compact loop whatever the core. Each
// block of a cluster finishes a share of the rows, and stays until the others have read theirs.
template <typename Core, int BYTES>
__device__ __forceinline__ void store_tile(const mm67_multistage_params &t, const WorkTile &work,
                                           const Core &core, void *shared, uint32_t thread)
{
    using Real = typename Core::Real;
    constexpr int PITCH = Core::BN + Core::ACC_PAD;
    constexpr int ROWS = rows_that_fit(Core::BM, Core::SLICES * PITCH * sizeof(Real), BYTES);
    const int rows = inside(end_row_of<typename Core::Element>(t, work), work.corner.row, Core::BM);
    const int cols = inside(t.problem.n, work.corner.col, Core::BN);
    constexpr bool CLUSTERS = MM67_CODE_ARCH >= 90 && Core::THREADS > 32;
    const bool in_cluster = CLUSTERS && t.cluster_k > 1;
    if constexpr (Core::STORES_DIRECTLY) {
        if (t.vector_c && !in_cluster && work.partial < 0 && rows == Core::BM && cols == Core::BN &&
            !is_on_diagonal<typename Core::Element>(t, work.corner))
            return store_directly(t, work.corner, core);
    }
    Real *staged = static_cast<Real *>(shared);
#pragma unroll 1
    for (int first = 0; first == 0 || (ROWS < Core::BM && first < rows); first += ROWS) {
        sync_team<Core::THREADS>();
        core.for_each_run([&](int slice, uint32_t row, int col, auto run) {
            if (ROWS == Core::BM || row - first < ROWS)
                as<decltype(run)>(staged + (slice * ROWS + row % ROWS) * PITCH + col) = run;
        });
        int top = 0, count = min(rows - first, ROWS);
#if __CUDA_ARCH__ >= 900
        if (in_cluster) {
            const int share = (count + t.cluster_k - 1) / t.cluster_k;
            top = min(count, share * int(__clusterRelativeBlockRank()));
            count = min(count - top, share);
            sync_cluster_shared();
            add_other_blocks<Real, Core::BN, PITCH, Core::SLICES, ROWS * PITCH, Core::THREADS>(
                staged + top * PITCH, count, t.cluster_k, thread);
            __cluster_barrier_arrive_relaxed();
        }
#endif
        sync_team<Core::THREADS>();
        store_rows<typename Core::Element, Real, Core::BN, PITCH, Core::SLICES, ROWS * PITCH,
                   Core::THREADS>(t, work, staged + top * PITCH, first + top, count, cols, thread);
#if __CUDA_ARCH__ >= 900
        if (in_cluster)
            __cluster_barrier_wait();
#endif
    }
}

} // namespace mm67
