#include "plan/plan.h"

#include "base/error.h"
#include "base/user.h"
#include "plan/cache.h"
#include "plan/config.h"
#include "plan/placeholder.h"
#include "plan/recipes/recipes.h"
#include "plan/select.h"

struct sought {
    struct mm67_config config;
    bool found;
};

static void compare(void *user, const struct mm67_config *config, double microseconds)
{
    struct sought *sought = user;
    (void)microseconds;
    if (!sought->found && (sought->found = mm67_config_equals(config, &sought->config)))
        sought->config = *config;
}

/* A config is valid if its family would propose it, so no second set of rules is needed. */
static mm67_status plan_config(struct mm67_plan *plan, const struct mm67_plan_key *key,
                               const char *text)
{
    const struct mm67_kernel *kernel = key->named.kernel;
    struct sought sought = {key->named, false};
    const struct mm67_inquiry all = {kernel, true, .observe = compare, .user = &sought};
    MM67_TRY(mm67_select(plan, &key->problem, &key->target, &all));
    if (!sought.found) {
        char best[MM67_CONFIG_TEXT];
        mm67_config_print(best, &plan->config);
        return mm67_fail(MM67_ERROR_UNSUPPORTED, "config %s does not suit this product; %s does",
                         text, best);
    }
    mm67_plan_clear(plan);
    return mm67_select(plan, &key->problem, &key->target,
                       &(struct mm67_inquiry){kernel, .configs = &sought.config, .count = 1});
}

mm67_status mm67_plan(struct mm67_plan *plan, const struct mm67_planner *planner,
                      const struct mm67_problem *problem)
{
    struct mm67_plan_key key;
    mm67_placeholders_for(&key.problem, problem);
    key.target = planner->target;
    key.user_serial = problem->user.kernels ? problem->user.kernels->serial : 0;
    key.named = (struct mm67_config){.kernel = NULL};
    if (planner->kernel)
        MM67_TRY(mm67_config_parse(&key.named, &planner->target, planner->kernel));
    if (planner->cache && mm67_plan_cache_find(planner->cache, &key, plan))
        return MM67_OK;
    mm67_plan_clear(plan);
    MM67_TRY(key.named.cluster_m
                 ? plan_config(plan, &key, planner->kernel)
                 : mm67_plan_within_limits(plan, planner, &key.problem, key.named.kernel));
    if (planner->cache)
        mm67_plan_cache_add(planner->cache, &key, plan);
    return MM67_OK;
}

mm67_status mm67_plan_parts(struct mm67_plan *summary, const struct mm67_planner *planner,
                            const struct mm67_problem *whole, const struct mm67_partition *cut,
                            struct mm67_problem (*problem_of)(const struct mm67_part *,
                                                              const void *user),
                            const void *user)
{
    struct mm67_part part = {.at = {0}};
    mm67_plan_clear(summary);
    do {
        struct mm67_plan plan;
        mm67_part_locate(&part, cut, whole);
        const struct mm67_problem problem = problem_of(&part, user);
        MM67_TRY(mm67_plan(&plan, planner, &problem));
        if (!summary->config.kernel) {
            summary->config = plan.config;
            summary->microseconds = plan.microseconds;
        }
        summary->scratch = plan.scratch > summary->scratch ? plan.scratch : summary->scratch;
    } while (mm67_part_next(&part, cut, true));
    return MM67_OK;
}
