/* The passes that turn F32 operands into pairs of F16 for MM67_PRECISION_SPLIT, and decide whether
 * that is safe; emulated_f32.cu has the reasoning. */
#ifndef MM67_KERNELS_PASSES_EMULATED_F32_H
#define MM67_KERNELS_PASSES_EMULATED_F32_H

#include "base/problem.h"

enum {
    MM67_EMULATED_F32_WARPS = 8,
    MM67_EMULATED_F32_WARP_COLS = 128, /* of one row, that a warp takes at a time */
    MM67_EMULATED_F32_GROUP = 32,      /* of k: that many high halves, and then their low halves */
    MM67_EMULATED_F32_VERDICT_THREADS = 1024,
};

/* What one chunk of a line holds. */
struct mm67_emulated_f32_census {
    uint32_t large, lossy;
};

/* A line is a row of A or a column of B. The passes see an operand with its most nearly contiguous
 * axis as the columns, and give each block some lines and one chunk of their k. */
struct mm67_emulated_f32_operand {
    const float *from;
    int64_t lines, batch;
    int64_t batch_stride, row_stride, col_stride;
    int32_t lines_are_rows;
    int32_t chunks, chunk_k;
    uint32_t blocks;

    uint16_t *to; /* dense in the batch; twice as long in k, which is rounded up to a group */
    int64_t to_stride;
    uint32_t *maxima; /* [chunk][batch][line]: the bits of the largest magnitude */
    struct mm67_emulated_f32_census *census; /* likewise */
    float *scales;                           /* [the problem's batch][line]: undoes the scaling */
};

struct mm67_emulated_f32_params {
    struct mm67_emulated_f32_operand operands[2]; /* the grid's y picks one */
    struct mm67_problem problem;
    uint32_t *gates; /* [0] opens for the emulated product, [1] for the FP32 one */
};

#endif
