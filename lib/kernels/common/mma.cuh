// The warp-wide tensor-core instructions. Lane l has g = l / 4 and t = l % 4. Of a 16 x 8 block,
// the accumulators d[0..3] are rows g, g, g + 8, g + 8 and columns 2t, 2t + 1, 2t, 2t + 1.
#pragma once

#include "kernels/common/copy.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdint.h>

namespace mm67
{

// Loads four 8 x 8 matrices of 16-bit elements, whose rows lanes 8i to 8i + 7 point at. Lane l gets
// elements 2t and 2t + 1 of row g of each, or of column g if `transpose`, which is warp-uniform.
__device__ __forceinline__ void load_matrices(uint32_t (&r)[4], const void *row, bool transpose)
{
    const uint32_t address = __cvta_generic_to_shared(row);
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %5, 0;\n"
                 "@p ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];\n"
                 "@!p ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4]; }"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(address), "r"(uint32_t(transpose))
                 : "memory");
}

constexpr int HMMA_K = MM67_CODE_ARCH >= 80 ? 16 : 8;

// d += a b over HMMA_K of k. The tag chooses F16 or BF16, which needs sm_80.
__device__ __forceinline__ void hmma(__half, float (&d)[4], const uint32_t *a, const uint32_t *b)
{
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(b[0]));
#endif
}

__device__ __forceinline__ void hmma(__nv_bfloat16, float (&d)[4], const uint32_t *a,
                                     const uint32_t *b)
{
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

// d += a b in FP64 over 8 of k (sm_80). a[i] is row g + 8 (i % 2) at k = t + 4 (i / 2), and b[i] is
// column g at k = t + 4i.
__device__ __forceinline__ void dmma(double (&d)[4], const double (&a)[4], const double (&b)[2])
{
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
#pragma unroll
    for (int i = 0; i < 4; i++)
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(d[i % 2 * 2]), "+d"(d[i % 2 * 2 + 1])
            : "d"(a[i]), "d"(b[i / 2]));
#endif
}

// Together these keep instructions in the order of the source. ptxas would gather the loads between
// two products into bursts; it moves nothing across a profiler's event, which has no other effect.
__device__ __forceinline__ void settle(double &acc)
{
    asm volatile("" : "+d"(acc));
}

__device__ __forceinline__ void keep_order()
{
    asm volatile("pmevent 0;" ::: "memory");
}

} // namespace mm67
