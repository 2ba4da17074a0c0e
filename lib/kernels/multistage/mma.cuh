// The cores that multiply with mma.sync. Each warp keeps WM x WN accumulators in blocks of 16 x 8.
//
// Tiles lie in shared memory as they do in global memory, in swizzled lines along k or along x.
// Only the addresses of a fragment, and ldmatrix's transposing, depend on which. A type that the
// instruction does not take is widened or rounded in registers, just before it is multiplied.
//
// ldmatrix can transpose bytes only in pairs. So where they lie along x, a lane gets rows or
// columns 2g and 2g + 1 of each 16 in place of g and g + 8, and its accumulators are interleaved
// likewise.
//
// With SLICES above 1, as many groups of warps share the tile and each takes a part of every
// k block, as in fma.cuh.
#pragma once

#include "kernels/common/mma.cuh"
#include "kernels/multistage/pipeline.cuh"

#include <type_traits>

namespace mm67
{

// What the two cores share. Before sm_80 there is no cp.async, and two stages.
template <typename T, typename Acc, int M, int N, int K, int WM, int WN, int STAGE_COUNT,
          int SLICE_COUNT = 1>
struct WarpTiles {
    using Element = T;
    using Real = std::conditional_t<sizeof(T) == 4, float, Acc>;
    static constexpr bool ASYNC = MM67_CODE_ARCH >= 80;
    static constexpr int BM = M, BN = N, BK = K, SLICES = SLICE_COUNT,
                         STAGES = ASYNC ? STAGE_COUNT : 2;
    static constexpr int WARPS = BM / WM * (BN / WN); // of a slice
    static constexpr int THREADS = WARPS * SLICES * 32, ACC_PAD = 8, ROUNDS = 1;
    static constexpr bool STREAMLINED = sizeof(T) == 1 || sizeof(T) == 4 ||
                                        BM * BN * sizeof(T) >= 128 * 128 * 2,
                          STORES_DIRECTLY = sizeof(T) == 8 && SLICES == 1;
    static constexpr bool MN_MAJOR = MM67_MMA_TAKES_MN_MAJOR(sizeof(T), WM);

    template <int EXTENT>
    using Tile = SwizzledTile<T, EXTENT, BK>;
    using Bits = std::conditional_t<sizeof(T) == 1, uint8_t, T>;
    template <int EXTENT, typename Place = Cursor<T, EXTENT, BK, THREADS>>
    using Loader = std::conditional_t<ASYNC, AsyncLoader<Bits, Tile<EXTENT>, Place>,
                                      StagedLoader<Bits, Tile<EXTENT>, Place>>;
    using LoaderA = Loader<BM>;
    using LoaderB = Loader<BN>;
    static constexpr int A_BYTES = Tile<BM>::BYTES;
    static constexpr int STAGE_BYTES = A_BYTES + Tile<BN>::BYTES;

    // A function from x and k, which are whole periods of the swizzle, to the fragment that lies so
    // far from the one at `place`.
    template <int EXTENT, bool CONSTANT>
    __device__ __forceinline__ static auto fragments(const char *tile, uint32_t place, bool k_major)
    {
        uint32_t x_stride = (k_major ? BK : 1) * sizeof(T);
        uint32_t k_stride = (k_major ? 1 : EXTENT) * sizeof(T);
        if (!CONSTANT) // or the compiler would keep an address for every fragment
            x_stride = pinned(x_stride), k_stride = pinned(k_stride);
        return [=](int x, int k) {
            const uint32_t by = x * x_stride + k * k_stride;
            return &as<T>(CONSTANT ? Tile<EXTENT>::moved(tile, place, by) : tile + (place ^ by));
        };
    }

    template <bool CONSTANT>
    __device__ __forceinline__ auto fragments_a(const char *stage, Layout<CONSTANT> layout) const
    {
        return fragments<BM, CONSTANT>(stage, CONSTANT ? place_a : pinned(place_a), layout.a);
    }

    template <bool CONSTANT>
    __device__ __forceinline__ auto fragments_b(const char *stage, Layout<CONSTANT> layout) const
    {
        return fragments<BN, CONSTANT>(stage + A_BYTES, CONSTANT ? place_b : pinned(place_b),
                                       layout.b);
    }

    Acc acc[WM / 16][WN / 8][4] = {};
    uint32_t place_a, place_b; // of the lane's first fragments, in their tiles
    int lane, slice, row, col; // the last three are the warp's
    bool interleaves_rows = false, interleaves_cols = false;

    __device__ __forceinline__ explicit WarpTiles(uint32_t thread)
        : lane(thread % 32), slice(SLICES == 1 ? 0 : thread / 32 / WARPS),
          row(thread / 32 % WARPS / (BN / WN) * WM), col(thread / 32 % (BN / WN) * WN)
    {
    }

    // The row that a lane points ldmatrix at, for 16 lines by 32 bytes of k. Of the four matrices,
    // A's run down x first and B's along k first.
    struct Place {
        int x, k;
    };

