/* The choice of a kernel: a pure function of the problem and the target. */
#ifndef MM67_PLAN_PLAN_H
#define MM67_PLAN_PLAN_H

#include "plan/kernel.h"

/* What a family works out at one launch of a remembered plan, and keeps for the next. */
struct mm67_notes {
    const struct mm67_kernel *kernel; /* that they are about; NULL while there are none */
    unsigned char bytes[192];
};

/* False if there are none about that kernel. For both functions `notes` may be NULL. */
bool mm67_notes_read(const struct mm67_notes *notes, const struct mm67_kernel *kernel, void *value,
                     size_t size);
void mm67_notes_write(struct mm67_notes *notes, const struct mm67_kernel *kernel, const void *value,
                      size_t size);

struct mm67_plan {
    const struct mm67_family *family;
    const struct mm67_kernel *kernel;
    struct mm67_estimate estimate;
    bool second_pass; /* the kernel leaves sums, and a pass with the user's epilogue finishes C */
    struct mm67_notes *notes; /* NULL, or valid until this thread next recalls a plan */
};

/* Takes the cheapest kernel that accepts the problem or, if `name` is not NULL, that one. */
mm67_status mm67_plan_choose(struct mm67_plan *plan, const struct mm67_problem *problem,
                             const struct mm67_target *target, const char *name);

/* The same choice, from this thread's memory of its recent ones where it can. */
mm67_status mm67_plan_recall(struct mm67_plan *plan, const struct mm67_problem *problem,
                             const struct mm67_target *target, const char *name);

/* Enqueues the product that was planned. */
mm67_status mm67_plan_launch(const struct mm67_plan *plan, const struct mm67_call *call);

/* Sets the plan's family and kernel to the one of that name, if the target can run it. */
mm67_status mm67_plan_find(struct mm67_plan *plan, const struct mm67_target *target,
                           const char *name);

/* The index-th kernel that the target can run, in table order; NULL past the last. */
const struct mm67_kernel *mm67_plan_kernel(const struct mm67_target *target, int index);

#endif
