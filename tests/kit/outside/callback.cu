#include "fold.cuh"
#include "verdict.cuh"

__device__ int result;

__device__ int times(int a, int b)
{
    return a * b;
}

__global__ void factorial(int n)
{
    result = fold(times, 1, n);
}

int main()
{
    factorial<<<1, 1>>>(6);
    return verdict(result, 720);
}
