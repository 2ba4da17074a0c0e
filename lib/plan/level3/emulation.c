#include "plan/level3/emulation.h"

#include "kernels/passes/guard_bind.h"
#include "kernels/sm90/modular.h"
#include "plan/config.h"
#include "plan/placeholder.h"

enum {
    LEAST_ARCH = 75, /* with integer tensor cores */
    /* Scratch may always reach this, and else the operands' size. */
    FREE_SCRATCH_BITS = 31,
    MOST_PANEL_ROWS = 1 << 17, /* for the grids' sake */
    /* A triangle of C is computed in so many panels, each as far as the diagonal. */
    STAIRS = 8,
    LEAST_STAIR = 512,
    /* Planes of C are multiplied together up to so many elements, which fill a card. */
    GROUP_ELEMENTS = 1 << 23,
    /* Where scratch is short, k is cut sooner than a panel is narrower than this part of it. */
    DEPTH = 4,
    /* On an H100 a row and a column cost so many times as much to recompute as a row of a native
     * product. */
    RECOMPUTE_COST = 20,
    /* The part of the scratch_limit that the pool keeps between calls. */
    KEPT_FRACTION = 4,
};

/* In microseconds on an H100: to start and guard a product, and for each launch after that. */
static const double START = 45, LAUNCH = 4;
static const double PASS_BYTE = 1 / 2.6e6;
/* An FP64 operation in one SM of a card on which those are slow, and how many a pass has for each
 * double of an input, and for each modulus of a result. */
static const double SLOW_OPERATION = 1 / 4.0e3, INPUT_OPERATIONS = 7, RESULT_OPERATIONS = 7;
/* Random bytes draw more power than the data that the models were fitted on. */
static const double RESIDUES_SLOWDOWN = 1.05;
/* Scratch beyond what the pool keeps may have to be mapped again: a quarter of that time. */
static const double MAPPED_BYTE = 500.0 / (1 << 30);
static const double LEAST_GAIN = 1.05;

/* ---- Planes ---- */

uint64_t mm67_lay_out_planes(struct mm67_emulated_f64_params *e, const struct mm67_emulation *plan,
                             char *workspace)
{
    const int64_t planes = (int64_t)e->parts * plan->most;
    char *next = workspace;
    e->most = plan->most;
    for (int side = 0; side < 2; side++) {
        struct mm67_emulated_f64_operand *x = &e->operands[side];
        x->lines = (int32_t)(side ? plan->cols : plan->rows);
        x->plane_stride = (int64_t)x->lines * e->padded_k;
        x->planes = mm67_carve(&next, mm67_scratch_bytes(1, 1, planes, x->plane_stride));
    }
    e->pitch = mm67_round_up(plan->cols, MM67_EMULATED_F64_SLAB);
    e->plane_stride = plan->rows * e->pitch;
    e->planes = mm67_carve(&next, mm67_scratch_bytes(1, 1, planes, e->plane_stride));
    e->sums =
        mm67_carve(&next, mm67_scratch_bytes(1, plan->group, e->plane_stride, sizeof *e->sums));
    return (uint64_t)(next - workspace);
}

struct mm67_problem mm67_product_of_planes(const struct mm67_emulated_f64_params *e,
                                           const struct mm67_emulation *plan, int32_t first,
                                           int32_t count)
{
    struct mm67_problem p = {
        e->operands[0].lines,
        e->operands[1].lines,
        e->padded_k,
        count,
        .c = {plan->reduces ? (void *)e->planes : (void *)e->sums, e->pitch, 1, e->plane_stride,
              plan->reduces ? MM67_I8 : MM67_I32, MM67_MEMORY_DEVICE, 0},
        .alpha = 1,
        .flags = plan->reduces ? 0 : MM67_FLAG_BATCH_INVARIANT, /* and so uncut */
        .max_sms = e->guard.problem.max_sms,
        .gate = &e->state->gates[first / e->parts]};
    for (int side = 0; side < 2; side++) {
        const struct mm67_emulated_f64_operand *x = &e->operands[side];
        const struct mm67_operand lines = {x->planes + first * x->plane_stride,
                                           e->padded_k,
                                           1,
                                           x->plane_stride,
                                           MM67_I8,
                                           MM67_MEMORY_DEVICE,
                                           0};
        *mm67_operand_of(&p, side) = side ? mm67_transposed_operand(lines) : lines;
    }
    return p;
}

