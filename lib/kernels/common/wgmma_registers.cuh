// wgmma for F16 and BF16 with A in registers (sm_90a), laid out as for mma.sync's m16n8k16.
#pragma once

#include "kernels/common/wgmma.cuh"

namespace mm67
{

// clang-format off
#define MM67_WGMMA_REGISTERS_N(n, types, last_of_a, b_slot)                                        \
    if constexpr (Count == n / 2)                                                                  \
        asm volatile("{\n.reg .b64 b;\nmov.b64 b, {%" #b_slot ", " MM67_WGMMA_HIGH "};\n"          \
                     "wgmma.mma_async.sync.aligned.m64n" #n "k16.f32" types                        \
                     " {%3" MM67_SLOTS_##n(MM67_NAME) "}, {%0, %1, %2, %" #last_of_a "},"          \
                     " b, 1, 1, 1, 0;\n}"                                                          \
                     : "+r"(a[0]), "+r"(a[1]), "+r"(a[2])                                          \
                       MM67_BIND_F32(3) MM67_SLOTS_##n(MM67_BIND_F32)                              \
                     : "r"(a[3]), "r"(b));                                                         \
    else
#define MM67_WGMMA_REGISTERS(types)                                                                \
    MM67_WGMMA_REGISTERS_N(16, types, 11, 12) MM67_WGMMA_REGISTERS_N(32, types, 19, 20)            \
    MM67_WGMMA_REGISTERS_N(48, types, 27, 28) MM67_WGMMA_REGISTERS_N(64, types, 35, 36)            \
    MM67_WGMMA_REGISTERS_N(96, types, 51, 52) MM67_WGMMA_REGISTERS_N(128, types, 67, 68)           \
    MM67_WGMMA_REGISTERS_N(160, types, 83, 84) MM67_WGMMA_REGISTERS_N(192, types, 99, 100)         \
    MM67_WGMMA_REGISTERS_N(256, types, 131, 132)                                                   \
        static_assert(Count < 0, "MM67_WGMMA_REGISTERS lacks this N")
// clang-format on

// d += a b, for a K-major b. The registers of `a` are in use until a wait says otherwise.
template <bool IsF16, int Count>
__device__ __forceinline__ void wgmma_registers(float (&d)[Count], uint32_t (&a)[4], uint32_t b)
{
    if constexpr (IsF16) {
        MM67_WGMMA_REGISTERS(".f16.f16");
    } else {
        MM67_WGMMA_REGISTERS(".bf16.bf16");
    }
}

} // namespace mm67
