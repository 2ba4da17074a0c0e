// Warpgroup matrix multiply-add (sm_90a): D[64 x N] += A[64 x 32 bytes] B[32 bytes x N], with both
// operands in shared memory. Sum i of lane l in warp w of the group is
// D[16 w + l / 4 + 8 (i / 2 % 2)][8 (i / 4) + 2 (l % 4) + i % 2].
#pragma once

#include <mm67.h>

namespace mm67
{

// Sums are float, or int32_t for I8.
template <typename Sum>
constexpr bool is_real = Sum(0.5) != 0;

// An operand is what TMA wrote in rows of 128 swizzled bytes, from a 1024-byte boundary. This is
// the low word of its descriptor: the address, and 8192 bytes between the slabs of 64 m or n of an
// MN-major one. Adding (bytes >> 4) moves it.
__device__ __forceinline__ uint32_t wgmma_operand(uint32_t address)
{
    return (8192 >> 4) << 16 | (address & 0x3ffff) >> 4;
}

// The high word: the 128-byte swizzle, and 1024 bytes between groups of 8 rows.
#define MM67_WGMMA_HIGH "0x40000040"

// Opens a group, after any other use of its sums.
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
template <typename Sum, int Count>
__device__ __forceinline__ void wgmma_pin(Sum (&d)[Count])
{
#pragma unroll
    for (Sum &sum : d) {
        if constexpr (is_real<Sum>)
            asm volatile("" : "+f"(sum)::"memory");
        else
            asm volatile("" : "+r"(sum)::"memory");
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
// so that the sums start at %3 whatever N is.
// clang-format off
#define MM67_SLOTS_16 "%3, %4, %5, %6, %7, %8, %9, %10"
#define MM67_SLOTS_32 MM67_SLOTS_16 ", %11, %12, %13, %14, %15, %16, %17, %18"
#define MM67_SLOTS_48 MM67_SLOTS_32 ", %19, %20, %21, %22, %23, %24, %25, %26"
#define MM67_SLOTS_64 MM67_SLOTS_48 ", %27, %28, %29, %30, %31, %32, %33, %34"
#define MM67_SLOTS_80 MM67_SLOTS_64 ", %35, %36, %37, %38, %39, %40, %41, %42"
#define MM67_SLOTS_96 MM67_SLOTS_80 ", %43, %44, %45, %46, %47, %48, %49, %50"
#define MM67_SLOTS_112 MM67_SLOTS_96 ", %51, %52, %53, %54, %55, %56, %57, %58"
#define MM67_SLOTS_128 MM67_SLOTS_112 ", %59, %60, %61, %62, %63, %64, %65, %66"
#define MM67_SLOTS_144 MM67_SLOTS_128 ", %67, %68, %69, %70, %71, %72, %73, %74"
#define MM67_SLOTS_160 MM67_SLOTS_144 ", %75, %76, %77, %78, %79, %80, %81, %82"
#define MM67_SLOTS_176 MM67_SLOTS_160 ", %83, %84, %85, %86, %87, %88, %89, %90"
#define MM67_SLOTS_192 MM67_SLOTS_176 ", %91, %92, %93, %94, %95, %96, %97, %98"
#define MM67_SLOTS_208 MM67_SLOTS_192 ", %99, %100, %101, %102, %103, %104, %105, %106"
#define MM67_SLOTS_224 MM67_SLOTS_208 ", %107, %108, %109, %110, %111, %112, %113, %114"
#define MM67_SLOTS_240 MM67_SLOTS_224 ", %115, %116, %117, %118, %119, %120, %121, %122"
#define MM67_SLOTS_256 MM67_SLOTS_240 ", %123, %124, %125, %126, %127, %128, %129, %130"
#define MM67_BIND(c, i)                                                                            \
    c(d[i]), c(d[i + 1]), c(d[i + 2]), c(d[i + 3]),                                                \
    c(d[i + 4]), c(d[i + 5]), c(d[i + 6]), c(d[i + 7])
#define MM67_BIND_16(c) MM67_BIND(c, 0)
#define MM67_BIND_32(c) MM67_BIND_16(c), MM67_BIND(c, 8)
#define MM67_BIND_48(c) MM67_BIND_32(c), MM67_BIND(c, 16)
#define MM67_BIND_64(c) MM67_BIND_48(c), MM67_BIND(c, 24)
#define MM67_BIND_80(c) MM67_BIND_64(c), MM67_BIND(c, 32)
#define MM67_BIND_96(c) MM67_BIND_80(c), MM67_BIND(c, 40)
#define MM67_BIND_112(c) MM67_BIND_96(c), MM67_BIND(c, 48)
#define MM67_BIND_128(c) MM67_BIND_112(c), MM67_BIND(c, 56)
#define MM67_BIND_144(c) MM67_BIND_128(c), MM67_BIND(c, 64)
#define MM67_BIND_160(c) MM67_BIND_144(c), MM67_BIND(c, 72)
#define MM67_BIND_176(c) MM67_BIND_160(c), MM67_BIND(c, 80)
#define MM67_BIND_192(c) MM67_BIND_176(c), MM67_BIND(c, 88)
#define MM67_BIND_208(c) MM67_BIND_192(c), MM67_BIND(c, 96)
#define MM67_BIND_224(c) MM67_BIND_208(c), MM67_BIND(c, 104)
#define MM67_BIND_240(c) MM67_BIND_224(c), MM67_BIND(c, 112)
#define MM67_BIND_256(c) MM67_BIND_240(c), MM67_BIND(c, 120)

#define MM67_WGMMA_N(n, form, c, tail)                                                             \
    if constexpr (N == n)                                                                          \
        asm volatile("{\n.reg .pred keep;\n.reg .b64 a, b;\nsetp.ne.u32 keep, %2, 0;\n"            \
                     "mov.b64 a, {%0, " MM67_WGMMA_HIGH "};\n"                                     \
                     "mov.b64 b, {%1, " MM67_WGMMA_HIGH "};\n"                                     \
                     "wgmma.mma_async.sync.aligned.m64n" #n form                                   \
                     " {" MM67_SLOTS_##n "}, a, b, keep" tail ";\n}"                               \
                     : "+r"(a), "+r"(b), "+r"(keep), MM67_BIND_##n(c));                             \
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
    if constexpr (MnMajor == 0) { MM67_WGMMA(form, "+f", ", 1, 1, 0, 0"); }                        \
    if constexpr (MnMajor == 1) { MM67_WGMMA(form, "+f", ", 1, 1, 1, 0"); }                        \
    if constexpr (MnMajor == 2) { MM67_WGMMA(form, "+f", ", 1, 1, 0, 1"); }                        \
    if constexpr (MnMajor == 3) { MM67_WGMMA(form, "+f", ", 1, 1, 1, 1"); }
// clang-format on

// d = a b + (keep ? d : 0), in the first N columns. MM67_F32 means TF32. Bits 0 and 1 of MnMajor
// say that A and B have m or n, and not k, as their contiguous axis.
template <mm67_type Type, int MnMajor, int N, typename Sum, int Count>
__device__ __forceinline__ void wgmma(Sum (&d)[Count], uint32_t a, uint32_t b, uint32_t keep)
{
    static_assert(N <= 2 * Count);
    static_assert(!MnMajor || Type == MM67_F16 || Type == MM67_BF16, "only 16 bits transpose");
    if constexpr (Type == MM67_F16) {
        MM67_WGMMA_16BIT("k16.f32.f16.f16")
    } else if constexpr (Type == MM67_BF16) {
        MM67_WGMMA_16BIT("k16.f32.bf16.bf16")
    } else if constexpr (Type == MM67_F32) {
        MM67_WGMMA("k8.f32.tf32.tf32", "+f", ", 1, 1");
    } else if constexpr (Type == MM67_F8E4M3) {
        MM67_WGMMA("k32.f32.e4m3.e4m3", "+f", ", 1, 1");
    } else if constexpr (Type == MM67_F8E5M2) {
        MM67_WGMMA("k32.f32.e5m2.e5m2", "+f", ", 1, 1");
    } else {
        static_assert(Type == MM67_I8, "wgmma has no such type");
        MM67_WGMMA("k32.s32.s8.s8", "+r", "");
    }
}

#define MM67_WGMMA_TF32_N(n, a_slots)                                                              \
    if constexpr (Count == n / 2)                                                                  \
    asm volatile("{\n.reg .pred keep;\n.reg .b64 b;\nsetp.ne.u32 keep, %2, 0;\n"                   \
                 "mov.b64 b, {%1, " MM67_WGMMA_HIGH "};\n"                                         \
                 "wgmma.mma_async.sync.aligned.m64n" #n "k8.f32.tf32.tf32 {" MM67_SLOTS_##n        \
                 "}, {%0, " a_slots "}, b, keep, 1, 1;\n}"                                         \
                 : "+r"(first), "+r"(b), "+r"(keep), MM67_BIND_##n("+f")                           \
                 : "r"(__float_as_uint(a[0].y)), "r"(__float_as_uint(a[1].x)),                     \
                   "r"(__float_as_uint(a[1].y)))

// The same for TF32 with A in registers, which are in use until a wait says otherwise. a[i] is rows
// l / 4 and l / 4 + 8 of the warp's 16, at k = l % 4 + 4 i.
template <int Count>
__device__ __forceinline__ void wgmma_tf32(float (&d)[Count], const float2 (&a)[2], uint32_t b,
                                           uint32_t keep)
{
    static_assert(Count == 64 || Count == 128, "N is 128 or 256");
    uint32_t first = __float_as_uint(a[0].x);
    MM67_WGMMA_TF32_N(128, "%67, %68, %69");
    MM67_WGMMA_TF32_N(256, "%131, %132, %133");
}

} // namespace mm67
