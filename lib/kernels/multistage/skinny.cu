// F32 and F64 products with a few rows, whose time is that of reading B once.
//
// B goes from global memory straight to registers, with many 16-byte loads in flight, and A's few
// rows come through L1.
#include "kernels/multistage/skinny.cuh"

namespace mm67
{

// A whole, dense chunk of B.
template <typename T, bool ALIGNED>
__device__ __forceinline__ Vector<T> stream(const char *from)
{
    if constexpr (!ALIGNED)
        return gather<T>(from, sizeof(T), MM67_VECTOR_BYTES / sizeof(T));
    const uint4 chunk = load_chunk<true>(from);
    return as<Vector<T>>(&chunk);
}

// B's lines run along k. A warp takes TN of them, and reads DEPTH stretches of 512 bytes at a time.
template <typename T, int M, int N, int DEPTH, int TN>
struct AlongK : SkinnyCore<T, M, N, TN, 32, 1> {
    static constexpr int CHUNK = AlongK::SkinnyCore::CHUNK, STRETCH = 32 * CHUNK;

    __device__ __forceinline__ void add(int i, const Vector<T> &a, const Vector<T> (&b)[TN])
    {
#pragma unroll
        for (int e = 0; e < CHUNK; e++)
#pragma unroll
            for (int j = 0; j < TN; j++)
                this->acc[i][j] = fma(a.at[e], b[j].at[e], this->acc[i][j]);
    }

    // Adds dense stretches for as long as DEPTH whole ones are left.
    template <bool ALIGNED>
    __device__ __forceinline__ void add_stretches(const char *const (&a)[M],
                                                  const char *const (&b)[TN], int &k, int k_count)
    {
#pragma unroll 1
        for (; k + DEPTH * STRETCH <= k_count; k += DEPTH * STRETCH) {
            const auto at = [&](const char *line, int d) {
                return &as<char>(&as<T>(line) + k + d * STRETCH);
            };
            Vector<T> chunks[DEPTH][TN];
#pragma unroll
            for (int d = 0; d < DEPTH; d++)
#pragma unroll
                for (int j = 0; j < TN; j++)
                    chunks[d][j] = stream<T, ALIGNED>(at(b[j], d));
#pragma unroll
            for (int d = 0; d < DEPTH; d++)
#pragma unroll
                for (int i = 0; i < M; i++)
                    add(i,
                        ALIGNED ? Vector<T>(as<Vector<T>>(at(a[i], d)))
                                : stream<T, false>(at(a[i], d)),
                        chunks[d]);
        }
    }

    __device__ __forceinline__ void accumulate(const mm67_multistage_params &t,
                                               const WorkTile &work)
    {
        this->slice = 0;
        this->col = threadIdx.x / 32 * TN;
        const int lane_k = threadIdx.x % 32 * CHUNK;
        const char *a[M], *b[TN];
        this->aim(a, b, t, work, lane_k);

        int k = 0;
        if (t.a.k_major && t.b.k_major && t.a.aligned && t.b.aligned)
            add_stretches<true>(a, b, k, work.k_count);
        else if (t.a.k_major && t.b.k_major && t.a.dense && t.b.dense)
            add_stretches<false>(a, b, k, work.k_count);
#pragma unroll 1
        for (; k < work.k_count; k += STRETCH) {
            const int elements = work.k_count - k - lane_k;
            Vector<T> chunks[TN];
#pragma unroll
            for (int j = 0; j < TN; j++)
                chunks[j] = gather<T>(b[j] + k * t.b.k_stride, t.b.k_stride, elements);
#pragma unroll
            for (int i = 0; i < M; i++)
                add(i, gather<T>(a[i] + k * t.a.k_stride, t.a.k_stride, elements), chunks);
        }
    }
};

// B's lines run along n. A block reads N elements of each, DEPTH lines to a thread at a time.
template <typename T, int M, int N, int DEPTH, int WARPS, int TN = MM67_VECTOR_BYTES / sizeof(T)>
struct AlongN : SkinnyCore<T, M, N, TN, 32 / (N / TN), WARPS> {
    static constexpr int LINES = 32 * WARPS / (N / TN); // that the block reads with one load each

    // Adds COUNT lines to a thread's accumulators, for as long as so many are left.
    template <int COUNT, typename Load>
    __device__ __forceinline__ void add_lines(const mm67_multistage_params &t,
                                              const char *const (&a)[M], const char *b, int &k,
                                              int k_count, Load load)
    {
#pragma unroll 1
        for (; k + (COUNT - 1) * LINES < k_count; k += COUNT * LINES) {
            Vector<T> chunks[COUNT];
#pragma unroll
            for (int d = 0; d < COUNT; d++)
                chunks[d] = load(b + (k + d * LINES) * t.b.k_stride);
#pragma unroll
            for (int d = 0; d < COUNT; d++)
#pragma unroll
                for (int i = 0; i < M; i++) {
                    const T x = as<T>(a[i] + (k + d * LINES) * t.a.k_stride);
#pragma unroll
                    for (int j = 0; j < TN; j++)
                        this->acc[i][j] = fma(x, chunks[d].at[j], this->acc[i][j]);
                }
        }
    }

    __device__ __forceinline__ void accumulate(const mm67_multistage_params &t,
                                               const WorkTile &work)
    {
        this->slice = threadIdx.x / 32;
        this->col = threadIdx.x % (N / TN) * TN;
        const int cols = inside(t.b.extent, work.corner.col, N);
        const char *a[M];
#pragma unroll
        for (int i = 0; i < M; i++)
            a[i] = address_in(t.a, work, work.corner.row + i, 0);
        const char *b =
            address_in(t.b, work, work.corner.col + (this->col < cols ? this->col : 0), 0);

        int k = threadIdx.x / (N / TN);
        const auto ragged = [&](const char *from) {
            return gather<T>(from, t.b.x_stride, cols - this->col);
        };
        if (t.b.aligned && !t.b.k_major && cols % TN == 0)
            add_lines<DEPTH>(t, a, b, k, work.k_count,
                             [](const char *from) { return stream<T, true>(from); });
        add_lines<4>(t, a, b, k, work.k_count, ragged);
        add_lines<1>(t, a, b, k, work.k_count, ragged);
    }
};

} // namespace mm67

#define ALONG_K(name, T, m, n, depth, warps, blocks, efficiency)                                   \
    MM67_KERNEL(mm67_##name, mm67_multistage_params, 32 * warps, blocks)                           \
    {                                                                                              \
        mm67::multiply_skinny<mm67::AlongK<T, m, n, depth, n / warps>>(params);                    \
    }
#define ALONG_N(name, T, m, n, depth, warps, blocks, efficiency)                                   \
    MM67_KERNEL(mm67_##name, mm67_multistage_params, 32 * warps, blocks)                           \
    {                                                                                              \
        mm67::multiply_skinny<mm67::AlongN<T, m, n, depth, warps>>(params);                        \
    }
MM67_SKINNY_K_TILES(ALONG_K)
MM67_SKINNY_N_TILES(ALONG_N)
