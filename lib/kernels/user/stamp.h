/* What a module with a user's epilogue says about itself. Every release reads every other's, so the
 * name and the layout are frozen. */
#ifndef MM67_KERNELS_USER_STAMP_H
#define MM67_KERNELS_USER_STAMP_H

#include "kernels/sm90/params.h"

#include <stddef.h>

struct mm67_stamp {
    uint32_t major, minor, patch;
    uint32_t layout; /* tells most development builds of one version apart */
    uint32_t types;  /* MM67_TYPE_BIT of each type that A may have */
};

/* The size alone would not do, since the tensor maps' alignment hides changes before them. */
#define MM67_STAMP_AT(field) offsetof(struct mm67_sm90_params, field)
#define MM67_STAMP_LAYOUT                                                                          \
    (uint32_t)(sizeof(struct mm67_sm90_params) + (MM67_STAMP_AT(inputs) << 6) +                    \
               (MM67_STAMP_AT(schedule) << 10) + (MM67_STAMP_AT(alpha) << 16) +                    \
               (MM67_STAMP_AT(problem) << 22))

#define MM67_STAMP(types)                                                                          \
    {                                                                                              \
        MM67_VERSION_MAJOR, MM67_VERSION_MINOR, MM67_VERSION_PATCH, MM67_STAMP_LAYOUT, (types)     \
    }

#endif
