/* What the host tells the small-batched kernels. Distances are in bytes. */
#ifndef MM67_KERNELS_SMALL_BATCHED_PARAMS_H
#define MM67_KERNELS_SMALL_BATCHED_PARAMS_H

#include "base/problem.h"
#include "kernels/common/divider.h"
#include "kernels/common/prefetch.h"

enum {
    MM67_SMALL_BATCHED_CHUNK = 16,
    MM67_SMALL_BATCHED_WARP = 32,
    MM67_SMALL_BATCHED_MOST_THREADS = 256
};

/* Whether a warp's tile can interleave k; see warp_tile.cuh. A wider one has too few registers. */
#define MM67_SMALL_BATCHED_INTERLEAVES(size, tile_n) ((size) == 2 && (tile_n) <= 16)

/* A block's part of an operand, whose two axes are m and k, n and k, or m and n. It is copied in
 * runs of contiguous elements: lines, whole matrices, or all at once. Each run has the same place
 * within a chunk in shared memory as in global memory. */
struct mm67_small_batched_operand {
    /* With `pointers`, batch_stride is that of their array, and a matrix starts `offset` on. */
    char *data;
    int64_t batch_stride, offset, strides[2], run_stride;
    int64_t span; /* from the first element to the end of the last: with `pointers`, of a matrix */
    bool pointers;
    bool ragged;  /* a run may start or end inside a chunk */
    bool one_run; /* for the whole block */
    bool bulk;    /* and TMA copies it, which one warp starts */
    bool reused;  /* by every block, so L1 should keep it. Loads in flight would overflow L1. */
    /* So many matrices are copied apart, each in so many runs. */
    uint32_t parts, runs, run_bytes;
    /* What a block at the product's edge has less, for each missing step along an axis or matrix.
     */
    uint32_t runs_per[2], bytes_per[2], bytes_per_matrix;
    uint32_t part_lanes_log2, run_lanes_log2; /* the threads that share one */
    /* In shared memory. `start` is a chunk's, and `table` that of the pointers, or
     * of a bulk copy's barrier. */
    uint32_t start, table, matrix_pitch, pitches[2], run_pitch;
};

struct mm67_small_batched_params {
    struct mm67_problem problem;
    struct mm67_small_batched_operand a, b, c, addend;
    struct mm67_prefetch at_start, ahead;
    /* The tiles finish C, which leaves in runs. Otherwise shared memory holds its sums, densely. */
    bool plain;
    bool vectors, relu; /* of a plain C; the former are scales or a bias */
    bool pointers;      /* give some operand */
    /* A block takes several whole matrices, or one panel. */
    uint32_t matrices, rows, cols;
    uint32_t panels, panels_n;        /* of a matrix */
    uint32_t tiles, tiles_m, tiles_n; /* of a panel */
    struct mm67_divider by_panels, by_panels_n, by_tiles, by_tiles_n, by_rows, by_cols;
};

#endif
