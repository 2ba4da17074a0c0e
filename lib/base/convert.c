#include "base/convert.h"

#include "base/bits.h"
#include "base/error.h"
#include "base/types.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

/* A binary format narrower than float. Without `has_infinity` the top exponent holds numbers, and
 * only the all-ones pattern is NaN. */
struct format {
    int exponent_bits, fraction_bits;
    bool has_infinity;
};

static const struct format f16 = {5, 10, true}, bf16 = {8, 7, true};
static const struct format e4m3 = {4, 3, false}, e5m2 = {5, 2, true};

enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023 };

static inline int bias_of(struct format f)
{
    return (1 << (f.exponent_bits - 1)) - 1;
}

static inline uint32_t sign_bit(struct format f)
{
    return 1U << (f.exponent_bits + f.fraction_bits);
}

/* The least pattern that is not a finite number. */
static inline uint32_t overflow_pattern(struct format f)
{
    return sign_bit(f) - (f.has_infinity ? 1U << f.fraction_bits : 1);
}

static inline double decode(struct format f, uint32_t bits)
{
    const uint32_t magnitude = bits & (sign_bit(f) - 1);
    const double sign = bits & sign_bit(f) ? -1 : 1;
    if (magnitude >= overflow_pattern(f))
        return f.has_infinity && magnitude == overflow_pattern(f) ? sign * INFINITY : NAN;
    /* Subnormals continue the first binade. */
    const uint32_t exponent = magnitude >> f.fraction_bits;
    const uint32_t binade = exponent ? exponent - 1 : 0;
    const uint32_t significand = magnitude - (binade << f.fraction_bits);
    return sign * significand * mm67_two_to((int)binade + 1 - bias_of(f) - f.fraction_bits);
}

static inline uint32_t encode(struct format f, double x)
{
    const uint32_t sign = signbit(x) ? sign_bit(f) : 0;
    if (isnan(x))
        return sign | (sign_bit(f) - 1);
    const uint64_t bits = mm67_bits_of_double(fabs(x));
    const uint64_t one = UINT64_C(1) << DOUBLE_FRACTION_BITS;
    const int binade = (int)(bits >> DOUBLE_FRACTION_BITS) - DOUBLE_BIAS + bias_of(f) - 1;
    const int dropped = DOUBLE_FRACTION_BITS - f.fraction_bits + (binade < 0 ? -binade : 0);
    if (dropped > DOUBLE_FRACTION_BITS + 1)
        return sign;
    const uint64_t significand = one | (bits & (one - 1));
    const uint64_t to_even = (UINT64_C(1) << (dropped - 1)) - 1 + (significand >> dropped & 1);
    /* A carry out of the significand lands in the exponent, as it should. */
    const uint32_t magnitude = (uint32_t)((significand + to_even) >> dropped) +
                               (binade > 0 ? (uint32_t)binade << f.fraction_bits : 0);
    return sign | (magnitude < overflow_pattern(f) ? magnitude : overflow_pattern(f));
}

static inline double saturate(double x, double low, double high)
{
    if (isnan(x))
        return 0;
    return x < low ? low : x > high ? high : nearbyint(x);
}

void mm67_load_doubles(double *to, const void *from, mm67_type type, int64_t stride, int64_t count)
{
#define LOAD(T, value)                                                                             \
    for (int64_t i = 0; i < count; i++) {                                                          \
        const T x = ((const T *)from)[i * stride];                                                 \
        to[i] = (value);                                                                           \
    }                                                                                              \
    break

    switch (type) {
    case MM67_F32:
        LOAD(float, x);
    case MM67_F64:
        LOAD(double, x);
    case MM67_F16:
        LOAD(uint16_t, decode(f16, x));
    case MM67_BF16:
        LOAD(uint16_t, decode(bf16, x));
    case MM67_F8E4M3:
        LOAD(uint8_t, decode(e4m3, x));
    case MM67_F8E5M2:
        LOAD(uint8_t, decode(e5m2, x));
    case MM67_I8:
        LOAD(int8_t, x);
    case MM67_U8:
        LOAD(uint8_t, x);
    default:
        LOAD(int32_t, x);
    }
#undef LOAD
}

