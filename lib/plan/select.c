#include "plan/select.h"

#include "base/error.h"
#include "base/user.h"
#include "plan/placeholder.h"
#include "plan/recipes/recipes.h"
#include "plan/table.h"

#include <math.h>

/* ---- Routes: the recipes that bring a product to a kernel that cannot take it as it is ---- */

enum inputs {
    AS_GIVEN,
    REPACKED, /* and up, by enum mm67_k_major */
    EMULATED = REPACKED + MM67_BOTH_K_MAJOR + 1,
    INPUTS,
};

/* A route is an `enum inputs`, plus THROUGH_PARTIALS if the reduce pass must finish C. */
enum { THROUGH_PARTIALS = INPUTS, ROUTES = 2 * INPUTS };

static int route_to(const struct mm67_kernel *kernel, const struct mm67_product *x)
{
    const uint32_t lacks = x->traits & ~kernel->accepts;
    const enum mm67_k_major k_major = !(kernel->accepts & MM67_MN_MAJOR) ? MM67_BOTH_K_MAJOR
                                      : lacks & MM67_BOTH_MN_MAJOR       ? MM67_ONE_K_MAJOR
                                                                         : MM67_ANY_MAJOR;
    const int inputs = kernel->precision == MM67_PRECISION_SPLIT         ? EMULATED
                       : lacks & (MM67_ANY_LAYOUT | MM67_INPUT_POINTERS) ? REPACKED + (int)k_major
                                                                         : AS_GIVEN;
    const bool by_pass =
        lacks & (MM67_ANY_OUTPUT | MM67_USER_FUNCTION | MM67_GATED) ||
        (x->traits & MM67_USER_FUNCTION && !mm67_user_function(&x->problem, kernel->entry));
    return inputs + by_pass * THROUGH_PARTIALS;
}

/* Adds the steps before the kernel, and turns *x into the product that it sees. Each refusal in
 * this file is NULL, or words to follow "kernel NAME ". */
static const char *follow(struct mm67_plan *plan, int route, struct mm67_product *x)
{
    if (route >= THROUGH_PARTIALS)
        mm67_divert_to_partials(plan, x);
    const int inputs = route % INPUTS;
    return inputs == AS_GIVEN ? NULL
           : inputs == EMULATED
               ? mm67_add_halving(plan, x)
               : mm67_add_repacking(plan, x, (enum mm67_k_major)(inputs - REPACKED));
}

/* What no route mends. */
static const char *mismatch(const struct mm67_kernel *kernel, const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    const uint32_t lacks = x->traits & ~kernel->accepts;
    if (!(x->traits & MM67_COMPLEX_INPUTS) && (!(kernel->a_types & MM67_TYPE_BIT(p->a.type)) ||
                                               !(kernel->b_types & MM67_TYPE_BIT(p->b.type))))
        return "does not take inputs of this type";
    if (kernel->precision != MM67_PRECISION_DEFAULT && kernel->precision != p->precision)
        return kernel->precision == MM67_PRECISION_SPLIT ? "needs MM67_PRECISION_SPLIT"
                                                         : "needs MM67_PRECISION_TF32";
    if (kernel->precision == MM67_PRECISION_SPLIT && lacks & MM67_INPUT_POINTERS)
        return "takes no arrays of pointers for A and B";
    if (lacks & MM67_C_TRIANGLE)
        return "takes no triangle of C";
    if (lacks & MM67_COMPLEX_INPUTS)
        return "takes no complex inputs";
    if (lacks & MM67_BLOCK_SCALES)
        return "takes no block scales";
    if (lacks & MM67_GROUPED)
        return "takes no groups";
    if (lacks & MM67_INVARIANT)
        return "is not batch-invariant";
    return lacks & MM67_NO_K ? "needs k and alpha not to be 0"
                             : mm67_kernel_unfit(kernel, x->target);
}

/* A route is chosen by the layout that was given, and a copy may have another major axis. */
static const char *refusal_after_route(const struct mm67_kernel *kernel,
                                       const struct mm67_product *x)
{
    if (x->traits & ~kernel->accepts & MM67_ANY_LAYOUT)
        return "does not take A and B in this layout, even repacked";
    return kernel->family->refusal ? kernel->family->refusal(kernel, x) : NULL;
}

/* ---- The search ---- */

struct search {
    struct mm67_search proposals; /* first, so that an offer finds the rest */
    const struct mm67_inquiry *inquiry;
    const struct mm67_product *given;
    int route;
    double route_time, slowdown;

    struct mm67_config best;
    int best_route;
    double best_time;
    const char *refusal; /* the last */
};

static double offer(struct mm67_search *proposals, const struct mm67_config *config)
{
    struct search *s = (struct search *)proposals;
    const struct mm67_product *x = proposals->products[config->swap_ab];
    /* The reduce pass looks for groups among the rows, and for gating among the columns. */
    if (config->swap_ab && config->split_k && x->traits & (MM67_GROUPED | MM67_GATED))
        return INFINITY;
    const struct mm67_cost cost = config->kernel->family->cost(config, x);
    if (cost.impossible)
        return INFINITY;
    const double own = cost.microseconds * s->slowdown +
                       (config->split_k ? mm67_reduce_time(x, config->split_k) : 0),
                 time = s->route_time + own;
    if (s->inquiry->observe)
        s->inquiry->observe(s->inquiry->user, config, time);
    if (time < s->best_time || (s->inquiry->kernel && !s->best.kernel)) {
        s->best = *config;
        s->best_route = s->route;
        s->best_time = time;
        proposals->bound = own;
    }
    return own;
}

