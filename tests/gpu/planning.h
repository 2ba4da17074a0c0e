/* What the planner makes of a test's product, on the whole GPU and with its operands there. */
#ifndef MM67_TESTS_GPU_PLANNING_H
#define MM67_TESTS_GPU_PLANNING_H

#include "plan/plan.h"
#include "support/product.h"

const struct mm67_target *target_of(const mm67_context *ctx);

/* Products that want more scratch then run in panels, unless they name a kernel. Returns the limit
 * that it had. */
int64_t limit_scratch(mm67_context *ctx, int64_t bytes);

/* Of the call that a placed product would make. */
struct mm67_problem problem_of(const struct test_product *p);
struct mm67_plan plan_of(const struct test_product *p);

/* The axes along which that plan has several panels. m and n are those of a row-major C. */
unsigned cuts_of(const struct test_product *p);

/* Those that an invariant product has at least, if it may take no scratch: along the caller's rows,
 * and along a long k if its kernel may need copies. The partials then cut the other axes. */
unsigned invariant_cuts(const struct test_product *p, bool long_k);

#endif
