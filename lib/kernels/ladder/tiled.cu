// The third rung: a block copies 16 x 16 tiles of A and B into shared memory, one element a thread,
// and each is then used 16 times for one read of global memory. One barrier follows the copy, and
// one keeps the next copy from overwriting tiles still in use.
//
// `tiled-extern-fma` is the same kernel with its multiply-add in another unit, to show what
// separate compilation costs: without link-time optimisation, a call for each multiply-add.
#include "kernels/ladder/fma.cuh"
#include "kernels/ladder/ladder.cuh"

namespace mm67::ladder
{

static __device__ __forceinline__ float local_fma(float a, float b, float sum)
{
    return fmaf(a, b, sum);
}

template <float multiply_add(float, float, float)>
__device__ __forceinline__ void tiled(const mm67_problem &p)
{
    __shared__ float a[side][side], b[side][side];
    const Corner corner = corner_of_block<side>(p);
    const int y = threadIdx.y;
    const int x = threadIdx.x;
    const int64_t row = corner.row + y;
    const int64_t col = corner.col + x;

    // A thread beyond the edge of C still copies its share and meets the barriers.
    float sum = 0;
    for (int64_t k0 = 0; k0 < p.k; k0 += side) {
        a[y][x] = a_or_zero(p, corner.batch, row, k0 + x);
        b[y][x] = b_or_zero(p, corner.batch, k0 + y, col);
        __syncthreads();
#pragma unroll
        for (int l = 0; l < side; l++)
            sum = multiply_add(a[y][l], b[l][x], sum);
        __syncthreads();
    }
    if (row < p.m && col < p.n)
        finish_and_store(p, sum, corner.batch, row, col);
}

} // namespace mm67::ladder

MM67_KERNEL(mm67_tiled, mm67_problem, MM67_LADDER_THREADS)
{
    mm67::ladder::tiled<mm67::ladder::local_fma>(params);
}

#if MM67_HAVE_RDC
MM67_KERNEL(mm67_tiled_extern_fma, mm67_problem, MM67_LADDER_THREADS)
{
    mm67::ladder::tiled<mm67_extern_fma>(params);
}
#endif
