/* The guard of an emulated product: it rejects the lines of C that the emulation could get wrong,
 * and those are computed natively. A line is a row of A and C, or a column of B and C.
 *
 * The emulation's passes describe each line, and may reject it outright (guard.cuh). The guard's
 * kernel rejects lines for what they lose (guard.cu). recompute.cuh computes the rejected ones. If
 * a matrix has too many, the gates send the whole product to a native kernel instead. */
#ifndef MM67_KERNELS_PASSES_GUARD_H
#define MM67_KERNELS_PASSES_GUARD_H

#include "base/problem.h"
#include "kernels/common/divider.h"

#include <math.h>

enum {
    MM67_GUARD_THREADS = 128,
    MM67_GUARD_BLOCKS = 4, /* on an SM */
    MM67_GUARD_TILE = 64,
    MM67_GUARD_K_BLOCK = 32,

    MM67_RECOMPUTE_LINES = 16, /* rejected ones that a block takes at a time, */
    MM67_RECOMPUTE_WIDTH = 32, /* and elements of each */
    MM67_RECOMPUTE_THREADS = MM67_RECOMPUTE_LINES * MM67_RECOMPUTE_WIDTH,
};

/* A key is the first 16 bits of a double's magnitude, which needs no scale to be written. Less its
 * line's bias but at least 0, and shifted, it is an F16. */
enum { MM67_KEY_FRACTION_BITS = 4, MM67_KEY_SHIFT = 10 - MM67_KEY_FRACTION_BITS };

/* In the units of the line's F16 copy. */
struct mm67_guard_measures {
    float loss; /* the most that an element is off by, beyond the emulation's relative error */
    float norm; /* the sum of the magnitudes */
    float least, largest; /* of them */
    int32_t first, end;   /* of the k at which they are not 0 */
    uint32_t bias;        /* of its keys */
};

/* Of k, where neither is all zeros. */
MM67_KERNEL_FN int32_t mm67_guard_overlap(const struct mm67_guard_measures *a,
                                          const struct mm67_guard_measures *b)
{
    const int32_t overlap =
        (a->end < b->end ? a->end : b->end) - (a->first > b->first ? a->first : b->first);
    return overlap > 0 ? overlap : 0;
}

struct mm67_guard_line {
    struct mm67_guard_measures measures;
    uint32_t rejected;
};

/* The rows, or the columns. */
struct mm67_guard_side {
    int64_t count;                 /* in a matrix */
    struct mm67_guard_line *lines; /* [batch][line] */

    /* The operand in F16, with any scale for each line, and with zeros up to a whole k block. One
     * of line_stride and k_stride is 1, and the other strides keep 16-byte alignment. Or its keys,
     * whose k_stride is 1. */
    const uint16_t *copy;
    int64_t batch_stride, line_stride, k_stride, k_block_stride;

    uint32_t capacity; /* of a matrix's list */
    uint32_t *lengths; /* [batch] */
    uint32_t *lists;   /* [batch][capacity]: the rejected lines, in any order */
    /* [batch][capacity][the other side's line]: their results, while the emulated product
     * overwrites the C that they were made from. NULL if it does not, or C is not read. */
    float *held;
};

struct mm67_guard_state {
    uint32_t gates[2]; /* [0] opens for the emulated product, [1] for the native one */
    uint32_t lossy_lines, any_rejected;
};

struct mm67_guard {
    struct mm67_problem problem;
    struct mm67_guard_side sides[2];
    struct mm67_guard_state *state;
    /* What losses may add to an element's error, as a share of its sum of |a| |b|: for certain, and
     * if the part of k that was looked at is typical of the rest. */
    float certain, expected;
    /* They count for this much if both lines have a loss, where that leaves them no other error. */
    float jointly;
    uint32_t k_blocks, k_block_step; /* of the copies; the two are coprime */
    bool has_keys;
};

/* The most that the losses of two lines add to the error of the element where they cross. It is
 * quicker not to ask for their overlap. */
MM67_KERNEL_FN float mm67_guard_losses_of(const struct mm67_guard *guard,
                                          const struct mm67_guard_measures *a,
                                          const struct mm67_guard_measures *b, bool by_overlap)
{
    const float terms = (float)mm67_guard_overlap(a, b);
    const float of_a = by_overlap ? fminf(a->norm, terms * a->largest) : a->norm,
                of_b = by_overlap ? fminf(b->norm, terms * b->largest) : b->norm;
    return (a->loss * of_b + b->loss * of_a) * (a->loss > 0 && b->loss > 0 ? guard->jointly : 1);
}

#endif
