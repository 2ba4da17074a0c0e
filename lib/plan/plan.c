#include "plan/plan.h"

#include "api/normalise.h"
#include "base/error.h"
#include "device/launch.h"
#include "plan/slices.h"
#include "plan/user.h"

#include <math.h>
#include <string.h>

/* Each refusal is NULL or a reason that follows "kernel NAME ". */

static const char *target_refusal(const struct mm67_family *family,
                                  const struct mm67_kernel *kernel, const struct mm67_target *t)
{
    if (family->needs_sm90a)
        return t->sm90a ? NULL : "needs a GPU of capability 9.0 and a build for 90";
#if MM67_HAVE_CUDA /* without it no row has an entry, and plans are made only to be tested */
    if (!kernel->entry)
        return "was left out of this build";
#endif
    if (kernel->min_arch > t->capability)
        return "needs a newer GPU";
    if (kernel->min_arch > t->code_arch)
        return "needs code for a newer architecture; add this GPU to --with-cuda-arch";
    if (family->shared_bytes && family->shared_bytes(kernel, t) > t->shared_per_block)
        return "needs more shared memory than this GPU has";
    return NULL;
}

/* The general family comes last. */
static bool is_general(const struct mm67_family *family)
{
    const struct mm67_family *const *f = mm67_families;
    while (*f != family)
        f++;
    return f[1] == NULL;
}

static const char *problem_refusal(const struct mm67_family *family,
                                   const struct mm67_kernel *kernel, const struct mm67_problem *p,
                                   const struct mm67_target *t)
{
    if (!(kernel->types & MM67_TYPE_BIT(p->a.type)))
        return "does not take inputs of this type";
    if (kernel->precision != MM67_PRECISION_DEFAULT && kernel->precision != p->precision)
        return kernel->precision == MM67_PRECISION_SPLIT ? "needs MM67_PRECISION_SPLIT"
                                                         : "needs MM67_PRECISION_TF32";
    if ((p->flags & MM67_FLAG_BATCH_INVARIANT) && !family->invariant)
        return "is not batch-invariant";
    if (p->k == 0 && !is_general(family))
        return "needs k and alpha not to be 0";
    return family->refusal ? family->refusal(kernel, p, t) : NULL;
}

const struct mm67_kernel *mm67_plan_kernel(const struct mm67_target *target, int index)
{
    for (const struct mm67_family *const *f = mm67_families; *f; f++)
        for (int i = 0; i < (*f)->count; i++)
            if (!target_refusal(*f, &(*f)->kernels[i], target) && index-- == 0)
                return &(*f)->kernels[i];
    return NULL;
}

static mm67_status refuse(const char *name, const char *reason)
{
    return reason ? mm67_fail(MM67_ERROR_UNSUPPORTED, "kernel %s %s", name, reason) : MM67_OK;
}

static bool look_up(struct mm67_plan *plan, const char *name)
{
    for (const struct mm67_family *const *f = mm67_families; *f; f++)
        for (int i = 0; i < (*f)->count; i++)
            if (strcmp((*f)->kernels[i].name, name) == 0) {
                *plan = (struct mm67_plan){.family = *f, .kernel = &(*f)->kernels[i]};
                return true;
            }
    return false;
}

mm67_status mm67_plan_find(struct mm67_plan *plan, const struct mm67_target *target,
                           const char *name)
{
    if (!look_up(plan, name))
        return mm67_fail(MM67_ERROR_UNSUPPORTED,
                         "no GPU kernel is named \"%s\"; mm67_kernel_name() lists them", name);
    return refuse(name, target_refusal(plan->family, plan->kernel, target));
}

static struct mm67_problem sums_problem(const struct mm67_problem *p, void *sums)
{
    struct mm67_problem first = mm67_slices_problem(p, sums);
    mm67_settle(&first);
    return first;
}

