__device__ int counter = 100;

__global__ void count_threads()
{
    atomicAdd(&counter, 1);
}
