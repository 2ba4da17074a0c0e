/* What an element of C should be, in FP64, and how far rounding may take it from there. */
#ifndef MM67_TESTS_SUPPORT_REFERENCE_H
#define MM67_TESTS_SUPPORT_REFERENCE_H

#include <mm67.h>
#include <stdbool.h>

struct test_value {
    double value;
    double bound; /* on the absolute error, before the one rounding to C's type */
};

/* The sum of a[l] * b[l] over k elements, with the componentwise bound of that type and precision
 * for any order of summation. */
struct test_value test_dot(const double *a, const double *b, int64_t k, mm67_type type,
                           int32_t precision);

enum { TEST_SCALE_BLOCK = 128 };

/* The same for the block of a block-scaled sum that starts at element `first`. */
struct test_value test_dot_block(const double *a, const double *b, int64_t first, int64_t k,
                                 mm67_type type);

/* One element's share of the epilogue. */
struct test_terms {
    double scale; /* alpha * row_scale * col_scale; 0 drops the product */
    double beta, c, bias;
    int32_t activation;
    bool exact; /* the terms are small enough, and round enough, that only the activation rounds */
};

/* `type` is A's. */
struct test_value test_finish(struct test_value sum, const struct test_terms *terms,
                              mm67_type type);

/* Their product. Its bound is negative if it may be NaN or either Inf. */
struct test_value test_gate(struct test_value gate, struct test_value up, mm67_type type);

/* Whether `got` is some number within the bound, rounded to `type`. NaN matches NaN alone. */
bool test_matches(double got, struct test_value want, mm67_type type);

#endif
