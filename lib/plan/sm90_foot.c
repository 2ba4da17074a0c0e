/* The choice of a foot: the rows of tiles that end in trimmed ones
 * (kernels/sm90/scheduler/schedule.h). */
#include "plan/sm90.h"

enum {
    MOST_ROWS = 32,
    MOST_WAVES = 3, /* of trimmed tiles; more seldom save more, and each loads all of A's tile */
};

/* The tiles of a config without a foot. */
struct grid {
    int64_t rows, columns, clusters, waves;
    int64_t tile_n, blocks_n, n;
};

/* The foot of that height that leaves no cluster more than `full_waves` full tiles, and is as
 * narrow as the rest of the waves allow. It has no rows if there is none. */
static struct mm67_foot foot_of(const struct grid *g, int64_t rows, int64_t full_waves)
{
    const int64_t above = (g->rows - rows) * g->columns, room = full_waves * g->clusters - above;
    const int64_t full = room / rows, trimmed = (g->waves * g->clusters - above) / rows - full;
    if (room < 0 || full >= g->columns || trimmed == 0)
        return (struct mm67_foot){0};
    const int64_t least =
        mm67_ceil_div(g->n - full * g->tile_n * g->blocks_n, trimmed * g->blocks_n);
    const int64_t spare = g->tile_n - mm67_max(least, MM67_SM90_LEAST_TRIMMED(g->tile_n));
    if (spare < MM67_SM90_TRIM)
        return (struct mm67_foot){0};
    return (struct mm67_foot){.rows = (uint32_t)rows,
                              .full_columns = (uint32_t)full,
                              .cols =
                                  (uint32_t)(g->tile_n - spare / MM67_SM90_TRIM * MM67_SM90_TRIM)};
}

bool mm67_sm90_trim(struct mm67_sm90_config *config, const struct mm67_kernel *kernel,
                    const struct mm67_problem *p, const struct mm67_target *target)
{
    const struct mm67_sm90_variant *variant = kernel->variant;
    struct mm67_schedule *s = &config->schedule;
    if (!variant->trims || p->user.kernels || p->batch > 1 || config->splits)
        return false;
    const int64_t clusters = mm67_sm90_clusters(kernel, p, target, config->cluster);
    const struct grid g = {
        s->tiles_m,     s->tiles_n,        clusters, mm67_ceil_div(s->dp_tiles, clusters),
        kernel->tile_n, config->cluster.n, p->n};

    /* Of equal feet it takes the highest that a band holds, since L2 likes square waves. */
    const int64_t raster_group = mm67_sm90_band(p, s->tiles_m);
    int64_t most_saved = 0;
    for (int64_t waves = 1; waves <= mm67_min(g.waves, MOST_WAVES); waves++)
        for (int64_t rows = mm67_ceil_div(raster_group, 2); rows <= mm67_min(g.rows, MOST_ROWS);
             rows++) {
            const struct mm67_foot foot = foot_of(&g, rows, g.waves - waves);
            const int64_t saved = foot.rows ? waves * (g.tile_n - foot.cols) : 0;
            if (saved > most_saved || (saved > 0 && foot.cols == s->foot.cols &&
                                       saved == most_saved && rows <= raster_group)) {
                most_saved = saved;
                s->foot = foot;
            }
        }
    if (most_saved == 0)
        return false;

    const struct mm67_foot *foot = &s->foot;
    const int64_t trimmed =
        mm67_ceil_div(g.n - foot->full_columns * g.tile_n * g.blocks_n, foot->cols * g.blocks_n);
    s->tiles_m -= foot->rows;
    s->dp_tiles = s->tiles_m * s->tiles_n + foot->rows * (foot->full_columns + (uint32_t)trimmed);
    s->clusters = (uint32_t)mm67_min(s->dp_tiles, clusters);
    config->a_streaming &= trimmed == 1;
    return true;
}

uint32_t mm67_sm90_trimmed_waves(const struct mm67_schedule *s)
{
    const uint32_t full = s->tiles_m * s->tiles_n + s->foot.rows * s->foot.full_columns;
    return s->foot.rows ? (uint32_t)(mm67_ceil_div(s->dp_tiles, s->clusters) -
                                     mm67_ceil_div(full, s->clusters))
                        : 0;
}
