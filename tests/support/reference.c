#include "support/reference.h"

#include "support/data.h"

#include <float.h>
#include <math.h>

/* Twice the unit roundoff. In FP32 that allows for tensor cores, which truncate as they add; in
 * FP64, for the reference's own roundings. */
static double epsilon_of(mm67_type type)
{
    return type == MM67_F64 ? DBL_EPSILON : FLT_EPSILON;
}

static double relative_bound(int64_t k, mm67_type type, int32_t precision)
{
    const double summation = (double)k * epsilon_of(type);
    if (type == MM67_I8)
        return 0;
    if (type == MM67_F8E4M3 || type == MM67_F8E5M2)
        return summation + (double)(k < 128 ? k : 128) * 0x1p-13;
    if (type == MM67_F32 && precision == MM67_PRECISION_TF32)
        return summation + 0x1p-10 + 0x1p-22; /* both factors rounded, not cut, to 11 bits */
    if (type == MM67_F32 && precision == MM67_PRECISION_SPLIT)
        return summation + 0x1p-20; /* 22 bits of each factor, and no product of the low parts */
    return summation;
}

/* Tensor cores align addends by their stored exponents, and TF32 has few subnormals to round to. So
 * a subnormal factor counts as the least normal one. */
static double least_factor(mm67_type type, int32_t precision)
{
    if (type == MM67_F16 || type == MM67_F8E5M2)
        return 0x1p-14;
    if (type == MM67_F8E4M3)
        return 0x1p-6;
    return type == MM67_BF16 || (type == MM67_F32 && precision == MM67_PRECISION_TF32) ? FLT_MIN
                                                                                       : 0;
}

static double size_of(double factor, double least)
{
    return factor != 0 && fabs(factor) < least ? least : fabs(factor);
}

struct test_value test_dot(const double *a, const double *b, int64_t k, mm67_type type,
                           int32_t precision)
{
    double sum = 0;
    double magnitude = 0;
    const double least = least_factor(type, precision);
    for (int64_t l = 0; l < k; l++) {
        sum += a[l] * b[l];
        magnitude += size_of(a[l], least) * size_of(b[l], least);
    }
    return (struct test_value){sum, magnitude * relative_bound(k, type, precision)};
}

/* Each of the two scales adds a rounding. */
struct test_value test_dot_block(const double *a, const double *b, int64_t first, int64_t k,
                                 mm67_type type)
{
    const int64_t length = k - first < TEST_SCALE_BLOCK ? k - first : TEST_SCALE_BLOCK;
    struct test_value sum = test_dot(a + first, b + first, length, type, MM67_PRECISION_DEFAULT);
    sum.bound *= relative_bound(k + 2, type, MM67_PRECISION_DEFAULT) /
                 relative_bound(length, type, MM67_PRECISION_DEFAULT);
    return sum;
}

static double activate(int32_t activation, double x)
{
    switch (activation) {
    case MM67_ACTIVATION_GELU:
        return x * (0.5 * erfc(-x * sqrt(0.5)));
    case MM67_ACTIVATION_GELU_TANH: /* (1 + tanh(u)) / 2, without its cancellation */
        return x / (1 + exp(-2 * 0.7978845608028654 * (x + 0.044715 * x * x * x)));
    case MM67_ACTIVATION_SILU:
        return x / (1 + exp(-x));
    default:
        return x < 0 ? 0 : x;
    }
}

/* A smooth activation may be off by a few roundings of its argument and of its result, and may
 * flush a factor that is subnormal. */
static struct test_value activate_bounded(int32_t activation, struct test_value x, mm67_type type)
{
    const double y = activate(activation, x.value);
    if (activation == MM67_ACTIVATION_RELU)
        return (struct test_value){y, x.value + x.bound < 0 ? 0 : x.bound};
    const double reach = x.bound + 4 * epsilon_of(type) * fabs(x.value);
    const double moved = fmax(fabs(activate(activation, x.value - reach) - y),
                              fabs(activate(activation, x.value + reach) - y));
    const double flushed = 1024 * (type == MM67_F64 ? DBL_MIN : FLT_MIN);
    return (struct test_value){y, moved + 8 * epsilon_of(type) * fabs(y) + flushed};
}

struct test_value test_finish(struct test_value sum, const struct test_terms *terms, mm67_type type)
{
    const double product = terms->scale != 0 ? terms->scale * sum.value : 0;
    const double old = terms->beta != 0 ? terms->beta * terms->c : 0;
    struct test_value x = {product + old + terms->bias, 0};
    if (!terms->exact) {
        /* The product meets at most seven roundings: its own and alpha's to FP32, three
         * multiplications and two additions. */
        x.bound = 4 * epsilon_of(type) * (fabs(product) + fabs(old) + fabs(terms->bias));
        x.bound += terms->scale != 0 ? fabs(terms->scale) * sum.bound : 0;
    }
    return terms->activation ? activate_bounded(terms->activation, x, type) : x;
}

static bool lacks_a_sign(struct test_value x)
{
    return x.bound > 0 && fabs(x.value) <= x.bound;
}

struct test_value test_gate(struct test_value gate, struct test_value up, mm67_type type)
{
    const double value = gate.value * up.value;
    if ((isinf(gate.value) && isfinite(up.value) && lacks_a_sign(up)) ||
        (isinf(up.value) && isfinite(gate.value) && lacks_a_sign(gate)))
        return (struct test_value){NAN, -1};
    return (struct test_value){value, fabs(gate.value) * up.bound +
                                          (fabs(up.value) + up.bound) * gate.bound +
                                          epsilon_of(type) * fabs(value)};
}

bool test_matches(double got, struct test_value want, mm67_type type)
{
    if (want.bound < 0)
        return !isfinite(got);
    if (got == want.value)
        return true;
    if (!isfinite(want.value))
        return isnan(want.value) && isnan(got);
    return got >= test_round(type, want.value - want.bound) &&
           got <= test_round(type, want.value + want.bound);
}
