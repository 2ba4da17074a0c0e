#include "kernels/ladder/fma.cuh"

__device__ float mm67_extern_fma(float a, float b, float sum)
{
    return fmaf(a, b, sum);
}