    __device__ __forceinline__ Place matrix_row(bool of_a, bool k_major) const
    {
        const int line = lane % 8, first = lane & 8, second = (lane & 16) / 2;
        if (sizeof(T) == 1 && !k_major) // see sort_bytes
            return {0, 2 * second + line / 2 * 4 + line % 2 + (first / 8 ^ line / 4) * 2};
        const int x = of_a ? first : second, k = (of_a ? second : first) * 2 / int(sizeof(T));
        return k_major ? Place{x + line, k} : Place{x, k + line};
    }

    // Sets the lane's first fragments, from the warp's corner.
    __device__ __forceinline__ void aim(const mm67_multistage_params &t, Place a, Place b)
    {
        place_a = pinned(Tile<BM>::offset(t.a.k_major, row + a.x, slice * (BK / SLICES) + a.k));
        place_b = pinned(Tile<BN>::offset(t.b.k_major, col + b.x, slice * (BK / SLICES) + b.k));
        interleaves_rows = sizeof(T) == 1 && MN_MAJOR && !t.a.k_major;
        interleaves_cols = sizeof(T) == 1 && MN_MAJOR && !t.b.k_major;
    }

    // The lane's row i, in the warp's tile.
    __device__ __forceinline__ int row_of(int i) const
    {
        return interleaves_rows ? i / 2 * 16 + lane / 4 * 2 + i % 2 : 8 * i + lane / 4;
    }

    template <typename F>
    __device__ __forceinline__ void for_each_run(F f) const
    {
#pragma unroll
        for (int i = 0; i < WM / 8; i++)
#pragma unroll
            for (int j = 0; j < WN / 8; j++) {
                const auto at = [&](int block, int e) {
                    return Real(acc[i / 2][block][i % 2 * 2 + e]);
                };
                const bool mixed = interleaves_cols;
                f(slice, row + row_of(i),
                  col + (mixed ? j / 2 * 16 + lane % 4 * 4 + j % 2 * 2 : 8 * j + lane % 4 * 2),
                  Vector<Real, 2>{
                      {mixed ? at(j & ~1, j % 2) : at(j, 0), mixed ? at(j | 1, j % 2) : at(j, 1)}});
            }
    }
};

// Elements of 8 or 16 bits, read by ldmatrix. A part is 32 bytes of k.
template <typename T, typename Acc, int M, int N, int K, int WM, int WN, int STAGES, int SLICES>
struct PackedCore : WarpTiles<T, Acc, M, N, K, WM, WN, STAGES, SLICES> {
    static constexpr int PART = 32 / sizeof(T), PARTS = K / SLICES / PART;
    static constexpr bool INTEGER = std::is_integral_v<T>;
    static constexpr int STEP = INTEGER ? IMMA_K : sizeof(T) == 1 ? FP8_MMA_K : HMMA_K;

    uint32_t a[2][WM / 16][4] = {}, b[2][WN / 16][4] = {};

    __device__ __forceinline__ PackedCore(const mm67_multistage_params &t, uint32_t thread)
        : PackedCore::WarpTiles(thread)
    {
        this->aim(t, this->matrix_row(true, t.a.k_major), this->matrix_row(false, t.b.k_major));
    }

    // Two transposed matrices give a lane four of k for each of two neighbours along x. Lanes with
    // t of 2 and 3 find the later k in the first matrix, whose rows then lie in different banks.
    __device__ __forceinline__ void sort_bytes(uint32_t (&r)[4], bool of_a) const
    {
        const uint32_t even = this->lane & 2 ? 0x2064 : 0x6420, odd = even + 0x1111;
        const uint32_t m[4] = {r[0], r[1], r[2], r[3]};
        r[0] = __byte_perm(m[0], m[1], even);
        r[of_a ? 1 : 2] = __byte_perm(m[0], m[1], odd);
        r[of_a ? 2 : 1] = __byte_perm(m[2], m[3], even);
        r[3] = __byte_perm(m[2], m[3], odd);
    }

    template <bool CONSTANT>
    __device__ __forceinline__ void read(int buffer, const char *stage, int, int part,
                                         Layout<CONSTANT> layout)
    {
        const auto a_at = this->fragments_a(stage, layout);
        const auto b_at = this->fragments_b(stage, layout);
#pragma unroll
        for (int i = 0; i < WM / 16; i++) {
            load_matrices(a[buffer][i], a_at(16 * i, PART * part), !layout.a);
            if (sizeof(T) == 1 && !layout.a)
                sort_bytes(a[buffer][i], true);
        }
#pragma unroll
        for (int j = 0; j < WN / 16; j++) {
            load_matrices(b[buffer][j], b_at(16 * j, PART * part), !layout.b);
            if (sizeof(T) == 1 && !layout.b)
                sort_bytes(b[buffer][j], false);
        }
    }