/* ---- Panels ---- */

static uint64_t planes_bytes(struct mm67_emulated_f64_params *e, const struct mm67_emulation *plan)
{
    return mm67_lay_out_planes(e, plan, mm67_scratch_placeholder(0));
}

/* Lines for each of so many panels. */
static int64_t panel_of(int64_t lines, int64_t panels)
{
    return mm67_min(mm67_round_up(mm67_ceil_div(lines, panels), MM67_PANEL_UNIT), lines);
}

/* How often each row of A becomes residues. Each column of B does once. */
static double conversions(const struct mm67_emulation *plan, const struct mm67_problem *p)
{
    return 1 + (double)(mm67_ceil_div(p->n, plan->cols) - 1) * (double)(p->m - plan->rows) /
                   (double)p->m;
}

static double passes_time(const struct mm67_emulation *plan,
                          const struct mm67_emulated_f64_params *e,
                          const struct mm67_target *target, int32_t moduli)
{
    const struct mm67_problem *p = &e->guard.problem;
    const double m = (double)p->m, n = (double)p->n, doubles = (double)p->k * e->parts;
    const double inputs = (conversions(plan, p) * m + n) * doubles;
    const double results = m * n * e->parts * (p->structure[MM67_C] ? 0.5 : 1);
    const double bytes = (m + n) * doubles * (sizeof(double) + sizeof(uint16_t)) +
                         (inputs + results) * ((double)sizeof(double) + moduli) +
                         !plan->reduces * results * moduli * (sizeof(int32_t) + 1);
    const double slow = (inputs * INPUT_OPERATIONS + results * moduli * RESULT_OPERATIONS) *
                        !mm67_has_fast_f64(target) * SLOW_OPERATION / target->sm_count;
    const double launches = 3 + (plan->reduces ? 0 : 2.0 * plan->most * e->parts / plan->group);
    return START + fmax(bytes * PASS_BYTE, slow) +
           LAUNCH * launches *
               (double)(mm67_ceil_div(p->m, plan->rows) * mm67_ceil_div(p->n, plan->cols));
}

/* Sets the kernel. Returns its time for each modulus, or INFINITY if the kernel that is named
 * cannot multiply the planes. */
static double products_time(struct mm67_emulation *plan, struct mm67_emulated_f64_params *e,
                            const struct mm67_planner *planner)
{
    const struct mm67_problem *p = &e->guard.problem;
    const int32_t planes = plan->reduces ? e->fewest * e->parts : plan->group;
    planes_bytes(e, plan);
    struct mm67_product x = {.problem = mm67_product_of_planes(e, plan, 0, planes)};
    struct mm67_plan product = {.config.kernel = &mm67_sm90_modular_kernel};
    mm67_settle(&x.problem);
    mm67_classify(&x, &planner->target);
    if (plan->reduces)
        product.microseconds = mm67_sm90_modular_time(&x);
    else if (mm67_plan(&product, planner, &x.problem) != MM67_OK)
        return INFINITY;
    plan->kernel = product.config.kernel;
    const double rows =
        p->structure[MM67_C] ? (double)(p->m + plan->rows) / 2 : (double)p->m; /* on average */
    return product.microseconds * RESIDUES_SLOWDOWN * e->parts / planes * rows /
           (double)plan->rows * (double)p->n / (double)plan->cols;
}

/* The tallest even panels of A that fit beside those of B. */
static bool fit_rows(struct mm67_emulation *plan, struct mm67_emulated_f64_params *e, uint64_t room)
{
    const struct mm67_problem *p = &e->guard.problem;
    const int64_t tallest =
        p->structure[MM67_C] ? mm67_max(panel_of(p->m, STAIRS), LEAST_STAIR) : MOST_PANEL_ROWS;
    plan->group = plan->reduces ? 0 : e->parts;
    for (int64_t panels = mm67_ceil_div(p->m, mm67_min(tallest, MOST_PANEL_ROWS));;
         panels += 1 + panels / 8) {
        plan->rows = panel_of(p->m, panels);
        if (planes_bytes(e, plan) <= room)
            break;
        if (plan->rows <= MM67_PANEL_UNIT)
            return false;
    }
    const int64_t spare = (int64_t)((room - planes_bytes(e, plan)) / sizeof *e->sums);
    if (!plan->reduces)
        plan->group *= (int32_t)mm67_min(e->fewest, 1 + mm67_min(spare, GROUP_ELEMENTS) / e->parts /
                                                            e->plane_stride);
    return true;
}

