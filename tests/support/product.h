/* One product from description to verdict. Operands lie between guard bands, with NaN in the
 * padding of inputs; C is poisoned unless beta reads it; afterwards every element of C is compared
 * with the reference and every other byte with what it was.
 *
 *     test_check(ctx, &(struct test_case){.type = MM67_F16, .m = 5, .n = 6, .k = 7, .alpha = 1});
 *
 * Each row of A and column of B is one of TEST_LINES seeded lines, picked by a hash of its index.
 * So the reference costs TEST_LINES^2 dot products at any size, and a kernel that reads a wrong row
 * still gets it wrong 31 times in 32. */
#ifndef MM67_TESTS_SUPPORT_PRODUCT_H
#define MM67_TESTS_SUPPORT_PRODUCT_H

#include "support/data.h"
#include "support/reference.h"

#include <stdio.h>

enum { TEST_LINES = 32 };

/* Zero is a dense, aligned, row-major matrix on the context's device. */
struct test_layout {
    int align;  /* the leading dimension is rounded up to a multiple of this many bytes */
    int pad;    /* and then grows by this many elements */
    int gap;    /* elements between the matrices of a batch */
    int offset; /* elements from an aligned address to the first */
    int skip;   /* elements between neighbours along the short stride */
    bool col_major;
    bool shared;               /* an input with batch 1 */
    bool same_rows, same_cols; /* an input with row_stride or col_stride 0 */
    bool on_host;
    bool by_pointers; /* the call finds the matrices through an array */
};

enum test_extent { TEST_ABSENT, TEST_SCALAR, TEST_PER_ROW, TEST_PER_COL };

/* A scale or a bias. */
struct test_vector {
    enum test_extent extent;
    bool narrow; /* has C's type, not the arithmetic's */
    struct test_layout layout;
};

/* A set of these is a number below TEST_FEATURE_SETS. */
enum { TEST_SCALED = 1, TEST_GATED = 2, TEST_GROUPED = 4, TEST_FEATURE_SETS = 8 };

struct test_block_scales {
    bool present;
    struct test_layout layout;
};

/* The ends of a grouped product, whose `batch` counts the groups. */
enum test_routing {
    TEST_UNGROUPED,
    TEST_UNEVEN,    /* all rows, and some groups are empty */
    TEST_SHORT,     /* the same, but rows are left over */
    TEST_AT_TILES,  /* groups have about a multiple of 16, 64 or 128 rows */
    TEST_ONE_GROUP, /* one has all the rows */
    TEST_WILD,      /* ends fall, are negative and pass m */
    TEST_NO_ROWS,
    TEST_ROUTINGS
};

struct test_case {
    const char *kernel; /* NULL: the planner's choice */
    int64_t m, n, k;    /* with MM67_FLAG_GATED, C has n / 2 columns */
    int64_t batch;      /* 0 means 1 */
    double alpha, beta;
    uint64_t seed;
    /* If set, it may change each line of A (factor 0) and of B (1) once that is drawn. */
    void (*reshape)(double *line, int64_t k, int index, int factor);
    mm67_type type;
    mm67_type c_type; /* 0: `type`, or F32 for 8-bit floats and I32 for I8 */
    int32_t precision, max_sms, activation;
    uint32_t flags;
    enum test_data data;
    struct test_layout a, b, c;
    struct test_layout addend; /* with `apart`: the call's C, while `c` is its output */
    bool apart, device_alpha, device_beta;
    struct test_vector row_scale, col_scale, bias;
    struct test_block_scales a_scale, b_scale;
    /* Rows past the last end, and the B of an empty group, hold NaN. */
    enum test_routing routing;
    bool workspace; /* give the call exactly the scratch it asks for, dirty and misaligned */
    bool tight;     /* no guard bands, and a fresh allocation each, for memory checkers */
};

struct test_operand {
    mm67_matrix view;              /* what the call gets */
    unsigned char *before, *after; /* on the host, guard bands included; `bytes` of each */
    void *device;
    size_t bytes, first, capacity; /* `first` is the offset of element (0, 0) */
    bool on_host;
};

/* Starts as {.ctx = ctx}, and serves any number of cases in turn. */
struct test_product {
    mm67_context *ctx;
    struct test_case spec;
    struct test_operand a, b, c, row_scale, col_scale, bias, scratch, addend;
    struct test_operand a_scale, b_scale, ends;
    struct test_operand indirect; /* alpha, beta and the arrays of pointers, in 8 bytes each */
    mm67_options options;         /* the caller may change these between steps; `stream` is kept */
    struct test_value sums[TEST_LINES][TEST_LINES];
    struct test_value *block_sums; /* with block scales: [line of A][line of B][k block] */
};

/* The steps, in order. None asserts, so any thread may take them. */
mm67_status test_product_place(struct test_product *p, const struct test_case *spec);
mm67_status test_product_query(const struct test_product *p, mm67_gemm_info *info);
mm67_status test_product_fill(struct test_product *p);
mm67_status test_product_run(const struct test_product *p);
mm67_status test_product_fetch(struct test_product *p); /* waits, and fills each `after` */
bool test_product_verify(const struct test_product *p, FILE *report);
void test_product_release(struct test_product *p);

/* The same steps for a Check test, which ends if one fails. */
void test_prepare(struct test_product *p, const struct test_case *spec); /* place and fill */
void test_assert_right(struct test_product *p);                          /* fetch and verify */
void test_assert_untouched(struct test_product *p);                      /* fetch; C is as before */
void test_check(mm67_context *ctx, const struct test_case *spec);        /* all of them */

/* The bytes of C's last fetch, with its guard bands; the caller frees them. */
unsigned char *test_copy_of_c(const struct test_product *p);

/* One line, without its end. */
void test_product_describe(const struct test_product *p, FILE *out);

/* The operand's view, moved to its `before` or `after`. */
mm67_matrix test_operand_in(const struct test_operand *x, unsigned char *image);

/* The rows of C that matrix `batch` of a filled product gives, if those of the one before ended at
 * *end. Returns the first, and sets *end. */
int64_t test_rows_of(const struct test_product *p, int64_t batch, int64_t *end);

static inline int64_t test_blocks_in(int64_t extent)
{
    return (extent + TEST_SCALE_BLOCK - 1) / TEST_SCALE_BLOCK;
}

/* The line that `index` holds: a row of A, or a row of B's transpose. */
int test_line_of(const mm67_matrix *x, int64_t batch, int64_t index);

#endif
