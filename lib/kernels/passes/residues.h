/* Integers of up to 81 bits as residues of one byte, and sums of their products back from those by
 * the Chinese remainder theorem. Plain C, so that it is tested without a GPU.
 *
 * Each modulus of a complex number has a square root j of -1. So re + j im and re - j im each
 * multiply as the complex numbers do, and two real products give both parts. */
#ifndef MM67_KERNELS_PASSES_RESIDUES_H
#define MM67_KERNELS_PASSES_RESIDUES_H

#include "base/bits.h"

#include <math.h>

enum {
    MM67_MOST_REAL_MODULI = 18,
    MM67_MOST_MODULI = 20,
    /* Sums of so many products of bytes fit 32 bits, but modulo 256, where they may wrap. */
    MM67_MOST_RESIDUE_K = 1 << 17,
    /* A limb times a residue, added up over the moduli, is exact in a double. */
    MM67_LIMB_BITS = 39,
    MM67_LIMBS = 4,
    MM67_RESIDUE_BIAS = 256,
    MM67_WORDS = 3,
    MM67_LOW_BITS = 30, /* of an integer, in its first word */
};

/* The largest that are pairwise coprime; for complex numbers, each with its j. */
/* clang-format off */
#define MM67_REAL_MODULI \
    {256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199, 197, 193, 191, 181}
#define MM67_COMPLEX_MODULI \
    {{241, 64}, {233, 89}, {229, 107}, {221, 21}, {205, 32}, {197, 14}, {193, 81}, \
     {181, 19}, {173, 80}, {157, 28}, {149, 44}, {137, 37}, {113, 15}, {109, 33}, \
     {101, 10}, {97, 22}, {89, 34}, {73, 27}, {61, 11}, {53, 23}}
/* clang-format on */

/* An integer plus a constant, which makes each byte an unsigned digit. */
struct mm67_digits {
    uint32_t words[MM67_WORDS];
};

struct mm67_modulus {
    /* For a real part and an imaginary one: the residue of each digit's place, or of j times it. */
    uint32_t places[2][MM67_WORDS];
    uint32_t offsets[2]; /* which take away the digits' constants from the sum and the difference */
    uint32_t value, negated;
    float reciprocal;
    uint32_t sum_offset;
    double weights[2][MM67_LIMBS]; /* of its residues in a real part and an imaginary one */
};

struct mm67_moduli {
    struct mm67_modulus at[MM67_MOST_MODULI];
    double product[MM67_LIMBS], reciprocal;
    int32_t count, unused;
};

/* x 2^exponent. Beyond twice a double's range, x must be 0 or an integer below 2^156. */
MM67_KERNEL_FN double mm67_scale_by(double x, int32_t exponent)
{
    const int32_t within = exponent < -2000 ? -2000 : exponent > 2000 ? 2000 : exponent;
    return x * mm67_two_to(within / 2) * mm67_two_to(within - within / 2);
}

/* Adding it rounds what is below 2^51 to an integer, which is then in the sum's last bits. */
#define MM67_ROUNDER 0x1.8p52

/* Of the integer that is nearest to x. */
MM67_KERNEL_FN struct mm67_digits mm67_digits_of(double x)
{
    const double high = fma(x, mm67_two_to(-MM67_LOW_BITS), MM67_ROUNDER);
    const double low = fma(high - MM67_ROUNDER, -mm67_two_to(MM67_LOW_BITS), x);
    const struct mm67_digits digits = {
        {(uint32_t)mm67_bits_of_double(low + (MM67_ROUNDER + 0x1p31)),
         (uint32_t)mm67_bits_of_double(high), (uint32_t)(mm67_bits_of_double(high) >> 32)}};
    return digits;
}

/* Adds the products of their unsigned bytes. */
MM67_KERNEL_FN uint32_t mm67_dot_bytes(uint32_t a, uint32_t b, uint32_t sum)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 610
    return __dp4a(a, b, sum);
