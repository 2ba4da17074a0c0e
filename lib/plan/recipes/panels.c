/* A product that is too large for the kernels' indices, or whose copies and partials would take too
 * much of the card, is computed a panel at a time. Panels along k add up in scratch. */
#include "base/error.h"
#include "plan/placeholder.h"
#include "plan/recipes/recipes.h"
#include "plan/select.h"
#include "plan/table.h"

enum {
    /* Within these, every family takes a product. The last counts 64 x 32 elements of C. */
    MOST_EXTENT = 1 << 28,
    MOST_LINES = 1 << 30,
    MOST_TILES = 1 << 25,
    UNIT = 256, /* of an edge, which keeps every panel aligned like the first */
    DEPTH = 16, /* k is cut only if it is so many times m and n, since that takes partials */
};

static bool is_indexable(const int64_t edge[MM67_AXES], const struct mm67_problem *p)
{
    const int64_t batch = p->group_ends ? 1 : edge[MM67_AXIS_BATCH], m = edge[MM67_AXIS_M],
                  n = edge[MM67_AXIS_N];
    const int64_t tile_rows = batch * mm67_ceil_div(m, 64) + edge[MM67_AXIS_BATCH] - batch;
    return mm67_max(m, n) <= MOST_EXTENT &&
           mm67_max(batch * m, edge[MM67_AXIS_BATCH] * n) <= MOST_LINES &&
           tile_rows * mm67_ceil_div(n, 32) <= MOST_TILES;
}

static int64_t half_of(int64_t edge)
{
    return edge > UNIT ? mm67_round_up(mm67_ceil_div(edge, 2), UNIT) : edge;
}

/* Of those axes, halves the batch or else the longest. False if none can be. */
static bool halve(int64_t edge[MM67_AXES], unsigned axes)
{
    if (axes & MM67_ALONG_BATCH && edge[MM67_AXIS_BATCH] > 1) {
        edge[MM67_AXIS_BATCH] = mm67_ceil_div(edge[MM67_AXIS_BATCH], 2);
        return true;
    }
    int64_t *longest = NULL, most = 0;
    for (enum mm67_axis axis = MM67_AXIS_M; axis < MM67_AXES; axis++) {
        const int64_t length = edge[axis] / (axis == MM67_AXIS_K ? DEPTH : 1);
        if (axes >> axis & 1 && edge[axis] > UNIT && length > most) {
            longest = &edge[axis];
            most = length;
        }
    }
    if (longest)
        *longest = half_of(*longest);
    return longest;
}

/* Whether the kernels that serve an invariant product of this type need some operands copied. */
static bool invariance_copies(const struct mm67_problem *p, const struct mm67_target *target)
{
    for (const struct mm67_family *const *f = mm67_families; *f; f++)
        for (const struct mm67_kernel *k = (*f)->kernels; k < (*f)->kernels + (*f)->count; k++)
            if (k->accepts & MM67_INVARIANT && k->b_types & MM67_TYPE_BIT(p->b.type) &&
                (!k->precision || k->precision == p->precision) && !mm67_kernel_unfit(k, target))
                return ~k->accepts & MM67_ANY_LAYOUT;
    return false;
}

/* The cuts along k and along the caller's rows decide an invariant product's bits. So they are made
 * from those two sizes alone, as if the operand that has both were copied wherever it may be, and
 * the fewest rows of C always went through partials. */
static void cut_invariant(int64_t edge[MM67_AXES], enum mm67_axis n_axis,
                          const struct mm67_problem *p, const struct mm67_target *target)
{
    const int32_t copied = invariance_copies(p, target) * mm67_bytes_of(p->b.type);
    const unsigned axes = ~mm67_whole_axes(p);
    int64_t b[MM67_AXES] = {1, 1, edge[n_axis], edge[MM67_AXIS_K]};
    for (bool halved = true; halved;) {
        const double n = (double)b[MM67_AXIS_N], k = (double)b[MM67_AXIS_K];
        const double bytes =
            (n + UNIT) * k * copied + UNIT * n * mm67_bytes_of(mm67_types[p->a.type].accumulator);
        halved = (bytes > (double)target->scratch_limit / 2 || !is_indexable(b, p)) &&
                 (halve(b, axes & MM67_ALONG_N) || (copied && halve(b, axes & MM67_ALONG_K)));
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
                             const struct mm67_problem *p, const struct mm67_target *target,
                             const struct mm67_kernel *kernel)
{
    struct mm67_part first = {.at = {0}};
    mm67_partition_count(cut, p);
    mm67_part_locate(&first, cut, p);
    const struct mm67_problem product = count_of(cut, p) > 1 ? product_of(&first, p) : *p;
    mm67_plan_clear(plan);
    plan->scratch = partials_bytes(cut, p);
    return mm67_select(plan, &product, target, &(struct mm67_inquiry){.kernel = kernel});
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
                                    const struct mm67_problem *p, const struct mm67_kernel *kernel)
{
    const uint64_t limit = (uint64_t)planner->target.scratch_limit;
    struct mm67_partition cut = {.edge = {p->batch, p->m, p->n, p->k}};
    unsigned axes =
        p->structure[MM67_A] || p->structure[MM67_C] ? MM67_ALONG_BATCH : ~mm67_whole_axes(p);
    while (cut.edge[MM67_AXIS_K] > MOST_EXTENT &&
           halve(cut.edge, MM67_ALONG_K & ~mm67_whole_axes(p)))
        continue;
    if (p->flags & MM67_FLAG_BATCH_INVARIANT) {
        cut_invariant(cut.edge, p->transposed ? MM67_AXIS_M : MM67_AXIS_N, p, &planner->target);
        axes &= MM67_ALONG_BATCH | (p->transposed ? MM67_ALONG_N : MM67_ALONG_M);
    }
    while (!is_indexable(cut.edge, p) && halve(cut.edge, axes & ~MM67_ALONG_K))
        continue;
    MM67_TRY(try_panel(plan, &cut, p, &planner->target, kernel));
    for (;;) {
        struct mm67_partition finer = cut;
        const bool finest = !halve(finer.edge, axes);
        if ((finest || plan->scratch <= limit) && count_of(&cut, p) > 1)
            MM67_TRY(plan_panels(plan, planner, &cut, p));
        if (finest || plan->scratch <= limit)
            return MM67_OK;
        /* Halving the batch frees no copy of an operand that it shares, and makes that twice. */
        const uint64_t before = plan->scratch;
        MM67_TRY(try_panel(plan, &finer, p, &planner->target, kernel));
        if (plan->scratch >= before && p->group_ends && !(axes & MM67_ALONG_N)) {
            axes = 0; /* what is left are the partials of all of C */
        } else if (plan->scratch < before - before / 8 ||
                   !halve(cut.edge, axes & ~MM67_ALONG_BATCH)) {
            cut = finer;
            continue;
        }
        MM67_TRY(try_panel(plan, &cut, p, &planner->target, kernel));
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
