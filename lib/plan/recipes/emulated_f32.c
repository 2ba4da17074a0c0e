/* MM67_PRECISION_SPLIT. Two passes split A and B into F16 halves, and the guard (passes/guard.h)
 * judges them. Then both the product of the halves and an FP32 product are enqueued, and the guard
 * lets one of them run. The few lines of C that it rejects are recomputed. Nothing waits for the
 * device, so the call can be captured. */
#include "base/error.h"
#include "plan/placeholder.h"
#include "plan/recipes/recipes.h"
#include "plan/select.h"

static void add_pass(struct mm67_plan *plan, enum mm67_halving_pass pass,
                     const struct mm67_problem *problem, uint64_t workspace)
{
    mm67_add_step(plan, (struct mm67_config){.kernel = &mm67_halving_passes[pass]}, problem,
                  workspace);
}

const char *mm67_add_halving(struct mm67_plan *plan, struct mm67_product *x)
{
    struct mm67_halving halving;
    const char *refusal = mm67_halving_of(&halving, x, mm67_scratch_placeholder(plan->scratch));
    if (refusal)
        return refusal;
    const uint64_t workspace = mm67_plan_carve(plan, halving.bytes);
    for (enum mm67_halving_pass pass = 0; pass <= MM67_HALVING_GUARD; pass++)
        add_pass(plan, pass, &x->problem, workspace);
    plan->microseconds += halving.microseconds;
    x->problem = halving.halves;
    mm67_classify_step(x, &x->problem, x->target);
    return NULL;
}

mm67_status mm67_add_emulated_product(struct mm67_plan *plan, const struct mm67_config *config,
                                      struct mm67_product *x)
{
    const struct mm67_step guard = plan->steps[plan->count - 1];
    const bool reads_c = guard.problem.beta != 0;
    if (reads_c)
        add_pass(plan, MM67_HALVING_RECOMPUTE, &guard.problem, guard.workspace);

    struct mm67_problem plain = guard.problem;
    plain.precision = MM67_PRECISION_DEFAULT;
    plain.gate = x->problem.gate + 1;

    /* Only one of the two runs, so they share the rest of the scratch. */
    const uint64_t shared = plan->scratch;
    mm67_add_product(plan, config, x);
    const uint64_t end = plan->scratch;
    plan->scratch = shared;
    MM67_TRY(mm67_select(plan, &plain, x->target, &(struct mm67_inquiry){.kernel = NULL}));
    plan->scratch = plan->scratch > end ? plan->scratch : end;
    add_pass(plan, reads_c ? MM67_HALVING_STORE_HELD : MM67_HALVING_RECOMPUTE, &guard.problem,
             guard.workspace);
    return MM67_OK;
}
