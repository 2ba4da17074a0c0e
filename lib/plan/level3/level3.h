/* The problems of base/structure.h, as recipes over real, general products and two passes.
 *
 * They take too many launches for a plan, so a recipe is a function that runs twice. The first time
 * it only plans each product, which finds the scratch and any refusal before C is touched. The same
 * recipes serve the CPU. */
#ifndef MM67_PLAN_LEVEL3_LEVEL3_H
#define MM67_PLAN_LEVEL3_LEVEL3_H

#include "base/structure.h"
#include "plan/plan.h"

/* Where a recipe runs. */
struct mm67_level3 {
    const struct mm67_planner *planner; /* NULL on the CPU */
    const char *cpu_kernel;
    uint64_t copy_limit;   /* bytes; a product whose copies would take more is cut */
    int64_t triangle_edge; /* a triangle of C that no kernel takes is cut down to this */
};

struct mm67_level3 mm67_level3_on_gpu(const struct mm67_planner *planner);
struct mm67_level3 mm67_level3_on_cpu(const char *kernel);

/* Whether a problem on a GPU is for these recipes. An EMULATED one that gains by it is, too. */
bool mm67_takes_level3(const struct mm67_planner *planner, const struct mm67_problem *p);

struct mm67_level3_needs {
    const char *kernel; /* of the longest product */
    uint64_t scratch;
};

mm67_status mm67_level3_plan(struct mm67_level3_needs *needs, const struct mm67_level3 *where,
                             const struct mm67_problem *problem);

/* With the scratch that was planned. The CPU needs no launcher, and cannot fail. */
mm67_status mm67_level3_run(const struct mm67_level3 *where, const struct mm67_problem *problem,
                            void *scratch, const struct mm67_launcher *launcher);

#endif
