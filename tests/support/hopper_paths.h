/* Small row-major products that an H100's planner sends down the Hopper kernels' rarer paths.
 * tests/plan checks that it does, and tests/gpu puts them under stress. */
#ifndef MM67_TESTS_SUPPORT_HOPPER_PATHS_H
#define MM67_TESTS_SUPPORT_HOPPER_PATHS_H

#include "support/product.h"

enum {
    HOPPER_SHARED_TILES,
    HOPPER_LAYERS,
    HOPPER_SWAPPED,
    HOPPER_ALTERNATING,
    HOPPER_FOOT,
    HOPPER_SEATED,
    HOPPER_TF32,
    HOPPER_PATHS
};

static const struct test_case hopper_paths[HOPPER_PATHS] = {
    [HOPPER_SHARED_TILES] = {.type = MM67_BF16, .m = 128, .n = 896, .k = 9472, .max_sms = 6},
    [HOPPER_LAYERS] = {.type = MM67_BF16, .m = 64, .n = 256, .k = 4096},
    [HOPPER_SWAPPED] = {.type = MM67_BF16, .m = 144, .n = 512, .k = 1024, .max_sms = 4},
    [HOPPER_ALTERNATING] = {.type = MM67_BF16, .m = 512, .n = 512, .k = 256, .max_sms = 4},
    [HOPPER_FOOT] = {.type = MM67_BF16, .m = 256, .n = 1792, .k = 2304, .max_sms = 5},
    [HOPPER_SEATED] = {.type = MM67_BF16, .m = 768, .n = 1024, .k = 1024},
    [HOPPER_TF32] = {.type = MM67_F32,
                     .m = 256,
                     .n = 256,
                     .k = 512,
                     .precision = MM67_PRECISION_TF32,
                     .max_sms = 4},
};

#endif