static void propose(struct search *s, const struct mm67_kernel *const *kernels, int count)
{
    const struct mm67_inquiry *q = s->inquiry;
    if (!q->configs && kernels[0]->family->propose) {
        kernels[0]->family->propose(kernels, count, &s->proposals);
        return;
    }
    for (int i = 0; i < count; i++) {
        if (!q->configs)
            offer(&s->proposals, &(struct mm67_config){.kernel = kernels[i]});
        for (int j = 0; q->configs && j < q->count; j++)
            if (q->configs[j].kernel == kernels[i])
                offer(&s->proposals, &q->configs[j]);
    }
}

/* For kernels of one family. */
static void search_route(struct search *s, int route, const struct mm67_kernel **kernels, int count)
{
    const struct mm67_family *family = kernels[0]->family;
    struct mm67_product x = *s->given, swapped;
    struct mm67_plan steps;
    mm67_plan_clear(&steps);
    if ((s->refusal = follow(&steps, route, &x)))
        return;
    if (x.traits & MM67_C_TRIANGLE && steps.scratch > (uint64_t)x.target->scratch_limit)
        return; /* panels cannot cut a triangle, and other kernels need no copies */
    s->route = route;
    s->route_time =
        steps.microseconds + (route >= THROUGH_PARTIALS ? mm67_reduce_time(s->given, 1) : 0);
    /* A kernel may not win by taking SMs that were to stay free. */
    s->slowdown = family->persistent ? 1 : (double)x.target->sm_count / x.sms;
    s->proposals.bound = s->best.kernel ? s->best_time - s->route_time : INFINITY;
    if (s->proposals.bound <= 0 && !s->proposals.exhaustive && !s->inquiry->configs)
        return;

    int takers = 0;
    for (int i = 0; i < count; i++)
        if (!(s->refusal = refusal_after_route(kernels[i], &x)))
            kernels[takers++] = kernels[i];
    if (takers == 0)
        return;
    swapped.problem = x.problem;
    mm67_swap_ab(&swapped.problem);
    mm67_classify_step(&swapped, &swapped.problem, x.target);
    s->proposals.products[0] = &x;
    s->proposals.products[1] = &swapped;
    propose(s, kernels, takers); /* NOLINT(*.StackAddressEscape): each route sets them anew */
}

static void search_family(struct search *s, const struct mm67_family *family)
{
    int8_t routes[MM67_MAX_KERNELS];
    uint32_t taken = 0;
    for (int i = 0; i < family->count; i++) {
        const struct mm67_kernel *kernel = &family->kernels[i], *named = s->inquiry->kernel;
        const bool out = (named && kernel != named) || (s->refusal = mismatch(kernel, s->given));
        routes[i] = (int8_t)(out ? ROUTES : route_to(kernel, s->given));
        taken |= 1u << routes[i];
    }
    for (int route = 0; route < ROUTES; route++) {
        const struct mm67_kernel *kernels[MM67_MAX_KERNELS];
        int count = 0;
        for (int i = 0; taken >> route & 1 && i < family->count; i++)
            if (routes[i] == route)
                kernels[count++] = &family->kernels[i];
        if (count > 0)
            search_route(s, route, kernels, count);
    }
}

static mm67_status add_best(struct mm67_plan *plan, const struct search *s)
{
    const uint64_t partials = plan->scratch;
    const double before = plan->microseconds;
    struct mm67_product x = *s->given;
    follow(plan, s->best_route, &x);
    if (s->best_route % INPUTS == EMULATED)
        MM67_TRY(mm67_add_emulated_product(plan, &s->best, &x));
    else
        mm67_add_product(plan, &s->best, &x);
    if (s->best_route >= THROUGH_PARTIALS)
        mm67_add_reduce(plan, &s->given->problem, 1, partials);
    plan->config = s->best;
    plan->microseconds = before + s->best_time;
    return MM67_OK;
}

mm67_status mm67_select_kernel(struct mm67_plan *plan, const struct mm67_problem *problem,
                               const struct mm67_target *target, const struct mm67_inquiry *inquiry)
{
    struct mm67_product given = {.problem = *problem};
    struct search s = {.proposals = {.exhaustive = inquiry->exhaustive, .offer = offer},
                       .inquiry = inquiry,
                       .given = &given,
                       .best_time = INFINITY};
    mm67_classify_step(&given, problem, target);
    /* Another family would give an invariant product other bits. */
    for (const struct mm67_family *const *f = mm67_families;
         *f && !(s.best.kernel && given.traits & MM67_INVARIANT); f++)
        search_family(&s, *f);
    if (s.best.kernel)
        return add_best(plan, &s);
    if (inquiry->kernel)
        return mm67_fail(MM67_ERROR_UNSUPPORTED, "kernel %s %s", inquiry->kernel->name,
                         s.refusal ? s.refusal : "has no config for this product");
    return mm67_fail(MM67_ERROR_UNSUPPORTED, "no kernel of this build takes this %s product",
                     mm67_type_name(problem->a.type));
}

mm67_status mm67_select(struct mm67_plan *plan, const struct mm67_problem *problem,
                        const struct mm67_target *target, const struct mm67_inquiry *inquiry)
{
    return (MM67_IS_PACKED(problem->b.type) ? mm67_select_packed
                                            : mm67_select_kernel)(plan, problem, target, inquiry);
}
