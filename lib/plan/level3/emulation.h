/* MM67_PRECISION_EMULATED: whether a product gains by it and how it is cut (emulation.c), and its
 * recipe (emulated_f64.c). Problems are settled. */
#ifndef MM67_PLAN_LEVEL3_EMULATION_H
#define MM67_PLAN_LEVEL3_EMULATION_H

#include "kernels/passes/emulated_f64_bind.h"
#include "plan/level3/executor.h"

enum { MM67_PANEL_UNIT = 256 }; /* lines */

struct mm67_emulation {
    enum mm67_axis cut; /* to halve first, or MM67_AXES; the rest then speaks of one piece */
    bool reduces;       /* that reduces its own sums */
    const struct mm67_kernel *kernel; /* of the products */
    int32_t most;                     /* moduli */
    int64_t rows, cols;               /* of a panel of A and of B */
    int32_t group;          /* planes that a kernel which does not reduce takes at a time */
    int32_t rejected_share; /* see mm67_guard_terms */
    double microseconds;
};

/* False if the product is to be native. */
bool mm67_plan_emulation(struct mm67_emulation *plan, const struct mm67_executor *x,
                         const struct mm67_problem *p);

/* What doc/accuracy.md promises. It holds for the native product behind the gate too. */
int64_t mm67_emulation_scratch_limit(const struct mm67_target *target,
                                     const struct mm67_problem *p);

/* Places the planes of panels of that size, and returns their bytes. */
uint64_t mm67_lay_out_planes(struct mm67_emulated_f64_params *e, const struct mm67_emulation *plan,
                             char *workspace);

/* The I8 product of so many planes of the current panels. */
struct mm67_problem mm67_product_of_planes(const struct mm67_emulated_f64_params *e,
                                           const struct mm67_emulation *plan, int32_t first,
                                           int32_t count);

/* The product as it is done without the permission, and whatever kernel is named. Its steps have
 * the gate. */
mm67_status mm67_execute_natively(struct mm67_executor *x, const struct mm67_problem *p,
                                  const uint32_t *gate);

/* A and B are general, and the plan has no cut. */
mm67_status mm67_emulated_recipe(struct mm67_executor *x, const struct mm67_problem *p,
                                 const struct mm67_emulation *plan);

#endif
