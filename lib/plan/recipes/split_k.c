/* Split-K with fixed bits: a kernel leaves each part of k in scratch, and a second adds the parts
 * in order and finishes C. With one part, that is how a user's function follows any kernel. */
#include "plan/placeholder.h"
#include "plan/recipes/recipes.h"

void mm67_add_reduce(struct mm67_plan *plan, const struct mm67_problem *problem, int32_t splits,
                     uint64_t partials)
{
    mm67_add_step(plan, (struct mm67_config){.kernel = &mm67_reduce_pass, .split_k = splits},
                  problem, partials);
}

void mm67_divert_to_partials(struct mm67_plan *plan, struct mm67_product *x)
{
    const uint64_t partials = mm67_plan_carve(plan, mm67_partials_bytes(&x->problem, 1));
    x->problem = mm67_partials_of(&x->problem, mm67_scratch_placeholder(partials));
    mm67_settle(&x->problem);
    mm67_classify(x, x->target);
}

void mm67_add_product(struct mm67_plan *plan, const struct mm67_config *config,
                      struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    if (config->swap_ab) {
        mm67_swap_ab(&x->problem);
        mm67_classify(x, x->target);
    }
    const uint64_t workspace =
        mm67_plan_carve(plan, config->kernel->family->cost(config, x).workspace);
    if (config->split_k) {
        const uint64_t partials = mm67_plan_carve(plan, mm67_partials_bytes(p, config->split_k));
        const struct mm67_problem first = mm67_partials_of(p, mm67_scratch_placeholder(partials));
        mm67_add_step(plan, *config, &first, workspace);
        mm67_add_reduce(plan, p, config->split_k, partials);
        return;
    }
    mm67_add_step(plan, *config, p, workspace);
    if (config->tail_k) {
        mm67_add_step(plan, *config, p, workspace);
        plan->steps[plan->count - 1].config.fixup = true;
    }
}
