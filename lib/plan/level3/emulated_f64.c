/* MM67_PRECISION_EMULATED, by Ozaki's second scheme: lines are scaled to integers, multiplied
 * modulo 14 to 20 numbers of one byte on the integer tensor cores, and rebuilt exactly.
 *
 * The device surveys A and B and chooses the count of moduli, and the guard (passes/guard.h) judges
 * each element. Then both the emulation, panel by panel, and a native product are enqueued, and the
 * guard lets one of them run. The few lines of C that it rejects are recomputed. Nothing waits for
 * the device, so the call can be captured. */
#include "base/error.h"
#include "kernels/sm90/modular.h"
#include "plan/level3/emulation.h"

struct job {
    struct mm67_executor *x;
    const struct mm67_emulation *plan;
    struct mm67_product whole;
    struct mm67_emulated_f64_params e;
};

static mm67_status pass(const struct job *job, const struct mm67_emulated_f64_params *e,
                        enum mm67_emulation_pass which, int32_t planes)
{
    if (!job->x->runs)
        return MM67_OK;
    struct mm67_launch launch;
    mm67_launch_start(&launch, NULL);
    mm67_bind_emulation(&launch, which, e, &job->whole, planes);
    return mm67_launch_bound(&launch, job->whole.target, job->x->launcher);
}

static mm67_status multiply_and_reduce(const struct job *job,
                                       const struct mm67_emulated_f64_params *e)
{
    if (!job->x->runs)
        return MM67_OK;
    struct mm67_product planes = {.problem =
                                      mm67_product_of_planes(e, job->plan, 0, e->most * e->parts)};
    struct mm67_launch launch;
    mm67_classify(&planes, job->whole.target);
    mm67_launch_start(&launch, NULL);
    mm67_sm90_bind_modular(&launch, &planes, &e->state->moduli, e->parts);
    return mm67_launch_bound(&launch, job->whole.target, job->x->launcher);
}

/* The moduli that the device may leave out have a product each, for their gates. */
static mm67_status multiply_then_reduce(const struct job *job, struct mm67_emulated_f64_params *e)
{
    int32_t count;
    for (e->first_plane = 0; e->first_plane < e->most * e->parts; e->first_plane += count) {
        count = (int32_t)mm67_max(mm67_min(job->plan->group, e->fewest * e->parts - e->first_plane),
                                  e->parts);
        const struct mm67_problem planes =
            mm67_product_of_planes(e, job->plan, e->first_plane, count);
        MM67_TRY(mm67_execute_product(job->x, &planes));
        MM67_TRY(pass(job, e, MM67_EMULATION_REDUCE_SUMS, count));
    }
    return MM67_OK;
}

/* Gives the side that panel, unless it has it. */
static mm67_status convert(struct job *job, int side, int64_t first)
{
    struct mm67_emulated_f64_operand *x = &job->e.operands[side];
    if (x->first_line == first)
        return MM67_OK;
    job->e.side = side;
    x->first_line = (int32_t)first;
    x->lines = (int32_t)mm67_min(side ? job->plan->cols : job->plan->rows,
                                 job->e.guard.sides[side].count - first);
    return pass(job, &job->e, MM67_EMULATION_RESIDUES, 1);
}

/* Of a triangle, only the columns that the panel's rows reach. */
static mm67_status multiply_panels(struct job *job, int64_t row, int64_t col)
{
    const struct mm67_problem *p = &job->whole.problem;
    const int64_t first = mm67_max(col, p->structure[MM67_C] & MM67_UPPER ? row : 0);
    const int64_t end = mm67_min(mm67_min(col + job->plan->cols, p->n),
                                 p->structure[MM67_C] & MM67_LOWER ? row + job->plan->rows : p->n);
    if (first >= end)
        return MM67_OK;
    MM67_TRY(convert(job, 1, col));
    MM67_TRY(convert(job, 0, row));
    struct mm67_emulated_f64_params e = job->e;
    e.operands[1].first_line = (int32_t)first;
    e.operands[1].lines = (int32_t)(end - first);
    e.operands[1].planes += (first - col) * e.padded_k;
    MM67_TRY(job->plan->reduces ? multiply_and_reduce(job, &e) : multiply_then_reduce(job, &e));
    return pass(job, &e, MM67_EMULATION_REBUILD, 1);
}

/* The planes take the place of the keys. */
static mm67_status emulate(struct job *job)
{
    struct mm67_executor *x = job->x;
    const struct mm67_problem *p = &job->whole.problem;
    mm67_take_scratch(x, mm67_lay_out_planes(&job->e, job->plan, x->scratch + x->used));
    job->e.operands[0].first_line = job->e.operands[1].first_line = -1;
    const int64_t rows = job->plan->rows, last = (p->m - 1) / rows * rows;
    for (int64_t col = 0, back = 0; col < p->n; col += job->plan->cols, back = !back)
        for (int64_t row = 0; row < p->m; row += rows) /* to and fro, which saves a panel of A */
            MM67_TRY(multiply_panels(job, back ? last - row : row, col));
    return pass(job, &job->e, MM67_EMULATION_RECOMPUTE, 1);
}

/* NOLINTNEXTLINE(misc-no-recursion): without the permission, it does not come back here */
mm67_status mm67_execute_natively(struct mm67_executor *x, const struct mm67_problem *p,
                                  const uint32_t *gate)
{
    struct mm67_planner planner = *x->where.planner;
    struct mm67_executor native = *x;
    struct mm67_problem plain = *p;
    planner.kernel = NULL;
    planner.target.scratch_limit = mm67_emulation_scratch_limit(&planner.target, p);
    native.where.copy_limit = (uint64_t)mm67_min((int64_t)x->where.copy_limit,
                                                 (int64_t)mm67_level3_on_gpu(&planner).copy_limit);
    planner.target.scratch_limit -=
        mm67_min((int64_t)(x->used + native.where.copy_limit), planner.target.scratch_limit / 2);
    native.where.planner = &planner;
    native.gate = gate;
    plain.precision = MM67_PRECISION_DEFAULT;
    MM67_TRY(mm67_product_recipe(&native, &plain));
    x->needs.scratch = native.needs.scratch;
    x->microseconds = native.microseconds;
    return MM67_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): see above */
mm67_status mm67_emulated_recipe(struct mm67_executor *x, const struct mm67_problem *p,
                                 const struct mm67_emulation *plan)
{
    struct job job = {x, plan, .whole.problem = *p};
    const uint64_t used = x->used;
    const double before = x->microseconds;
    uint64_t lasting;
    mm67_classify(&job.whole, &x->where.planner->target);
    mm67_take_scratch(
        x, mm67_emulation_lay_out(&job.e, p, plan->rejected_share, x->scratch + used, &lasting));
    job.e.most = plan->most;
    for (enum mm67_emulation_pass which = 0; which <= MM67_EMULATION_GUARD; which++)
        MM67_TRY(pass(&job, &job.e, which, 1));

    x->used = used + lasting;
    MM67_TRY(mm67_execute_natively(x, p, &job.e.guard.state->gates[1]));
    mm67_note_kernel(x, plan->kernel, x->microseconds - before); /* by the work that it does */
    MM67_TRY(emulate(&job));
    x->used = used;
    return MM67_OK;
}
