// The pass works in place, unless it gates, and is limited by memory. A warp covers 32 vectors of
// 16 bytes along a row, and each thread has four rows in flight. Blocks walk C backwards, since the
// rows that the product wrote last are still in L2. The activations are the library's own, so that
// the two sides of a comparison do equal arithmetic.
#include "bench/pass.h"

#include "kernels/common/epilogue.cuh"

namespace
{

constexpr int lanes = 32, warps = 4, rows_per_thread = 4;
constexpr int rows_per_block = warps * rows_per_thread;

template <typename T, int Width>
struct alignas(sizeof(T) * Width) Vector {
    T at[Width];
};

// The part of a scale or bias that meets one vector of C.
template <typename T, int Width>
__device__ __forceinline__ Vector<T, Width> along_row(const mm67_matrix &x, int64_t vector)
{
    return static_cast<const Vector<T, Width> *>(x.data)[vector];
}

template <typename T, typename Real, int Width>
__device__ __forceinline__ void apply_vectors(const bench_pass &p, const Vector<T, Width> &c,
                                              int64_t row, int64_t vector, Real (&x)[Width])
{
    for (int i = 0; i < Width; i++)
        x[i] = Real(c.at[i]);
    if (p.row_scale.data) {
        const Real factor = Real(static_cast<const T *>(p.row_scale.data)[row % p.c.rows]);
        const auto factors = along_row<T, Width>(p.col_scale, vector);
        for (int i = 0; i < Width; i++)
            x[i] *= factor * Real(factors.at[i]);
    }
    if (p.bias.data && p.bias.rows > 1) {
        const Real term = Real(static_cast<const T *>(p.bias.data)[row % p.c.rows]);
        for (int i = 0; i < Width; i++)
            x[i] += term;
    } else if (p.bias.data && p.bias.cols == 1) {
        for (int i = 0; i < Width; i++)
            x[i] += Real(*static_cast<const T *>(p.bias.data));
    } else if (p.bias.data) {
        const auto terms = along_row<T, Width>(p.bias, vector);
        for (int i = 0; i < Width; i++)
            x[i] += Real(terms.at[i]);
    }
}

template <typename Real, int Width>
__device__ __forceinline__ void activate_all(const bench_pass &p, Real (&x)[Width])
{
    // Unrolled, so that the choice is made once for the whole vector.
#pragma unroll
    for (int32_t which = MM67_ACTIVATION_RELU; which <= MM67_ACTIVATION_SILU; which++) {
        if (which == p.activation) {
#pragma unroll
            for (int i = 0; i < Width; i++)
                x[i] = mm67::activate(which, x[i]);
        }
    }
}

// Halves is 2 for gating, and else 1.
template <typename T, typename Real, int Width, int Halves>
__global__ void __launch_bounds__(lanes *warps) pass_kernel(const bench_pass p, unsigned across)
{
    const unsigned block = gridDim.x - 1 - blockIdx.x;
    const int64_t rows = p.c.rows * p.c.batch, vectors = p.c.cols / Width;
    const int64_t vector = int64_t(block % across) * lanes + threadIdx.x;
    const int64_t first = int64_t(block / across) * rows_per_block + threadIdx.y * rows_per_thread;
    auto *c = static_cast<Vector<T, Width> *>(p.c.data) + first * vectors + vector;
    const auto *sums =
        static_cast<const Vector<T, Width> *>(p.sums.data) + first * Halves * vectors + vector;
    Vector<T, Width> held[rows_per_thread][Halves];

    if (vector >= vectors)
        return;
#pragma unroll
    for (int r = 0; r < rows_per_thread; r++)
        for (int half = 0; half < Halves; half++)
            if (first + r < rows)
                held[r][half] = sums[(r * Halves + half) * vectors];
#pragma unroll
    for (int r = 0; r < rows_per_thread; r++) {
        if (first + r < rows) {
            Real x[Halves][Width];
#pragma unroll
            for (int half = 0; half < Halves; half++)
                apply_vectors(p, held[r][half], first + r, half * vectors + vector, x[half]);
            activate_all(p, x[0]);
            for (int i = 0; i < Width; i++)
                held[r][0].at[i] = T(Halves == 2 ? x[0][i] * x[Halves - 1][i] : x[0][i]);
            c[r * vectors] = held[r][0];
        }
    }
}

template <typename T, typename Real>
bool launch(const bench_pass &p, cudaStream_t stream)
{
    constexpr int wide = 16 / sizeof(T);
    const bool aligned = p.c.cols % wide == 0;
    const auto plain = aligned ? pass_kernel<T, Real, wide, 1> : pass_kernel<T, Real, 1, 1>;
    const auto gating = aligned ? pass_kernel<T, Real, wide, 2> : pass_kernel<T, Real, 1, 2>;
    const auto kernel = p.sums.cols == p.c.cols ? plain : gating;
    const int64_t vectors = aligned ? p.c.cols / wide : p.c.cols;
    auto across = unsigned((vectors + lanes - 1) / lanes);
    const auto down = unsigned((p.c.rows * p.c.batch + rows_per_block - 1) / rows_per_block);
    void *arguments[] = {const_cast<bench_pass *>(&p), &across};

    return cudaLaunchKernel(reinterpret_cast<const void *>(kernel), across * down,
                            dim3(lanes, warps), arguments, 0, stream) == cudaSuccess;
}

} // namespace

bool bench_pass_launch(const bench_pass *pass, void *stream)
{
    const auto on = static_cast<cudaStream_t>(stream);

    switch (pass->c.type) {
    case MM67_BF16:
        return launch<__nv_bfloat16, float>(*pass, on);
    case MM67_F16:
        return launch<__half, float>(*pass, on);
    case MM67_F32:
        return launch<float, float>(*pass, on);
    case MM67_F64:
        return launch<double, double>(*pass, on);
    default:
        return false;
    }
}
