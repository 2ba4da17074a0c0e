// The core that multiplies with FMA instructions: each thread keeps TM x TN accumulators, and adds
// to them the outer product of a column of A and a row of B, one k at a time.
//
// A thread's rows and columns come in runs of 16 bytes, spread evenly over the tile. Lanes are laid
// out 4 x 8, in quads of 2 x 2: a 16-byte read of shared memory takes two cycles instead of four
// when the lanes of each quad ask for only two addresses.
//
// Two stages are filled through registers, which widens BF16 to F32 on the way. More are filled by
// cp.async, which is for F32 alone.
//
// With SLICES above 1, as many groups of threads share the tile and each takes a part of every
// k block. That keeps TM x TN large on a small tile, but changes the order of the sum.
#pragma once

#include "kernels/multistage/pipeline.cuh"

#include <type_traits>

namespace mm67
{

template <typename T, int M, int N, int K, int TM, int TN, int SLICE_COUNT, int STAGE_COUNT>
struct FmaCore {
    using Element = T;
    using Real = std::conditional_t<sizeof(T) == 2, float, T>;
    static constexpr bool MN_MAJOR = true, STREAMLINED = STAGE_COUNT > 2, STORES_DIRECTLY = false;
    static constexpr int BM = M, BN = N, BK = K, SLICES = SLICE_COUNT, STAGES = STAGE_COUNT;
    static constexpr int PARTS = sizeof(Real) == 4 ? 8 : 4, ROUNDS = BK / SLICES / PARTS;
    static constexpr int ROW_THREADS = BM / TM, COL_THREADS = BN / TN;
    static constexpr int THREADS = ROW_THREADS * COL_THREADS * SLICES;
    static constexpr int CHUNK = MM67_VECTOR_BYTES / sizeof(Real), ACC_PAD = CHUNK;
    static constexpr int RUN_M = TM < CHUNK ? TM : CHUNK, RUN_N = TN < CHUNK ? TN : CHUNK;
    static_assert(BK / SLICES % CHUNK == 0, "a slice starts where the skew changes");

    // A warp's transposing stores are 8 of k by 4 of x with cp.async, and else a chunk of k apart.
    static constexpr int SKEW = !STREAMLINED && BK < 8 * CHUNK ? 8 * CHUNK * CHUNK / BK : CHUNK;
    template <int EXTENT>
    using Tile = SkewedTile<Real, EXTENT, BK, STREAMLINED ? 1 : CHUNK, SKEW>;
    template <int EXTENT>
    using Loader =
        std::conditional_t<STREAMLINED, TransposingLoader<Tile<EXTENT>, EXTENT, BK, THREADS>,
                           StagedLoader<T, Tile<EXTENT>, Cursor<T, EXTENT, BK, THREADS>>>;
    using LoaderA = Loader<BM>;
    using LoaderB = Loader<BN>;
    static constexpr int A_BYTES = Tile<BM>::BYTES, STAGE_BYTES = A_BYTES + Tile<BN>::BYTES;

    Real acc[TM][TN] = {};
    Vector<Real, RUN_M> a[2][TM / RUN_M] = {};
    Vector<Real, RUN_N> b[2][TN / RUN_N] = {};
    Real one;
    int slice, row, col;
    int place_a, place_b; // bytes into a stage

    __device__ __forceinline__ FmaCore(const mm67_multistage_params &t, uint32_t thread)
        : one(t.one)
    {
        constexpr uint32_t across = COL_THREADS < 8 ? COL_THREADS / 2 : 4, down = ROW_THREADS / 2;
        const uint32_t quad = thread % (THREADS / SLICES) / 4;
        slice = SLICES == 1 ? 0 : thread / (THREADS / SLICES);
        row = (thread / 2 % 2 + quad / across % down * 2) * RUN_M;
        col = (thread % 2 + (quad % across + quad / (across * down) * across) * 2) * RUN_N;
        place_a = pinned(Tile<BM>::offset(true, row, slice * (BK / SLICES)));
        place_b = pinned(Tile<BN>::offset(true, col, slice * (BK / SLICES)) + A_BYTES);
    }

    template <int EXTENT, typename Run, int RUNS>
    __device__ __forceinline__ static void read_runs(Run (&runs)[RUNS], const char *first,
                                                     int round, int part)
    {
        first += round * Tile<EXTENT>::offset(true, 0, PARTS);
#pragma unroll
        for (int i = 0; i < RUNS; i++)
            runs[i] = as<Run>(first + Tile<EXTENT>::offset(true, i * EXTENT / RUNS, part));
    }

    template <typename Layout>
    __device__ __forceinline__ void read(int buffer, const char *stage, int round, int part, Layout)
    {
        read_runs<BM>(a[buffer], stage + place_a, round, part);
        read_runs<BN>(b[buffer], stage + place_b, round, part);
    }

    // Each instruction shares an operand with the one before, which spares a register read. Of the
    // orders tried, runs of eight left ptxas 13.0 with the fewest conflicts between register banks.
    __device__ __forceinline__ void multiply(int buffer)
    {
#pragma unroll
        for (int n = 0; n < TM * TN; n++) {
            constexpr bool across = TM > 8;
            constexpr int length = across ? TN : TM;
            const int outer = n / length, inner = outer % 2 ? length - 1 - n % length : n % length;
            const int i = across ? outer : inner, j = across ? inner : outer;
            acc[i][j] = fma(a[buffer][i / RUN_M].at[i % RUN_M], b[buffer][j / RUN_N].at[j % RUN_N],
                            acc[i][j]);
        }
    }

    // Accumulators stored as they are would have to lie in consecutive registers. The product by
    // one lets ptxas choose their banks for the main loop instead, which is worth 3% on an H100.
    template <typename F>
    __device__ __forceinline__ void for_each_run(F f) const
    {
#pragma unroll
        for (int i = 0; i < TM; i++)
#pragma unroll
            for (int j = 0; j < TN; j += RUN_N) {
                Vector<Real, RUN_N> run;
#pragma unroll
                for (int e = 0; e < RUN_N; e++)
                    run.at[e] = TM * TN < 64 ? acc[i][j + e] : mm67::multiply(acc[i][j + e], one);
                f(slice, row + i / RUN_M * RUN_M * ROW_THREADS + i % RUN_M, col + j * COL_THREADS,
                  run);
            }
    }
};

} // namespace mm67

// A kernel is empty in code for which the planner never offers it.
#define MM67_FMA_KERNEL(name, T, m, n, k, tm, tn, slices, stages, teams, blocks, share)            \
    MM67_KERNEL(mm67_##name, mm67_multistage_params, m / tm * (n / tn) * slices * teams, blocks)   \
    {                                                                                              \
        using Core = mm67::FmaCore<T, m, n, k, tm, tn, slices, stages>;                            \
        constexpr int stage = MM67_FMA_STAGE_BYTES(sizeof(Core::Real), m, n, k, stages);           \
        if constexpr (MM67_CODE_ARCH >= 80 ? sizeof(T) > 2 : stages == 2)                          \
            mm67::multiply_tile<Core, stages * stage, teams>(params);                              \
    }
