/* A product that is too large for the kernels' indices, or whose copies and partials would take too
 * much of the card, is computed a panel at a time. Panels along k add up in scratch. */
#include "base/error.h"
#include "plan/placeholder.h"
#include "plan/recipes/recipes.h"
#include "plan/select.h"

enum {
    /* Within these, every family takes a product. The last counts 64 x 32 elements of C. */
    MOST_EXTENT = 1 << 28,
    MOST_LINES = 1 << 30,
    MOST_TILES = 1 << 25,
    UNIT = 256, /* of an edge, which keeps every panel aligned like the first */
    DEPTH = 16, /* k is cut only if it is so many times m and n, since that takes partials */
};

static bool is_indexable(const int64_t edge[MM67_AXES])
{
    const int64_t batch = edge[MM67_AXIS_BATCH], m = edge[MM67_AXIS_M], n = edge[MM67_AXIS_N];
    return mm67_max(m, n) <= MOST_EXTENT && batch * mm67_max(m, n) <= MOST_LINES &&
           batch * mm67_ceil_div(m, 64) * mm67_ceil_div(n, 32) <= MOST_TILES;
}

static int64_t half_of(int64_t edge)
{
    return edge > UNIT ? mm67_round_up(mm67_ceil_div(edge, 2), UNIT) : edge;
}

/* Halves the batch, or else the longest of the axes that may be cut. False if there is none. */
static bool halve(int64_t edge[MM67_AXES], const bool may_cut[MM67_AXES])
{
    if (edge[MM67_AXIS_BATCH] > 1) {
        edge[MM67_AXIS_BATCH] = mm67_ceil_div(edge[MM67_AXIS_BATCH], 2);
        return true;
    }
    int64_t *longest = NULL, most = 0;
    for (enum mm67_axis axis = MM67_AXIS_M; axis < MM67_AXES; axis++) {
        const int64_t length = edge[axis] / (axis == MM67_AXIS_K ? DEPTH : 1);
        if (may_cut[axis] && edge[axis] > UNIT && length > most) {
            longest = &edge[axis];
            most = length;
        }
    }
    if (longest)
        *longest = half_of(*longest);
    return longest;
}

/* The cuts along k and along the caller's rows decide an invariant product's bits. So they are made
 * from those two sizes alone, as if the operand that has both were always copied, and the
 * fewest rows of C always went through partials. */
static void cut_invariant(int64_t edge[MM67_AXES], enum mm67_axis n_axis,
                          const struct mm67_problem *p, int64_t limit)
{
    int64_t b[MM67_AXES] = {1, 1, edge[n_axis], edge[MM67_AXIS_K]};
    for (bool halved = true; halved;) {
        const double n = (double)b[MM67_AXIS_N], k = (double)b[MM67_AXIS_K];
        const double bytes = (n + UNIT) * k * mm67_bytes_of(p->b.type) +
                             UNIT * n * mm67_bytes_of(mm67_types[p->a.type].accumulator);
        halved = (bytes > (double)limit / 2 || !is_indexable(b)) &&
                 halve(b, (bool[MM67_AXES]){true, true, true, true});
    }
    edge[n_axis] = b[MM67_AXIS_N];
    edge[MM67_AXIS_K] = b[MM67_AXIS_K];
}

static struct mm67_problem panel_of(const struct mm67_part *part, const struct mm67_problem *p)
{
    struct mm67_problem panel = mm67_part_problem(part, p);
    mm67_settle(&panel);
    return panel;
}

static uint64_t partials_bytes(const struct mm67_partition *cut, const struct mm67_problem *p)
{
    struct mm67_part first = {.at = {0}};
    mm67_part_locate(&first, cut, p);
    const struct mm67_problem panel = panel_of(&first, p);
    return first.finishes ? 0 : mm67_partials_bytes(&panel, 1);
}

