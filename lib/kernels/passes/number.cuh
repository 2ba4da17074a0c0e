// A real or a complex number, so that a pass is written once for the four precisions.
#pragma once

#include "kernels/common/epilogue.cuh"
#include "kernels/passes/pack.h"

namespace mm67
{

// `im` of a real one stays 0, and the compiler drops it.
template <typename Part, bool COMPLEX>
struct Number {
    using Real = Part;
    static constexpr bool IS_COMPLEX = COMPLEX;
    static constexpr int BYTES = sizeof(Real) * (1 + COMPLEX);
    Real re, im;

    __device__ __forceinline__ static Number load(const void *from)
    {
        const Real *parts = static_cast<const Real *>(from);
        return {parts[0], COMPLEX ? parts[COMPLEX] : Real(0)};
    }

    __device__ __forceinline__ void store(void *to) const
    {
        struct alignas(2 * sizeof(Real)) Pair {
            Real re, im;
        };
        if (COMPLEX && reinterpret_cast<uintptr_t>(to) % sizeof(Pair) == 0) {
            *static_cast<Pair *>(to) = {re, im};
            return;
        }
        static_cast<Real *>(to)[0] = re;
        if (COMPLEX)
            static_cast<Real *>(to)[1] = im;
    }

    __device__ __forceinline__ static Number of(double re, double im)
    {
        return {Real(re), COMPLEX ? Real(im) : Real(0)};
    }

    __device__ __forceinline__ bool equals(Real x) const
    {
        return re == x && (!COMPLEX || im == 0);
    }

    // x times this. If this is real, an infinite part of x does not spoil the other.
    __device__ __forceinline__ Number times(Number x) const
    {
        if (equals(1))
            return x;
        if (!COMPLEX || im == 0)
            return {Real(re * x.re), COMPLEX ? Real(re * x.im) : Real(0)};
        return {Real(re * x.re - im * x.im), Real(re * x.im + im * x.re)};
    }

    __device__ __forceinline__ void add_product(Number x, Number y)
    {
        re = fma(x.re, y.re, re);
        if (COMPLEX) {
            re = fma(-x.im, y.im, re);
            im = fma(x.im, y.re, fma(x.re, y.im, im));
        }
    }
};

template <typename N>
__device__ __forceinline__ char *element_of(const mm67_operand &x, int64_t batch, int64_t row,
                                            int64_t col)
{
    return matrix_of(x, batch, N::BYTES) + offset_of(x, 0, row, col) * N::BYTES;
}

// What an element of a matrix with that structure counts as.
template <typename N>
__device__ __forceinline__ N value_of(const mm67_operand &x, uint32_t structure, int64_t batch,
                                      int64_t row, int64_t col)
{
    using Real = typename N::Real;
    const mm67_source source = mm67_source_of(structure, row, col);
    N value = {Real(source.constant), 0};
    if (source.stored || source.mirrored)
        value =
            N::load(element_of<N>(x, batch, source.stored ? row : col, source.stored ? col : row));
    if (N::IS_COMPLEX)
        value.im = source.only_real_part ? Real(0) : source.conjugated ? Real(-value.im) : value.im;
    return value;
}

// alpha x + beta old, without a term whose factor is 0.
template <typename N>
__device__ __forceinline__ N combine(N alpha, N x, N beta, N old, bool only_real_part)
{
    using Real = typename N::Real;
    const N first = alpha.times(x), second = beta.times(old);
    N sum = alpha.equals(0)  ? second
            : beta.equals(0) ? first
                             : N{Real(first.re + second.re), Real(first.im + second.im)};
    if (only_real_part)
        sum.im = 0;
    return sum;
}

// As in common/epilogue.cuh, for a complex product. C may be a Hermitian triangle.
__device__ __forceinline__ void finish_and_store(const mm67_problem &p, double2 sum, int64_t batch,
                                                 int64_t row, int64_t col)
{
    using N = Number<double, true>;
    const uint32_t structure = p.structure[2];
    const N alpha = p.device_alpha ? N::load(p.device_alpha) : N{p.alpha, p.alpha_imag};
    const N beta = p.device_beta ? N::load(p.device_beta) : N{p.beta, p.beta_imag};
    N old = {};
    if (!beta.equals(0))
        old = N::load(element_of<N>(addend_of(p), batch, row, col));
    const bool only_real_part = structure & MM67_HERMITIAN && row == col;
    old.im = only_real_part ? 0 : old.im;
    combine(alpha, N{sum.x, sum.y}, beta, old, only_real_part)
        .store(element_of<N>(p.c, batch, row, col));
}

} // namespace mm67
