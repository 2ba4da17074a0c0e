/* Tensor-core kernels load A and B in aligned pieces, and some cannot transpose. An operand that
 * they cannot read is first copied into scratch. */
#include "plan/placeholder.h"
#include "plan/recipes/recipes.h"

const char *mm67_add_repacking(struct mm67_plan *plan, struct mm67_product *x,
                               enum mm67_k_major k_major)
{
    struct mm67_repacking copies;
    const char *refusal =
        mm67_repacking_of(&copies, x, k_major, mm67_scratch_placeholder(plan->scratch));
    if (refusal)
        return refusal;
    mm67_add_step(plan, (struct mm67_config){.kernel = &mm67_repack_passes[k_major]}, &x->problem,
                  mm67_plan_carve(plan, copies.bytes));
    plan->microseconds += copies.microseconds;
    x->problem.a = copies.a;
    x->problem.b = copies.b;
    mm67_classify_step(x, &x->problem, x->target);
    return NULL;
}
