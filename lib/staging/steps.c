/* The steps of a tiling: their order, and what each one copies and multiplies. */
#include "plan/slices.h"
#include "staging/partition.h"

#include <math.h>

/* The axes along an operand's rows and columns. */
static enum mm67_axis row_axis(enum mm67_role role)
{
    return role == MM67_B ? MM67_AXIS_K : MM67_AXIS_M;
}

static enum mm67_axis col_axis(enum mm67_role role)
{
    return role == MM67_A ? MM67_AXIS_K : MM67_AXIS_N;
}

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

void mm67_step_locate(const struct mm67_tiling *tiling, struct mm67_step *step)
{
    const struct mm67_problem *p = tiling->problem;
    const int64_t whole[MM67_AXES] = {p->batch, p->m, p->n, p->k};
    for (int axis = 0; axis < MM67_AXES; axis++) {
        step->first[axis] = step->at[axis] * tiling->edge[axis];
        step->size[axis] = mm67_min(tiling->edge[axis], whole[axis] - step->first[axis]);
    }
    step->finishes = step->at[MM67_AXIS_K] == tiling->count[MM67_AXIS_K] - 1;
}

bool mm67_tiling_step(const struct mm67_tiling *tiling, int64_t index, struct mm67_step *step)
{
    const int64_t *count = tiling->count;
    const enum mm67_axis kept = tiling->kept == MM67_A ? MM67_AXIS_M : MM67_AXIS_N;
    const enum mm67_axis streamed = tiling->kept == MM67_A ? MM67_AXIS_N : MM67_AXIS_M;
    const int64_t open = tiling->open_tiles;
    step->c_tile = index / (open * count[MM67_AXIS_K]) * open + index % open;
    step->at[MM67_AXIS_K] = index / open % count[MM67_AXIS_K];
    step->at[MM67_AXIS_BATCH] = step->c_tile / (count[kept] * count[streamed]);
    if (step->at[MM67_AXIS_BATCH] >= count[MM67_AXIS_BATCH])
        return false;

    const int64_t in_matrix = step->c_tile % (count[kept] * count[streamed]);
    const int64_t group_size = tiling->kept_panels * count[streamed];
    const int64_t first_panel = in_matrix / group_size * tiling->kept_panels;
    const int64_t panels = mm67_min(tiling->kept_panels, count[kept] - first_panel);
    const struct pair pair =
        pair_in_group(in_matrix % group_size, panels, mm67_min(panels, tiling->streamed_panels));
    step->at[kept] = first_panel + pair.kept;
    step->at[streamed] = pair.streamed;
    mm67_step_locate(tiling, step);
    return true;
}

int64_t mm67_tile_id(const struct mm67_tiling *tiling, const struct mm67_step *step,
                     enum mm67_role role)
{
    const struct mm67_operand *x = mm67_operand_of(tiling->problem, role);
    if (x->memory != MM67_MEMORY_HOST)
        return -1;
    if (role >= MM67_C)
        return step->finishes || tiling->halved ? step->c_tile : -1;
    const enum mm67_axis axes[] = {MM67_AXIS_BATCH, role == MM67_A ? MM67_AXIS_M : MM67_AXIS_N,
                                   MM67_AXIS_K};
    const int64_t strides[] = {x->batch_stride, role == MM67_A ? x->row_stride : x->col_stride,
                               role == MM67_A ? x->col_stride : x->row_stride};
    int64_t id = 0;
    for (int i = 0; i < 3; i++)
        if (strides[i] != 0)
            id = id * tiling->count[axes[i]] + step->at[axes[i]];
    return id;
}

/* ---- Views ---- */

static void *first_element(const struct mm67_operand *x, const struct mm67_step *step,
                           enum mm67_role role)
{
    return mm67_element(x, step->first[MM67_AXIS_BATCH], step->first[row_axis(role)],
                        step->first[col_axis(role)]);
}

/* The fast kernels want lines 16 bytes apart and like 128; padding a short line would waste the
 * bus. */
static int64_t padded(int64_t bytes)
{
    return bytes < 64 ? bytes : mm67_round_up(bytes, bytes < 2048 ? 16 : 128);
}

struct mm67_box mm67_tile_box(const struct mm67_tiling *tiling, const struct mm67_step *step,
                              enum mm67_role role)
{
    const struct mm67_operand *x = mm67_operand_of(tiling->problem, role);
    const int64_t rows = x->row_stride ? step->size[row_axis(role)] : 1;
    const int64_t cols = x->col_stride ? step->size[col_axis(role)] : 1;
    const bool by_columns = x->row_stride && (!x->col_stride || x->row_stride < x->col_stride);
    struct mm67_box box = {
        .host = first_element(x, step, role),
        .extent = {x->batch_stride ? step->size[MM67_AXIS_BATCH] : 1, by_columns ? cols : rows,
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

struct mm67_problem mm67_tile_problem(const struct mm67_tiling *tiling,
                                      const struct mm67_step *step, void *const slots[MM67_ROLES])
{
    struct mm67_problem part = *tiling->problem;
    part.batch = step->size[MM67_AXIS_BATCH];
    part.m = step->size[MM67_AXIS_M];
    part.n = step->size[MM67_AXIS_N];
    part.k = step->size[MM67_AXIS_K];
    part.user.first_batch = step->first[MM67_AXIS_BATCH];
    part.user.first_row = step->first[part.transposed ? MM67_AXIS_N : MM67_AXIS_M];
    part.user.first_col = step->first[part.transposed ? MM67_AXIS_M : MM67_AXIS_N];
    for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
        struct mm67_operand *x = mm67_operand_of(&part, role);
        if (x->memory == MM67_MEMORY_HOST)
            *x = in_slot(x, mm67_tile_box(tiling, step, role), slots[role]);
        else if (x->data)
            x->data = first_element(x, step, role);
    }
    mm67_settle(&part);
    return part;
}

struct mm67_problem mm67_tile_product(const struct mm67_tiling *tiling,
                                      const struct mm67_step *step, const struct mm67_problem *part,
                                      void *sums)
{
    struct mm67_problem product = *part;
    if (tiling->sums_bytes > 0) {
        product = mm67_slices_problem(part, sums);
        mm67_settle(&product);
    }
    if (step->at[MM67_AXIS_K] > 0)
        product.beta = 1;
    mm67_fold_batch(&product);
    return product;
}