#else
    for (int shift = 0; shift < 32; shift += 8)
        sum += (a >> shift & 0xff) * (b >> shift & 0xff);
    return sum;
#endif
}

MM67_KERNEL_FN uint32_t mm67_fold(struct mm67_digits x, const uint32_t places[MM67_WORDS],
                                  uint32_t sum)
{
    for (int i = 0; i < MM67_WORDS; i++)
        sum = mm67_dot_bytes(x.words[i], places[i], sum);
    return sum;
}

/* The residue of x < 2^22 that is nearest to 0; its low byte stands for it. Such integers have the
 * bits of subnormal floats, whose product rounds to the quotient in one quick instruction. */
MM67_KERNEL_FN uint32_t mm67_reduce(const struct mm67_modulus *m, uint32_t x)
{
    uint32_t quotient;
#ifdef __CUDA_ARCH__
    asm("mul.rn.f32 %0, %1, %2;" : "=r"(quotient) : "r"(x), "f"(m->reciprocal));
#else
    quotient = (uint32_t)lrint(x * (double)m->reciprocal);
#endif
    return x + quotient * m->negated;
}

MM67_KERNEL_FN uint32_t mm67_real_residue(const struct mm67_modulus *m, struct mm67_digits x)
{
    return mm67_reduce(m, mm67_fold(x, m->places[0], m->offsets[0]));
}

/* Of re + j im, and of re - j im. */
MM67_KERNEL_FN void mm67_complex_residues(uint32_t *plus, uint32_t *minus,
                                          const struct mm67_modulus *m, struct mm67_digits re,
                                          struct mm67_digits im)
{
    const uint32_t real = mm67_fold(re, m->places[0], 0),
                   imaginary = mm67_fold(im, m->places[1], 0);
    *plus = mm67_reduce(m, real + imaginary + m->offsets[0]);
    *minus = mm67_reduce(m, real - imaginary + m->offsets[1]);
}

MM67_KERNEL_FN uint32_t mm67_sum_residue(const struct mm67_modulus *m, int32_t sum)
{
    return mm67_reduce(m,
                       mm67_dot_bytes((uint32_t)sum ^ 0x80000000u, m->places[0][0], m->sum_offset));
}

/* ---- Rebuilding ---- */

/* `residue` is that of a real sum; or of a complex one's two, their sum for the real part and their
 * difference for the imaginary part. It comes with MM67_RESIDUE_BIAS added. */
MM67_KERNEL_FN void mm67_weigh(double limbs[MM67_LIMBS], const double weights[MM67_LIMBS],
                               int32_t residue)
{
    /* A conversion would take four times as long. */
    const double x = mm67_double_of_bits(mm67_bits_of_double(0x1p52) | (uint32_t)residue) -
                     (0x1p52 + MM67_RESIDUE_BIAS);
    for (int i = 0; i < MM67_LIMBS; i++)
        limbs[i] = fma(x, weights[i], limbs[i]);
}

MM67_KERNEL_FN double mm67_join(const double limbs[MM67_LIMBS])
{
    double x = limbs[MM67_LIMBS - 1];
    for (int i = MM67_LIMBS - 2; i >= 0; i--)
        x = fma(x, mm67_two_to(MM67_LIMB_BITS), limbs[i]);
    return x;
}

/* The integer within half the moduli's product that has the weighed residues. It is exact if a
 * double holds it, and else within 2^-52 of itself. */
MM67_KERNEL_FN double mm67_rebuild(const struct mm67_moduli *moduli, double limbs[MM67_LIMBS])
{
    const double turns = fma(mm67_join(limbs), moduli->reciprocal, MM67_ROUNDER) - MM67_ROUNDER;
    for (int i = 0; i < MM67_LIMBS; i++)
        limbs[i] = fma(-turns, moduli->product[i], limbs[i]);
    for (int i = 0; i + 1 < MM67_LIMBS; i++) {
        const double carry =
            fma(limbs[i], mm67_two_to(-MM67_LIMB_BITS), MM67_ROUNDER) - MM67_ROUNDER;
        limbs[i] = fma(carry, -mm67_two_to(MM67_LIMB_BITS), limbs[i]);
        limbs[i + 1] += carry;
    }
    return mm67_join(limbs);
}

