// The second unit of every fixture.

#ifdef __CUDACC_RDC__
__device__ int one()
{
    return 1;
}
#endif

__global__ void count_other(int *counter)
{
    *counter += 1;
}

int launch_other(int *counter)
{
    count_other<<<1, 1>>>(counter);
    return cudaGetLastError();
}
