/* Divides numbers below 2^31 by a multiplication that is prepared once. */
#ifndef MM67_KERNELS_COMMON_DIVIDER_H
#define MM67_KERNELS_COMMON_DIVIDER_H

#include "base/kernel_fn.h"

#include <stdint.h>

struct mm67_divider {
    uint32_t multiplier, shift;
};

/* Granlund and Montgomery's method. 0 counts as 1. */
MM67_KERNEL_FN struct mm67_divider mm67_divider_of(uint32_t divisor)
{
    struct mm67_divider divider = {0, 0};
    if (divisor > 1) {
        divider.shift = 32 - MM67_LEADING_ZEROS(divisor - 1);
        divider.multiplier =
            (uint32_t)((((UINT64_C(1) << divider.shift) - divisor) << 32) / divisor + 1);
    }
    return divider;
}

MM67_KERNEL_FN uint32_t mm67_divide(uint32_t x, struct mm67_divider by)
{
    return ((uint32_t)((uint64_t)x * by.multiplier >> 32) + x) >> by.shift;
}

#endif
