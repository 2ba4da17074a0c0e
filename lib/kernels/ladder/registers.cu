// The top rung. `tiled` reads two numbers from shared memory for each multiply-add, and that is its
// limit. Here a thread keeps 8 x 8 accumulators in registers, so 16 reads feed 64 multiply-adds.
//
// Tiling: a block owns 128 x 128 of C and takes k blocks of 8. A thread's rows, and its columns,
// are two runs of four, 64 apart: a run is one 16-byte read, and a warp's runs are adjacent.
// Shared memory: 8 x 128 each of A and B, k first. Barriers: as in `tiled`.
#include "kernels/ladder/ladder.cuh"

namespace mm67::ladder
{

constexpr int tile = MM67_REGISTERS_TILE;
constexpr int tile_k = MM67_REGISTERS_TILE_K;
constexpr int span = tile / side;
constexpr int run = 4;
static_assert(span % run == 0 && tile * tile_k % MM67_LADDER_THREADS == 0);

// The padding puts the eight values of k that adjacent threads copy from A into different banks.
struct __align__(16) KBlock
{
    float a[tile_k][tile + 4], b[tile_k][tile];
};

// Where in the tile the i-th row or column of a thread lies.
static __device__ __forceinline__ int position(int thread, int i)
{
    return (i / run * side + thread) * run + i % run;
}

static __device__ __forceinline__ void copy_k_block(KBlock &k_block, const mm67_problem &p,
                                                    const Corner &corner, int64_t k0)
{
#pragma unroll
    for (int pass = 0; pass < tile * tile_k / MM67_LADDER_THREADS; pass++) {
        const int i = (pass * side + threadIdx.y) * side + threadIdx.x;
        k_block.a[i % tile_k][i / tile_k] =
            a_or_zero(p, corner.batch, corner.row + i / tile_k, k0 + i % tile_k);
        k_block.b[i / tile][i % tile] =
            b_or_zero(p, corner.batch, k0 + i / tile, corner.col + i % tile);
    }
}

static __device__ __forceinline__ void accumulate(float (&acc)[span][span], const KBlock &k_block)
{
#pragma unroll
    for (int l = 0; l < tile_k; l++)
#pragma unroll
        for (int i = 0; i < span; i++)
#pragma unroll
            for (int j = 0; j < span; j++)
                acc[i][j] = fmaf(k_block.a[l][position(threadIdx.y, i)],
                                 k_block.b[l][position(threadIdx.x, j)], acc[i][j]);
}

// Registers cannot be indexed, so the rolled loop stores row 0 and moves the other rows up.
static __device__ __forceinline__ void store(float (&acc)[span][span], const mm67_problem &p,
                                             const Corner &corner)
{
#pragma unroll 1
    for (int i = 0; i < span; i++) {
        const int64_t row = corner.row + position(threadIdx.y, i);
#pragma unroll
        for (int j = 0; j < span; j++) {
            const int64_t col = corner.col + position(threadIdx.x, j);
            if (row < p.m && col < p.n)
                finish_and_store(p, acc[0][j], corner.batch, row, col);
#pragma unroll
            for (int next = 1; next < span; next++)
                acc[next - 1][j] = acc[next][j];
        }
    }
}

} // namespace mm67::ladder

// Two blocks on an SM, so that one multiplies while the other copies.
MM67_KERNEL(mm67_registers, mm67_problem, MM67_LADDER_THREADS, 2)
{
    using namespace mm67::ladder;
    __shared__ KBlock k_block;
    const Corner corner = corner_of_block<tile>(params);
    float acc[span][span] = {};
    for (int64_t k0 = 0; k0 < params.k; k0 += tile_k) {
        copy_k_block(k_block, params, corner, k0);
        __syncthreads();
        accumulate(acc, k_block);
        __syncthreads();
    }
    store(acc, params, corner);
}
