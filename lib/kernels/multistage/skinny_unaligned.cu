// F16 and BF16 products with a few rows and a B that 16-byte loads cannot read. Repacking it would
// triple the traffic. So a lane loads single elements, and a warp 32 neighbours.
#include "kernels/multistage/skinny.cuh"

namespace mm67
{

// The threads that have a column lie along k, in a warp, or else each in another warp.
template <typename T, int M, int N, int DEPTH, int WARPS, bool ALONG_K,
          int TN = N / (ALONG_K ? WARPS : 32)>
struct Unaligned
    : SkinnyCore<T, M, N, TN, ALONG_K ? 32 : 1, ALONG_K ? 1 : WARPS, ALONG_K ? 1 : 32> {
    static constexpr int SHARERS = ALONG_K ? 32 : WARPS; // of a column

    // Adds DEPTH of the thread's elements of k at a time, for as long as any are left if RAGGED,
    // and else for as long as all are.
    template <bool RAGGED>
    __device__ __forceinline__ void add(const char *(&a)[M], int64_t a_stride, const char *(&b)[TN],
                                        int64_t b_stride, int &left)
    {
#pragma unroll 1
        for (; left > (RAGGED ? 0 : (DEPTH - 1) * SHARERS); left -= DEPTH * SHARERS) {
            const auto element = [&](const char *line, int64_t stride, int d) {
                return !RAGGED || d * SHARERS < left ? as<T>(line + d * SHARERS * stride) : T(0.0f);
            };
            T y[DEPTH][TN];
#pragma unroll
            for (int i = 0; i < DEPTH * TN; i++)
                y[i / TN][i % TN] = element(b[i % TN], b_stride, i / TN);
#pragma unroll
            for (int i = 0; i < DEPTH * M; i++) {
                const float x = element(a[i % M], a_stride, i / M);
#pragma unroll
                for (int j = 0; j < TN; j++)
                    this->acc[i % M][j] = fma(x, float(y[i / M][j]), this->acc[i % M][j]);
            }
#pragma unroll
            for (const char *&line : a)
                line += DEPTH * SHARERS * a_stride;
#pragma unroll
            for (const char *&line : b)
                line += DEPTH * SHARERS * b_stride;
        }
    }

    __device__ __forceinline__ void accumulate(const mm67_multistage_params &t,
                                               const WorkTile &work)
    {
        const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, k = ALONG_K ? lane : warp;
        this->slice = ALONG_K ? 0 : warp;
        this->col = ALONG_K ? warp * TN : lane;
        const char *a[M], *b[TN];
        this->aim(a, b, t, work, k);

        int left = work.k_count - k;
        if (t.a.k_stride == sizeof(T) && (!ALONG_K || t.b.k_stride == sizeof(T)))
            add<false>(a, sizeof(T), b, ALONG_K ? sizeof(T) : t.b.k_stride, left);
        add<true>(a, t.a.k_stride, b, t.b.k_stride, left);
    }
};

} // namespace mm67

#define KERNEL(name, T, m, n, depth, warps, blocks, along_k, share)                                \
    MM67_KERNEL(mm67_##name, mm67_multistage_params, 32 * warps, blocks)                           \
    {                                                                                              \
        mm67::multiply_skinny<mm67::Unaligned<T, m, n, depth, warps, along_k>>(params);            \
    }
#define KERNELS(f16, bf16, ...)                                                                    \
    KERNEL(f16, __half, __VA_ARGS__) KERNEL(bf16, __nv_bfloat16, __VA_ARGS__)
MM67_SKINNY_UNALIGNED_TILES(KERNELS)
