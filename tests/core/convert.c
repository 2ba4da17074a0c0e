/* mm67_convert, over every value of the narrow types. */
#include "core.h"

#include <math.h>

static const struct {
    mm67_type type;
    uint16_t one, largest; /* as bits */
    double least_value, largest_value, overflow;
} formats[] = {
    {MM67_F16, 0x3C00, 0x7BFF, 0x1p-24, 65504, INFINITY},
    {MM67_BF16, 0x3F80, 0x7F7F, 0x1p-133, 0x1.FEp127, INFINITY},
    {MM67_F8E4M3, 0x38, 0x7E, 0x1p-9, 448, NAN},
    {MM67_F8E5M2, 0x3C, 0x7B, 0x1p-16, 57344, INFINITY},
};

union narrow {
    uint8_t byte;
    uint16_t word;
};

static double decode(mm67_type type, unsigned bits)
{
    const union narrow x =
        mm67_type_size(type) == 1 ? (union narrow){.byte = bits} : (union narrow){.word = bits};
    double value = 0;
    mm67_convert(&value, MM67_F64, &x, type, 1);
    return value;
}

static unsigned encode(mm67_type type, double value)
{
    union narrow x = {.word = 0};
    mm67_convert(&x, type, &value, MM67_F64, 1);
    return mm67_type_size(type) == 1 ? x.byte : x.word;
}

static bool same(double x, double y)
{
    return isnan(x) ? isnan(y) : x == y;
}

START_TEST(landmarks)
{
    const mm67_type type = formats[_i].type;
    ck_assert(decode(type, formats[_i].one) == 1);
    ck_assert(decode(type, 1) == formats[_i].least_value);
    ck_assert(decode(type, formats[_i].largest) == formats[_i].largest_value);
    ck_assert(same(decode(type, encode(type, 1e300)), formats[_i].overflow));
    ck_assert(same(decode(type, encode(type, -INFINITY)), -formats[_i].overflow));
    ck_assert(isnan(decode(type, encode(type, NAN))));
    ck_assert(signbit(decode(type, encode(type, -0x1p-1074))));
    ck_assert_uint_eq(encode(type, 1e-300), 0);
}
END_TEST

/* One step of a double from the midpoint is lost by any rounding through float. */
START_TEST(rounds_once_to_nearest_even)
{
    const mm67_type type = formats[_i].type;
    const unsigned sign = encode(type, -0.0);
    for (unsigned bits = 0; bits <= formats[_i].largest; bits++) {
        const double low = decode(type, bits);
        const double high =
            bits < formats[_i].largest ? decode(type, bits + 1) : 2 * low - decode(type, bits - 1);
        const double middle = (low + high) / 2;
        if (!(low < high) || encode(type, low) != bits || encode(type, -low) != (sign | bits) ||
            encode(type, nextafter(middle, 0)) != bits ||
            encode(type, nextafter(middle, INFINITY)) != bits + 1 ||
            encode(type, middle) != bits + bits % 2)
            ck_abort_msg("%s rounds wrongly after %#x", mm67_type_name(type), bits);
    }
}
END_TEST

START_TEST(integers_round_and_saturate)
{
    const double from[] = {0.5, 1.5, -2.5, 127.5, -1e30, INFINITY, NAN};
    const int8_t bytes[] = {0, 2, -2, 127, -128, 127, 0};
    const int32_t words[] = {0, 2, -2, 128, INT32_MIN, INT32_MAX, 0};
    int32_t to[TEST_COUNT(from)];
    ck_assert_ok(mm67_convert(to, MM67_I8, from, MM67_F64, TEST_COUNT(from)));
    ck_assert_mem_eq(to, bytes, sizeof bytes);
    ck_assert_ok(mm67_convert(to, MM67_I32, from, MM67_F64, TEST_COUNT(from)));
    ck_assert_mem_eq(to, words, sizeof words);
}
END_TEST

START_TEST(long_arrays)
{
    enum { COUNT = 1300 };
    int32_t from[COUNT];
    float to[COUNT + 1] = {[COUNT] = -1};
    for (int i = 0; i < COUNT; i++)
        from[i] = i;
    ck_assert_ok(mm67_convert(to, MM67_F32, from, MM67_I32, COUNT));
    for (int i = 0; i <= COUNT; i++)
        ck_assert(to[i] == (i < COUNT ? i : -1));
}
END_TEST

START_TEST(bad_arrays_are_refused)
{
    double x[2] = {0};
    const mm67_status refused = MM67_ERROR_ARGUMENT;
    ck_assert_fails(mm67_convert(x, 0, x + 1, MM67_F64, 1), refused, "to_type is 0");
    ck_assert_fails(mm67_convert(x, MM67_F64, x + 1, -1, 1), refused, "from_type is -1");
    ck_assert_fails(mm67_convert(x, MM67_F64, NULL, MM67_F32, 1), refused, "from is NULL");
    ck_assert_fails(mm67_convert((char *)x + 1, MM67_F16, x + 1, MM67_F64, 1), refused, "to is 0x");
    ck_assert_fails(mm67_convert(x, MM67_F64, x + 1, MM67_I8, SIZE_MAX / 4), refused, "count is");
    ck_assert_ok(mm67_convert(NULL, MM67_F64, NULL, MM67_F64, 0));
}
END_TEST

void add_convert_tests(TCase *tcase)
{
    tcase_add_loop_test(tcase, landmarks, 0, TEST_COUNT(formats));
    tcase_add_loop_test(tcase, rounds_once_to_nearest_even, 0, TEST_COUNT(formats));
    tcase_add_test(tcase, integers_round_and_saturate);
    tcase_add_test(tcase, long_arrays);
    tcase_add_test(tcase, bad_arrays_are_refused);
}
