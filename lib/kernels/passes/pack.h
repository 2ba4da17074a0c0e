/* The pass that works an element at a time: to = alpha * from + beta * old. It turns operands with
 * a structure into general ones, and scales or finishes a complex or triangular C. */
#ifndef MM67_KERNELS_PASSES_PACK_H
#define MM67_KERNELS_PASSES_PACK_H

#include "base/kernel_fn.h"
#include "base/problem.h"
#include "base/triangle.h"

/* A term whose factor is 0 is not read, and a real factor multiplies each part alone. So a lone
 * factor of 1 copies the bits, and only that is done for types other than F32, F64 and complex. */
struct mm67_pack_step {
    int64_t rows, cols, batch;
    struct mm67_operand to, from, old;      /* of one type */
    double alpha[2], beta[2];               /* real and imaginary */
    const void *device_alpha, *device_beta; /* of that type; each replaces the above */
    uint8_t from_structure;
    uint8_t to_structure; /* and that of `old` */
    /* If 1 or -1, each complex result times i or -i is also written, half a row_stride further. */
    int8_t expansion;
    const uint32_t *gate; /* as in a problem */
};

/* How element (row, col) of a matrix with a structure comes from memory. */
struct mm67_source {
    bool stored;         /* at (row, col) */
    bool mirrored;       /* or else at (col, row); or else it is `constant` */
    bool conjugated;     /* from what is there */
    bool only_real_part; /* of that */
    int32_t constant;
};

MM67_KERNEL_FN struct mm67_source mm67_source_of(uint32_t structure, int64_t row, int64_t col)
{
    const bool outside = !MM67_IS_STORED(structure, row, col);
    const bool hermitian = structure & MM67_HERMITIAN, conjugate = structure & MM67_CONJUGATE;
    const bool unit = row == col && structure & MM67_UNIT_DIAGONAL;
    const struct mm67_source source = {
        !outside && !unit, outside && structure & (MM67_SYMMETRIC | MM67_HERMITIAN),
        conjugate != (outside && hermitian), hermitian && row == col, unit};
    return source;
}

enum { MM67_PACK_THREADS = 256, MM67_PACK_DEPTH = 4 }; /* the latter: elements for a thread */

/* A block takes boxes of 2^col_bits columns, 2^row_bits rows, and as many matrices as fill it. */
struct mm67_pack_params {
    struct mm67_pack_step pack;
    int32_t col_bits, row_bits;
};

#endif
