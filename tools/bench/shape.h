/* What to time: products named by type, sizes and layout, from operands or a list. */
#ifndef MM67_BENCH_SHAPE_H
#define MM67_BENCH_SHAPE_H

#include <stdbool.h>

#include "mm67.h"

/* A word of the list's type column. */
struct bench_type {
    const char *name;
    mm67_type input, output; /* the latter unless the user names another */
    int32_t precision;
    double product_error; /* relative error that the precision allows in each term */
    double sum_error;     /* the accumulator's unit roundoff */
};

enum { BENCH_GROUP_MAX = 64 };

/* C[m,n] = op(A)[m,k] op(B)[k,n], row-major and dense. */
struct bench_shape {
    char group[BENCH_GROUP_MAX];
    const struct bench_type *type;
    int64_t m, n, k, batch;
    mm67_type output;
    bool trans_a, trans_b;
};

struct bench_shapes {
    struct bench_shape *items;
    size_t count, capacity;
};

/* Each parser returns NULL, or what the text should have been. */
const char *bench_parse_type(const char *text, struct bench_shape *shape);
/* "nn", "nt", "tn" or "tt". */
const char *bench_parse_trans(const char *text, struct bench_shape *shape);
/* "MxNxK", or "N" for a cube. */
const char *bench_parse_sizes(const char *text, struct bench_shape *shape);

const char *bench_trans_name(const struct bench_shape *shape);
double bench_flops(const struct bench_shape *shape);
/* Of A, B and C together. */
double bench_bytes(const struct bench_shape *shape);

void bench_shapes_add(struct bench_shapes *list, const struct bench_shape *shape);
/* Appends the rows of a file: "-" is standard input, and NULL the built-in list. Returns an exit
 * code, having reported any failure. */
int bench_shapes_read(struct bench_shapes *list, const char *path);
/* Prints the list on stdout, in the form that is read. */
void bench_shapes_print(const struct bench_shapes *list);

#endif
