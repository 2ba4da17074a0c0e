#include "gpu/planning.h"

#include "api/context.h"
#include "api/normalise.h"
#include "device/state.h"
#include "support/harness.h"

const struct mm67_target *target_of(const mm67_context *ctx)
{
    return &ctx->gpu->target;
}

int64_t limit_scratch(mm67_context *ctx, int64_t bytes)
{
    const int64_t before = ctx->gpu->target.scratch_limit;
    ctx->gpu->target.scratch_limit = bytes;
    return before;
}

struct mm67_problem problem_of(const struct test_product *p)
{
    struct mm67_problem problem;
    mm67_normalise(&problem, &(struct mm67_arguments){.alpha = p->spec.alpha,
                                                      .beta = p->spec.beta,
                                                      .a = &p->a.view,
                                                      .b = &p->b.view,
                                                      .c = &p->c.view,
                                                      .options = p->options});
    mm67_fold_batch(&problem);
    return problem;
}

struct mm67_plan plan_of(const struct test_product *p)
{
    const struct mm67_planner planner = {*target_of(p->ctx), NULL, p->options.kernel};
    const struct mm67_problem problem = problem_of(p);
    struct mm67_plan plan;
    ck_assert_ok(mm67_plan(&plan, &planner, &problem));
    return plan;
}

unsigned cuts_of(const struct test_product *p)
{
    const struct mm67_plan plan = plan_of(p);
    unsigned cuts = 0;
    for (enum mm67_axis axis = 0; axis < MM67_AXES; axis++)
        cuts |= (unsigned)(plan.panels.count[axis] > 1) << axis;
    return cuts;
}

unsigned invariant_cuts(const struct test_product *p, bool long_k)
{
    const bool copies = ~plan_of(p).config.kernel->accepts & MM67_ANY_LAYOUT;
    return long_k && copies ? MM67_ALONG_ALL : p->spec.c.col_major ? MM67_ALONG_M : MM67_ALONG_N;
}
