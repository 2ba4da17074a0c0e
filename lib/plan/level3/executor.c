#include "plan/level3/executor.h"

#include "base/error.h"
#include "cpu/cpu.h"
#include "kernels/passes/passes.h"
#include "kernels/sm90/modular.h"
#include "plan/config.h"

#include <string.h>

void *mm67_take_scratch(struct mm67_executor *x, uint64_t bytes)
{
    if (bytes == 0)
        return NULL;
    x->used += bytes;
    x->needs.scratch = x->used > x->needs.scratch ? x->used : x->needs.scratch;
    return x->scratch + (x->used - bytes);
}

void mm67_note_kernel(struct mm67_executor *x, const struct mm67_kernel *kernel,
                      double microseconds)
{
    x->microseconds += microseconds;
    if (microseconds > x->longest) {
        x->longest = microseconds;
        x->needs.kernel = kernel->name;
    }
}

/* What comes here with the permission to be EMULATED has been found not to gain. */
static int32_t precision_of(const struct mm67_problem *p)
{
    return p->precision == MM67_PRECISION_EMULATED ? MM67_PRECISION_DEFAULT : p->precision;
}

/* Panels cannot cut products with these traits, so they must suit the kernels' indices as they are.
 * A kernel that is named and lacks the trait gets a product without it. */
static bool may_have(const struct mm67_executor *x, const struct mm67_problem *p, uint32_t trait)
{
    enum { MOST_EXTENT = 1 << 27, MOST_ELEMENTS_BITS = 34 };
    const struct mm67_planner *planner = x->where.planner;
    if (!planner || mm67_max(mm67_max(p->m, p->n), p->k) > MOST_EXTENT ||
        p->m * p->n >> MOST_ELEMENTS_BITS)
        return false;
    struct mm67_config named;
    return !planner->kernel ||
           (mm67_config_parse(&named, &planner->target, planner->kernel) == MM67_OK &&
            named.kernel->accepts & trait);
}

/* Hopper's kernels for SPLIT and TF32 do not, and gain more than a triangle saves. */
bool mm67_kernels_take_triangle(const struct mm67_executor *x, const struct mm67_problem *p)
{
    return may_have(x, p, MM67_C_TRIANGLE) &&
           (precision_of(p) == MM67_PRECISION_DEFAULT || !x->where.planner->target.sm90a);
}

/* Their tiles have 128 x 32 elements, which a smaller product would mostly waste. */
bool mm67_kernels_take_complex(const struct mm67_executor *x, const struct mm67_problem *p)
{
    enum { LEAST_M = 48, LEAST_N = 16, LEAST_K = 8 };
    return precision_of(p) == MM67_PRECISION_DEFAULT && p->m >= LEAST_M && p->n >= LEAST_N &&
           p->k >= LEAST_K && may_have(x, p, MM67_COMPLEX_INPUTS) &&
           x->where.planner->target.sm90a && mm67_has_fast_f64(&x->where.planner->target);
}

bool mm67_names_modular_kernel(const struct mm67_planner *planner)
{
    return planner->kernel && planner->target.sm90a &&
           !strcmp(planner->kernel, mm67_sm90_modular_kernel.name);
}

/* For one step, which is the last to use the stack. */
static void *borrow_scratch(struct mm67_executor *x, uint64_t bytes)
{
    void *scratch = mm67_take_scratch(x, bytes);
    x->used -= bytes;
    return scratch;
}

mm67_status mm67_execute_product(struct mm67_executor *x, const struct mm67_problem *given)
{
    const struct mm67_level3 *where = &x->where;
    struct mm67_problem p = *given;
    p.precision = precision_of(&p);
    p.gate = x->gate ? x->gate : p.gate;
    mm67_settle(&p);
    if (!where->planner) {
        void *scratch = borrow_scratch(x, mm67_cpu_scratch(&p, where->cpu_kernel));
        if (x->runs)
            mm67_cpu_gemm(&p, &(mm67_options){.progress = NULL}, where->cpu_kernel, scratch);
        return MM67_OK;
    }
    if (mm67_names_modular_kernel(where->planner))
        return mm67_fail(
            MM67_ERROR_UNSUPPORTED,
            "kernel %s needs MM67_PRECISION_EMULATED, F64 or CF64, a k of 256 or more, "
            "and no option that keeps a product native",
            where->planner->kernel);
    struct mm67_plan plan;
    mm67_fold_batch(&p);
    MM67_TRY(mm67_plan(&plan, where->planner, &p));
    mm67_note_kernel(x, plan.config.kernel, plan.microseconds);
    void *scratch = borrow_scratch(x, plan.scratch);
    return x->runs ? mm67_plan_run(&plan, where->planner, &p, scratch, x->launcher) : MM67_OK;
}

mm67_status mm67_execute_pack(struct mm67_executor *x, const struct mm67_pack_step *pack)
{
    if (x->runs && !x->where.planner)
        mm67_cpu_pack(pack);
    if (!x->runs || !x->where.planner)
        return MM67_OK;
    struct mm67_launch launch;
    mm67_launch_start(&launch, NULL);
    struct mm67_pack_step gated = *pack;
    gated.gate = x->gate;
    mm67_bind_pack(&launch, &gated);
    return mm67_launch_bound(&launch, &x->where.planner->target, x->launcher);
}

mm67_status mm67_execute_substitution(struct mm67_executor *x, const struct mm67_problem *p)
{
    if (x->runs && !x->where.planner)
        mm67_cpu_substitute(p);
    if (!x->runs || !x->where.planner)
        return MM67_OK;
    struct mm67_launch launch;
    mm67_launch_start(&launch, NULL);
    mm67_bind_substitution(&launch, p);
    return mm67_launch_bound(&launch, &x->where.planner->target, x->launcher);
}
