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
    const bool of_a = mm67_col_axis(role) == MM67_AXIS_K;
    if (!of_a && mm67_row_axis(role) != MM67_AXIS_K)
        return step->part.finishes || staging->halved ? step->c_tile : -1;
    const enum mm67_axis axes[] = {MM67_AXIS_BATCH, of_a ? MM67_AXIS_M : MM67_AXIS_N, MM67_AXIS_K};
    const int64_t strides[] = {x->batch_stride, of_a ? x->row_stride : x->col_stride,
                               of_a ? x->col_stride : x->row_stride};
    int64_t id = 0;
    for (int i = 0; i < 3; i++)
        if (strides[i] != 0)
            id = id * staging->cut.count[axes[i]] + step->part.at[axes[i]];
    return id;
}

/* ---- Views ---- */

struct mm67_box mm67_tile_box(const struct mm67_staging *staging, const struct mm67_part *part,
                              enum mm67_role role)
{
    struct mm67_operand x = *mm67_operand_of(staging->problem, role);
    x.data = mm67_part_origin(part, staging->problem, role);
    return mm67_box_of(&x, part->size[MM67_AXIS_BATCH], mm67_rows_in(part->size, role),
                       mm67_cols_in(part->size, role, staging->problem), 0);
}

struct mm67_problem mm67_tile_problem(const struct mm67_staging *staging,
                                      const struct mm67_part *part, void *const slots[MM67_ROLES])
{
    struct mm67_problem p = mm67_part_problem(part, staging->problem);
    for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
        struct mm67_operand *x = mm67_operand_of(&p, role);
        if (x->memory != MM67_MEMORY_HOST)
            continue;
        const struct mm67_box box = mm67_tile_box(staging, part, role);
        *x = mm67_operand_in_slot(x->type, &box, slots[role]);
    }
    mm67_settle(&p);
    return p;
}

/* ---- As a schedule. Its memory holds the workspace, the partials and the slots. ---- */

static bool step_at(const void *self, int64_t index, char *memory, struct mm67_scheduled_step *step)
{
    const struct mm67_staging *staging = self;
    const struct mm67_problem *p = staging->problem;
    struct mm67_staging_step at;
    if (!mm67_staging_step_at(staging, index, &at))
        return false;
    *step = (struct mm67_scheduled_step){.part = at.part};
    void *slots[MM67_ROLES];
    int64_t first_slot = 0;
    /* Rows past the last group must come back as they went. */
    const bool reads_c = (p->beta != 0 && !p->addend.data) || p->group_ends;
    memory += staging->workspace_bytes + staging->partials_bytes;
    for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
        const int64_t id = mm67_tile_id(staging, &at, role);
        if (id >= 0) {
            const int64_t slot = id % staging->slots[role];
            step->tiles[role] = (struct mm67_tile){
                memory + (uint64_t)slot * staging->slot_bytes[role], first_slot + slot, id,
                mm67_tile_box(staging, &at.part, role), role != MM67_C || reads_c};
        }
        slots[role] = step->tiles[role].device;
        first_slot += staging->slots[role];
        memory += (uint64_t)staging->slots[role] * staging->slot_bytes[role];
    }
    step->problem = mm67_tile_problem(staging, &at.part, slots);
    return true;
}

static mm67_status launch(const void *self, const struct mm67_scheduled_step *step, char *memory,
                          const struct mm67_launcher *launcher)
{
    const struct mm67_staging *staging = self;
    return mm67_plan_run_part(&staging->planner, &step->part, &step->problem,
                              staging->partials_bytes ? memory + staging->workspace_bytes : NULL,
                              memory, staging->workspace_bytes, launcher);
}

static struct mm67_schedule within(void *self, uint64_t budget)
{
    mm67_staging_spend(self, budget);
    return mm67_staging_schedule(self);
}

struct mm67_schedule mm67_staging_schedule(struct mm67_staging *staging)
{
    struct mm67_schedule schedule = {staging,
                                     staging->problem,
                                     staging->kernel,
                                     mm67_staging_bytes(staging),
                                     .open_tiles = staging->open_tiles,
                                     .within = within,
                                     .step_at = step_at,
                                     .launch = launch};
    for (enum mm67_role role = 0; role < MM67_ROLES; role++)
        schedule.slots += staging->slots[role];
    return schedule;
}
