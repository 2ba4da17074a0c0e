/* A product with 4-bit weights: drawn from a seed, run on the device under test, and judged against
 * FP64 on weights that the test decodes for itself. */
#ifndef MM67_TESTS_PACKED_CASE_H
#define MM67_TESTS_PACKED_CASE_H

#include "support/data.h"
#include "support/harness.h"

#include <stdbool.h>

enum zeros { NO_ZEROS, BYTE_ZEROS, WHOLE_ZEROS, FRACTIONAL_ZEROS, ZERO_KINDS };
enum order { BY_ROWS, ODD_ROWS, BY_COLUMNS, ORDERS };

struct packed_case {
    uint64_t seed;
    int64_t m, n, k, batch;
    mm67_type format, type, c_type, scale_type;
    int group; /* 0 for all of k */
    enum zeros zeros;
    int least, greatest; /* binary exponents of the scales */
    /* Small integers and powers of 2, whose sums are exact. */
    bool exact;
    enum order codes, a, c;
    bool codes_on_host, a_on_host, shares_b, grouped;
    double alpha, beta;
    bool row_scale, col_scale, bias, apart;
    bool device_scalars, pointers; /* alpha and beta; for the matrices of A and C */
    int32_t activation;
    uint32_t flags;
    const char *kernel;
};

/* Elements between guard bands, on the host and where the call finds them. */
struct array {
    char *host, *device;
    size_t bytes;
    mm67_matrix on_host, view;
};

enum { CODES, SCALE, ZERO, A, C, OLD, ROW_SCALE, COL_SCALE, BIAS, ENDS, SCALARS, POINTERS, ARRAYS };

struct packed_product {
    struct packed_case spec;
    struct array arrays[ARRAYS];
    mm67_matrix b;
    mm67_options options;
    struct test_value *expected; /* once it has been judged: so many elements of C, by rows */
    int64_t written;
};

/* All but the kernel, with sizes up to those. */
struct packed_case draw_case(uint64_t seed, int64_t m, int64_t n, int64_t k);

/* Fills the arrays. After any change to them on the host, packed_send packs and sends them. */
void packed_fill(struct packed_product *p, const struct packed_case *spec);
void packed_send(struct packed_product *p);
mm67_status packed_run(struct packed_product *p);
/* Returns a copy of C with its guard bands, for the caller to free. */
char *packed_fetch(const struct packed_product *p);
void packed_judge(struct packed_product *p);
void packed_release(struct packed_product *p);

/* All of those. */
void packed_check(const struct packed_case *spec);

void add_product_tests(Suite *suite);
void add_refusal_tests(Suite *suite);

#endif
