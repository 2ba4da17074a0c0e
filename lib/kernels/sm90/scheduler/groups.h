/* Which rows and columns a tile of a grouped product has. Plain C, so that it is tested without a
 * GPU.
 *
 * Each group's rows are cut into tiles from its first row on, so only its last row of tiles is
 * ragged. Tiles are numbered group by group, and within one as in schedule.h, without the snake. */
#ifndef MM67_KERNELS_SM90_SCHEDULER_GROUPS_H
#define MM67_KERNELS_SM90_SCHEDULER_GROUPS_H

#include "kernels/sm90/scheduler/schedule.h"

enum {
    MM67_SM90_MAX_GROUPS = 2048,
    MM67_SM90_MAX_SHARERS = 4, /* of a tile; more would take longer to add up than they save */
    MM67_SM90_FIXUP_K = 12,    /* k blocks that take as long as adding up, on an H100 */
};

/* Totals over the groups before one. A table has one for each group, and one for the end. */
struct mm67_group {
    uint32_t rows, tile_rows;
};

struct mm67_group_tile {
    uint32_t group, row, end_row, tile_n;
};

/* Completes the host's schedule, whose stream_k_share only says whether the last wave may be
 * shared, for so many tiles. A few are each cut into equal parts; more, into equal shares. */
MM67_KERNEL_FN void mm67_schedule_groups(struct mm67_schedule *s, uint32_t tiles)
{
    const uint32_t last = s->stream_k_share ? tiles % s->clusters : 0;
    s->dp_tiles = tiles;
    if (last == 0)
        return;
    const uint32_t parts = mm67_schedule_min(s->clusters / last, MM67_SM90_MAX_SHARERS);
    const uint32_t share = parts > 1 ? (s->k_blocks + parts - 1) / parts
                                     : (last * s->k_blocks + s->clusters - 1) / s->clusters;
    if (share + MM67_SM90_FIXUP_K > s->k_blocks)
        return;
    s->dp_tiles -= last;
    s->stream_k_blocks = last * s->k_blocks;
    s->stream_k_share = share;
    s->by_share = mm67_divider_of(share);
}

/* The schedule's tiles_n, raster_group and by_matrix are those of one row of tiles. */
MM67_KERNEL_FN struct mm67_group_tile mm67_group_tile_at(const struct mm67_schedule *s,
                                                         const struct mm67_group *table,
                                                         uint32_t groups, uint32_t tile_m,
                                                         uint32_t tile)
{
    const uint32_t tile_row = mm67_divide(tile, s->by_matrix);
    uint32_t group = 0;
    while (groups > 1) { /* the last that starts no later, which is not empty */
        const uint32_t half = groups / 2;
        group += table[group + half].tile_rows <= tile_row ? half : 0;
        groups -= half;
    }
    const struct mm67_group first = table[group], next = table[group + 1];
    tile -= first.tile_rows * s->tiles_n;
    const uint32_t top = mm67_divide(tile, s->by_raster_group) * s->raster_group;
    tile -= top * s->tiles_n;
    const uint32_t height =
        mm67_schedule_min(s->raster_group, next.tile_rows - first.tile_rows - top);
    const struct mm67_group_tile place = {group, first.rows + (top + tile % height) * tile_m,
                                          next.rows, tile / height};
    return place;
}

#endif
