// The last resort, for scales whose range no 16-bit type holds, and for cards without tensor cores.
// A thread takes a column of each run. It adds in FP64, since F32 does not hold every weight
// either.
#include "kernels/packed/tile.cuh"

MM67_KERNEL(mm67_packed_general, mm67_packed_params, MM67_PACKED_GENERAL_COLS)
{
    using namespace mm67;
    const mm67_problem &p = params.problem;
    const packed::Tile tile = packed::tile_of(params, MM67_PACKED_GENERAL_ROWS);
    const int index = threadIdx.x;
    if (tile.rows <= 0 || index >= tile.cols[0])
        return;
    __shared__ float results[2][MM67_PACKED_GENERAL_ROWS][MM67_PACKED_GENERAL_COLS];
#pragma unroll 1
    for (int run = 0; run < 2; run++) {
        const int col = (run && index < tile.cols[1] ? tile.col[1] : tile.col[0]) + index;
        double sums[MM67_PACKED_GENERAL_ROWS] = {};
#pragma unroll 1
        for (int k = 0; k < p.k; k++) {
            const double weight = mm67_value_of(mm67_weight_at(
                p.b.type, &p.packing,
                mm67_packed_column_at(&p.b, &p.packing, tile.matrix, k / MM67_PACKED_K, col),
                k % MM67_PACKED_K));
#pragma unroll
            for (int i = 0; i < MM67_PACKED_GENERAL_ROWS; i++) {
                const int row = tile.row + min(i, tile.rows - 1);
                const uint16_t a = *address_of<uint16_t>(p.a, tile.matrix, row, k);
                sums[i] = fma(double(widen(p.a.type, a)), weight, sums[i]);
            }
        }
#pragma unroll
        for (int i = 0; i < MM67_PACKED_GENERAL_ROWS; i++)
            results[run][i][index] = float(sums[i]);
    }
#pragma unroll 1
    for (int i = 0; i < tile.rows; i++)
        packed::store_sums(params, tile, i, index, results[0][i][index], results[1][i][index]);
}
