/* The constants of every kernel's time but the Hopper kernel's. Times are in microseconds. */
#ifndef MM67_KERNELS_COMMON_FITTED_H
#define MM67_KERNELS_COMMON_FITTED_H

/* Kernels of one kind have the same main loop. */
enum mm67_grid_kind {
    MM67_GRID_FMA,
    MM67_GRID_DMMA,
    MM67_GRID_DMMA_F32,
    MM67_GRID_TF32,
    MM67_GRID_HMMA, /* of 8 or 16 bits */
    MM67_GRID_UNALIGNED,
    MM67_GRID_SKINNY,
    MM67_GRID_SKINNY_UNALIGNED,
    MM67_GRID_KINDS
};

struct mm67_grid_constants {
    double launch, filling; /* the latter is added once the grid has a block for each SM */
    double start;           /* from a block's launch to its first operands */
    double latency;         /* of a k block's loads, which the stages share */
    double load;            /* the SM's time for a KiB of A or B */
    double unaligned;       /* the share that each such operand adds to a k block */
    double starved;         /* the same, if 128 threads have the SM to themselves */
    double thread;          /* the SM's time to start and end 1024 */
    double store[2];        /* and for 1024 elements of C: in runs, or one by one */
    /* Factors on memory's time to read and to write, and the bytes that each run of the larger
     * operand seems to add. */
    double read, write, run_waste;
    /* How much of the smaller of two equal limits adds to the larger: within an SM, and between the
     * SMs and memory. */
    double overlap[2];
};

struct mm67_pass_constants {
    double launch, mib; /* the latter for each that it moves */
    double item;        /* for 1024 of what its threads take: rows, runs or lines */
};

struct mm67_common_constants {
    struct mm67_grid_constants grids[MM67_GRID_KINDS];
    struct mm67_pass_constants repack, reduce, fixup, halving;
    /* What an input's loads gain if its lines start inside a sector: aligned, or not. */
    double split_sectors[2];
    double split_lines;  /* and if only inside a cache line */
    double split_stores; /* what memory's factor to write gains if tiles share sectors */
    double sliced_kib;   /* the SM's time to add up its warps' sums */
    double strided_row;  /* of a skinny kernel's A, in lines of B */
    double reread;       /* the weight of its B in memory's time, for each further row of tiles */
    double strided_c;    /* the share that a tile's stores add if they go down C's columns */
    /* What a repack adds if it transposes, and for each tile. Index 1 is for tiles of bytes. */
    double transposing[2], transposed_tile[2];
    double split; /* for each part of k that `reduce` or `fixup` adds to an element */
    struct {      /* the multistage kernels' cluster split-K */
        double launch, block;
        double kib;   /* the SM's time for a block's sums */
        double queue; /* the share of a wave that is lost if more follow */
    } cluster;
};

/* Not const, so that tools/tune can vary them. */
extern struct mm67_common_constants mm67_common_fitted;

static inline double mm67_pass_time(const struct mm67_pass_constants *c, double bytes, double items)
{
    return c->launch + bytes * 0x1p-20 * c->mib + items * 0x1p-10 * c->item;
}

#endif