    __device__ __forceinline__ void multiply(int buffer)
    {
#pragma unroll
        for (int k = 0; k < PART; k += STEP)
#pragma unroll
            for (int n = 0; n < WM / 16 * (WN / 8); n++) {
                const int i = n / (WN / 8), j = i % 2 ? WN / 8 - 1 - n % (WN / 8) : n % (WN / 8);
                const uint32_t *of_a = &a[buffer][i][4 * k / PART],
                               *of_b = &b[buffer][j / 2][j % 2 * 2 + 2 * k / PART];
                if constexpr (INTEGER)
                    imma(this->acc[i][j], of_a, of_b);
                else
                    hmma(T(), this->acc[i][j], of_a, of_b);
            }
    }
};

// F32 or F64, multiplied in FP64 or, if Acc is float, in TF32. A
// part is 8 of k.
template <typename T, typename Acc, int M, int N, int K, int WM, int WN, int STAGES, int SLICES>
struct WideCore : WarpTiles<T, Acc, M, N, K, WM, WN, STAGES, SLICES> {
    static constexpr int PART = 8, PARTS = K / SLICES / PART;

    T a[2][WM / 16][PART / 2] = {}, b[2][WN / 8][PART / 4] = {};

    // ldmatrix takes an F32 along k for a pair of elements, and so reads four fragments at once.
    // With FP64 sums there are issue slots to spare, and no registers.
    __device__ static constexpr bool by_matrices(int lines, bool k_major)
    {
        return sizeof(Acc) == 4 && lines >= 16 && k_major;
    }

    __device__ __forceinline__ WideCore(const mm67_multistage_params &t, uint32_t thread)
        : WideCore::WarpTiles(thread)
    {
        const typename WideCore::Place element = {this->lane / 4, this->lane % 4};
        this->aim(t, by_matrices(WM, t.a.k_major) ? this->matrix_row(true, true) : element,
                  by_matrices(WN, t.b.k_major) ? this->matrix_row(false, true) : element);
    }

    template <bool CONSTANT>
    __device__ __forceinline__ void read(int buffer, const char *stage, int, int part,
                                         Layout<CONSTANT> layout)
    {
        const auto a_at = this->fragments_a(stage, layout);
        const auto b_at = this->fragments_b(stage, layout);
#pragma unroll
        for (int i = 0; i < WM / 16; i++) {
            if (by_matrices(WM, layout.a))
                load_matrices(as<uint32_t[4]>(a[buffer][i]), a_at(16 * i, PART * part), false);
#pragma unroll
            for (int e = 0; !by_matrices(WM, layout.a) && e < PART / 2; e++)
                a[buffer][i][e] = *a_at(16 * i + e % 2 * 8, PART * part + e / 2 * 4);
        }
#pragma unroll
        for (int j = 0; j < WN / 8; j++) {
            if (by_matrices(WN, layout.b) && j % 2 == 0)
                load_matrices(as<uint32_t[4]>(b[buffer][j]), b_at(8 * j, PART * part), false);
#pragma unroll
            for (int e = 0; !by_matrices(WN, layout.b) && e < PART / 4; e++)
                b[buffer][j][e] = *b_at(8 * j, PART * part + 4 * e);
        }
    }

    __device__ __forceinline__ void multiply(int buffer)
    {
#pragma unroll
        for (int i = 0; i < WM / 16; i++)
#pragma unroll
            for (int j = 0; j < WN / 8; j++) {
                const T *x = a[buffer][i], *y = b[buffer][j];
                if constexpr (sizeof(Acc) == 8)
                    dmma(this->acc[i][j], {x[0], x[1], x[2], x[3]}, {y[0], y[1]});
                else
                    hmma(this->acc[i][j],
                         {round_to_tf32(x[0]), round_to_tf32(x[1]), round_to_tf32(x[2]),
                          round_to_tf32(x[3])},
                         {round_to_tf32(y[0]), round_to_tf32(y[1])});
            }
    }
};

} // namespace mm67

// Code older than `least` has an empty kernel, which the planner never offers. Before sm_80 loads
// pass through registers, so a large warp tile leaves room for only two blocks.
#define MM67_MMA_KERNEL(name, least, Kind, T, Acc, m, n, k, wm, wn, slices, stages, blocks, share) \
    MM67_KERNEL(mm67_##name, mm67_multistage_params, m / wm * (n / wn) * slices * 32,              \
                blocks - (MM67_CODE_ARCH < 80 && wm * wn >= 32 * 64 && blocks == 3))               \
    {                                                                                              \
        using Core = mm67::Kind<T, Acc, m, n, k, wm, wn, stages, slices>;                          \
        if constexpr (MM67_CODE_ARCH >= least)                                                     \
            mm67::multiply_tile<Core, Core::STAGES * MM67_MMA_STAGE_BYTES(sizeof(T), m, n, k)>(    \
                params);                                                                           \
    }
