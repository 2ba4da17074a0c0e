#include "verdict.cuh"

extern __device__ int counter;
__global__ void count_threads();

__global__ void double_counter()
{
    counter *= 2;
}

int main()
{
    count_threads<<<1, 32>>>();
    double_counter<<<1, 1>>>();
    return verdict(counter, 2 * (100 + 32));
}
