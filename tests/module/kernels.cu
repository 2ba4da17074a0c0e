// What gpu.c and ../gpu/green.c load.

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

// Marks the SM that each block runs on.
extern "C" __global__ void mark_sms(char *used)
{
    unsigned sm;
    asm("mov.u32 %0, %%smid;" : "=r"(sm));
    used[sm] = 1;
}
