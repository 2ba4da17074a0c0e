/* What the host tells the kernels of this folder. */
#ifndef MM67_KERNELS_PACKED_PARAMS_H
#define MM67_KERNELS_PACKED_PARAMS_H

#include "base/packed.h"
#include "kernels/common/divider.h"

enum {
    MM67_PACKED_STRIP = 16,   /* columns of B in one mma */
    MM67_PACKED_MMA_ROWS = 8, /* and rows of A */
    MM67_PACKED_MOST_WARPS = 16,
    MM67_PACKED_MOST_STAGES = 4,
    MM67_PACKED_A_PITCH = 2 * MM67_PACKED_K + 16, /* bytes, so that ldmatrix meets no conflicts */
    MM67_PACKED_GENERAL_COLS = 128,               /* of C, a thread each */
    MM67_PACKED_GENERAL_ROWS = 8,
    MM67_DECODE_COLS = 16, /* of a block of the decoding pass, with 16 threads each */
    MM67_DECODE_DEPTH = 4, /* its k blocks */
};

/* A block takes two runs of B's columns: neighbours, or with gating the same of each half. */
struct mm67_packed_params {
    uint32_t row_tiles, col_tiles; /* in one matrix */
    struct mm67_divider by_row_tiles, by_col_tiles;
    int32_t run;          /* columns */
    int32_t run_distance; /* from the first run to the second */
    int32_t tile_step;    /* from one block's first run to the next's */
    int32_t first_end;    /* of all first runs */
    int32_t k_blocks;
    int32_t stages, stage_bytes, entries_bytes, a_offset, sums_bytes; /* see few_rows.cu */
    int32_t only_rounds; /* C is alpha times the sums, and the host has alpha */
    struct mm67_decoding decoding;
    struct mm67_problem problem;
};

struct mm67_decode_params {
    struct mm67_operand from, to; /* the second has contiguous columns of whole k blocks */
    struct mm67_packing packing;
    int64_t k_blocks, n, batch;
};

#endif
