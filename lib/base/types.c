#include "base/types.h"

enum {
    F32 = MM67_TYPE_BIT(MM67_F32),
    F16 = MM67_TYPE_BIT(MM67_F16),
    BF16 = MM67_TYPE_BIT(MM67_BF16),
};

const struct mm67_type_facts mm67_types[] = {
    [MM67_F32] = {"f32", 32, MM67_F32, F32, "f32"},
    [MM67_F64] = {"f64", 64, MM67_F64, MM67_TYPE_BIT(MM67_F64), "f64"},
    [MM67_F16] = {"f16", 16, MM67_F32, F16 | F32, "f16 or f32"},
    [MM67_BF16] = {"bf16", 16, MM67_F32, BF16 | F32, "bf16 or f32"},
    [MM67_F8E4M3] = {"e4m3", 8, MM67_F32, F16 | BF16 | F32, "f16, bf16 or f32"},
    [MM67_F8E5M2] = {"e5m2", 8, MM67_F32, F16 | BF16 | F32, "f16, bf16 or f32"},
    [MM67_I8] = {"i8", 8, MM67_I32, MM67_TYPE_BIT(MM67_I32) | F16 | BF16 | F32,
                 "i32, f16, bf16 or f32"},
    [MM67_I32] = {.name = "i32", .bits = 32},
    [MM67_CF32] = {"cf32", 64, MM67_CF32, MM67_TYPE_BIT(MM67_CF32), "cf32"},
    [MM67_CF64] = {"cf64", 128, MM67_CF64, MM67_TYPE_BIT(MM67_CF64), "cf64"},
    [MM67_U4] = {.name = "u4", .bits = 4},
    [MM67_MXFP4] = {.name = "mxfp4", .bits = 4},
    [MM67_U8] = {.name = "u8", .bits = 8},
};

static bool is_known(mm67_type type)
{
    return (size_t)type < sizeof mm67_types / sizeof *mm67_types;
}

size_t mm67_type_size(mm67_type type)
{
    return is_known(type) ? (size_t)mm67_bytes_of(type) : 0;
}

const char *mm67_type_name(mm67_type type)
{
    return is_known(type) ? mm67_types[type].name : NULL;
}
