// The pass of pack.h. Adjacent threads write adjacent elements of a row. Where they read down a
// column instead, a block's box is narrow, so that L1 serves the rest of each sector.
#include "kernels/common/entry.cuh"
#include "kernels/passes/number.cuh"

namespace mm67
{

template <typename N>
__device__ __forceinline__ void pack_box(const mm67_pack_params &params, N alpha, N beta,
                                         int64_t first_batch, int64_t first_row, int64_t first_col)
{
    using Real = typename N::Real;
    const mm67_pack_step &p = params.pack;
    const auto for_each = [&](auto f) {
#pragma unroll
        for (int i = 0; i < MM67_PACK_DEPTH; i++) {
            const uint32_t index = i * MM67_PACK_THREADS + threadIdx.x,
                           line = index >> params.col_bits;
            const int64_t batch = first_batch + (line >> params.row_bits),
                          row = first_row + (line & ((1u << params.row_bits) - 1)),
                          col = first_col + (index & ((1u << params.col_bits) - 1));
            if (batch < p.batch && row < p.rows && col < p.cols &&
                MM67_IS_STORED(p.to_structure, row, col))
                f(i, batch, row, col);
        }
    };

    N from[MM67_PACK_DEPTH] = {}, old[MM67_PACK_DEPTH] = {};
    if (!alpha.equals(0))
        for_each([&](int i, int64_t batch, int64_t row, int64_t col) {
            from[i] = value_of<N>(p.from, p.from_structure, batch, row, col);
        });
    if (!beta.equals(0))
        for_each([&](int i, int64_t batch, int64_t row, int64_t col) {
            old[i] = value_of<N>(p.old, p.to_structure, batch, row, col);
        });
    for_each([&](int i, int64_t batch, int64_t row, int64_t col) {
        const N x =
            combine(alpha, from[i], beta, old[i], p.to_structure & MM67_HERMITIAN && row == col);
        char *to = element_of<N>(p.to, batch, row, col);
        x.store(to);
        if (N::IS_COMPLEX && p.expansion)
            (p.expansion > 0 ? N{Real(-x.im), x.re} : N{x.im, Real(-x.re)})
                .store(to + p.to.row_stride / 2 * N::BYTES);
    });
}

template <typename N>
__device__ __forceinline__ void pack(const mm67_pack_params &params)
{
    constexpr int BOX = MM67_PACK_THREADS * MM67_PACK_DEPTH;
    const mm67_pack_step &p = params.pack;
    const int64_t cols = 1 << params.col_bits, rows = 1 << params.row_bits,
                  matrices = BOX >> params.col_bits >> params.row_bits;
    release_next_grid();
    wait_for_prior_grids();
    if (p.gate && *p.gate == 0)
        return;
    const N alpha = p.device_alpha ? N::load(p.device_alpha) : N::of(p.alpha[0], p.alpha[1]);
    const N beta = p.device_beta ? N::load(p.device_beta) : N::of(p.beta[0], p.beta[1]);
#pragma unroll 1
    for (int64_t batch = blockIdx.z * matrices; batch < p.batch; batch += gridDim.z * matrices)
#pragma unroll 1
        for (int64_t row = blockIdx.y * rows; row < p.rows; row += gridDim.y * rows)
            pack_box(params, alpha, beta, batch, row, blockIdx.x * cols);
}

} // namespace mm67

#define KERNEL(name, Real, is_complex)                                                             \
    MM67_KERNEL(mm67_pack_##name, mm67_pack_params, MM67_PACK_THREADS)                             \
    {                                                                                              \
        mm67::pack<mm67::Number<Real, is_complex>>(params);                                        \
    }
KERNEL(8, uint8_t, false)
KERNEL(16, uint16_t, false)
KERNEL(f32, float, false)
KERNEL(f64, double, false)
KERNEL(cf32, float, true)
KERNEL(cf64, double, true)
