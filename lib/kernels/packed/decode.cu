// Writes packed weights out in A's type, for the dense kernels. A thread makes 16 bytes at a time,
// and 16 threads a column of a k block.
#include "kernels/common/decode.cuh"
#include "kernels/common/entry.cuh"
#include "kernels/packed/params.h"

namespace mm67::packed
{

template <mm67_type Format>
__device__ __forceinline__ void decode(const mm67_decode_params &params, int64_t matrix,
                                       int64_t first, int64_t col)
{
    const int row = threadIdx.x % 16 * 8;
    uint4 chunks[MM67_DECODE_DEPTH];
#pragma unroll
    for (int i = 0; i < MM67_DECODE_DEPTH; i++) {
        const mm67_packed_column column = mm67_packed_column_at(
            &params.from, &params.packing, matrix, min(first + i, params.k_blocks - 1), col);
        const auto value = [&](int at) {
            const mm67_weight w = mm67_weight_at(Format, &params.packing, column, row | at);
            return fmaf(w.level, w.scale, w.offset);
        };
        const auto pair = [&](int at) {
            return params.to.type == MM67_F16 ? pair_of(__half(), value(at), value(at + 1))
                                              : pair_of(__nv_bfloat16(), value(at), value(at + 1));
        };
        chunks[i] = {pair(0), pair(2), pair(4), pair(6)};
    }
    uint16_t *const to = static_cast<uint16_t *>(params.to.data) + matrix * params.to.batch_stride +
                         col * params.to.col_stride + first * MM67_PACKED_K + row;
    wait_for_prior_grids();
#pragma unroll
    for (int i = 0; i < MM67_DECODE_DEPTH; i++)
        if (first + i < params.k_blocks)
            as<uint4>(to + i * MM67_PACKED_K) = chunks[i];
}

} // namespace mm67::packed

MM67_KERNEL(mm67_packed_decode, mm67_decode_params, MM67_DECODE_COLS * 16)
{
    mm67::release_next_grid();
    const int64_t col = int64_t(blockIdx.x) * MM67_DECODE_COLS + threadIdx.x / 16;
    for (int64_t matrix = blockIdx.z; matrix < params.batch && col < params.n; matrix += gridDim.z)
        for (int64_t first = int64_t(blockIdx.y) * MM67_DECODE_DEPTH; first < params.k_blocks;
             first += int64_t(gridDim.y) * MM67_DECODE_DEPTH) {
            if (params.from.type == MM67_U4)
                mm67::packed::decode<MM67_U4>(params, matrix, first, col);
            else
                mm67::packed::decode<MM67_MXFP4>(params, matrix, first, col);
        }
}
