/* The shape of the tiles and the number of slots. Constants were tuned on an H100 with PCIe 5. */
#include "staging/partition.h"

#include "base/error.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* With whole k: the smallest square of C that fills the GPU, so that work starts early, and the
     * smallest worth keeping k whole for. */
    PANEL_EDGE = 2048,
    LEAST_PANEL_EDGE = 512,
    LONGEST_LINE_BYTES = 256 << 10,
    /* With k cut, few tiles are used twice, so traffic falls as the square grows. */
    SQUARE_EDGE = 8192,
    SQUARE_DEPTH = 2048,
    LEAST_EDGE = 16,
    /* Thin tiles grow to this, which repays a step's launch and hand-overs. */
    STEP_BYTES = 16 << 20,
    /* One being filled, one being used, and one to spare. */
    STREAM_SLOTS = 3,
    /* Each tile of C in flight lets the copying run one step further ahead. */
    MOST_C_SLOTS = 16,
    LEAST_SCRATCH = 1 << 20,
    BUS_BYTES_PER_MICROSECOND = 50000,
};

/* ---- Shape ---- */

/* What the shape is chosen from. Sizes are bytes for an element, and 0 for what needs no slot. */
struct sizing {
    int64_t whole[MM67_AXES];
    double a, b, c, sum;
    double vectors; /* scales and bias, of a row and of a column alike */
    double share;   /* of the budget */
    unsigned uncut; /* axes */
    int64_t least_edge;
    bool grouped;
};

/* Of A and C, over all their matrices. */
static double rows_in(const struct sizing *s, const int64_t edge[MM67_AXES])
{
    return (double)(s->grouped ? 1 : edge[MM67_AXIS_BATCH]) * (double)edge[MM67_AXIS_M];
}

static double input_bytes(const struct sizing *s, const int64_t edge[MM67_AXES])
{
    return (double)edge[MM67_AXIS_K] *
           (s->a * rows_in(s, edge) +
            s->b * (double)edge[MM67_AXIS_BATCH] * (double)edge[MM67_AXIS_N]);
}

static double c_elements(const struct sizing *s, const int64_t edge[MM67_AXES])
{
    return rows_in(s, edge) * (double)edge[MM67_AXIS_N];
}

static bool fits(const struct sizing *s, const int64_t edge[MM67_AXES])
{
    const double sum = edge[MM67_AXIS_K] < s->whole[MM67_AXIS_K] ? s->sum : 0;
    const double lines =
        rows_in(s, edge) + (double)edge[MM67_AXIS_BATCH] * (double)edge[MM67_AXIS_N];
    return STREAM_SLOTS * input_bytes(s, edge) + 2 * s->vectors * lines +
               (2 * s->c + sum) * c_elements(s, edge) <=
           s->share;
}

static void set_edges(int64_t edge[MM67_AXES], const struct sizing *s, int64_t side, int64_t depth)
{
    const int64_t wanted[MM67_AXES] = {1, side, side, depth};
    for (int axis = 0; axis < MM67_AXES; axis++)
        edge[axis] = s->uncut >> axis & 1 ? s->whole[axis] : mm67_min(wanted[axis], s->whole[axis]);
}

static void shrink_to_fit(int64_t edge[MM67_AXES], const struct sizing *s)
{
    const int64_t k = s->whole[MM67_AXIS_K];
    if ((s->a > s->b ? s->a : s->b) * (double)k <= LONGEST_LINE_BYTES)
        for (int64_t side = PANEL_EDGE; side >= LEAST_PANEL_EDGE; side /= 2) {
            set_edges(edge, s, side, k);
            if (fits(s, edge))
                return;
        }
    int64_t side = SQUARE_EDGE, depth = SQUARE_DEPTH;
    set_edges(edge, s, side, depth);
    while (!fits(s, edge) && side > s->least_edge) {
        if (depth > s->least_edge && 8 * depth > side)
            depth /= 2;
        else
            side /= 2;
        set_edges(edge, s, side, depth);
    }
}

