// The pass of swap_rows.h. Adjacent threads follow the shorter stride.
#include "kernels/common/entry.cuh"
#include "kernels/passes/number.cuh"
#include "kernels/passes/swap_rows.h"

namespace mm67
{

template <typename N>
__device__ __forceinline__ void move_rows(const mm67_swap_params &p, const mm67_move *moves)
{
    const bool by_rows = p.x.col_stride <= p.x.row_stride;
#pragma unroll 1
    for (int64_t batch = blockIdx.y; batch < p.batch; batch += gridDim.y) {
        N held[MM67_SWAP_COLUMNS] = {};
        const auto for_each = [&](auto f) {
#pragma unroll
            for (int i = 0; i < MM67_SWAP_COLUMNS; i++) {
                const int index = i * MM67_SWAP_MOVES + threadIdx.x;
                const int move = by_rows ? index / MM67_SWAP_COLUMNS : threadIdx.x;
                const int64_t col = int64_t(blockIdx.x) * MM67_SWAP_COLUMNS +
                                    (by_rows ? index % MM67_SWAP_COLUMNS : i);
                if (move < p.count && col < p.cols)
                    f(held[i], moves[move], col);
            }
        };
        for_each([&](N &value, mm67_move move, int64_t col) {
            value = N::load(element_of<N>(p.x, batch, move.from, col));
        });
        __syncthreads();
        for_each([&](N value, mm67_move move, int64_t col) {
            value.store(element_of<N>(p.x, batch, move.to, col));
        });
    }
}

} // namespace mm67

MM67_KERNEL(mm67_move_rows, mm67_swap_params, MM67_SWAP_MOVES)
{
    using namespace mm67;
    __shared__ mm67_move moves[MM67_SWAP_MOVES];
    moves[threadIdx.x] = params.moves[threadIdx.x];
    __syncthreads();
    wait_for_prior_grids();
    release_next_grid();
    if (params.x.type == MM67_CF32) // whose address need not be aligned as a double's
        move_rows<Number<uint32_t, true>>(params, moves);
    else if (params.element_bytes == 16)
        move_rows<Number<uint64_t, true>>(params, moves);
    else if (params.element_bytes == 8)
        move_rows<Number<uint64_t, false>>(params, moves);
    else if (params.element_bytes == 4)
        move_rows<Number<uint32_t, false>>(params, moves);
    else if (params.element_bytes == 2)
        move_rows<Number<uint16_t, false>>(params, moves);
    else
        move_rows<Number<uint8_t, false>>(params, moves);
}
