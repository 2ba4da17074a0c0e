/* TF32 on Hopper where both operands have contiguous rows, without transposing B first
 * (lib/kernels/sm90/consumer/register_a.cuh). The rows' tiles are those of the swapped product. */
#include "device/launch.h"
#include "plan/repack.h"
#include "plan/sm90.h"

extern struct mm67_entry mm67_sm90_tma_register_a_direct_128x256_entry,
    mm67_sm90_tma_register_a_direct_128x128_entry, mm67_sm90_tma_register_a_direct_64x128_entry;

static const struct mm67_sm90_variant swapped = {.swapped = true, .step_cost = 1};

#define ROW(name, m, n, entry)                                                                     \
    MM67_SM90_ROW(name, MM67_TYPE_BIT(MM67_F32), MM67_PRECISION_TF32, m, n, 32, entry, swapped)
static const struct mm67_kernel kernels[] = {
    ROW("sm90_tf32_128x256x32_swapped", 128, 256, mm67_sm90_tma_register_a_direct_128x256_entry),
    ROW("sm90_tf32_128x128x32_swapped", 128, 128, mm67_sm90_tma_register_a_direct_128x128_entry),
    ROW("sm90_tf32_64x128x32_swapped", 64, 128, mm67_sm90_tma_register_a_direct_64x128_entry),
};

static bool lies_so(struct mm67_input x, bool mn_major)
{
    const struct mm67_layout layout = mm67_layout_of(&x, false);
    return !layout.repacked && layout.mn_major == mn_major;
}

static const char *refusal(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                           const struct mm67_target *target)
{
    if (MM67_IS_FUSED(p))
        return "takes no scales, bias or activation";
    if (!lies_so(mm67_input_a(p), false) || !lies_so(mm67_input_b(p), true) ||
        p->c.col_stride > 1 || !mm67_sm90_c_is_aligned(p))
        return "needs A, B and C to be in the same order, with lines aligned to 16 bytes";
    const struct mm67_problem other = mm67_sm90_orient(p, true);
    return mm67_sm90_refusal(kernel, &other, target);
}

const struct mm67_family mm67_sm90_swapped_family = {
    .kernels = kernels,
    .count = sizeof kernels / sizeof *kernels,
    .needs_sm90a = true,
    .persistent = true,
    .refusal = refusal,
    .estimate = mm67_sm90_estimate,
    .launch = mm67_sm90_run,
};