static void grow(int64_t edge[MM67_AXES], const struct sizing *s, enum mm67_axis axis)
{
    while (edge[axis] < s->whole[axis] &&
           input_bytes(s, edge) + s->c * c_elements(s, edge) < STEP_BYTES) {
        const int64_t before = edge[axis];
        edge[axis] += mm67_min(before, s->whole[axis] - before);
        if (!fits(s, edge)) {
            edge[axis] = before;
            return;
        }
    }
}

static double staged_size(const struct mm67_operand *x)
{
    return x->memory == MM67_MEMORY_HOST ? (double)mm67_type_size(x->type) : 0;
}

static void choose_edges(int64_t edge[MM67_AXES], const struct mm67_problem *p, uint64_t share,
                         bool may_be_whole)
{
    const struct sizing s = {
        {p->batch, p->m, p->n, p->k},
        staged_size(&p->a),
        staged_size(&p->b),
        staged_size(&p->c),
        mm67_bytes_of(mm67_types[p->a.type].accumulator),
        staged_size(&p->row_scale) + staged_size(&p->col_scale) + staged_size(&p->bias),
        (double)share,
        mm67_whole_axes(p),
        p->a_scale.data || p->b_scale.data || MM67_IS_PACKED(p->b.type) ? MM67_SCALE_BLOCK
                                                                        : LEAST_EDGE,
        p->group_ends};
    if (may_be_whole && s.a + s.b + s.c == 0) { /* only a scale or the bias is on the host */
        memcpy(edge, s.whole, sizeof s.whole);
    } else if (p->flags & MM67_FLAG_BATCH_INVARIANT) {
        /* The cuts along k and along the caller's rows may not depend on how many rows there are,
         * nor on which way round the problem is. */
        struct sizing any = s;
        any.uncut &= MM67_ALONG_N | MM67_ALONG_K;
        any.whole[MM67_AXIS_M] = INT64_MAX;
        any.whole[MM67_AXIS_N] = any.uncut & MM67_ALONG_N ? p->n : INT64_MAX;
        shrink_to_fit(edge, &any);
        set_edges(edge, &s, edge[MM67_AXIS_M], edge[MM67_AXIS_K]);
        grow(edge, &s, p->transposed ? MM67_AXIS_N : MM67_AXIS_M);
        grow(edge, &s, MM67_AXIS_BATCH);
    } else {
        shrink_to_fit(edge, &s);
        for (int axis = MM67_AXES - 1; axis >= 0; axis--)
            grow(edge, &s, axis);
    }
}

/* ---- What a shape needs ---- */

/* Stands for every slot while nothing is allocated: a plan depends on alignment alone. */
static _Alignas(MM67_WORKSPACE_ALIGN) char any_slot;

static struct mm67_problem imagine(const struct mm67_staging *staging, const struct mm67_part *part)
{
    void *slots[MM67_ROLES];
    for (enum mm67_role role = 0; role < MM67_ROLES; role++)
        slots[role] = &any_slot;
    return mm67_tile_problem(staging, part, slots);
}

static struct mm67_problem product_of(const struct mm67_part *part, const void *user)
{
    const struct mm67_staging *staging = user;
    const struct mm67_problem tile = imagine(staging, part);
    return mm67_part_product(part, &tile, staging->partials_bytes ? &any_slot : NULL);
}

static mm67_status plan_steps(struct mm67_staging *staging)
{
    struct mm67_plan all;
    MM67_TRY(mm67_plan_parts(&all, &staging->planner, staging->problem, &staging->cut, product_of,
                             staging));
    staging->kernel = all.config.kernel->name;
    staging->step_microseconds = all.microseconds;
    staging->workspace_bytes = all.scratch;
    return MM67_OK;
}

static void measure(struct mm67_staging *staging)
{
    const struct mm67_problem *p = staging->problem;
    struct mm67_part first = {.at = {0}};
    mm67_partition_count(&staging->cut, p);
    mm67_part_locate(&first, &staging->cut, p);
    const struct mm67_problem tile = imagine(staging, &first);
    if (!first.finishes && !staging->halved)
        staging->partials_bytes = mm67_partials_bytes(&tile, 1);
    for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
        if (mm67_operand_of(p, role)->memory != MM67_MEMORY_HOST)
            continue;
        const struct mm67_box box = mm67_tile_box(staging, &first, role);
        staging->slot_bytes[role] = mm67_slot_bytes(&box);
    }
}

