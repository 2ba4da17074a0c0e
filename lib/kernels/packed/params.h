/* What the host tells the kernels of this folder. */
#ifndef MM67_KERNELS_PACKED_PARAMS_H
#define MM67_KERNELS_PACKED_PARAMS_H

#include "base/packed.h"
#include "kernels/common/divider.h"

enum {
    MM67_PACKED_STRIP = 16,         /* columns of B in one mma */
    MM67_PACKED_MMA_ROWS = 8,       /* and rows of A */
    MM67_PACKED_DEPTH = 4,          /* k blocks that each warp has on their way */
    MM67_PACKED_GENERAL_COLS = 128, /* of C, a thread each */
    MM67_PACKED_GENERAL_ROWS = 8,
    MM67_DECODE_COLS = 16, /* of a block of the decoding pass, with 16 threads each */
    MM67_DECODE_DEPTH = 4, /* its k blocks */
};

/* How many an SM has registers for, with so many rows of A. */
#define MM67_PACKED_WARPS(rows) ((rows) > 16 ? 12 : 16)

/* A block takes two runs of B's columns: neighbours, or with gating the same of each half. The
 * constant cache starts cold, so what comes before the first load lies together. */
struct mm67_packed_params {
    const char *prefetched; /* the first `askers` blocks each ask L2 for so many bytes from here */
    uint32_t prefetched_bytes, askers;
    uint32_t row_tiles, col_tiles; /* in one matrix */
    struct mm67_divider by_row_tiles, by_col_tiles;
    int32_t run;          /* columns */
    int32_t run_distance; /* from the first run to the second */
    int32_t tile_step;    /* from one block's first run to the next's */
    int32_t first_end;    /* of all first runs */
    int32_t m, n, k, k_blocks, grouped;
    int32_t entries_bytes;             /* of a column */
    int32_t stage_bytes, stages_bytes; /* the latter for all of a warp's */
    const char *codes, *entries;
    int64_t k_block_bytes, matrix_bytes;
    int64_t turn_bytes; /* from a warp's k block to its next */
    struct mm67_decoding decoding;
    int32_t buffers_offset, row_pitch, buffer_bytes, sums_offset; /* see few_rows.cu */
    /* C has A's type, and nothing applies but this alpha and perhaps gating with SiLU. */
    int32_t only_rounds, gated;
    float alpha;
    struct mm67_problem problem;
};

struct mm67_decode_params {
    struct mm67_operand from, to; /* the second has contiguous columns of whole k blocks */
    struct mm67_packing packing;
    int64_t k_blocks, n, batch;
};

#endif
