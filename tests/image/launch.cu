// The first unit of every fixture. Prints the CUDA error of a launch from each of the two units.
#include <cstdio>

#ifdef __CUDACC_RDC__
__device__ int one();
#else
__device__ int one()
{
    return 1;
}
#endif

int launch_other(int *counter);

__global__ void count(int *counter)
{
    *counter += one();
}

int main()
{
    int *counter = nullptr, errors[2], launches = 0;
    if (cudaMalloc(&counter, sizeof *counter) == cudaSuccess)
        cudaMemset(counter, 0, sizeof *counter);
    count<<<1, 1>>>(counter);
    errors[0] = cudaGetLastError();
    errors[1] = launch_other(counter);
    cudaMemcpy(&launches, counter, sizeof launches, cudaMemcpyDeviceToHost);
    printf("%d %d\n", errors[0], errors[1]);
    return launches == (errors[0] == 0) + (errors[1] == 0) ? 0 : 1;
}
