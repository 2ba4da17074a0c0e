/* Which cluster multiplies what. Plain C, so that it is tested without a GPU.
 *
 * A tile here is a cluster's part of C, and a k block is 128 bytes of k. The first `dp_tiles` are
 * dealt out in turn (data-parallel). So that the last wave leaves no cluster idle, the k blocks of
 * the remaining tiles are laid end to end and cut into equal shares (stream-K), and the clusters
 * that share a tile add up their parts. A cluster walks its share backwards, tile by tile. So the
 * heads of all tiles run together, as do the tails, and share their operands in L2; and a head is
 * in memory before its tail wants it. */
#ifndef MM67_KERNELS_SM90_SCHEDULER_SCHEDULE_H
#define MM67_KERNELS_SM90_SCHEDULER_SCHEDULE_H

#include "kernels/common/divider.h"

#include <stdbool.h>

struct mm67_schedule {
    uint32_t clusters;
    uint32_t tiles_m, tiles_n; /* in one matrix of C */
    uint32_t raster_group;     /* rows of tiles that are walked together, for L2's sake */
    uint32_t splits;           /* of k: matrix i of C is split i % splits of product i / splits */
    uint32_t k_blocks;         /* in one tile */
    uint32_t dp_tiles;
    uint32_t stream_k_blocks; /* in all the other tiles */
    uint32_t stream_k_share;  /* of those, for each cluster */
    /* Set by mm67_schedule_prepare. */
    struct mm67_divider by_matrix, by_raster_group, by_height, by_last_height, by_splits,
        by_k_blocks, by_share;
};

/* Some k blocks of one tile. */
struct mm67_work {
    uint32_t tile_m, tile_n, matrix, product;
    uint32_t first_k_block, k_blocks;     /* along the product's whole k */
    uint32_t first_cluster, last_cluster; /* that share the tile; equal if it is whole */
};

/* What one cluster has left. */
struct mm67_cursor {
    uint32_t tile;       /* its next whole tile */
    uint32_t begin, end; /* its shared k blocks */
};

MM67_KERNEL_FN void mm67_schedule_prepare(struct mm67_schedule *s)
{
    s->by_matrix = mm67_divider_of(s->tiles_m * s->tiles_n);
    s->by_raster_group = mm67_divider_of(s->raster_group * s->tiles_n);
    s->by_height = mm67_divider_of(s->raster_group);
    s->by_last_height = mm67_divider_of(s->tiles_m % s->raster_group);
    s->by_splits = mm67_divider_of(s->splits);
    s->by_k_blocks = mm67_divider_of(s->k_blocks);
    s->by_share = mm67_divider_of(s->stream_k_share);
}

MM67_KERNEL_FN uint32_t mm67_schedule_min(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

MM67_KERNEL_FN struct mm67_cursor mm67_schedule_start(const struct mm67_schedule *s,
                                                      uint32_t cluster)
{
    const struct mm67_cursor cursor = {
        cluster, mm67_schedule_min(cluster * s->stream_k_share, s->stream_k_blocks),
        mm67_schedule_min((cluster + 1) * s->stream_k_share, s->stream_k_blocks)};
    return cursor;
}

MM67_KERNEL_FN bool mm67_schedule_done(const struct mm67_schedule *s,
                                       const struct mm67_cursor *cursor)
{
    return cursor->tile >= s->dp_tiles && cursor->begin == cursor->end;
}

/* Tiles run down the columns of a raster group, and raster groups snake across the matrix. */
MM67_KERNEL_FN void mm67_schedule_place(const struct mm67_schedule *s, uint32_t tile,
                                        struct mm67_work *work)
{
    work->matrix = mm67_divide(tile, s->by_matrix);
    work->product = mm67_divide(work->matrix, s->by_splits);
    work->first_k_block += (work->matrix - work->product * s->splits) * s->k_blocks;
    tile -= work->matrix * s->tiles_m * s->tiles_n;
    const uint32_t raster_group = mm67_divide(tile, s->by_raster_group);
    tile -= raster_group * s->raster_group * s->tiles_n;
    const uint32_t height =
        mm67_schedule_min(s->raster_group, s->tiles_m - raster_group * s->raster_group);
    const uint32_t column =
        mm67_divide(tile, height == s->raster_group ? s->by_height : s->by_last_height);
    work->tile_m = raster_group * s->raster_group + tile - column * height;
    work->tile_n = raster_group % 2 ? s->tiles_n - 1 - column : column;
}

/* Returns the number of the cluster's next tile, and sets all of the work but its place. */
MM67_KERNEL_FN uint32_t mm67_schedule_take(const struct mm67_schedule *s,
                                           struct mm67_cursor *cursor, struct mm67_work *taken)
{
    struct mm67_work work = {0, 0, 0, 0, 0, s->k_blocks, 0, 0};
    uint32_t tile = cursor->tile;
    if (tile < s->dp_tiles) {
        cursor->tile += s->clusters;
    } else {
        const uint32_t shared_tile = mm67_divide(cursor->end - 1, s->by_k_blocks);
        const uint32_t origin = shared_tile * s->k_blocks;
        const uint32_t begin = origin > cursor->begin ? origin : cursor->begin;
        work.first_k_block = begin - origin;
        work.k_blocks = cursor->end - begin;
        work.first_cluster = mm67_divide(origin, s->by_share);
        work.last_cluster = mm67_divide(origin + s->k_blocks - 1, s->by_share);
        cursor->end = begin;
        tile = s->dp_tiles + shared_tile;
    }
    *taken = work;
    return tile;
}

MM67_KERNEL_FN struct mm67_work mm67_schedule_next(const struct mm67_schedule *s,
                                                   struct mm67_cursor *cursor)
{
    struct mm67_work work;
    mm67_schedule_place(s, mm67_schedule_take(s, cursor, &work), &work);
    return work;
}

#endif
