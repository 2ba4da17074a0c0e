/* With many rows of A, it may pay to write 4-bit weights out in A's type and run a dense kernel.
 * Panels bound the copy, as they do any scratch. */
#include "base/error.h"
#include "base/packed.h"
#include "kernels/packed/packed.h"
#include "kernels/sm90/policy.h"
#include "plan/placeholder.h"
#include "plan/recipes/recipes.h"
#include "plan/select.h"

static mm67_status select_decoded(struct mm67_plan *plan, const struct mm67_problem *problem,
                                  const struct mm67_decoded *decoded,
                                  const struct mm67_target *target,
                                  const struct mm67_inquiry *inquiry)
{
    struct mm67_problem dense = *problem;
    mm67_add_step(plan, (struct mm67_config){.kernel = &mm67_decode_pass}, problem,
                  mm67_plan_carve(plan, decoded->bytes));
    plan->microseconds += decoded->microseconds;
    dense.b = decoded->b;
    dense.packing = (struct mm67_packing){0};
    mm67_orient(&dense);
    return mm67_select(plan, &dense, target, inquiry);
}

mm67_status mm67_select_packed(struct mm67_plan *plan, const struct mm67_problem *problem,
                               const struct mm67_target *target, const struct mm67_inquiry *inquiry)
{
    /* Decoding gives other bits, and whether it pays depends on m. */
    if (!mm67_weights_fit(problem) || problem->flags & MM67_FLAG_BATCH_INVARIANT)
        return mm67_select_kernel(plan, problem, target, inquiry);
    const struct mm67_decoded decoded =
        mm67_decoded_of(problem, target, mm67_scratch_placeholder(plan->scratch));
    if (inquiry->kernel)
        return inquiry->kernel->b_types & MM67_PACKED_B_TYPES
                   ? mm67_select_kernel(plan, problem, target, inquiry)
                   : select_decoded(plan, problem, &decoded, target, inquiry);

    struct mm67_plan other = *plan;
    MM67_TRY(mm67_select_kernel(plan, problem, target, inquiry));
    /* Of the Hopper kernels' models, only the dense one has the power limit. */
    const bool hopper = plan->config.kernel->needs_sm90a;
    const double start = other.microseconds, unlimited = plan->microseconds - start,
                 busy = (double)mm67_sms_of(problem, target) / target->sm_count;
    const double time = unlimited * (hopper ? mm67_sm90_throttling(unlimited, busy) : 1);
    /* Hopper's kernels for 4-bit weights come close to a dense one, which has little to save. */
    if (decoded.microseconds < time * (hopper ? 0.25 : 1) &&
        select_decoded(&other, problem, &decoded, target, inquiry) == MM67_OK &&
        other.microseconds - start < time)
        *plan = other;
    return MM67_OK;
}
