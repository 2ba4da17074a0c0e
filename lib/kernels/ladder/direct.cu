// The first two rungs: one thread for each element of C, reading straight from global memory.
//
// They differ in one thing. The threads of a warp have consecutive threadIdx.x. In `naive` that
// runs down a column of C, so with row-major operands one load of A touches 16 rows, each in a
// cache line of its own. In `coalesced` it runs along a row: the warp reads adjacent elements of B,
// shares those of A, and stores adjacent elements of C.
#include "kernels/ladder/ladder.cuh"

namespace mm67::ladder
{

// Computes element (y, x) of the block's tile.
static __device__ __forceinline__ void one_element(const mm67_problem &p, int y, int x)
{
    const Corner corner = corner_of_block<side>(p);
    const int64_t row = corner.row + y;
    const int64_t col = corner.col + x;
    if (row >= p.m || col >= p.n)
        return;
    float sum = 0;
    for (int64_t l = 0; l < p.k; l++)
        sum = fmaf(at(p.a, corner.batch, row, l), at(p.b, corner.batch, l, col), sum);
    finish_and_store(p, sum, corner.batch, row, col);
}

} // namespace mm67::ladder

MM67_KERNEL(mm67_naive, mm67_problem, MM67_LADDER_THREADS)
{
    mm67::ladder::one_element(params, threadIdx.x, threadIdx.y);
}

MM67_KERNEL(mm67_coalesced, mm67_problem, MM67_LADDER_THREADS)
{
    mm67::ladder::one_element(params, threadIdx.y, threadIdx.x);
}
