/* The shape of the tiles and the number of slots. Constants were tuned on an H100 with PCIe 5. */
#include "staging/partition.h"

#include "base/error.h"
#include "plan/slices.h"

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
    BUS_BYTES_PER_MICROSECOND = 50000,
};

/* ---- Shape ---- */

/* What the shape is chosen from. Sizes are bytes for an element, and 0 for what needs no slot. */
struct sizing {
    int64_t whole[MM67_AXES];
    double a, b, c, sum;
    double share; /* of the budget */
};

static double input_bytes(const struct sizing *s, const int64_t edge[MM67_AXES])
{
    return (double)edge[MM67_AXIS_BATCH] * (double)edge[MM67_AXIS_K] *
           (s->a * (double)edge[MM67_AXIS_M] + s->b * (double)edge[MM67_AXIS_N]);
}

static double c_elements(const int64_t edge[MM67_AXES])
{
    return (double)edge[MM67_AXIS_BATCH] * (double)edge[MM67_AXIS_M] * (double)edge[MM67_AXIS_N];
}

static bool fits(const struct sizing *s, const int64_t edge[MM67_AXES])
{
    const double sum = edge[MM67_AXIS_K] < s->whole[MM67_AXIS_K] ? s->sum : 0;
    return STREAM_SLOTS * input_bytes(s, edge) + (2 * s->c + sum) * c_elements(edge) <= s->share;
}

static void set_edges(int64_t edge[MM67_AXES], const struct sizing *s, int64_t side, int64_t depth)
{
    const int64_t wanted[MM67_AXES] = {1, side, side, depth};
    for (int axis = 0; axis < MM67_AXES; axis++)
        edge[axis] = mm67_min(wanted[axis], s->whole[axis]);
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
    while (!fits(s, edge) && side > LEAST_EDGE) {
        if (depth > LEAST_EDGE && 8 * depth > side)
            depth /= 2;
        else
            side /= 2;
        set_edges(edge, s, side, depth);
    }
}

