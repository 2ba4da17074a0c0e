/* What a module with a user's epilogue says about itself. Every release reads every other's, so the
 * name and the layout are frozen. */
#ifndef MM67_KERNELS_USER_STAMP_H
#define MM67_KERNELS_USER_STAMP_H

#include "kernels/sm90/params.h"

struct mm67_stamp {
    uint32_t major, minor, patch;
    uint32_t params_bytes; /* tells most development builds of one version apart */
    uint32_t types;        /* MM67_TYPE_BIT of each type that A may have */
};

#define MM67_STAMP(types)                                                                          \
    {                                                                                              \
        MM67_VERSION_MAJOR, MM67_VERSION_MINOR, MM67_VERSION_PATCH,                                \
            sizeof(struct mm67_sm90_params), (types)                                               \
    }

#endif
