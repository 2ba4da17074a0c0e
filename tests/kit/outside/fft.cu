// Transforms a signal that exists only as a load callback. Its first coefficient is its sum.
#include "verdict.cuh"

#include <cufftXt.h>

constexpr int length = 64;

__device__ int sum;

__device__ cufftComplex load_three(void *, size_t, void *, void *)
{
    return {3, 0};
}
__device__ cufftCallbackLoadC callback = load_three;

__global__ void read_sum(const cufftComplex *spectrum)
{
    sum = __float2int_rn(spectrum[0].x);
}

int main()
{
    cufftComplex *signal = nullptr;
    void *load = nullptr;
    cufftHandle plan = 0;
    if (cudaMalloc(&signal, length * sizeof *signal) == cudaSuccess &&
        cudaMemcpyFromSymbol(static_cast<void *>(&load), callback, sizeof load) == cudaSuccess &&
        cufftPlan1d(&plan, length, CUFFT_C2C, 1) == CUFFT_SUCCESS &&
        cufftXtSetCallback(plan, &load, CUFFT_CB_LD_COMPLEX, nullptr) == CUFFT_SUCCESS &&
        cufftExecC2C(plan, signal, signal, CUFFT_FORWARD) == CUFFT_SUCCESS)
        read_sum<<<1, 1>>>(signal);
    return verdict(sum, 3 * length);
}
