/* The choice of a kernel and its config. Problems here have placeholders. */
#ifndef MM67_PLAN_SELECT_H
#define MM67_PLAN_SELECT_H

#include "plan/plan.h"

/* Narrows or watches a search. Zero does neither. */
struct mm67_inquiry {
    const struct mm67_kernel *kernel; /* only this one, even if it runs only by name */
    bool exhaustive;                  /* every config, and not a few likely ones */
    /* Only these, in place of the families' proposals, among which they must be. */
    const struct mm67_config *configs;
    int count;
    /* Is told of each config that is priced, with the time of its whole plan. */
    void (*observe)(void *user, const struct mm67_config *config, double microseconds);
    void *user;
};

/* Adds the steps of the cheapest config to the plan, and its time and scratch. */
mm67_status mm67_select(struct mm67_plan *plan, const struct mm67_problem *problem,
                        const struct mm67_target *target, const struct mm67_inquiry *inquiry);

/* The same among the kernels that take B's type; and for 4-bit weights, which recipes/decode.c may
 * bring to the others too. */
mm67_status mm67_select_kernel(struct mm67_plan *plan, const struct mm67_problem *problem,
                               const struct mm67_target *target,
                               const struct mm67_inquiry *inquiry);
mm67_status mm67_select_packed(struct mm67_plan *plan, const struct mm67_problem *problem,
                               const struct mm67_target *target,
                               const struct mm67_inquiry *inquiry);

#endif
