/* What stands in a plan for all that differs between calls that share it.
 *
 * An address is a source and an offset. The source is one of the caller's operands, or the scratch.
 * An operand's offset starts at its address modulo MM67_ALIGNMENT, so that a placeholder is aligned
 * as the address is. An alpha or a beta other than 0 and 1 is NaN. */
#ifndef MM67_PLAN_PLACEHOLDER_H
#define MM67_PLAN_PLACEHOLDER_H

#include "base/product.h"

/* The problem as the planner sees it. Equal ones are equal as bytes. */
void mm67_placeholders_for(struct mm67_problem *blank, const struct mm67_problem *problem);

void *mm67_scratch_placeholder(uint64_t offset);

/* mm67_classify, which also notes the inputs that lie in scratch. `blank` is x's problem with
 * placeholders. */
void mm67_classify_step(struct mm67_product *x, const struct mm67_problem *blank,
                        const struct mm67_target *target);

/* Gives a step's problem the addresses and scalars of this call. */
void mm67_placeholders_fill(struct mm67_problem *step, const struct mm67_problem *problem,
                            void *scratch);

#endif
