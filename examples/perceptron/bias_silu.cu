// An epilogue of one's own: add a BF16 bias to each column, then SiLU.
//
//     nvcc $(pkg-config --cflags mm67) -arch=sm_90a -cubin -o bias_silu.sm_90a.cubin bias_silu.cu
//     nvcc $(pkg-config --cflags mm67) -arch=compute_75 -ptx -o bias_silu.ptx bias_silu.cu
#define MM67_EPILOGUE_TYPES MM67_EPILOGUE_BF16
#include <mm67/epilogue.cuh>

#include <cuda_bf16.h>

// __expf spends three more instructions on subnormal results, which 1 + e^x cannot tell from 0.
static __device__ float quick_exp(float x)
{
    float result;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x * 1.44269504f));
    return result;
}

__device__ float mm67_epilogue(float value, int64_t, int64_t col, int64_t, void *data)
{
    const float x = value + __bfloat162float(static_cast<const __nv_bfloat16 *>(data)[col]);
    return __fdividef(x, 1 + quick_exp(-x));
}
