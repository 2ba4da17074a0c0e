/* What the ladder's kernels and their launcher agree on. */
#ifndef MM67_KERNELS_LADDER_LADDER_H
#define MM67_KERNELS_LADDER_LADDER_H

enum {
    /* Every rung has blocks of 16 x 16 threads. Up to `tiled`, a thread owns one element of C. */
    MM67_LADDER_SIDE = 16,
    MM67_LADDER_THREADS = MM67_LADDER_SIDE * MM67_LADDER_SIDE,
    MM67_REGISTERS_TILE = 128,
    MM67_REGISTERS_TILE_K = 8,
};

#endif
