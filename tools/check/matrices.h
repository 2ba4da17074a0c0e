/* The matrices that are checked: padded, so that a stray read or write shows. */
#ifndef MM67_TOOLS_CHECK_MATRICES_H
#define MM67_TOOLS_CHECK_MATRICES_H

#include <stdbool.h>

#include "mm67.h"

enum {
    CHECK_LINE_MULTIPLE = 16, /* elements: keeps lines aligned, so that the fastest paths run */
    CHECK_UNWRITTEN = 0xff,   /* fills memory beforehand: NaN in every floating-point type */
    CHECK_CAUSE_BYTES = 1024, /* of a message */
};

/* To a multiple of CHECK_LINE_MULTIPLE. */
int64_t check_round_up(int64_t x);
mm67_type check_output_type(mm67_type type);

/* Each line is followed by padding, after which the next is aligned unless the pitch is `odd`. */
mm67_matrix check_padded(mm67_type type, int64_t rows, int64_t cols, bool col_major, bool odd);
/* Of its lines with their padding, and one more line. */
size_t check_elements(const mm67_matrix *x);
size_t check_bytes(const mm67_matrix *x);

/* -4 to 4 without 0, so that every term counts. NULL if memory has run out. */
int8_t *check_small_integers(int64_t count, unsigned short seed);
/* Converts the dense row-major `values` into a host matrix, or into its lower triangle. */
void check_write(const mm67_matrix *x, const void *values, mm67_type type, bool lower);

#endif