static void grow(int64_t edge[MM67_AXES], const struct sizing *s, enum mm67_axis axis)
{
    while (edge[axis] < s->whole[axis] &&
           input_bytes(s, edge) + s->c * c_elements(edge) < STEP_BYTES) {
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
        {p->batch, p->m, p->n, p->k},  staged_size(&p->a), staged_size(&p->b), staged_size(&p->c),
        p->a.type == MM67_F64 ? 8 : 4, (double)share};
    if (may_be_whole && s.a + s.b + s.c == 0) { /* only a scale or the bias is on the host */
        memcpy(edge, s.whole, sizeof s.whole);
    } else if (p->flags & MM67_FLAG_BATCH_INVARIANT) {
        /* The cuts along k and along the caller's rows may not depend on how many rows there are,
         * nor on which way round the problem is. */
        struct sizing any = s;
        any.whole[MM67_AXIS_M] = any.whole[MM67_AXIS_N] = INT64_MAX;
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

static struct mm67_problem imagine(const struct mm67_tiling *tiling, struct mm67_step *step)
{
    void *const slots[MM67_ROLES] = {&any_slot, &any_slot, &any_slot,
                                     &any_slot, &any_slot, &any_slot};
    mm67_step_locate(tiling, step);
    return mm67_tile_problem(tiling, step, slots);
}

/* After the first `distinct` tiles of an axis only the last, which may be ragged, is a new kind. */
static int64_t next_kind(int64_t at, int64_t distinct, int64_t count)
{
    return at + 1 < distinct || at + 1 == count ? at + 1 : count - 1;
}

/* Plans each kind of step, so that none can be refused once C is half written. */
static mm67_status plan_steps(struct mm67_tiling *tiling, const struct mm67_target *target,
                              const char *name)
{
    /* Matrices of a batch on the device may differ in alignment; later sums have beta 1. */
    static const int64_t distinct[MM67_AXES] = {16, 1, 1, 2};
    struct mm67_step step = {.at = {0}};
    for (int axis = 0; axis >= 0;) {
        const struct mm67_problem part = imagine(tiling, &step);
        const struct mm67_problem product = mm67_tile_product(tiling, &step, &part, &any_slot);
        struct mm67_plan plan;
        MM67_TRY(mm67_plan_recall(&plan, &product, target, name));
        if (!tiling->kernel) {
            tiling->kernel = plan.kernel->name;
            tiling->step_microseconds = plan.estimate.microseconds;
        }
        if (plan.estimate.workspace > tiling->workspace_bytes)
            tiling->workspace_bytes =
                (uint64_t)mm67_round_up((int64_t)plan.estimate.workspace, MM67_WORKSPACE_ALIGN);
        for (axis = MM67_AXES - 1; axis >= 0; axis--) {
            step.at[axis] = next_kind(step.at[axis], distinct[axis], tiling->count[axis]);
            if (step.at[axis] < tiling->count[axis])
                break;
            step.at[axis] = 0;
        }
    }
    return MM67_OK;
}

static void measure(struct mm67_tiling *tiling)
{
    const struct mm67_problem *p = tiling->problem;
    const int64_t whole[MM67_AXES] = {p->batch, p->m, p->n, p->k};
    for (int axis = 0; axis < MM67_AXES; axis++)
        tiling->count[axis] = whole[axis] ? mm67_ceil_div(whole[axis], tiling->edge[axis]) : 1;

    struct mm67_step first = {.at = {0}};
    const struct mm67_problem part = imagine(tiling, &first);
    if (tiling->count[MM67_AXIS_K] > 1 && !tiling->halved)
        tiling->sums_bytes = mm67_slices_estimate(&part, 1).workspace;
    for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
        if (mm67_operand_of(p, role)->memory != MM67_MEMORY_HOST)
            continue;
        const struct mm67_box box = mm67_tile_box(tiling, &first, role);
        tiling->slot_bytes[role] = (uint64_t)mm67_round_up(
            box.extent[0] * box.extent[1] * box.pitch * box.element_size, MM67_WORKSPACE_ALIGN);
    }
}

uint64_t mm67_tiling_bytes(const struct mm67_tiling *tiling)
{
    uint64_t bytes = tiling->sums_bytes + tiling->workspace_bytes;
    for (enum mm67_role role = 0; role < MM67_ROLES; role++)
        bytes += (uint64_t)tiling->slots[role] * tiling->slot_bytes[role];
    return bytes;
}

/* ---- Slots ---- */

static enum mm67_axis panel_axis(enum mm67_role role)
{
    return role == MM67_A ? MM67_AXIS_M : MM67_AXIS_N;
}

/* The different tiles of an operand. */
static int64_t count_tiles(const struct mm67_tiling *tiling, enum mm67_role role)
{
    struct mm67_step last = {.finishes = true, .c_tile = -1};
    for (int axis = 0; axis < MM67_AXES; axis++)
        last.at[axis] = tiling->count[axis] - 1;
    last.c_tile +=
        tiling->count[MM67_AXIS_BATCH] * tiling->count[MM67_AXIS_M] * tiling->count[MM67_AXIS_N];
    return mm67_tile_id(tiling, &last, role) + 1;
}

/* Raises an operand's slots towards `wanted` lots of `lot`, as far as the budget allows. Returns
 * how many lots it has room for, and 1 if that is none. */
static int64_t buy(struct mm67_tiling *tiling, enum mm67_role role, int64_t wanted, int64_t lot,
                   uint64_t budget)
{
    const int64_t tiles = count_tiles(tiling, role);
    if (tiles == 0)
        return wanted;
    const uint64_t used = mm67_tiling_bytes(tiling);
    const uint64_t spare = budget > used ? (budget - used) / tiling->slot_bytes[role] : 0;
    const int64_t affordable = tiling->slots[role] + (int64_t)spare;
    const int64_t lots = mm67_min(wanted, affordable / lot);
    if (mm67_min(lots * lot, tiles) > tiling->slots[role])
        tiling->slots[role] = mm67_min(lots * lot, tiles);
    return tiling->slots[role] == tiles ? wanted : lots ? lots : 1;
}

void mm67_tiling_spend(struct mm67_tiling *tiling, uint64_t budget)
{
    const struct mm67_problem *p = tiling->problem;
    const int64_t *count = tiling->count;
    for (enum mm67_role role = 0; role < MM67_ROLES; role++)
        tiling->slots[role] = tiling->slot_bytes[role] > 0;
    for (enum mm67_role role = 0; role < MM67_ROLES; role++)
        buy(tiling, role, 2, 1, budget);

    /* The smaller is kept: it is the likelier to fit whole, and then nothing is sent twice. */
    const bool keep_a =
        p->b.memory != MM67_MEMORY_HOST ? false : p->a.memory != MM67_MEMORY_HOST || p->m <= p->n;
    const enum mm67_role kept = keep_a ? MM67_A : MM67_B, streamed = keep_a ? MM67_B : MM67_A;
    const int64_t kept_count = count[panel_axis(kept)], depth = count[MM67_AXIS_K];
    const int64_t streamed_count = count[panel_axis(streamed)];
    const bool used_again = streamed_count > 1 || (count[MM67_AXIS_BATCH] > 1 &&
                                                   mm67_operand_of(p, kept)->batch_stride == 0);
    tiling->kept = kept;
    tiling->kept_panels = used_again ? buy(tiling, kept, kept_count, depth, budget) : kept_count;
    const int64_t side = mm67_min(tiling->kept_panels, streamed_count);
    tiling->streamed_panels =
        tiling->kept_panels > 1 ? buy(tiling, streamed, side, depth, budget) : 1;

    const int64_t c_tiles = count_tiles(tiling, MM67_C);
    tiling->open_tiles =
        tiling->halved && buy(tiling, MM67_C, c_tiles, 1, budget) == c_tiles ? c_tiles : 1;
    const bool finishes_often = depth == 1 || tiling->halved;
    for (enum mm67_role role = 0; role < MM67_ROLES; role++)
        buy(tiling, role, role >= MM67_C && finishes_often ? MOST_C_SLOTS : STREAM_SLOTS, 1,
            budget);
}

/* ---- The choice ---- */

static bool c_can_hold_sums(const struct mm67_problem *p)
{
    return p->c.memory == MM67_MEMORY_HOST && !MM67_IS_FUSED(p) &&
           p->c.type == mm67_slices_problem(p, NULL).c.type;
}

/* With quicker steps, all of C could not leave in the second half. With slower ones, the wait for
 * the first panels is small beside the rest. */
static bool gains_by_halves(const struct mm67_tiling *tiling)
{
    const struct mm67_problem *p = tiling->problem;
    const int64_t *count = tiling->count;
    const double download = (double)tiling->slot_bytes[MM67_C] / BUS_BYTES_PER_MICROSECOND;
    return !(p->flags & MM67_FLAG_BATCH_INVARIANT) && p->batch == 1 && tiling->slots[MM67_A] &&
           tiling->slots[MM67_B] && count[MM67_AXIS_M] > 2 && count[MM67_AXIS_N] > 2 &&
           count[MM67_AXIS_K] == 1 && p->k >= 2 * (int64_t)SQUARE_DEPTH &&
           tiling->step_microseconds > 1.25 * download && tiling->step_microseconds < 4 * download;
}

static void consider_halves(struct mm67_tiling *tiling, const struct mm67_target *target,
                            const char *kernel, uint64_t budget)
{
    if (!c_can_hold_sums(tiling->problem) || !gains_by_halves(tiling))
        return;
    struct mm67_tiling halves = {.problem = tiling->problem, .halved = true};
    memcpy(halves.edge, tiling->edge, sizeof halves.edge);
    halves.edge[MM67_AXIS_K] = mm67_round_up(tiling->problem->k, 256) / 2;
    measure(&halves);
    if (plan_steps(&halves, target, kernel) != MM67_OK)
        return;
    mm67_tiling_spend(&halves, budget);
    if (halves.open_tiles > 1)
        *tiling = halves;
}

mm67_status mm67_tiling_choose(struct mm67_tiling *tiling, const struct mm67_problem *problem,
                               const struct mm67_target *target, const char *kernel,
                               uint64_t budget)
{
    /* The kernels' scratch is known only once the tiles are, so they take a falling share until it
     * fits too. That would let it, and through it m, decide the cuts of an invariant product. */
    const bool invariant = problem->flags & MM67_FLAG_BATCH_INVARIANT;
    uint64_t share = invariant ? budget / 8 : budget - budget / 8;
    for (bool first = true; first || (share > 0 && !invariant); first = false, share /= 2) {
        *tiling = (struct mm67_tiling){.problem = problem};
        choose_edges(tiling->edge, problem, share, first);
        measure(tiling);
        MM67_TRY(plan_steps(tiling, target, kernel));
        mm67_tiling_spend(tiling, budget);
        if (mm67_tiling_bytes(tiling) <= budget) {
            consider_halves(tiling, target, kernel, budget);
            return MM67_OK;
        }
    }
    return mm67_fail(MM67_ERROR_MEMORY,
                     "options.memory_budget is %" PRIu64 " but this product needs %" PRIu64
                     " bytes; raise it, or use 0 for the default",
                     budget, mm67_tiling_bytes(tiling));
}
