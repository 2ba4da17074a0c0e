/* What to time: products named by type, sizes and layout, from operands or a list. */
#ifndef MM67_BENCH_SHAPE_H
#define MM67_BENCH_SHAPE_H

#include <stdbool.h>

#include "bench/features.h"
#include "element.h"
#include "mm67.h"

/* A word of the list's type column. */
struct bench_type {
    const char *name;
    mm67_type input, output; /* the latter unless the user names another */
    int32_t precision;
    double product_error; /* relative error that the precision allows in each term */
    double sum_error;     /* the accumulator's unit roundoff */
};

/* Whether the data can send a part of its products to the native arithmetic. */
static inline bool bench_may_fall_back(const struct bench_type *type)
{
    return type->precision == MM67_PRECISION_SPLIT || type->precision == MM67_PRECISION_EMULATED;
}

enum bench_operation { BENCH_GEMM, BENCH_SYRK, BENCH_HERK, BENCH_TRSM, BENCH_OPERATIONS };
extern const char *const bench_operation_names[BENCH_OPERATIONS];

/* doc/bench.md describes each. */
enum bench_data {
    BENCH_NORMAL,
    BENCH_RELU,
    BENCH_SOFTMAX,
    BENCH_OUTLIERS,
    BENCH_TRIANGULAR,
    BENCH_SPARSE,
    BENCH_AWKWARD,
    BENCH_GRADED,
    BENCH_DATA_KINDS
};
extern const char *const bench_data_names[BENCH_DATA_KINDS];

enum { BENCH_GROUP_MAX = 64, BENCH_TYPE_MAX = 64, BENCH_CONFIGS_BYTES = 512 };
enum { BENCH_SCALE_BLOCK = 128 };

/* C[m,n] = op(A)[m,k] op(B)[k,n], row-major and dense. A rank-k update makes the lower triangle of
 * op(A) times its transpose, and has n = m. A solve divides op(B) by the lower triangle of op(A),
 * in place, and has k = m. */
struct bench_shape {
    char group[BENCH_GROUP_MAX];
    char type_name[BENCH_TYPE_MAX]; /* with the features */
    const struct bench_type *type;
    int64_t m, n, k, batch;
    struct bench_features features;
    mm67_type output;
    enum bench_operation operation;
    enum bench_data data[2]; /* of A and of B */
    bool trans_a, trans_b;
    bool pointers; /* the batch is given as arrays of them */
    /* Further contenders, as options.kernel takes them. An empty string follows the last. */
    char configs[BENCH_CONFIGS_BYTES];
};

static inline int64_t bench_blocks(int64_t size, int64_t block)
{
    return (size + block - 1) / block;
}

static inline int64_t bench_batch_of_c(const struct bench_shape *shape)
{
    return shape->features.grouped ? 1 : shape->batch;
}

static inline int64_t bench_cols_of_c(const struct bench_shape *shape)
{
    return shape->features.gated ? shape->n / 2 : shape->n;
}

static inline bool bench_is_rank_k(const struct bench_shape *shape)
{
    return shape->operation == BENCH_SYRK || shape->operation == BENCH_HERK;
}

struct bench_structures {
    uint32_t a, b, c;
};

struct bench_structures bench_structures_of(const struct bench_shape *shape);

/* A solve runs again and again on its own result. So its alpha is a power of two that dwarfs the
 * normal numbers in A, and its diagonal is that or the negative: the result then keeps its size. */
double bench_solve_alpha(const struct bench_shape *shape);
double bench_solve_diagonal(const struct bench_shape *shape, int64_t row);

struct bench_shapes {
    struct bench_shape *items;
    size_t count, capacity;
};

/* Each parser returns NULL, or what the text should have been. */
const char *bench_parse_type(const char *text, struct bench_shape *shape);
/* "nn", "nt", "tn" or "tt". */
const char *bench_parse_trans(const char *text, struct bench_shape *shape);
const char *bench_parse_size(const char *text, int64_t *size);
/* "MxNxK", or "N" for a cube. */
const char *bench_parse_sizes(const char *text, struct bench_shape *shape);
/* "KIND" for both operands, or "KIND:KIND". */
const char *bench_parse_data(const char *text, struct bench_shape *shape);
/* Also makes the sizes suit the operation. */
const char *bench_parse_operation(const char *text, struct bench_shape *shape);

const char *bench_trans_name(const struct bench_shape *shape);
double bench_flops(const struct bench_shape *shape);
/* Of A, B and C together, with their scales, and without the matrices of empty groups. */
double bench_bytes(const struct bench_shape *shape);

void bench_shapes_add(struct bench_shapes *list, const struct bench_shape *shape);
/* Appends the rows of a file: "-" is standard input, and NULL the built-in list. Returns an exit
 * code, having reported any failure. */
int bench_shapes_read(struct bench_shapes *list, const char *path);
/* Prints the list on stdout, in the form that is read. */
void bench_shapes_print(const struct bench_shapes *list);

#endif
