// What gpu.c loads.

__device__ int answer = 42;

// Reverses each block's numbers through dynamic shared memory, and adds `answer`.
extern "C" __global__ void reverse(int *values, int count)
{
    extern __shared__ int staged[];
    values += blockIdx.x * count;
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        staged[i] = values[i];
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        values[i] = staged[count - 1 - i] + answer;
}
