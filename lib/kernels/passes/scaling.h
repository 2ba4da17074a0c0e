/* How EMULATED turns a line of doubles into integers, and what it may lose by that. Plain C, so
 * that it is tested without a GPU. A line is a row of A or a column of B.
 *
 * A line is scaled by a power of two until its 2-norm is at most the moduli's `reach`, the root of
 * half their product, and each element is rounded to an integer. By Cauchy and Schwarz no sum then
 * passes half that product, so the residues give it exactly.
 *
 * The error is thus that of the two roundings, and of the last one. doc/accuracy.md allows a sum
 * `bound` times its S, the sum of |a| |b|. Rounding moves an integer by at most 1/2.
 *   - If that is at most 0.4 `bound` of the line's least element other than 0, the line adds at
 * most 0.4 `bound` S, whatever it meets.
 *   - Otherwise 1/2 is the line's `loss`, and the guard (guard.cu) shows for each element of C that
 *     the loss adds at most 0.57 `bound` S, or two losses 0.97; or it has that computed natively.
 * From k = 256 on, the other 3% cover the last rounding, the product of two roundings, and the
 * floats in which all this is worked out.
 *
 * The guard bounds S from below by the elements' keys (guard.h). A complex
 * element's is that of its smaller part, so twice their sum bounds the S of both parts of C. */
#ifndef MM67_KERNELS_PASSES_SCALING_H
#define MM67_KERNELS_PASSES_SCALING_H

#include "kernels/passes/guard.h"
#include "kernels/passes/residues.h"

enum {
    MM67_LEAST_EMULATED_K = 256,
    MM67_HIGH_FRACTION_BITS = 20, /* in the first word of a double */
    MM67_KEY_TOP = 29,            /* the exponent field of a line's largest, as an F16 */
};

#define MM67_LOSSLESS_SHARE 0.4f
#define MM67_LOSSY_SHARE 0.57f

/* What some of a line holds. A `size` is the first word of a magnitude, and is 0 only for 0. */
struct mm67_survey {
    uint32_t largest;
    uint32_t least_nonzero; /* minus 1, so that 0 does not count */
    uint32_t first, end;    /* of the k at which elements are not 0 */
    float norm, squares;    /* sums of the parts, in units of the largest's power of two */
};

MM67_KERNEL_FN uint32_t mm67_size_of(double x)
{
    const uint64_t bits = mm67_bits_of_double(x);
    return (uint32_t)(bits >> 32 & 0x7fffffff) | ((uint32_t)bits != 0);
}

MM67_KERNEL_FN int32_t mm67_field_of(uint32_t size)
{
    return (int32_t)(size >> MM67_HIGH_FRACTION_BITS);
}

/* A size in units of the power of two of one that is no smaller. A subnormal number or 0 counts for
 * too much, which is safe in a norm. */
MM67_KERNEL_FN float mm67_relative(uint32_t size, uint32_t largest)
{
    const int32_t moved =
        (int32_t)size - (mm67_field_of(largest) - 127) * (1 << MM67_HIGH_FRACTION_BITS);
    return mm67_float_of_bits((uint32_t)(moved > 0 ? moved : 0) << (23 - MM67_HIGH_FRACTION_BITS));
}

MM67_KERNEL_FN uint32_t mm67_lesser(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

MM67_KERNEL_FN uint32_t mm67_greater(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

MM67_KERNEL_FN struct mm67_survey mm67_empty_survey(void)
{
    const struct mm67_survey none = {0, UINT32_MAX, UINT32_MAX, 0, 0, 0};
    return none;
}

MM67_KERNEL_FN struct mm67_survey mm67_merge_surveys(struct mm67_survey a, struct mm67_survey b)
{
    const uint32_t largest = mm67_greater(a.largest, b.largest),
                   field = ~0u << MM67_HIGH_FRACTION_BITS;
    const float of_a = mm67_relative(a.largest & field, largest),
                of_b = mm67_relative(b.largest & field, largest);
    const struct mm67_survey both = {largest,
                                     mm67_lesser(a.least_nonzero, b.least_nonzero),
                                     mm67_lesser(a.first, b.first),
                                     mm67_greater(a.end, b.end),
                                     a.norm * of_a + b.norm * of_b,
                                     a.squares * of_a * of_a + b.squares * of_b * of_b};
    return both;
}

/* Of `count` sizes, which are the parts of the elements at `k`, `k + step` and so on. */
MM67_KERNEL_FN struct mm67_survey mm67_survey_of(const uint32_t *sizes, int count, int parts,
                                                 uint32_t k, uint32_t step)
{
    struct mm67_survey s = mm67_empty_survey();
    for (int i = 0; i < count; i++) {
        s.largest = mm67_greater(s.largest, sizes[i]);
        s.least_nonzero = mm67_lesser(s.least_nonzero, sizes[i] - 1);
        s.first = sizes[count - 1 - i] ? k + (uint32_t)((count - 1 - i) / parts) * step : s.first;
        s.end = sizes[i] ? k + (uint32_t)(i / parts) * step + 1 : s.end;
    }
    for (int i = 0; i < count; i++) {
        const float x = mm67_relative(sizes[i], s.largest);
        s.norm += x;
        s.squares += x * x;
    }
    return s;
}

struct mm67_scaling {
    bool usable;      /* the line is finite */
    int32_t exponent; /* of its scale */
    float unit;       /* the power of two of its largest element, in the units of the measures */
    float spacing;    /* of the integers, in those units */
    struct mm67_guard_measures measures;
};

/* `bound` is that of doc/accuracy.md. */
MM67_KERNEL_FN struct mm67_scaling mm67_scaling_of(struct mm67_survey s, int parts, float reach,
                                                   float bound)
{
    const int32_t field = mm67_field_of(s.largest),
                  bias = field > MM67_KEY_TOP ? field - MM67_KEY_TOP : 0;
    struct mm67_scaling x = {field < 2047, 0, 0, 0, {0, 0, 0, 0, 0, 0, 0}};
    if (s.largest == 0 || !x.usable)
        return x;
    /* The margin is for the sums' own errors, and for elements that round up. */
    const int32_t bits = ilogbf(reach / (sqrtf(s.squares) * (1 + 0x1p-9f)));
    x.exponent = bits - (field - 1023);
    x.unit = ldexpf(1, field - bias - 15);
    x.spacing = ldexpf(x.unit, -bits);
    const float least =
        mm67_field_of(s.least_nonzero) ? mm67_relative(s.least_nonzero, s.largest) * x.unit : 0;
    x.measures.loss = x.spacing / 2 <= MM67_LOSSLESS_SHARE * bound * least ? 0 : x.spacing / 2;
    x.measures.norm = s.norm * x.unit;
    x.measures.largest = (float)parts * mm67_relative(s.largest, s.largest) * x.unit;
    x.measures.first = (int32_t)s.first;
    x.measures.end = (int32_t)s.end;
    x.measures.bias = (uint32_t)bias << MM67_KEY_FRACTION_BITS;
    return x;
}

#endif