/* Wide panels of B spare conversions of A, but leave it panels too low to multiply quickly. */
static bool choose_panels(struct mm67_emulation *best, struct mm67_emulated_f64_params *e,
                          const struct mm67_planner *planner, uint64_t room)
{
    const struct mm67_problem *p = &e->guard.problem;
    struct mm67_emulation plan = *best;
    bool found = false;
    for (int64_t panels = 1;; panels += 1 + panels / 8) {
        plan.cols = panel_of(p->n, panels);
        const bool fits = fit_rows(&plan, e, room);
        plan.microseconds = fits ? passes_time(&plan, e, &planner->target, e->fewest) +
                                       e->fewest * products_time(&plan, e, planner)
                                 : INFINITY;
        if (fits && (!found || plan.microseconds < best->microseconds))
            *best = plan;
        found |= fits;
        if (plan.cols <= MM67_PANEL_UNIT || (fits && plan.rows >= mm67_min(plan.cols, p->m)))
            return found;
    }
}

/* ---- Cuts ---- */

int64_t mm67_emulation_scratch_limit(const struct mm67_target *target, const struct mm67_problem *p)
{
    const double m = (double)p->m, n = (double)p->n, k = (double)p->k;
    const double allowed = fmax((double)(INT64_C(1) << FREE_SCRATCH_BITS),
                                (m * k + k * n + m * n) * mm67_bytes_of(p->c.type));
    return (int64_t)fmin(allowed, (double)target->scratch_limit);
}

static uint64_t scratch_left(const struct mm67_executor *x, const struct mm67_problem *p)
{
    /* A kernel that does not reduce may want a little itself. */
    const double own = (double)mm67_emulation_scratch_limit(&x->where.planner->target, p) * 63 / 64;
    return (uint64_t)fmax(own - (double)x->used, 0);
}

/* Parts of k add up in C. */
static bool can_halve(const struct mm67_problem *p, enum mm67_axis axis)
{
    return axis == MM67_AXIS_BATCH || (mm67_extent_of(p, axis) >= 3 * MM67_LEAST_EMULATED_K &&
                                       (axis != MM67_AXIS_K || MM67_IS_LINEAR(p)));
}

/* The axis to halve. If there is none, it has chosen the panels. */
static enum mm67_axis try_whole(struct mm67_emulation *plan, struct mm67_emulated_f64_params *e,
                                const struct mm67_executor *x, const struct mm67_problem *p)
{
    const enum mm67_axis longer = p->m >= p->n ? MM67_AXIS_M : MM67_AXIS_N;
    if (p->batch > 1 || p->k > MM67_MOST_RESIDUE_K)
        return p->batch > 1 ? MM67_AXIS_BATCH : MM67_AXIS_K;
    if (mm67_extent_of(p, longer) > MM67_MOST_EMULATED_LINES)
        return longer;
    const uint64_t limit = scratch_left(x, p);
    uint64_t lasting;
    if (mm67_emulation_lay_out(e, p, RECOMPUTE_COST, mm67_scratch_placeholder(0), &lasting) > limit)
        return p->k > mm67_extent_of(p, longer) && can_halve(p, MM67_AXIS_K) ? MM67_AXIS_K : longer;
    plan->most = e->most;
    const struct mm67_target *target = &x->where.planner->target;
    if (!choose_panels(plan, e, x->where.planner, limit - lasting) ||
        (conversions(plan, p) > 1 && p->k > DEPTH * plan->cols && can_halve(p, MM67_AXIS_K)))
        return MM67_AXIS_K;
    struct mm67_emulation smaller = *plan;
    const uint64_t bytes = planes_bytes(e, plan),
                   kept = (uint64_t)target->scratch_limit / KEPT_FRACTION * 15 / 16;
    if (bytes > kept && p->k > DEPTH * mm67_extent_of(p, longer) && can_halve(p, MM67_AXIS_K))
        return MM67_AXIS_K;
    if (bytes > kept && choose_panels(&smaller, e, x->where.planner, kept) &&
        smaller.microseconds < plan->microseconds + (double)(bytes - kept) * MAPPED_BYTE)
        *plan = smaller;
    return MM67_AXES;
}

