/* What the planner takes from this folder. */
#ifndef MM67_KERNELS_PACKED_PACKED_H
#define MM67_KERNELS_PACKED_PACKED_H

#include "base/family.h"

extern const struct mm67_family mm67_packed_family, mm67_packed_general_family;

/* Writes the product's B to its workspace, in A's type. */
extern const struct mm67_kernel mm67_decode_pass;

struct mm67_decoded {
    struct mm67_operand b; /* afterwards */
    uint64_t bytes;
    double microseconds;
};

struct mm67_decoded mm67_decoded_of(const struct mm67_problem *p, const struct mm67_target *target,
                                    void *workspace);

#endif