uint64_t mm67_staging_bytes(const struct mm67_staging *staging)
{
    uint64_t bytes = staging->partials_bytes + staging->workspace_bytes;
    for (enum mm67_role role = 0; role < MM67_ROLES; role++)
        bytes += (uint64_t)staging->slots[role] * staging->slot_bytes[role];
    return bytes;
}

/* ---- Slots ---- */

static enum mm67_axis panel_axis(enum mm67_role role)
{
    return role == MM67_A ? MM67_AXIS_M : MM67_AXIS_N;
}

/* The different tiles of an operand. */
static int64_t count_tiles(const struct mm67_staging *staging, enum mm67_role role)
{
    struct mm67_staging_step last = {.part.finishes = true, .c_tile = -1};
    for (int axis = 0; axis < MM67_AXES; axis++)
        last.part.at[axis] = staging->cut.count[axis] - 1;
    last.c_tile += staging->cut.count[MM67_AXIS_BATCH] * staging->cut.count[MM67_AXIS_M] *
                   staging->cut.count[MM67_AXIS_N];
    return mm67_tile_id(staging, &last, role) + 1;
}

/* Raises an operand's slots towards `wanted` lots of `lot`, as far as the budget allows. Returns
 * how many lots it has room for, and 1 if that is none. */
static int64_t buy(struct mm67_staging *staging, enum mm67_role role, int64_t wanted, int64_t lot,
                   uint64_t budget)
{
    const int64_t tiles = count_tiles(staging, role);
    if (tiles == 0)
        return wanted;
    const uint64_t used = mm67_staging_bytes(staging);
    const uint64_t spare = budget > used ? (budget - used) / staging->slot_bytes[role] : 0;
    const int64_t affordable = staging->slots[role] + (int64_t)spare;
    const int64_t lots = mm67_min(wanted, affordable / lot);
    if (mm67_min(lots * lot, tiles) > staging->slots[role])
        staging->slots[role] = mm67_min(lots * lot, tiles);
    return staging->slots[role] == tiles ? wanted : lots ? lots : 1;
}

void mm67_staging_spend(struct mm67_staging *staging, uint64_t budget)
{
    const struct mm67_problem *p = staging->problem;
    const int64_t *count = staging->cut.count;
    for (enum mm67_role role = 0; role < MM67_ROLES; role++)
        staging->slots[role] = staging->slot_bytes[role] > 0;
    for (enum mm67_role role = 0; role < MM67_ROLES; role++)
        buy(staging, role, 2, 1, budget);

    /* The smaller is kept: it is the likelier to fit whole, and then nothing is sent twice. */
    const bool keep_a =
        p->b.memory != MM67_MEMORY_HOST ? false : p->a.memory != MM67_MEMORY_HOST || p->m <= p->n;
    const enum mm67_role kept = keep_a ? MM67_A : MM67_B, streamed = keep_a ? MM67_B : MM67_A;
    const int64_t kept_count = count[panel_axis(kept)], depth = count[MM67_AXIS_K];
    const int64_t streamed_count = count[panel_axis(streamed)];
    const bool used_again = streamed_count > 1 || (count[MM67_AXIS_BATCH] > 1 &&
                                                   mm67_operand_of(p, kept)->batch_stride == 0);
    staging->kept = kept;
    staging->kept_panels = used_again ? buy(staging, kept, kept_count, depth, budget) : kept_count;
    const int64_t side = mm67_min(staging->kept_panels, streamed_count);
    staging->streamed_panels =
        staging->kept_panels > 1 ? buy(staging, streamed, side, depth, budget) : 1;

    const int64_t c_tiles = count_tiles(staging, MM67_C);
    staging->open_tiles =
        staging->halved && buy(staging, MM67_C, c_tiles, 1, budget) == c_tiles ? c_tiles : 1;
    const bool finishes_often = depth == 1 || staging->halved;
    for (enum mm67_role role = 0; role < MM67_ROLES; role++)
        buy(staging, role, role >= MM67_C && finishes_often ? MOST_C_SLOTS : STREAM_SLOTS, 1,
            budget);
}