/* ---- The tables, which the device makes once it has chosen the count ---- */

/* Their code should be short sooner than quick, so their loops are rolled. */

/* What a modulus is whatever the count. */
struct mm67_modulus_facts {
    uint16_t value, root; /* the latter is j, or 0 for real numbers */
};

/* `factor` times each modulus but the one at `skipped`. */
MM67_KERNEL_FN void mm67_multiply_moduli(double to[MM67_LIMBS], uint32_t factor,
                                         const struct mm67_modulus_facts *facts, int count,
                                         int skipped)
{
    uint64_t limbs[MM67_LIMBS] = {factor};
    MM67_ROLLED
    for (int i = 0; i < count; i++) {
        uint64_t carry = 0;
        for (int j = 0; j < MM67_LIMBS; j++) {
            carry += limbs[j] * (i == skipped ? 1 : facts[i].value);
            limbs[j] = carry & ((UINT64_C(1) << MM67_LIMB_BITS) - 1);
            carry >>= MM67_LIMB_BITS;
        }
    }
    for (int j = 0; j < MM67_LIMBS; j++)
        to[j] = (double)limbs[j];
}

/* By Euclid's algorithm. */
MM67_KERNEL_FN uint32_t mm67_inverse_modulo(uint32_t x, uint32_t modulus)
{
    int32_t a = (int32_t)modulus, b = (int32_t)(x % modulus), of_a = 0, of_b = 1;
    while (b > 1) {
        const int32_t rest = a % b, of_rest = of_a - a / b * of_b;
        a = b;
        of_a = of_b;
        b = rest;
        of_b = of_rest;
    }
    return (uint32_t)(of_b + (int32_t)modulus) % modulus;
}

MM67_KERNEL_FN void mm67_set_places(uint32_t places[MM67_WORDS], uint32_t factor, uint32_t modulus)
{
    uint32_t place = factor;
    MM67_ROLLED
    for (int i = 0; i < MM67_WORDS; i++) {
        places[i] = 0;
        if (i == 1)
            place = (1u << MM67_LOW_BITS) % modulus * factor % modulus;
        for (int shift = 0; shift < 32; shift += 8, place = place * 256 % modulus)
            places[i] |= place << shift;
    }
}

/* Fills in the index-th modulus; or, if that is the count, what concerns them all. */
MM67_KERNEL_FN void mm67_prepare_modulus(struct mm67_moduli *moduli,
                                         const struct mm67_modulus_facts *facts, int count,
                                         int index)
{
    if (index == count) {
        mm67_multiply_moduli(moduli->product, 1, facts, count, index);
        moduli->reciprocal = 1 / mm67_join(moduli->product);
        moduli->count = count;
        return;
    }
    struct mm67_modulus *m = &moduli->at[index];
    const uint32_t value = facts[index].value, root = facts[index].root;
    const uint32_t above = (1u << 20) / value * value; /* whatever mm67_fold adds up */
    m->value = value;
    m->negated = -value;
    m->reciprocal = 1 / (float)value;
    mm67_set_places(m->places[0], 1, value);
    mm67_set_places(m->places[1], root, value);
    const uint32_t real = mm67_fold(mm67_digits_of(0), m->places[0], 0) % value,
                   imaginary = real * root % value;
    m->offsets[0] = 2 * value - real - imaginary;
    m->offsets[1] = above - real + imaginary;
    m->sum_offset = value - 0x80000000u % value;

    uint32_t others = root ? 2 : 1;
    MM67_ROLLED
    for (int i = 0; i < count; i++)
        others = i == index ? others : others * facts[i].value % value;
    MM67_ROLLED
    for (int part = 0; part <= (root != 0); part++)
        mm67_multiply_moduli(m->weights[part],
                             mm67_inverse_modulo(part ? others * root : others, value), facts,
                             count, index);
}

#endif
