/* The loop that turns a plan into launches. */
#include "base/error.h"
#include "base/user.h"
#include "plan/placeholder.h"
#include "plan/recipes/recipes.h"

mm67_status mm67_launch_bound(struct mm67_launch *launch, const struct mm67_target *target,
                              const struct mm67_launcher *launcher)
{
    /* The compiler may move a user's read-only loads above the wait, and older code has no wait. */
    launch->geometry.overlap &= !launch->user_function && target->code_arch >= 90;
    return launcher->launch(launch, launcher->stream);
}

static mm67_status run_step(const struct mm67_step *step, const struct mm67_target *target,
                            const struct mm67_problem *problem, char *scratch,
                            const struct mm67_launcher *launcher)
{
    const struct mm67_kernel *kernel = step->config.kernel;
    struct mm67_product x;
    x.problem = step->problem;
    mm67_placeholders_fill(&x.problem, problem, scratch);
    mm67_classify_step(&x, &step->problem, target);

    struct mm67_launch launch;
    mm67_launch_start(&launch, kernel->entry);
    kernel->family->bind(&launch, &step->config, &x, scratch ? scratch + step->workspace : NULL);
    launch.user_function = mm67_user_function(&x.problem, launch.entry);
    return mm67_launch_bound(&launch, target, launcher);
}

mm67_status mm67_plan_run(const struct mm67_plan *plan, const struct mm67_planner *planner,
                          const struct mm67_problem *problem, void *scratch,
                          const struct mm67_launcher *launcher)
{
    if (plan->count == 0)
        return mm67_run_panels(plan, planner, problem, scratch, launcher);
    for (int i = 0; i < plan->count; i++)
        MM67_TRY(run_step(&plan->steps[i], &planner->target, problem, scratch, launcher));
    return MM67_OK;
}

mm67_status mm67_plan_run_part(const struct mm67_planner *planner, const struct mm67_part *part,
                               const struct mm67_problem *problem, void *partials, void *scratch,
                               uint64_t scratch_bytes, const struct mm67_launcher *launcher)
{
    const struct mm67_problem product = mm67_part_product(part, problem, partials);
    struct mm67_plan plan;
    MM67_TRY(mm67_plan(&plan, planner, &product));
    if (plan.scratch > scratch_bytes)
        return mm67_fail(MM67_ERROR_MEMORY, "kernel %s wants more scratch than was planned",
                         plan.config.kernel->name);
    MM67_TRY(mm67_plan_run(&plan, planner, &product, scratch, launcher));
    if (!partials || !part->finishes)
        return MM67_OK;

    struct mm67_problem blank;
    mm67_placeholders_for(&blank, problem);
    mm67_plan_clear(&plan);
    mm67_add_reduce(&plan, &blank, 1, 0);
    return mm67_plan_run(&plan, planner, problem, partials, launcher);
}
