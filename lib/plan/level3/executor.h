/* What the recipes of this folder are made of. Each step runs on the GPU or the CPU, or is only
 * planned. */
#ifndef MM67_PLAN_LEVEL3_EXECUTOR_H
#define MM67_PLAN_LEVEL3_EXECUTOR_H

#include "kernels/passes/pack.h"
#include "plan/level3/level3.h"

struct mm67_executor {
    struct mm67_level3 where;
    bool runs;
    const struct mm67_launcher *launcher;
    /* The scratch is a stack. A recipe gives back what it took by restoring `used`. */
    char *scratch;
    uint64_t used;
    struct mm67_level3_needs needs;
    double longest, microseconds; /* of the products so far: the longest, and all */
    const uint32_t *gate;         /* of each step, or NULL; see mm67_problem */
};

void *mm67_take_scratch(struct mm67_executor *x, uint64_t bytes);

/* Makes it the one that the plan reports, if its product is the longest. */
void mm67_note_kernel(struct mm67_executor *x, const struct mm67_kernel *kernel,
                      double microseconds);

/* Whether a real product may keep this problem's triangle of C; and its complex A and B. */
bool mm67_kernels_take_triangle(const struct mm67_executor *x, const struct mm67_problem *p);
bool mm67_kernels_take_complex(const struct mm67_executor *x, const struct mm67_problem *p);

/* Whether options.kernel is Hopper's kernel for residues, which is in no table. */
bool mm67_names_modular_kernel(const struct mm67_planner *planner);

/* A real product of general operands. */
mm67_status mm67_execute_product(struct mm67_executor *x, const struct mm67_problem *given);
mm67_status mm67_execute_pack(struct mm67_executor *x, const struct mm67_pack_step *pack);
mm67_status mm67_execute_substitution(struct mm67_executor *x, const struct mm67_problem *p);

/* ---- The recipes. Their problems need not be settled. ---- */

mm67_status mm67_product_recipe(struct mm67_executor *x, const struct mm67_problem *given);
mm67_status mm67_triangular_recipe(struct mm67_executor *x, const struct mm67_problem *p);

/* NOLINTNEXTLINE(misc-no-recursion): each level halves the problem */
static inline mm67_status mm67_level3_recipe(struct mm67_executor *x, const struct mm67_problem *p)
{
    return mm67_is_triangular(p) ? mm67_triangular_recipe(x, p) : mm67_product_recipe(x, p);
}

#endif
