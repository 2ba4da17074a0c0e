// From a finished sum to an element of C. Every family goes through `finish`, whose roundings are
// all explicit, so that equal sums give equal bits whichever kernel made them.
#pragma once

#include "base/problem.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace mm67
{

__device__ __forceinline__ int64_t offset_of(const mm67_operand &x, int64_t batch, int64_t row,
                                             int64_t col)
{
    return batch * x.batch_stride + row * x.row_stride + col * x.col_stride;
}

// Where a matrix of the batch starts, given its elements' size in bytes. The grid before may write
// an array of pointers, and the scalars below, so these come after wait_for_prior_grids().
__device__ __forceinline__ char *matrix_of(const mm67_operand &x, int64_t batch, int size)
{
    const int64_t index = batch * x.batch_stride;
    return x.memory == MM67_MEMORY_POINTERS ? static_cast<char **>(x.data)[index] + x.offset * size
                                            : static_cast<char *>(x.data) + index * size;
}

template <typename Element>
__device__ __forceinline__ Element *address_of(const mm67_operand &x, int64_t batch, int64_t row,
                                               int64_t col)
{
    return reinterpret_cast<Element *>(matrix_of(x, batch, sizeof(Element))) +
           offset_of(x, 0, row, col);
}

// One matrix of a batch of Real or of 16-bit elements, as an operand that is strided.
template <typename Real>
__device__ __forceinline__ mm67_operand one_of(const mm67_operand &x, int64_t batch)
{
    const bool is_real = sizeof(Real) == 8 || x.type == MM67_F32;
    return {matrix_of(x, batch, is_real ? sizeof(Real) : 2), x.row_stride, x.col_stride, 0, x.type};
}

// What beta multiplies.
__device__ __forceinline__ const mm67_operand &addend_of(const mm67_problem &p)
{
    return p.addend.data ? p.addend : p.c;
}

// If it is 0, as one on the device may be, the sums and scales count as 0 whatever they hold.
template <typename Real>
__device__ __forceinline__ Real alpha_of(const mm67_problem &p)
{
    return p.device_alpha ? *static_cast<const Real *>(p.device_alpha) : Real(p.alpha);
}

// If it is 0, the addend is not read.
template <typename Real>
__device__ __forceinline__ Real beta_of(const mm67_problem &p)
{
    return p.device_beta ? *static_cast<const Real *>(p.device_beta) : Real(p.beta);
}

// The value of an F16 or a BF16.
__device__ __forceinline__ float widen(mm67_type type, uint16_t bits)
{
    return type == MM67_F16 ? __half2float(__ushort_as_half(bits))
                            : __uint_as_float(uint32_t(bits) << 16);
}

// One element of C, a scale or a bias, in the arithmetic's type.
template <typename Real>
__device__ __forceinline__ Real load_element(const mm67_operand &x, int64_t offset)
{
    if (sizeof(Real) == 8 || x.type == MM67_F32)
        return static_cast<const Real *>(x.data)[offset];
    return widen(x.type, static_cast<const uint16_t *>(x.data)[offset]);
}

__device__ __forceinline__ void store_element(const mm67_operand &c, int64_t offset, float value)
{
    if (c.type == MM67_F32)
        static_cast<float *>(c.data)[offset] = value;
    else if (c.type == MM67_F16)
        static_cast<__half *>(c.data)[offset] = __float2half_rn(value);
    else
        static_cast<__nv_bfloat16 *>(c.data)[offset] = __float2bfloat16_rn(value);
}

__device__ __forceinline__ void store_element(const mm67_operand &c, int64_t offset, double value)
{
    static_cast<double *>(c.data)[offset] = value;
}

// A product and a sum that the compiler may not contract into one multiply-add.
__device__ __forceinline__ float multiply(float a, float b)
{
    return __fmul_rn(a, b);
}

__device__ __forceinline__ double multiply(double a, double b)
{
    return __dmul_rn(a, b);
}

__device__ __forceinline__ float add(float a, float b)
{
    return __fadd_rn(a, b);
}

__device__ __forceinline__ double add(double a, double b)
{
    return __dadd_rn(a, b);
}

template <typename Real>
__device__ __forceinline__ Real times_alpha(Real sum, Real alpha)
{
    return alpha == 0 ? Real(0) : multiply(sum, alpha);
}

// Single instructions, each good to 2 ulp.
__device__ __forceinline__ float power_of_2(float x)
{
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

__device__ __forceinline__ float reciprocal(float x)
{
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

// 1 / (1 + 2^t)
__device__ __forceinline__ float logistic2(float t)
{
    return reciprocal(add(power_of_2(t), 1.0f));
}

__device__ __forceinline__ double logistic2(double t)
{
    return 1 / (1 + exp2(t));
}

// The normal distribution's tail beyond |x| is t 2^(P(t) - x^2 log2(e) / 2), where t is
// 1 / (1 + 0.35 |x|) and P is a minimax fit, good to 7.3e-8 of the tail until that underflows. It
// takes a third of erfcf's instructions and registers.
__device__ __forceinline__ float normal_cdf(float x)
{
    constexpr float fit[] = {0.219358146f, -1.05628836f,   1.88005292f,   -1.30669582f,
                             0.107606575f, -0.0852902681f, 0.0833295733f, 0.557044208f,
                             1.4411279f,   -2.84024477f};
    const float t = reciprocal(fmaf(fabsf(x), 0.35f, 1));
    float exponent = fit[0];
#pragma unroll
    for (int i = 1; i < 10; i++)
        exponent = fmaf(exponent, t, fit[i]);
    const float tail = multiply(t, power_of_2(fmaf(multiply(x, -0.72134752f), x, exponent)));
    return x < 0 ? tail : add(1.0f, -tail);
}

__device__ __forceinline__ double normal_cdf(double x)
{
    return 0.5 * erfc(x * -0.7071067811865476);
}

// The tanh GELU is written as x / (1 + e^(-2u)), since 1 + tanh(u) cancels for negative x.
template <typename Real>
__device__ __forceinline__ Real activate(int32_t activation, Real x)
{
    constexpr double log2_e = 1.4426950408889634;
    constexpr double gelu_slope = -2 * 0.7978845608028654 * log2_e; // -2 sqrt(2 / pi) log2(e)
    switch (activation) {
    case MM67_ACTIVATION_RELU:
        return x < 0 ? Real(0) : x; // keeps NaN, which fmax would drop
    case MM67_ACTIVATION_GELU:
        return multiply(x, normal_cdf(x));
    case MM67_ACTIVATION_GELU_TANH: {
        const Real slope = fma(multiply(x, x), Real(0.044715 * gelu_slope), Real(gelu_slope));
        return multiply(x, logistic2(multiply(x, slope)));
    }
    case MM67_ACTIVATION_SILU:
        return multiply(x, logistic2(multiply(x, Real(-log2_e))));
    default:
        return x;
    }
}

// An element of a gated C, from its two finished sums.
template <typename Real>
__device__ __forceinline__ Real gated(int32_t activation, Real gate, Real up)
{
    return multiply(activate(activation, gate), up);
}

#ifdef MM67_USER_EPILOGUE
// The user's function, which counts as the caller does. `transposed` is p.transposed.
template <typename Real>
__device__ __forceinline__ Real call_user(const mm67_problem &p, bool transposed, Real x,
                                          int64_t batch, int64_t row, int64_t col)
{
    constexpr uint32_t types = MM67_EPILOGUE_TYPES;
    if constexpr ((types & (sizeof(Real) == 8 ? MM67_EPILOGUE_F64 : ~MM67_EPILOGUE_F64)) != 0)
        x = mm67_epilogue(x, p.user.first_row + (transposed ? col : row),
                          p.user.first_col + (transposed ? row : col), p.user.first_batch + batch,
                          p.user.data);
    return x;
}
#endif

// A sum with alpha, the scales and the bias.
template <typename Real>
__device__ __forceinline__ Real scaled(const mm67_problem &p, Real sum, int64_t batch, int64_t row,
                                       int64_t col)
{
    const auto element_or = [&](const mm67_operand &x, Real neutral) {
        return x.data ? load_element<Real>(x, offset_of(x, batch, row, col)) : neutral;
    };
    const Real alpha = alpha_of<Real>(p), bias = element_or(p.bias, -Real(0));
    const Real x = multiply(sum, multiply(alpha, element_or(p.row_scale, 1)));
    return alpha == 0 ? add(Real(0), bias) : fma(x, element_or(p.col_scale, 1), bias);
}

// The value of C's element (row, col), not yet rounded to C's type. Real is double for F64 and
// float otherwise. With MM67_IS_LINEAR this is times_alpha, then fma(beta, c, that) if
// beta is not 0; a kernel's vectorised path must do exactly that.
template <typename Real>
__device__ __forceinline__ Real finish(const mm67_problem &p, Real sum, int64_t batch, int64_t row,
                                       int64_t col)
{
    const Real beta = beta_of<Real>(p);
    Real x = scaled(p, sum, batch, row, col);
    if (beta != 0) {
        const mm67_operand old = one_of<Real>(addend_of(p), batch);
        x = fma(beta, load_element<Real>(old, offset_of(old, 0, row, col)), x);
    }
    x = activate(p.activation, x);
#ifdef MM67_USER_EPILOGUE
    if (p.user.kernels)
        x = call_user(p, p.transposed, x, batch, row, col);
#endif
    return x;
}

// Finishes and stores one element. This is some hundred instructions: call it from a rolled loop.
template <typename Real>
__device__ __forceinline__ void finish_and_store(const mm67_problem &p, Real sum, int64_t batch,
                                                 int64_t row, int64_t col)
{
    const Real x = finish(p, sum, batch, row, col);
    store_element(one_of<Real>(p.c, batch), offset_of(p.c, 0, row, col), x);
}

// An I8 product: exact and wrapping into I32, or through FP32 into a floating-point C.
__device__ __forceinline__ void finish_and_store(const mm67_problem &p, int32_t sum, int64_t batch,
                                                 int64_t row, int64_t col)
{
    if (p.c.type != MM67_I32)
        return finish_and_store(p, float(sum), batch, row, col);
    *address_of<uint32_t>(p.c, batch, row, col) =
        uint32_t(sum) + (p.beta != 0 ? *address_of<uint32_t>(addend_of(p), batch, row, col) : 0);
}

} // namespace mm67
