// Products with a few rows, whose time is that of reading B once.
//
// B goes from global memory straight to registers, with many 16-byte loads in flight, and A's few
// rows come through L1. Elements of 8 or 16 bits need lines that are aligned, and are widened
// there.
#include "kernels/common/mma.cuh"
#include "kernels/multistage/skinny.cuh"

namespace mm67
{

template <typename T>
__device__ __forceinline__ uint4 gather_chunk(const char *from, int64_t stride, int elements)
{
    using Bits = std::conditional_t<sizeof(T) == 1, uint8_t, T>;
    const Vector<Bits> chunk = gather<Bits>(from, stride, elements);
    return as<uint4>(&chunk);
}

// A whole, dense chunk. ONCE is load_chunk's.
template <typename T, bool ALIGNED, bool ONCE = true>
__device__ __forceinline__ uint4 stream(const char *from)
{
    if constexpr (!ALIGNED)
        return gather_chunk<T>(from, sizeof(T), MM67_VECTOR_BYTES / sizeof(T));
    return ONCE ? load_chunk<true>(from) : as<uint4>(from);
}

// Element e of a chunk, in the type of the sums.
template <typename T>
__device__ __forceinline__ auto element_of(const uint4 &chunk, int e)
{
    if constexpr (sizeof(T) == 1) {
        const uint2 pairs = widen_to_f16(T(), as<Vector<uint32_t>>(&chunk).at[e / 4]);
        return float(as<Vector<__half, 4>>(&pairs).at[e % 2 * 2 + e % 4 / 2]);
    } else {
        return std::conditional_t<sizeof(T) == 2, float, T>(as<Vector<T>>(&chunk).at[e]);
    }
}

// B's lines run along k. A warp takes TN of them, and its 512 bytes of DEPTH stretches at a time.
// SLICES warps share each stretch.
template <typename T, int M, int N, int DEPTH, int TN, int SLICES>
struct AlongK : SkinnyCore<T, M, N, TN, 32, SLICES> {
    static constexpr int CHUNK = AlongK::SkinnyCore::CHUNK, STRETCH = 32 * SLICES * CHUNK;

    int lines; // of B that it reads; a dot product would read its one TN times

    __device__ __forceinline__ void add(int i, const uint4 &a, const uint4 (&b)[TN])
    {
#pragma unroll
        for (int e = 0; e < CHUNK; e += std::is_integral_v<T> ? 4 : 1)
#pragma unroll
            for (int j = 0; j < TN; j++) {
                auto &sum = this->acc[i][j];
                if constexpr (std::is_integral_v<T>)
                    sum = __dp4a(as<Vector<int>>(&a).at[e / 4], as<Vector<int>>(&b[j]).at[e / 4],
                                 sum);
                else
                    sum = fma(element_of<T>(a, e), element_of<T>(b[j], e), sum);
            }
    }

    // Adds the lane's dense chunks that start less than `length` elements after its first.
    template <bool ALIGNED>
    __device__ __forceinline__ void add_stretches(const char *const (&a)[M],
                                                  const char *const (&b)[TN], int length)
    {
#pragma unroll 1
        for (int k = 0; k < length; k += DEPTH * STRETCH) {
            const auto at = [&](const char *line, int d) {
                return &as<char>(&as<T>(line) + k + d * STRETCH);
            };
            uint4 chunks[DEPTH][TN] = {};
#pragma unroll
            for (int d = 0; d < DEPTH; d++)
#pragma unroll
                for (int j = 0; j < TN; j++)
                    if (j < lines && k + d * STRETCH < length)
                        chunks[d][j] = stream<T, ALIGNED>(at(b[j], d));
#pragma unroll
            for (int d = 0; d < DEPTH; d++)
#pragma unroll
                for (int i = 0; i < M; i++)
                    add(i,
                        k + d * STRETCH < length ? stream<T, ALIGNED, false>(at(a[i], d)) : uint4{},
                        chunks[d]);
        }
    }

