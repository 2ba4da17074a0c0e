#include "support/data.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* SplitMix64. */
uint64_t test_random(uint64_t *state)
{
    *state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t x = *state;
    x = (x ^ (x >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ (x >> 27)) * UINT64_C(0x94d049bb133111eb);
    return x ^ (x >> 31);
}

int64_t test_random_below(uint64_t *state, int64_t limit)
{
    return (int64_t)(test_random(state) % (uint64_t)limit);
}

double test_random_uniform(uint64_t *state)
{
    return ((double)(test_random(state) >> 12) + 0.5) * 0x1p-52;
}

double test_random_normal(uint64_t *state)
{
    const double radius = sqrt(-2 * log(test_random_uniform(state)));
    return radius * cos(6.283185307179586 * test_random_uniform(state));
}

double test_round(mm67_type type, double x)
{
    static const struct {
        double epsilon, least_normal, greatest;
    } formats[] = {
        [MM67_F16] = {0x1p-10, 0x1p-14, 65504},
        [MM67_BF16] = {0x1p-7, 0x1p-126, 0x1.fep127},
        [MM67_F8E4M3] = {0x1p-3, 0x1p-6, 448},
        [MM67_F8E5M2] = {0x1p-2, 0x1p-14, 57344},
    };
    if (type == MM67_F32)
        return (float)x;
    if (type < MM67_F16 || type > MM67_F8E5M2 || !isfinite(x))
        return x;
    uint64_t bits = 0;
    double binade = 0;
    memcpy(&bits, &x, sizeof bits);
    bits &= UINT64_C(0x7ff) << 52;
    memcpy(&binade, &bits, sizeof bits);
    if (binade < formats[type].least_normal)
        binade = formats[type].least_normal;
    const double ulp = binade * formats[type].epsilon;
    const double rounded = rint(x / ulp) * ulp;
    return fabs(rounded) > formats[type].greatest ? copysign(INFINITY, x) : rounded;
}

void *test_element(const mm67_matrix *x, int64_t batch, int64_t row, int64_t col)
{
    const int64_t offset = (x->batch > 1 ? batch * x->batch_stride : 0) +
                           (x->rows > 1 ? row * x->row_stride : 0) +
                           (x->cols > 1 ? col * x->col_stride : 0);
    return (char *)x->data + (size_t)offset * mm67_type_size(x->type);
}

static void convert_one(void *to, mm67_type to_type, const void *from, mm67_type from_type)
{
    if (mm67_convert(to, to_type, from, from_type, 1) != MM67_OK) {
        (void)fprintf(stderr, "cannot convert an element: %s\n", mm67_last_error());
        abort();
    }
}

double test_get(const mm67_matrix *x, int64_t batch, int64_t row, int64_t col)
{
    double value = 0;
    convert_one(&value, MM67_F64, test_element(x, batch, row, col), x->type);
    return value;
}

void test_set(const mm67_matrix *x, int64_t batch, int64_t row, int64_t col, double value)
{
    convert_one(test_element(x, batch, row, col), x->type, &value, MM67_F64);
}

double test_draw(uint64_t *state, enum test_data data, mm67_type type)
{
    static const double small[] = {-4, -3, -2, -1, 1, 2, 3, 4};
    if (type == MM67_I8 || type == MM67_I32)
        return (double)(test_random(state) % 256) - 128;
    if (data == TEST_NORMAL)
        return test_round(type, test_random_normal(state));
    if (data == TEST_POSITIVE)
        return test_round(type, test_random_uniform(state));
    return small[test_random(state) % 8];
}

void test_fill(const mm67_matrix *x, enum test_data data, uint64_t seed)
{
    for (int64_t batch = 0; batch < x->batch; batch++)
        for (int64_t row = 0; row < x->rows; row++)
            for (int64_t col = 0; col < x->cols; col++)
                test_set(x, batch, row, col, test_draw(&seed, data, x->type));
}

void *test_calloc(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory) {
        perror("calloc");
        abort();
    }
    return memory;
}