void mm67_store_doubles(void *to, mm67_type type, int64_t stride, const double *from, int64_t count)
{
#define STORE(T, value)                                                                            \
    for (int64_t i = 0; i < count; i++) {                                                          \
        const double x = from[i];                                                                  \
        ((T *)to)[i * stride] = (T)(value);                                                        \
    }                                                                                              \
    break

    switch (type) {
    case MM67_F32:
        STORE(float, x);
    case MM67_F64:
        STORE(double, x);
    case MM67_F16:
        STORE(uint16_t, encode(f16, x));
    case MM67_BF16:
        STORE(uint16_t, encode(bf16, x));
    case MM67_F8E4M3:
        STORE(uint8_t, encode(e4m3, x));
    case MM67_F8E5M2:
        STORE(uint8_t, encode(e5m2, x));
    case MM67_I8:
        STORE(int8_t, saturate(x, INT8_MIN, INT8_MAX));
    case MM67_U8:
        STORE(uint8_t, saturate(x, 0, UINT8_MAX));
    default:
        STORE(int32_t, saturate(x, INT32_MIN, INT32_MAX));
    }
#undef STORE
}

static mm67_status check_array(const char *name, const void *data, mm67_type type, size_t count)
{
    const size_t size = mm67_type_size(type);
    if (size == 0 && mm67_type_name(type))
        return mm67_fail(MM67_ERROR_ARGUMENT, "%s_type is %s, which only mm67_pack makes", name,
                         mm67_type_name(type));
    if (size == 0)
        return mm67_fail(MM67_ERROR_ARGUMENT, "%s_type is %d, which is no mm67_type", name, type);
    if (count > PTRDIFF_MAX / size)
        return mm67_fail(MM67_ERROR_ARGUMENT, "count is %zu, which overflows the address space",
                         count);
    if (count > 0 && !data)
        return mm67_fail(MM67_ERROR_ARGUMENT, "%s is NULL", name);
    const size_t alignment = mm67_type_size(mm67_real_type(type));
    if (count > 0 && (uintptr_t)data % alignment != 0)
        return mm67_fail(MM67_ERROR_ARGUMENT, "%s is %p, but %s needs a multiple of %zu", name,
                         data, mm67_type_name(type), alignment);
    return MM67_OK;
}

static void convert_reals(char *to, mm67_type to_type, int64_t to_stride, const char *from,
                          mm67_type from_type, size_t count)
{
    const size_t to_step = mm67_type_size(to_type) * (size_t)to_stride;
    const size_t from_step = mm67_type_size(from_type);
    enum { CHUNK = 512 };
    double values[CHUNK];
    for (size_t done = 0; done < count; done += CHUNK) {
        const int64_t length = count - done < CHUNK ? (int64_t)(count - done) : CHUNK;
        mm67_load_doubles(values, from + done * from_step, from_type, 1, length);
        mm67_store_doubles(to + done * to_step, to_type, to_stride, values, length);
    }
}

mm67_status mm67_convert(void *to, mm67_type to_type, const void *from, mm67_type from_type,
                         size_t count)
{
    MM67_TRY(check_array("to", to, to_type, count));
    MM67_TRY(check_array("from", from, from_type, count));
    if (mm67_is_complex(from_type) && !mm67_is_complex(to_type))
        return mm67_fail(MM67_ERROR_ARGUMENT,
                         "from_type is %s, whose imaginary parts a to_type of %s would lose",
                         mm67_type_name(from_type), mm67_type_name(to_type));
    if (count == 0)
        return MM67_OK;
    if (to_type == from_type) {
        memmove(to, from, count * mm67_type_size(to_type));
    } else if (mm67_is_complex(from_type)) {
        convert_reals(to, mm67_real_type(to_type), 1, from, mm67_real_type(from_type), 2 * count);
    } else if (mm67_is_complex(to_type)) {
        memset(to, 0, count * mm67_type_size(to_type));
        convert_reals(to, mm67_real_type(to_type), 2, from, from_type, count);
    } else {
        convert_reals(to, to_type, 1, from, from_type, count);
    }
    return MM67_OK;
}
