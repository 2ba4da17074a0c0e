/* The steps of a staging: their order, and what each one copies and multiplies. */
#include "staging/partition.h"

#include <math.h>

/* ---- Order ---- */

struct pair {
    int64_t kept, streamed;
};

static int64_t floor_root(int64_t x)
{
    const int64_t root = (int64_t)sqrt((double)x);
    return root * root > x ? root - 1 : root;
}

/* The index-th pair of `kept` panels with all the streamed ones. It starts with a growing square,
 * of side up to `side`, so that the GPU has the most to do with the panels that have arrived. */
static struct pair pair_in_group(int64_t index, int64_t kept, int64_t side)
{
    if (index < side * side) {
        const int64_t shell = floor_root(index), along = index - shell * shell;
        return along < shell ? (struct pair){shell, along} : (struct pair){along - shell, shell};
    }
    if (index < side * kept)
        return (struct pair){index / side, index % side};
    return (struct pair){index % kept, index / kept};
}

bool mm67_staging_step_at(const struct mm67_staging *staging, int64_t index,
                          struct mm67_staging_step *step)
{
    const int64_t *count = staging->cut.count;
    const enum mm67_axis kept = staging->kept == MM67_A ? MM67_AXIS_M : MM67_AXIS_N;
    const enum mm67_axis streamed = staging->kept == MM67_A ? MM67_AXIS_N : MM67_AXIS_M;
    const int64_t open = staging->open_tiles;
    step->c_tile = index / (open * count[MM67_AXIS_K]) * open + index % open;
    step->part.at[MM67_AXIS_K] = index / open % count[MM67_AXIS_K];
    step->part.at[MM67_AXIS_BATCH] = step->c_tile / (count[kept] * count[streamed]);
    if (step->part.at[MM67_AXIS_BATCH] >= count[MM67_AXIS_BATCH])
        return false;

    const int64_t in_matrix = step->c_tile % (count[kept] * count[streamed]);
    const int64_t group_size = staging->kept_panels * count[streamed];
    const int64_t first_panel = in_matrix / group_size * staging->kept_panels;
    const int64_t panels = mm67_min(staging->kept_panels, count[kept] - first_panel);
    const struct pair pair =
        pair_in_group(in_matrix % group_size, panels, mm67_min(panels, staging->streamed_panels));
    step->part.at[kept] = first_panel + pair.kept;
    step->part.at[streamed] = pair.streamed;
    mm67_part_locate(&step->part, &staging->cut, staging->problem);
    return true;
}

int64_t mm67_tile_id(const struct mm67_staging *staging, const struct mm67_staging_step *step,
                     enum mm67_role role)
{
    const struct mm67_operand *x = mm67_operand_of(staging->problem, role);
    if (x->memory != MM67_MEMORY_HOST)
        return -1;
    if (role >= MM67_C)
        return step->part.finishes || staging->halved ? step->c_tile : -1;
    const enum mm67_axis axes[] = {MM67_AXIS_BATCH, role == MM67_A ? MM67_AXIS_M : MM67_AXIS_N,
                                   MM67_AXIS_K};
    const int64_t strides[] = {x->batch_stride, role == MM67_A ? x->row_stride : x->col_stride,
                               role == MM67_A ? x->col_stride : x->row_stride};
    int64_t id = 0;
    for (int i = 0; i < 3; i++)
        if (strides[i] != 0)
            id = id * staging->cut.count[axes[i]] + step->part.at[axes[i]];
    return id;
}

/* ---- Views ---- */

/* The fast kernels want lines 16 bytes apart and like 128; padding a short line would waste the
 * bus. */
static int64_t padded(int64_t bytes)
{
    return bytes < 64 ? bytes : mm67_round_up(bytes, bytes < 2048 ? 16 : 128);
}

struct mm67_box mm67_tile_box(const struct mm67_staging *staging, const struct mm67_part *part,
                              enum mm67_role role)
{
    const struct mm67_operand *x = mm67_operand_of(staging->problem, role);
    const int64_t rows = x->row_stride ? part->size[mm67_row_axis(role)] : 1;
    const int64_t cols = x->col_stride ? part->size[mm67_col_axis(role)] : 1;
    const bool by_columns = x->row_stride && (!x->col_stride || x->row_stride < x->col_stride);
    struct mm67_box box = {
        .host = mm67_part_origin(part, staging->problem, role),
        .extent = {x->batch_stride ? part->size[MM67_AXIS_BATCH] : 1, by_columns ? cols : rows,
                   by_columns ? rows : cols},
        .stride = {x->batch_stride, by_columns ? x->col_stride : x->row_stride,
                   by_columns ? x->row_stride : x->col_stride},
        .element_size = (int64_t)mm67_type_size(x->type),
        .by_columns = by_columns,
    };
    box.pitch = padded(box.extent[2] * box.element_size) / box.element_size;
    return box;
}

static struct mm67_operand in_slot(const struct mm67_operand *x, struct mm67_box box, void *slot)
{
    const int64_t line_stride = box.extent[1] > 1 ? box.pitch : 0;
    const int64_t element_stride = box.extent[2] > 1;
    return (struct mm67_operand){.data = slot,
                                 .row_stride = box.by_columns ? element_stride : line_stride,
                                 .col_stride = box.by_columns ? line_stride : element_stride,
                                 .batch_stride = box.extent[0] > 1 ? box.extent[1] * box.pitch : 0,
                                 .type = x->type,
                                 .memory = MM67_MEMORY_DEVICE};
}

struct mm67_problem mm67_tile_problem(const struct mm67_staging *staging,
                                      const struct mm67_part *part, void *const slots[MM67_ROLES])
{
    struct mm67_problem p = mm67_part_problem(part, staging->problem);
    for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
        struct mm67_operand *x = mm67_operand_of(&p, role);
        if (x->memory == MM67_MEMORY_HOST)
            *x = in_slot(x, mm67_tile_box(staging, part, role), slots[role]);
    }
    mm67_settle(&p);
    return p;
}