    __device__ __forceinline__ void accumulate(const mm67_multistage_params &t,
                                               const WorkTile &work)
    {
        this->slice = threadIdx.x / 32 % SLICES;
        this->col = threadIdx.x / 32 / SLICES * TN;
        lines = TN == N ? inside(t.b.extent, work.corner.col, N) : TN;
        const int lane_k = threadIdx.x % (32 * SLICES) * CHUNK;
        const char *a[M], *b[TN];
        this->aim(a, b, t, work, lane_k);

        int k = work.k_count / CHUNK * CHUNK;
        if (t.a.k_major && t.b.k_major && t.a.aligned && t.b.aligned)
            add_stretches<true>(a, b, k - lane_k);
        else if (sizeof(T) >= 4 && t.a.k_major && t.b.k_major && t.a.dense && t.b.dense)
            add_stretches<false>(a, b, k - lane_k);
        else
            k = 0;
#pragma unroll 1
        for (; k + lane_k < work.k_count; k += STRETCH) {
            const int elements = work.k_count - k - lane_k;
            uint4 chunks[TN];
#pragma unroll
            for (int j = 0; j < TN; j++)
                chunks[j] = gather_chunk<T>(b[j] + k * t.b.k_stride, t.b.k_stride, elements);
#pragma unroll
            for (int i = 0; i < M; i++)
                add(i, gather_chunk<T>(a[i] + k * t.a.k_stride, t.a.k_stride, elements), chunks);
        }
    }
};

// B's lines run along n. A block reads N elements of each, DEPTH lines to a thread at a time.
template <typename T, int M, int N, int DEPTH, int WARPS, int TN = MM67_VECTOR_BYTES / sizeof(T)>
struct AlongN : SkinnyCore<T, M, N, TN, 32 / (N / TN), WARPS> {
    static constexpr int LINES = 32 * WARPS / (N / TN); // that the block reads with one load each

    const char *a[M], *b[1];
    int left, cols; // of k and of B, from the thread's next chunk

    // Adds the thread's lines, COUNT at a time.
    template <int COUNT, typename Load>
    __device__ __forceinline__ void add_lines(const mm67_multistage_params &t, Load load)
    {
#pragma unroll 1
        for (; left > 0; left -= COUNT * LINES) {
            uint4 chunks[COUNT] = {};
            T x[COUNT][M];
#pragma unroll
            for (int d = 0; d < COUNT; d++, b[0] = pinned(b[0] + LINES * t.b.k_stride))
                if (d * LINES < left)
                    chunks[d] = load(b[0]);
#pragma unroll
            for (int i = 0; i < COUNT * M; i++) {
                x[i / M][i % M] = i / M * LINES < left ? as<T>(a[i % M]) : T(0.0f);
                a[i % M] = pinned(a[i % M] + LINES * t.a.k_stride);
            }
            keep_order(); // or a sum would wait for its load before the last had started
#pragma unroll
            for (uint4 &words : chunks) // or each would be copied into doubles as it came
                words = {pinned(words.x), pinned(words.y), pinned(words.z), pinned(words.w)};
#pragma unroll
            for (int i = 0; i < COUNT * M; i++)
#pragma unroll
                for (int j = 0; j < TN; j++)
                    this->acc[i % M][j] = fma(typename AlongN::Real(x[i / M][i % M]),
                                              element_of<T>(chunks[i / M], j), this->acc[i % M][j]);
        }
    }

    __device__ __forceinline__ void accumulate(const mm67_multistage_params &t,
                                               const WorkTile &work)
    {
        const int k = threadIdx.x / (N / TN), side = inside(t.b.extent, work.corner.col, N);
        this->slice = threadIdx.x / 32;
        this->col = threadIdx.x % (N / TN) * TN;
        this->aim(a, b, t, work, k);
        cols = side - this->col;
        left = cols > 0 ? work.k_count - k : 0;
        if (t.b.aligned && !t.b.k_major && side % TN == 0)
            add_lines<DEPTH>(t, [](const char *from) { return stream<T, true>(from); });
        else
            add_lines<4>(
                t, [&](const char *from) { return gather_chunk<T>(from, t.b.x_stride, cols); });
    }
};

using F64 = double;
using F32 = float;
using F16 = __half;
using BF16 = __nv_bfloat16;
using F8E4M3 = __nv_fp8_e4m3;
using F8E5M2 = __nv_fp8_e5m2;
using I8 = int8_t;

} // namespace mm67

#define ALONG_K(name, T, m, n, depth, warps, slices, blocks, efficiency)                           \
    MM67_KERNEL(mm67_##name, mm67_multistage_params, 32 * warps, blocks)                           \
    {                                                                                              \
        if constexpr (sizeof(mm67::T) > 1 || MM67_CODE_ARCH >= 75)                                 \
            mm67::multiply_skinny<mm67::AlongK<mm67::T, m, n, depth, n * slices / warps, slices>>( \
                params);                                                                           \
    }
#define ALONG_N(name, T, m, n, depth, warps, blocks, efficiency)                                   \
    MM67_KERNEL(mm67_##name, mm67_multistage_params, 32 * warps, blocks)                           \
    {                                                                                              \
        mm67::multiply_skinny<mm67::AlongN<mm67::T, m, n, depth, warps>>(params);                  \
    }
MM67_SKINNY_K_TILES(ALONG_K)
MM67_SKINNY_N_TILES(ALONG_N)
