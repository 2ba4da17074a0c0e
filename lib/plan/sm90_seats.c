/* Which tiles the SMs of a GPC take, where a block goes by its SM; see usher.cuh. */
#include "plan/sm90.h"

/* The GPCs that mm67_schedule_seat describes are known by the clusters that fit into them. */
bool mm67_sm90_has_seats(const struct mm67_target *target)
{
    return target->sm_count == MM67_SEATS && target->clusters_of[4] == 30 &&
           target->clusters_of[6] == 17 && target->clusters_of[8] == 15;
}

/* Of the tiles from `tile` to `end`. A band starts in the column in which the one before ends. */
static struct mm67_sm90_patch patch_of(const struct mm67_schedule *s, uint32_t tile, uint32_t end)
{
    struct mm67_sm90_patch patch = {0, 0};
    for (uint32_t columns_seen = 0; tile < end;) {
        const uint32_t in_matrix = tile % (s->tiles_m * s->tiles_n),
                       top = in_matrix / (s->raster_group * s->tiles_n) * s->raster_group,
                       in_band = in_matrix - top * s->tiles_n,
                       height = mm67_schedule_min(s->raster_group, s->tiles_m - top),
                       taken = mm67_schedule_min(end - tile, height * s->tiles_n - in_band),
                       columns = (in_band % height + taken - 1) / height + 1;
        columns_seen = in_matrix ? columns_seen : 0;
        patch.rows += mm67_schedule_min(taken, height);
        patch.columns += columns - mm67_schedule_min(columns, columns_seen);
        columns_seen = (uint32_t)mm67_max(columns_seen, columns);
        tile += taken;
    }
    return patch;
}

static int64_t lines_of(struct mm67_sm90_patch patch, const struct mm67_kernel *kernel)
{
    return (int64_t)patch.rows * kernel->tile_m + (int64_t)patch.columns * kernel->tile_n;
}

static struct mm67_sm90_patch largest_patch(const struct mm67_schedule *s,
                                            const struct mm67_kernel *kernel)
{
    struct mm67_sm90_patch largest = {0, 0};
    for (uint32_t first = 0; first < s->clusters; first += MM67_SEATS_IN_GPC) {
        const struct mm67_sm90_patch patch =
            patch_of(s, first, mm67_schedule_min(first + MM67_SEATS_IN_GPC, s->clusters));
        largest = lines_of(patch, kernel) > lines_of(largest, kernel) ? patch : largest;
    }
    return largest;
}

/* A GPC's 16 tiles are 4 x 4, or 2 x 8 if they are narrow, so that it reads little of A and B. */
bool mm67_sm90_seat(struct mm67_sm90_config *config, const struct mm67_kernel *kernel,
                    const struct mm67_problem *p, const struct mm67_target *target)
{
    const struct mm67_sm90_variant *variant = kernel->variant;
    struct mm67_schedule *s = &config->schedule;
    if (variant->shifts || !mm67_sm90_has_seats(target) ||
        mm67_usable_sms(p, target) < MM67_SEATS || mm67_sm90_size_of(config->cluster) > 1 ||
        2 * s->clusters <= MM67_SEATS)
        return false;
    config->seated = true;
    config->in_squares = false;
    s->raster_group = mm67_schedule_min(kernel->tile_n < kernel->tile_m ? 2 : 4, s->tiles_m);
    config->patch = largest_patch(s, kernel);
    return true;
}