static struct mm67_problem product_of(const struct mm67_part *part, const void *whole)
{
    const struct mm67_problem *p = whole, panel = panel_of(part, p);
    return mm67_part_product(part, &panel,
                             part->size[MM67_AXIS_K] < p->k ? mm67_scratch_placeholder(0) : NULL);
}

static double count_of(const struct mm67_partition *cut, const struct mm67_problem *p)
{
    double count = 1;
    for (enum mm67_axis axis = 0; axis < MM67_AXES; axis++)
        count *=
            cut->count[axis] > 1 ? (double)mm67_extent_of(p, axis) / (double)cut->edge[axis] : 1;
    return count;
}

/* Plans the first panel as it is, so as to see what scratch it wants. */
static mm67_status try_panel(struct mm67_plan *plan, struct mm67_partition *cut,
                             const struct mm67_problem *p, const struct mm67_target *target)
{
    struct mm67_part first = {.at = {0}};
    mm67_partition_count(cut, p);
    mm67_part_locate(&first, cut, p);
    const struct mm67_problem product = count_of(cut, p) > 1 ? product_of(&first, p) : *p;
    mm67_plan_clear(plan);
    plan->scratch = partials_bytes(cut, p);
    return mm67_select(plan, &product, target, &(struct mm67_inquiry){.kernel = NULL});
}

/* A later one may want more scratch than the first. */
static mm67_status plan_panels(struct mm67_plan *plan, const struct mm67_planner *planner,
                               const struct mm67_partition *cut, const struct mm67_problem *p)
{
    MM67_TRY(mm67_plan_parts(plan, planner, p, cut, product_of, p));
    plan->panels = *cut;
    plan->scratch += partials_bytes(cut, p);
    plan->microseconds *= count_of(cut, p);
    return MM67_OK;
}

mm67_status mm67_plan_within_limits(struct mm67_plan *plan, const struct mm67_planner *planner,
                                    const struct mm67_problem *p)
{
    const int64_t limit = planner->target.scratch_limit;
    struct mm67_partition cut = {.edge = {p->batch, p->m, p->n, p->k}};
    bool may_cut[MM67_AXES] = {true, true, true, false};
    while (cut.edge[MM67_AXIS_K] > MOST_EXTENT)
        cut.edge[MM67_AXIS_K] = half_of(cut.edge[MM67_AXIS_K]);
    const bool invariant = p->flags & MM67_FLAG_BATCH_INVARIANT;
    if (invariant) {
        const enum mm67_axis n_axis = p->transposed ? MM67_AXIS_M : MM67_AXIS_N;
        cut_invariant(cut.edge, n_axis, p, limit);
        may_cut[n_axis] = false;
    }
    while (!is_indexable(cut.edge) && halve(cut.edge, may_cut))
        continue;
    may_cut[MM67_AXIS_K] = !invariant;
    for (;;) {
        struct mm67_partition finer = cut;
        const bool finest = !halve(finer.edge, may_cut);
        MM67_TRY(try_panel(plan, &cut, p, &planner->target));
        if ((finest || plan->scratch <= (uint64_t)limit) && count_of(&cut, p) > 1)
            MM67_TRY(plan_panels(plan, planner, &cut, p));
        if (finest || plan->scratch <= (uint64_t)limit)
            return MM67_OK;
        cut = finer;
    }
}

mm67_status mm67_run_panels(const struct mm67_plan *plan, const struct mm67_planner *planner,
                            const struct mm67_problem *problem, void *scratch,
                            const struct mm67_launcher *launcher)
{
    const uint64_t partials = partials_bytes(&plan->panels, problem);
    struct mm67_part part = {.at = {0}};
    do {
        mm67_part_locate(&part, &plan->panels, problem);
        const struct mm67_problem panel = panel_of(&part, problem);
        MM67_TRY(mm67_plan_run_part(planner, &part, &panel, partials ? scratch : NULL,
                                    partials ? (char *)scratch + partials : scratch,
                                    plan->scratch - partials, launcher));
    } while (mm67_part_next(&part, &plan->panels, false));
    return MM67_OK;
}
