/* Recipes compose a plan's steps. Nothing else chains kernels or carves scratch. */
#ifndef MM67_PLAN_RECIPES_RECIPES_H
#define MM67_PLAN_RECIPES_RECIPES_H

#include "kernels/passes/passes.h"
#include "plan/plan.h"

#include <string.h>

static inline void mm67_plan_clear(struct mm67_plan *plan)
{
    memset(plan, 0, offsetof(struct mm67_plan, steps));
}

/* Returns the offset of so many further bytes of scratch. */
static inline uint64_t mm67_plan_carve(struct mm67_plan *plan, uint64_t bytes)
{
    plan->scratch += bytes;
    return plan->scratch - bytes;
}

static inline void mm67_add_step(struct mm67_plan *plan, struct mm67_config config,
                                 const struct mm67_problem *problem, uint64_t workspace)
{
    plan->steps[plan->count++] = (struct mm67_step){config, *problem, workspace};
}

/* ---- Before a kernel. Each turns *x into what the kernel sees, and may say why it cannot. ---- */

/* Copies the inputs that are not aligned, or not K-major. */
const char *mm67_add_repacking(struct mm67_plan *plan, struct mm67_product *x,
                               enum mm67_k_major k_major);

/* Splits F32 inputs into pairs of F16. */
const char *mm67_add_halving(struct mm67_plan *plan, struct mm67_product *x);

/* Leaves the accumulators at the end of the scratch so far, for mm67_add_reduce. */
void mm67_divert_to_partials(struct mm67_plan *plan, struct mm67_product *x);

/* ---- The kernel ---- */

/* With whatever adds up the parts of k that its config makes. Changes *x. */
void mm67_add_product(struct mm67_plan *plan, const struct mm67_config *config,
                      struct mm67_product *x);

/* The same directly after mm67_add_halving, with an FP32 product for data that must fall back. */
mm67_status mm67_add_emulated_product(struct mm67_plan *plan, const struct mm67_config *config,
                                      struct mm67_product *x);

/* Finishes C from the partials at that offset. */
void mm67_add_reduce(struct mm67_plan *plan, const struct mm67_problem *problem, int32_t splits,
                     uint64_t partials);

/* ---- Around it ---- */

/* The plan of the whole problem, or of its panels if it is too large for the kernels' indices or
 * for the target's scratch. `kernel` is the one that the planner names, or NULL. */
mm67_status mm67_plan_within_limits(struct mm67_plan *plan, const struct mm67_planner *planner,
                                    const struct mm67_problem *problem,
                                    const struct mm67_kernel *kernel);

mm67_status mm67_run_panels(const struct mm67_plan *plan, const struct mm67_planner *planner,
                            const struct mm67_problem *problem, void *scratch,
                            const struct mm67_launcher *launcher);

#endif