/* ---- The choice ---- */

static bool c_can_hold_sums(const struct mm67_problem *p)
{
    return p->c.memory == MM67_MEMORY_HOST && !MM67_IS_FUSED(p) && !(p->flags & MM67_FLAG_GATED) &&
           p->c.type == mm67_types[p->a.type].accumulator;
}

/* With quicker steps, all of C could not leave in the second half. With slower ones, the wait for
 * the first panels is small beside the rest. */
static bool gains_by_halves(const struct mm67_staging *staging)
{
    const struct mm67_problem *p = staging->problem;
    const int64_t *count = staging->cut.count;
    const double download = (double)staging->slot_bytes[MM67_C] / BUS_BYTES_PER_MICROSECOND;
    return !(p->flags & MM67_FLAG_BATCH_INVARIANT) && p->batch == 1 && staging->slots[MM67_A] &&
           staging->slots[MM67_B] && count[MM67_AXIS_M] > 2 && count[MM67_AXIS_N] > 2 &&
           count[MM67_AXIS_K] == 1 && p->k >= 2 * (int64_t)SQUARE_DEPTH &&
           staging->step_microseconds > 1.25 * download &&
           staging->step_microseconds < 4 * download;
}

static void consider_halves(struct mm67_staging *staging, uint64_t budget)
{
    if (!c_can_hold_sums(staging->problem) || !gains_by_halves(staging))
        return;
    struct mm67_staging halves = {staging->problem, staging->planner, staging->cut, .halved = true};
    halves.cut.edge[MM67_AXIS_K] = mm67_round_up(staging->problem->k, 256) / 2;
    measure(&halves);
    if (plan_steps(&halves) != MM67_OK)
        return;
    mm67_staging_spend(&halves, budget);
    if (halves.open_tiles > 1)
        *staging = halves;
}

struct mm67_planner mm67_frugal_planner(const struct mm67_planner *planner, uint64_t budget)
{
    struct mm67_planner frugal = *planner;
    frugal.target.scratch_limit =
        mm67_min(frugal.target.scratch_limit, mm67_max((int64_t)budget / 2, LEAST_SCRATCH));
    return frugal;
}

mm67_status mm67_refuse_budget(uint64_t budget, uint64_t needed)
{
    return mm67_fail(MM67_ERROR_MEMORY,
                     "options.memory_budget is %" PRIu64 " but this product needs %" PRIu64
                     " bytes; raise it, or keep the operands on the device",
                     budget, needed);
}

mm67_status mm67_staging_choose(struct mm67_staging *staging, const struct mm67_problem *problem,
                                const struct mm67_planner *planner, uint64_t budget)
{
    /* The tiles take a falling share until the kernels' scratch fits too. Not so for an invariant
     * product, whose m would then decide its cuts; and a frugal planner would cut that as if it
     * needed copies. */
    const bool invariant = problem->flags & MM67_FLAG_BATCH_INVARIANT;
    const struct mm67_planner frugal = invariant ? *planner : mm67_frugal_planner(planner, budget);
    uint64_t share = invariant ? budget / 8 : budget - budget / 8;
    for (bool first = true; first || (share > 0 && !invariant); first = false, share /= 2) {
        *staging = (struct mm67_staging){.problem = problem, .planner = frugal};
        choose_edges(staging->cut.edge, problem, share, first);
        measure(staging);
        MM67_TRY(plan_steps(staging));
        mm67_staging_spend(staging, budget);
        if (mm67_staging_bytes(staging) <= budget) {
            consider_halves(staging, budget);
            return MM67_OK;
        }
    }
    return mm67_refuse_budget(budget, mm67_staging_bytes(staging));
}
