/* The plans that a context has made, for any number of threads. It changes no choice, only the time
 * that one takes. */
#ifndef MM67_PLAN_CACHE_H
#define MM67_PLAN_CACHE_H

#include "plan/plan.h"

/* It holds up to so many. Most take under 1 KiB, and none over 4. */
enum { MM67_CACHED_PLANS = 8192 };

/* All that a plan depends on, to be compared as bytes. */
struct mm67_plan_key {
    struct mm67_problem problem; /* with placeholders */
    struct mm67_target target;
    uint64_t user_serial;
    struct mm67_config named; /* zero, or only a kernel, unless options.kernel gives more */
};

/* NULL without memory. */
struct mm67_plan_cache *mm67_plan_cache_create(void);
void mm67_plan_cache_destroy(struct mm67_plan_cache *cache);

bool mm67_plan_cache_find(struct mm67_plan_cache *cache, const struct mm67_plan_key *key,
                          struct mm67_plan *plan);

/* May drop another plan, or without memory this one. */
void mm67_plan_cache_add(struct mm67_plan_cache *cache, const struct mm67_plan_key *key,
                         const struct mm67_plan *plan);

#endif
