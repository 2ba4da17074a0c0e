#include "verdict.cuh"

__device__ int children;

__global__ void child()
{
    atomicAdd(&children, 1);
}

__global__ void parent()
{
    child<<<2, 8>>>();
}

int main()
{
    parent<<<1, 4>>>();
    return verdict(children, 4 * 2 * 8);
}
