/* The constants of the small-batched kernels' time. */
#ifndef MM67_KERNELS_SMALL_BATCHED_FITTED_H
#define MM67_KERNELS_SMALL_BATCHED_FITTED_H

/* Tiles of one core have the same main loop. */
enum mm67_small_batched_core {
    MM67_CORE_F16,
    MM67_CORE_FP8,
    MM67_CORE_I8,
    MM67_CORE_TF32,
    MM67_CORE_WIDENED_F32,
    MM67_CORE_F64,
    MM67_CORE_FMA_NARROW,
    MM67_CORE_FMA_F32,
    MM67_CORE_FMA_F64,
    MM67_CORES
};

/* Work is counted in instructions of a warp, and times are in microseconds. */
struct mm67_small_batched_constants {
    double launch;
    double latency[2];   /* of a block's loads: from memory, and from L2 */
    double pointer;      /* and of its pointers */
    double issue, chain; /* an instruction's time: for the SM, and for its warp */
    /* What nothing overlaps: shares of the last block's life, and of its wave's work. */
    double last_block, last_wave;
    /* A warp's work: to start and end; for each warp of its block; for a matrix, a run, its ragged
     * ends and a chunk, in loading and in storing; and for an element of a C that is not plain. */
    double warp, crowd, part, run[2], ends[2], chunk[2], finish;
    double bulk[2]; /* to start such a copy, in place of those */
    double tile[2]; /* of a thread, and of a warp */
    double vectors; /* what scales or a bias add to that */
    double element; /* that a lane stages */
    /* For a k block of a tile: its loop; and for a lane, each word that it reads, each element of
     * one that it gathers, and each sum. */
    double k_block[2], word[MM67_CORES], gather, sum[MM67_CORES];
    double conflict[2]; /* for each further word of a bank that a warp reads or stages */
    /* An SM's time for a KiB: read from memory, and written to it. Each run of the
     * larger operand, and of C (aligned or ragged), seems to add so many bytes. */
    double read, write, read_waste, write_waste[2];
    /* The exponent of the limits' soft maximum, and what it gains with the blocks on an SM and with
     * their waves. */
    double hardness[3];
};

/* Not const, so that tools/tune can vary them. */
extern struct mm67_small_batched_constants mm67_small_batched_fitted;

#endif
