// The cores that multiply with mma.sync. Each warp keeps WM x WN accumulators in blocks of 16 x 8.
//
// Tiles lie in shared memory as they do in global memory, in swizzled lines along k or along x.
// Only the addresses of a fragment, and ldmatrix's transposing, depend on which.
#pragma once

#include "kernels/common/mma.cuh"
#include "kernels/multistage/pipeline.cuh"

#include <type_traits>

namespace mm67
{

// What the two cores share. Before sm_80 there is no cp.async, and two stages.
template <typename T, typename Acc, int M, int N, int K, int WM, int WN, int STAGE_COUNT>
struct WarpTiles {
    using Element = T;
    using Real = Acc;
    static constexpr bool ASYNC = MM67_CODE_ARCH >= 80;
    static constexpr int BM = M, BN = N, BK = K, SLICES = 1, STAGES = ASYNC ? STAGE_COUNT : 2;
    static constexpr int THREADS = BM / WM * (BN / WN) * 32, ACC_PAD = 8, ROUNDS = 1;
    static constexpr bool STREAMLINED = BM * BN * sizeof(T) >= 128 * 128 * 2,
                          STORES_DIRECTLY = sizeof(T) == 8;

    template <int EXTENT>
    using Tile = SwizzledTile<T, EXTENT, BK, sizeof(T) == 8 ? 32 : 16>;
    template <int EXTENT, typename Place = Cursor<T, EXTENT, BK, THREADS>>
    using Loader = std::conditional_t<ASYNC, AsyncLoader<T, Tile<EXTENT>, Place>,
                                      StagedLoader<T, Tile<EXTENT>, Place>>;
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
    int lane, row, col;        // the last two are the warp's

    __device__ __forceinline__ explicit WarpTiles(uint32_t thread)
        : lane(thread % 32), row(thread / 32 / (BN / WN) * WM), col(thread / 32 % (BN / WN) * WN)
    {
    }

    // Sets the lane's first fragments, from the warp's corner.
    __device__ __forceinline__ void aim(const mm67_multistage_params &t, int a_x, int a_k, int b_x,
                                        int b_k)
    {
        place_a = pinned(Tile<BM>::offset(t.a.k_major, row + a_x, a_k));
        place_b = pinned(Tile<BN>::offset(t.b.k_major, col + b_x, b_k));
    }

    template <typename F>
    __device__ __forceinline__ void for_each_run(F f) const
    {
#pragma unroll
        for (int i = 0; i < WM / 8; i++)
#pragma unroll
            for (int j = 0; j < WN / 8; j++) {
                const Acc *pair = &acc[i / 2][j][i % 2 * 2];
                f(0, row + 8 * i + lane / 4, col + 8 * j + lane % 4 * 2,
                  Vector<Acc, 2>{{pair[0], pair[1]}});
            }
    }
};

// F16 or BF16, summed in FP32. A part is 16 of k.
template <typename T, int M, int N, int K, int WM, int WN, int STAGES>
struct HmmaCore : WarpTiles<T, float, M, N, K, WM, WN, STAGES> {
    static constexpr int PARTS = K / 16;

    uint32_t a[2][WM / 16][4] = {}, b[2][WN / 16][4] = {};

    // Of the four matrices in a 16 x 16 block, A's run down x first and B's along k first.
    __device__ __forceinline__ HmmaCore(const mm67_multistage_params &t, uint32_t thread)
        : HmmaCore::WarpTiles(thread)
    {
        const int line = thread % 8, first = thread & 8, second = (thread & 16) / 2;
        const int a_x = t.a.k_major ? line : 0, b_x = t.b.k_major ? line : 0;
        this->aim(t, first + a_x, second + line - a_x, second + b_x, first + line - b_x);
    }

    template <bool CONSTANT>
    __device__ __forceinline__ void read(int buffer, const char *stage, int, int part,
                                         Layout<CONSTANT> layout)
    {
        const auto a_at = this->fragments_a(stage, layout);
        const auto b_at = this->fragments_b(stage, layout);
#pragma unroll
        for (int i = 0; i < WM / 16; i++)
            load_matrices(a[buffer][i], a_at(16 * i, 16 * part), !layout.a);
#pragma unroll
        for (int j = 0; j < WN / 16; j++)
            load_matrices(b[buffer][j], b_at(16 * j, 16 * part), !layout.b);
    }

    __device__ __forceinline__ void multiply(int buffer)
    {
#pragma unroll
        for (int k = 0; k < 16; k += HMMA_K)
#pragma unroll
            for (int n = 0; n < WM / 16 * (WN / 8); n++) {
                const int i = n / (WN / 8), j = i % 2 ? WN / 8 - 1 - n % (WN / 8) : n % (WN / 8);
                hmma(T(), this->acc[i][j], &a[buffer][i][k / 4],
                     &b[buffer][j / 2][j % 2 * 2 + k / 8]);
            }
    }
};

// F64. A part is 8 of k.
template <int M, int N, int K, int WM, int WN, int STAGES>
struct DmmaCore : WarpTiles<double, double, M, N, K, WM, WN, STAGES> {
    static constexpr int PART = 8, PARTS = K / PART;

    double a[2][WM / 16][PART / 2] = {}, b[2][WN / 8][PART / 4] = {};

    __device__ __forceinline__ DmmaCore(const mm67_multistage_params &t, uint32_t thread)
        : DmmaCore::WarpTiles(thread)
    {
        this->aim(t, this->lane / 4, this->lane % 4, this->lane / 4, this->lane % 4);
    }

    template <bool CONSTANT>
    __device__ __forceinline__ void read(int buffer, const char *stage, int, int part,
                                         Layout<CONSTANT> layout)
    {
        const auto a_at = this->fragments_a(stage, layout);
        const auto b_at = this->fragments_b(stage, layout);
#pragma unroll
        for (int i = 0; i < WM / 16; i++)
#pragma unroll
            for (int e = 0; e < PART / 2; e++)
                a[buffer][i][e] = *a_at(16 * i + e % 2 * 8, PART * part + e / 2 * 4);
#pragma unroll
        for (int j = 0; j < WN / 8; j++)
#pragma unroll
            for (int e = 0; e < PART / 4; e++)
                b[buffer][j][e] = *b_at(8 * j, PART * part + 4 * e);
    }

    __device__ __forceinline__ void multiply(int buffer)
    {
#pragma unroll
        for (int i = 0; i < WM / 16; i++)
#pragma unroll
            for (int j = 0; j < WN / 8; j++)
                dmma(this->acc[i][j], a[buffer][i], b[buffer][j]);
    }
};

} // namespace mm67

// Code older than `least` has an empty kernel, which the planner never offers.
#define MM67_MMA_KERNEL(name, least, blocks, threads, ...)                                         \
    MM67_KERNEL(mm67_##name, mm67_multistage_params, threads, blocks)                              \
    {                                                                                              \
        if constexpr (MM67_CODE_ARCH >= least) {                                                   \
            using Core = __VA_ARGS__;                                                              \
            constexpr int stage =                                                                  \
                MM67_MMA_STAGE_BYTES(sizeof(Core::Element), Core::BM, Core::BN, Core::BK);         \
            mm67::multiply_tile<Core, Core::STAGES * stage>(params);                               \
        }                                                                                          \
    }
