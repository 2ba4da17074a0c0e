// FP8 with block scales, on the tensor cores of sm_75 and later.
//
// The tiling is that of mma.cuh. Each part, 32 of k, is summed from zero and then added to the
// accumulators times its two scales, so that no second set of accumulators is needed and every tile
// gives the same bits. A lane fetches the scales of one row in 32 a k block ahead, and shuffles
// bring them to the lanes that hold that row.
#include "kernels/multistage/mma.cuh"

namespace mm67
{

template <typename T, typename Acc, int M, int N, int K, int WM, int WN, int STAGES, int SLICES>
struct ScaledCore : PackedCore<T, Acc, M, N, K, WM, WN, STAGES, SLICES> {
    using Base = PackedCore<T, Acc, M, N, K, WM, WN, STAGES, SLICES>;
    static_assert(MM67_SCALE_BLOCK % N == 0 && MM67_SCALE_BLOCK % K == 0, "one scale of B");
    static constexpr int FETCHED = (WM + 31) / 32;

    const mm67_problem &p;
    const float *a_scales[FETCHED], *b_scales; // of the first k block
    float next_a[FETCHED], next_b;
    int next_k;
    float scales[WM / 8] = {};
    int k_left;         // from the warp's slice of the k block that is being read
    bool has_k[2] = {}; // a part past k's end holds zeros, which an infinite scale would make NaN

    __device__ __forceinline__ ScaledCore(const mm67_multistage_params &t, uint32_t thread)
        : Base(t, thread), p(t.problem)
    {
    }

    __device__ __forceinline__ void start(const WorkTile &work)
    {
        const Corner &at = work.corner;
#pragma unroll
        for (int i = 0; i < FETCHED; i++)
            a_scales[i] = static_cast<const float *>(p.a_scale.data) +
                          offset_of(p.a_scale, at.batch,
                                    min(at.row + this->row + 32 * i + this->lane % WM, p.m - 1), 0);
        b_scales = static_cast<const float *>(p.b_scale.data) +
                   offset_of(p.b_scale, at.batch, 0, at.col / MM67_SCALE_BLOCK);
        next_k = work.k_begin;
        k_left = work.k_count - this->slice * (K / SLICES);
        fetch_scales();
    }

    __device__ __forceinline__ void fetch_scales()
    {
        const uint32_t block = uint32_t(min(next_k, int(p.k) - 1)) / MM67_SCALE_BLOCK;
#pragma unroll
        for (int i = 0; i < FETCHED; i++)
            next_a[i] = p.a_scale.data ? a_scales[i][block * p.a_scale.col_stride] : 1;
        next_b = p.b_scale.data ? b_scales[block * p.b_scale.row_stride] : 1;
        next_k += K;
    }

    // A k block's first part is multiplied just after its second is read.
    template <bool CONSTANT>
    __device__ __forceinline__ void read(int buffer, const char *stage, int round, int part,
                                         Layout<CONSTANT> layout)
    {
        Base::read(buffer, stage, round, part, layout);
        has_k[buffer] = k_left > part * Base::PART;
        if (part == Base::PARTS - 1)
            k_left -= K;
        if (part != 1)
            return;
#pragma unroll
        for (int i = 0; i < WM / 8; i++)
            scales[i] = __shfl_sync(~0u, next_a[i / 4] * next_b, this->row_of(i) % 32);
        fetch_scales();
    }

    __device__ __forceinline__ void multiply(int buffer)
    {
#pragma unroll
        for (int n = 0; n < WM / 16 * (WN / 8); n++) {
            const int i = n / (WN / 8), j = n % (WN / 8);
            float sums[4] = {-0.0f, -0.0f, -0.0f, -0.0f}; // to which adding is no work
#pragma unroll
            for (int k = 0; k < Base::PART; k += Base::STEP)
                hmma(T(), sums, &this->a[buffer][i][4 * k / Base::PART],
                     &this->b[buffer][j / 2][j % 2 * 2 + 2 * k / Base::PART]);
#pragma unroll
            for (int e = 0; e < 4; e++)
                this->acc[i][j][e] =
                    fmaf(sums[e], has_k[buffer] ? scales[2 * i + e / 2] : 0, this->acc[i][j][e]);
        }
    }
};

template <typename T, typename Acc, int M, int N, int K, int WM, int WN, int STAGES, int SLICES>
__device__ __forceinline__ void
start_core(ScaledCore<T, Acc, M, N, K, WM, WN, STAGES, SLICES> &core, const WorkTile &work)
{
    core.start(work);
}

} // namespace mm67

#define KERNEL(e4m3, e5m2, ...)                                                                    \
    MM67_MMA_KERNEL(e4m3, 75, ScaledCore, __nv_fp8_e4m3, float, __VA_ARGS__)                       \
    MM67_MMA_KERNEL(e5m2, 75, ScaledCore, __nv_fp8_e5m2, float, __VA_ARGS__)
MM67_SCALED_TILES(KERNEL)