/* ---- The choice ---- */

/* NOLINTNEXTLINE(misc-no-recursion): without the permission, it does not come back here */
static double native_time(const struct mm67_executor *x, const struct mm67_problem *p)
{
    struct mm67_executor trial = {x->where, .scratch = mm67_scratch_placeholder(0)};
    return mm67_execute_natively(&trial, p, NULL) == MM67_OK ? trial.microseconds : 0;
}

static bool is_offered(const struct mm67_planner *planner, const struct mm67_problem *p)
{
    return p->precision == MM67_PRECISION_EMULATED && planner &&
           planner->target.code_arch >= LEAST_ARCH && p->k >= MM67_LEAST_EMULATED_K &&
           !(p->flags & MM67_FLAG_BATCH_INVARIANT) && !mm67_has_pointers(&p->a) &&
           !mm67_has_pointers(&p->b) && !p->user.kernels && !MM67_IS_ONE_SIDED(p);
}

/* Whether the kernel that is named, if any, multiplies planes. */
static bool choose_kernel(struct mm67_emulation *plan, const struct mm67_planner *planner)
{
    struct mm67_config named;
    *plan = (struct mm67_emulation){.reduces = planner->kernel ? mm67_names_modular_kernel(planner)
                                                               : planner->target.sm90a};
    return plan->reduces || !planner->kernel ||
           (mm67_config_parse(&named, &planner->target, planner->kernel) == MM67_OK &&
            named.kernel->a_types & MM67_TYPE_BIT(MM67_I8) &&
            !(named.kernel->a_types & MM67_TYPE_BIT(MM67_F64)));
}

/* NOLINTNEXTLINE(misc-no-recursion): see native_time */
bool mm67_plan_emulation(struct mm67_emulation *plan, const struct mm67_executor *x,
                         const struct mm67_problem *p)
{
    const struct mm67_planner *planner = x->where.planner;
    if (!is_offered(planner, p) || !choose_kernel(plan, planner))
        return false;
    double native = planner->kernel ? INFINITY : native_time(x, p);
    if (native < 2 * START)
        return false;

    struct mm67_emulated_f64_params e;
    struct mm67_problem piece = *p;
    plan->cut = try_whole(plan, &e, x, p);
    for (enum mm67_axis axis = plan->cut; axis != MM67_AXES;
         axis = try_whole(plan, &e, x, &piece)) {
        if (!can_halve(&piece, axis))
            return false;
        int64_t *const extents[MM67_AXES] = {&piece.batch, &piece.m, &piece.n, &piece.k};
        const int64_t part = axis == MM67_AXIS_BATCH ? 1 : mm67_ceil_div(*extents[axis], 2);
        native *= (double)part / (double)*extents[axis];
        *extents[axis] = part;
    }

    /* Data that wants more moduli than would gain is better multiplied natively. */
    const double products = products_time(plan, &e, planner);
    while (plan->most > e.fewest &&
           passes_time(plan, &e, &planner->target, plan->most) + plan->most * products > native)
        plan->most--;
    if (plan->microseconds * LEAST_GAIN >= native)
        return false;
    plan->rejected_share = (int32_t)(RECOMPUTE_COST / (1 - plan->microseconds / native));
    return true;
}

bool mm67_takes_level3(const struct mm67_planner *planner, const struct mm67_problem *p)
{
    if (mm67_is_level3(p) || mm67_names_modular_kernel(planner))
        return true;
    if (!is_offered(planner, p))
        return false;
    struct mm67_emulation plan;
    struct mm67_problem folded = *p;
    mm67_fold_batch(&folded);
    return mm67_plan_emulation(&plan, &(struct mm67_executor){.where = mm67_level3_on_gpu(planner)},
                               &folded);
}
