/* Small products, each in a config for one of the Hopper kernel's rarer paths, which
 * tests/gpu puts under stress. Every build for 90 has these tiles. max_sms keeps a config valid
 * whatever the card's SMs. */
#ifndef MM67_TESTS_SUPPORT_HOPPER_PATHS_H
#define MM67_TESTS_SUPPORT_HOPPER_PATHS_H

#include "support/product.h"

/* clang-format off */
static const struct test_case hopper_paths[] = {
    {"sm90_bf16_128x192x64,streamk1",      128, 1920, 4096, .type = MM67_BF16, .max_sms = 6},
    {"sm90_bf16_64x64x64,splitk4",          64,  128, 4096, .type = MM67_BF16, .max_sms = 8},
    {"sm90_bf16_64x64x64,c1x1x4",           64,  128, 4096, .type = MM67_BF16},
    {"sm90_bf16_128x192x64,swap",          144,  512, 1024, .type = MM67_BF16, .max_sms = 3},
    {"sm90_bf16_128x128x64_pingpong,c2x1", 512,  512,  256, .type = MM67_BF16, .max_sms = 4},
    {"sm90_bf16_64x64x64,ctas2",          1152, 1024,  128, .type = MM67_BF16},
    {"sm90_f16_64x128x64_realign,c1x1",     251,  259,  509, .type = MM67_F16,  .max_sms = 8},
    {"sm90_tf32_64x128x32_register_a,swap", 256, 256,  512, .type = MM67_F32,  .max_sms = 4,
     .precision = MM67_PRECISION_TF32},
    {"sm90_tf32_64x128x32_register_a,c1x1", 256, 192,  512, .type = MM67_F32,  .max_sms = 4,
     .precision = MM67_PRECISION_TF32, .a.col_major = true},
};
/* clang-format on */

enum { HOPPER_PATHS = sizeof hopper_paths / sizeof *hopper_paths };

#endif
