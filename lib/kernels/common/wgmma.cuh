// Warpgroup matrix multiply-add (sm_90a): D[64 x N] += A[64 x 32 bytes] B[32 bytes x N], with both
// operands in shared memory. Accumulator i of lane l in warp w of the group is
// D[16 w + l / 4 + 8 (i / 2 % 2)][8 (i / 4) + 2 (l % 4) + i % 2].
#pragma once

#include <mm67.h>

namespace mm67
{

// Accumulators are float, or int32_t for I8.
template <typename Acc>
constexpr bool is_real = Acc(0.5) != 0;

// An operand is what TMA wrote in rows of 128 swizzled bytes, from a 1024-byte boundary. This is
// the low word of its descriptor: the address, and 8192 bytes between the slabs of 64 m or n of an
// MN-major one. Adding (bytes >> 4) moves it.
__device__ __forceinline__ uint32_t wgmma_operand(uint32_t address)
{
    return (8192 >> 4) << 16 | (address & 0x3ffff) >> 4;
}

// The high word: the 128-byte swizzle, and 1024 bytes between groups of 8 rows.
#define MM67_WGMMA_HIGH "0x40000040"

// Opens a group, after any other use of its accumulators.
__device__ __forceinline__ void wgmma_begin()
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ __forceinline__ void wgmma_commit()
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Waits for all but the last `Pending` groups.
template <int Pending>
__device__ __forceinline__ void wgmma_wait()
{
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// After a wait: keeps the compiler from reading `d` any earlier.
template <typename Acc, int Count>
__device__ __forceinline__ void wgmma_pin(Acc (&d)[Count])
{
#pragma unroll
    for (Acc &acc : d) {
        if constexpr (is_real<Acc>)
            asm volatile("" : "+f"(acc)::"memory");
        else
            asm volatile("" : "+r"(acc)::"memory");
    }
}

// Moves registers between warpgroups; every warp of a group must make the same call.
template <int Count>
__device__ __forceinline__ void shrink_registers()
{
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

template <int Count>
__device__ __forceinline__ void grow_registers()
{
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

// PTX wants every register spelt out. The three scalars are bound first, as if they were outputs,
// so that the accumulators start at %3 whatever N is. MM67_SLOTS_N lists those that follow it.
// clang-format off
#define MM67_SLOTS_16(x) x(4) x(5) x(6) x(7) x(8) x(9) x(10)
#define MM67_SLOTS_32(x) MM67_SLOTS_16(x) x(11) x(12) x(13) x(14) x(15) x(16) x(17) x(18)
#define MM67_SLOTS_48(x) MM67_SLOTS_32(x) x(19) x(20) x(21) x(22) x(23) x(24) x(25) x(26)
#define MM67_SLOTS_64(x) MM67_SLOTS_48(x) x(27) x(28) x(29) x(30) x(31) x(32) x(33) x(34)
#define MM67_SLOTS_80(x) MM67_SLOTS_64(x) x(35) x(36) x(37) x(38) x(39) x(40) x(41) x(42)
#define MM67_SLOTS_96(x) MM67_SLOTS_80(x) x(43) x(44) x(45) x(46) x(47) x(48) x(49) x(50)
#define MM67_SLOTS_112(x) MM67_SLOTS_96(x) x(51) x(52) x(53) x(54) x(55) x(56) x(57) x(58)
#define MM67_SLOTS_128(x) MM67_SLOTS_112(x) x(59) x(60) x(61) x(62) x(63) x(64) x(65) x(66)
#define MM67_SLOTS_144(x) MM67_SLOTS_128(x) x(67) x(68) x(69) x(70) x(71) x(72) x(73) x(74)
#define MM67_SLOTS_160(x) MM67_SLOTS_144(x) x(75) x(76) x(77) x(78) x(79) x(80) x(81) x(82)
#define MM67_SLOTS_176(x) MM67_SLOTS_160(x) x(83) x(84) x(85) x(86) x(87) x(88) x(89) x(90)
#define MM67_SLOTS_192(x) MM67_SLOTS_176(x) x(91) x(92) x(93) x(94) x(95) x(96) x(97) x(98)
#define MM67_SLOTS_208(x) MM67_SLOTS_192(x) x(99) x(100) x(101) x(102) x(103) x(104) x(105) x(106)
#define MM67_SLOTS_224(x) MM67_SLOTS_208(x) x(107) x(108) x(109) x(110) x(111) x(112) x(113) x(114)
#define MM67_SLOTS_240(x) MM67_SLOTS_224(x) x(115) x(116) x(117) x(118) x(119) x(120) x(121) x(122)
#define MM67_SLOTS_256(x) MM67_SLOTS_240(x) x(123) x(124) x(125) x(126) x(127) x(128) x(129) x(130)
#define MM67_NAME(slot) ", %" #slot
#define MM67_BIND_F32(slot) , "+f"(d[slot - 3])
#define MM67_BIND_I32(slot) , "+r"(d[slot - 3])

#define MM67_WGMMA_N(n, form, bind, tail)                                                          \
    if constexpr (N == n)                                                                          \
        asm volatile("{\n.reg .pred keep;\n.reg .b64 a, b;\nsetp.ne.u32 keep, %2, 0;\n"            \
                     "mov.b64 a, {%0, " MM67_WGMMA_HIGH "};\n"                                     \
                     "mov.b64 b, {%1, " MM67_WGMMA_HIGH "};\n"                                     \
                     "wgmma.mma_async.sync.aligned.m64n" #n form                                   \
                     " {%3" MM67_SLOTS_##n(MM67_NAME) "}, a, b, keep" tail ";\n}"                  \
                     : "+r"(a), "+r"(b), "+r"(keep) bind(3) MM67_SLOTS_##n(bind));                 \
    else
#define MM67_WGMMA(...)                                                                            \
    MM67_WGMMA_N(32, __VA_ARGS__) MM67_WGMMA_N(48, __VA_ARGS__)                                    \
    MM67_WGMMA_N(64, __VA_ARGS__) MM67_WGMMA_N(80, __VA_ARGS__)                                    \
    MM67_WGMMA_N(96, __VA_ARGS__) MM67_WGMMA_N(112, __VA_ARGS__)                                   \
    MM67_WGMMA_N(128, __VA_ARGS__) MM67_WGMMA_N(144, __VA_ARGS__)                                  \
    MM67_WGMMA_N(160, __VA_ARGS__) MM67_WGMMA_N(176, __VA_ARGS__)                                  \
    MM67_WGMMA_N(192, __VA_ARGS__) MM67_WGMMA_N(208, __VA_ARGS__)                                  \
    MM67_WGMMA_N(224, __VA_ARGS__) MM67_WGMMA_N(256, __VA_ARGS__)                                  \
        static_assert(N < 0, "MM67_WGMMA lacks this N")
#define MM67_WGMMA_16BIT(form)                                                                     \
    if constexpr (MnMajor == 0) { MM67_WGMMA(form, MM67_BIND_F32, ", 1, 1, 0, 0"); }               \
    if constexpr (MnMajor == 1) { MM67_WGMMA(form, MM67_BIND_F32, ", 1, 1, 1, 0"); }               \
    if constexpr (MnMajor == 2) { MM67_WGMMA(form, MM67_BIND_F32, ", 1, 1, 0, 1"); }               \
    if constexpr (MnMajor == 3) { MM67_WGMMA(form, MM67_BIND_F32, ", 1, 1, 1, 1"); }
// clang-format on

// d = a b + (keep ? d : 0). MM67_F32 means TF32. Bits 0 and 1 of MnMajor say that A and B have m or
// n, and not k, as their contiguous axis.
template <mm67_type Type, int MnMajor, typename Acc, int Count>
__device__ __forceinline__ void wgmma(Acc (&d)[Count], uint32_t a, uint32_t b, uint32_t keep)
{
    constexpr int N = 2 * Count;
    static_assert(!MnMajor || Type == MM67_F16 || Type == MM67_BF16, "only 16 bits transpose");
    if constexpr (Type == MM67_F16) {
        MM67_WGMMA_16BIT("k16.f32.f16.f16")
    } else if constexpr (Type == MM67_BF16) {
        MM67_WGMMA_16BIT("k16.f32.bf16.bf16")
    } else if constexpr (Type == MM67_F32) {
        MM67_WGMMA("k8.f32.tf32.tf32", MM67_BIND_F32, ", 1, 1");
    } else if constexpr (Type == MM67_F8E4M3) {
        MM67_WGMMA("k32.f32.e4m3.e4m3", MM67_BIND_F32, ", 1, 1");
    } else if constexpr (Type == MM67_F8E5M2) {
        MM67_WGMMA("k32.f32.e5m2.e5m2", MM67_BIND_F32, ", 1, 1");
    } else {
        static_assert(Type == MM67_I8, "wgmma has no such type");
        MM67_WGMMA("k32.s32.s8.s8", MM67_BIND_I32, "");
    }
}

// clang-format off
#define MM67_WGMMA_TF32_N(n, a_slots)                                                              \
    if constexpr (Count == n / 2)                                                                  \
    asm volatile("{\n.reg .pred keep;\n.reg .b64 b;\nsetp.ne.u32 keep, %2, 0;\n"                   \
                 "mov.b64 b, {%1, " MM67_WGMMA_HIGH "};\n"                                         \
                 "wgmma.mma_async.sync.aligned.m64n" #n "k8.f32.tf32.tf32"                         \
                 " {%3" MM67_SLOTS_##n(MM67_NAME) "}, {%0, " a_slots "}, b, keep, 1, 1;\n}"        \
                 : "+r"(first), "+r"(b), "+r"(keep) MM67_BIND_F32(3) MM67_SLOTS_##n(MM67_BIND_F32) \
                 : "r"(__float_as_uint(a[0].y)), "r"(__float_as_uint(a[1].x)),                     \
                   "r"(__float_as_uint(a[1].y)))
// clang-format on

// The same for TF32 with A in registers, which are in use until a wait says otherwise. a[i] is rows
// l / 4 and l / 4 + 8 of the warp's 16, at k = l % 4 + 4 i.
template <int Count>
__device__ __forceinline__ void wgmma_tf32(float (&d)[Count], const float2 (&a)[2], uint32_t b,
                                           uint32_t keep)
{
    static_assert(Count == 64 || Count == 96 || Count == 128, "N is 128, 192 or 256");
    uint32_t first = __float_as_uint(a[0].x);
    MM67_WGMMA_TF32_N(128, "%67, %68, %69");
    MM67_WGMMA_TF32_N(192, "%99, %100, %101");
    MM67_WGMMA_TF32_N(256, "%131, %132, %133");
}

} // namespace mm67
