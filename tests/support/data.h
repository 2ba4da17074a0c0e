/* Seeded numbers, and elements of any type as doubles. */
#ifndef MM67_TESTS_SUPPORT_DATA_H
#define MM67_TESTS_SUPPORT_DATA_H

#include <mm67.h>

/* Each advances *state, which may start as any number. */
uint64_t test_random(uint64_t *state);
int64_t test_random_below(uint64_t *state, int64_t limit);
double test_random_uniform(uint64_t *state); /* in (0, 1) */
double test_random_normal(uint64_t *state);

/* The nearest value of a floating-point type, ties to even. */
double test_round(mm67_type type, double x);

/* Element (row, col) of a host matrix. An axis of extent 1 takes any index. */
void *test_element(const mm67_matrix *x, int64_t batch, int64_t row, int64_t col);
double test_get(const mm67_matrix *x, int64_t batch, int64_t row, int64_t col);
void test_set(const mm67_matrix *x, int64_t batch, int64_t row, int64_t col, double value);

enum test_data {
    TEST_INTEGERS, /* -4 to 4 without 0, so that every type sums them exactly; I8's whole range */
    TEST_NORMAL,
    TEST_POSITIVE,  /* uniform in (0, 1), so that a biased rounding builds up */
    TEST_NONFINITE, /* integers, into which a test_product also puts zeros, NaN and Inf */
};

/* A number of that kind that `type` holds exactly. */
double test_draw(uint64_t *state, enum test_data data, mm67_type type);
void test_fill(const mm67_matrix *x, enum test_data data, uint64_t seed);

/* Zeroed host memory. Aborts when there is none. */
void *test_calloc(size_t count, size_t size);

#endif
