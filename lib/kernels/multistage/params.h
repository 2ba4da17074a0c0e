/* What the kernels of this folder are told: how a product is cut into tiles of C, and some of
 * those along k.
 *
 * The first `dp_tiles` tiles are each computed and finished by one block. The rest, too few to
 * fill the card, are computed by split-K. Each split leaves its partial sums in the workspace, and
 * the fixup kernel adds a tile's in order and finishes them.
 *
 * Or else the `cluster_k` blocks of a cluster split each tile, and add their sums in shared memory.
 *
 * A grouped product is never cut along k, and `dp_tiles` is the most that any routing has.
 */
#ifndef MM67_KERNELS_MULTISTAGE_PARAMS_H
#define MM67_KERNELS_MULTISTAGE_PARAMS_H

#include "base/problem.h"
#include "kernels/common/divider.h"
#include "kernels/common/prefetch.h"

/* A or B as a loader sees it. x is the axis that is not k: m for A, n for B. Memory is read in
 * lines, which run along whichever axis has the smaller stride. */
struct mm67_panel {
    const char *data, *end;                   /* the latter follows the last element of its batch */
    int64_t extent;                           /* along x */
    int64_t x_stride, k_stride, batch_stride; /* bytes, as are the next two */
    int64_t line_stride, element_stride;      /* between lines, and within one */
    bool k_major;                             /* lines run along k */
    bool dense;   /* a line has no gaps, and a tile's offsets fit 32 bits */
    bool aligned; /* dense, and lines start on 16 bytes, as those of up to 16 bits must */
    /* `data` is an array of pointers, each matrix starts `offset` bytes after its own, and
     * `aligned` holds only for those that start on 16 bytes. */
    bool has_pointers;
    int64_t offset;
};

/* Each line of the constant cache that a block needs before its first load delays it, so those
 * fields lie together. */
struct mm67_multistage_params {
    struct mm67_prefetch prefetch;
    int32_t tile_m, tile_n;
    uint32_t tiles_m, tiles_n; /* in one matrix */
    uint32_t raster_log2;      /* of the rows of tiles in a raster group, outside triangles */
    /* With MM67_LOWER or MM67_UPPER, only the tiles that meet that triangle of C are numbered. */
    uint32_t triangle, triangle_tiles; /* the latter in one matrix */
    uint32_t stair;                    /* tiles of a row that lie on the diagonal */
    uint32_t pair_bits;                /* 1 for MM67_PAIRED */
    uint32_t dp_tiles, split_tiles;
    uint32_t splits; /* of each split tile */
    uint32_t cluster_k;
    int32_t split_k; /* the last split may be shorter */
    /* By cluster_k if that exceeds 1, and else by split_tiles; by the tiles of a matrix; by
     * tiles_n; and by the rows of tiles in a matrix's last raster group. */
    struct mm67_divider by_parts, by_matrix, by_tiles_n, by_last_height;
    void *partials;    /* [split][split tile][tile_m][tile_n] */
    float one;         /* which the compiler cannot see through */
    bool prefetches_c; /* the old C is wanted in L2, and has the operands' type */
    bool linear;       /* as in mm67_product */
    bool vector_c;     /* the product is linear, and C's rows are dense and aligned for runs */
    bool roomy;        /* the card holds this grid and another like it at once */
    bool has_gate;     /* which spares a block that line of the problem */
    struct mm67_panel a, b;
    /* Copies for the usual store, which would else wait for four lines of the constant cache. */
    struct {
        bool serves; /* C is the host's alpha times the sums */
        float alpha_f32;
        double alpha_f64;
        struct mm67_operand c;
    } plain;
    struct mm67_problem problem;
};

/* A thread moves 16 bytes at a time: a chunk of an operand, or a run of accumulators. */
enum { MM67_VECTOR_BYTES = 16, MM67_FIXUP_THREADS = 128 };

enum { MM67_MULTISTAGE_RASTER_GROUP = 8 }; /* rows of tiles, at most */

#endif