/* Completes a plan for its kernel, or returns why there is none. */
static const char *weigh(struct mm67_plan *plan, const struct mm67_problem *p,
                         const struct mm67_target *t)
{
    static _Alignas(MM67_WORKSPACE_ALIGN) char any_scratch;
    struct mm67_estimate pass = {0, 0};
    struct mm67_problem first;
    plan->second_pass = p->user.kernels && !(plan->family->fuses_user_epilogue &&
                                             mm67_user_function(p, plan->kernel->entry));
    if (plan->second_pass) {
        pass = mm67_slices_estimate(p, 1);
        first = sums_problem(p, &any_scratch);
        p = &first;
    }
    const char *reason = problem_refusal(plan->family, plan->kernel, p, t);
    if (reason)
        return reason;
    plan->estimate = plan->family->estimate(plan->kernel, p, t);
    if (!plan->family->persistent) /* it may not win by taking SMs that were to stay free */
        plan->estimate.microseconds *= (double)t->sm_count / mm67_usable_sms(p, t);
    plan->estimate.microseconds += pass.microseconds;
    plan->estimate.workspace += pass.workspace;
    return NULL;
}

/* Replaces the plan by the family's cheapest kernel, if that is cheaper. */
static void consider(struct mm67_plan *plan, const struct mm67_family *family,
                     const struct mm67_problem *p, const struct mm67_target *t)
{
    for (int i = 0; i < family->count; i++) {
        struct mm67_plan other = {.family = family, .kernel = &family->kernels[i]};
        if (!target_refusal(family, other.kernel, t) && !weigh(&other, p, t) &&
            other.estimate.microseconds < plan->estimate.microseconds)
            *plan = other;
    }
}

/* Past these sizes a family may decline for the sake of m or the batch, and the next one would give
 * other bits. */
static mm67_status check_invariant_size(const struct mm67_problem *p)
{
    if (mm67_max(p->m, p->n) <= INT64_C(1) << 30 &&
        p->batch * mm67_ceil_div(p->m, 128) * mm67_ceil_div(p->n, 128) <= INT64_C(1) << 25)
        return MM67_OK;
    return mm67_fail(MM67_ERROR_UNSUPPORTED,
                     "with MM67_FLAG_BATCH_INVARIANT, C may have 2^30 rows or columns, and 2^25 "
                     "tiles of 128 x 128 in its batch; make several calls");
}

mm67_status mm67_plan_choose(struct mm67_plan *plan, const struct mm67_problem *problem,
                             const struct mm67_target *target, const char *name)
{
    if (name) {
        MM67_TRY(mm67_plan_find(plan, target, name));
        return refuse(name, weigh(plan, problem, target));
    }
    if (problem->flags & MM67_FLAG_BATCH_INVARIANT)
        MM67_TRY(check_invariant_size(problem));
    *plan = (struct mm67_plan){.estimate.microseconds = INFINITY};
    for (const struct mm67_family *const *f = mm67_families; *f; f++) {
        consider(plan, *f, problem, target);
        if (plan->kernel && (problem->flags & MM67_FLAG_BATCH_INVARIANT))
            break; /* another family would give other bits */
    }
    if (!plan->kernel)
        return mm67_fail(MM67_ERROR_UNSUPPORTED, "no kernel of this build takes this %s product",
                         mm67_type_name(problem->a.type));
    return MM67_OK;
}

mm67_status mm67_plan_launch(const struct mm67_plan *plan, const struct mm67_call *call)
{
    if (!plan->second_pass)
        return plan->family->launch(plan->kernel, call);
    const struct mm67_problem first = sums_problem(call->problem, call->workspace);
    struct mm67_call sums = *call;
    sums.problem = &first;
    sums.workspace = (char *)call->workspace + mm67_slices_estimate(call->problem, 1).workspace;
    MM67_TRY(plan->family->launch(plan->kernel, &sums));
    return mm67_slices_launch(call, call->problem, 1, call->workspace);
}
