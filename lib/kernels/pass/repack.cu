// Copies an operand into aligned rows. Contiguous rows only need shifting, which is done in
// registers, 16 bytes a thread. Any other layout goes through 64 x 64 tiles of shared memory, read
// along the source's shorter stride.
#include "kernels/common/entry.cuh"
#include "kernels/pass/repack.h"

namespace
{

constexpr int threads = MM67_REPACK_THREADS, tile = MM67_REPACK_TILE, vector = MM67_REPACK_VECTOR;

// The 16 bytes at `from`, of any alignment. Reads nothing outside [begin, end).
__device__ uint4 load_unaligned(const uint8_t *from, const uint8_t *begin, const uint8_t *end)
{
    const uint32_t shift = reinterpret_cast<uintptr_t>(from) % vector;
    const uint8_t *const aligned = from - shift;
    if (aligned < begin || aligned + 2 * vector > end) {
        uint32_t w[4] = {};
#pragma unroll
        for (int i = 0; i < vector; i++)
            w[i / 4] |= (from + i < end ? from[i] : 0u) << i % 4 * 8;
        return {w[0], w[1], w[2], w[3]};
    }
    const uint4 low = reinterpret_cast<const uint4 *>(aligned)[0];
    const uint4 high = reinterpret_cast<const uint4 *>(aligned)[1];
    uint32_t w[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (int i = 0; i < 6; i++)
        w[i] = shift & 8 ? w[i + 2] : w[i];
#pragma unroll
    for (int i = 0; i < 5; i++)
        w[i] = shift & 4 ? w[i + 1] : w[i];
#pragma unroll
    for (int i = 0; i < 4; i++)
        w[i] = __funnelshift_r(w[i], w[i + 1], shift * 8);
    return {w[0], w[1], w[2], w[3]};
}

__device__ void shift_rows(const mm67_repack_copy &c)
{
    const uint64_t row_bytes = c.cols * c.element_bytes,
                   vectors = (row_bytes + vector - 1) / vector;
    const uint64_t count = vectors * c.rows * c.batch, stride = uint64_t(gridDim.x) * threads;
    for (uint64_t i = uint64_t(blockIdx.x) * threads + threadIdx.x; i < count; i += stride) {
        const uint64_t line = i / vectors, byte = (i - line * vectors) * vector;
        const uint64_t batch = c.batch == 1 ? 0 : line / c.rows, row = line - batch * c.rows;
        const uint8_t *const from = static_cast<const uint8_t *>(c.from) +
                                    (batch * c.batch_stride + row * c.row_stride) * c.element_bytes;
        uint8_t *const to = static_cast<uint8_t *>(c.to) + line * c.to_stride * c.element_bytes;
        *reinterpret_cast<uint4 *>(to + byte) = load_unaligned(from + byte, from, from + row_bytes);
    }
}

template <typename Element>
__device__ void gather_tiles(const mm67_repack_copy &c, uint32_t (&staged)[tile][tile + 1])
{
    constexpr int lines = threads / tile; // that the block covers at a time
    const int along = threadIdx.x % tile, across = threadIdx.x / tile;
    const bool by_columns = c.row_stride < c.col_stride;
    const uint64_t tiles_x = (c.cols + tile - 1) / tile, tiles_y = (c.rows + tile - 1) / tile;
    for (uint64_t t = blockIdx.x; t < tiles_x * tiles_y * c.batch; t += gridDim.x) {
        const int64_t col = t % tiles_x * tile, row = t / tiles_x % tiles_y * tile;
        const int64_t batch = t / tiles_x / tiles_y;
        const int rows = min(c.rows - row, int64_t(tile)), cols = min(c.cols - col, int64_t(tile));
        const Element *const from = static_cast<const Element *>(c.from) + batch * c.batch_stride +
                                    row * c.row_stride + col * c.col_stride;
#pragma unroll 8
        for (int line = across; line < across + tile; line += lines) {
            const int i = by_columns ? along : line, j = by_columns ? line : along;
            staged[i][j] = i < rows && j < cols ? from[i * c.row_stride + j * c.col_stride] : 0;
        }
        __syncthreads();
        Element *const to =
            static_cast<Element *>(c.to) + (batch * c.rows + row) * c.to_stride + col;
#pragma unroll 8
        for (int i = across; i < across + tile; i += lines)
            if (i < rows && along < cols)
                to[i * c.to_stride + along] = Element(staged[i][along]);
        __syncthreads();
    }
}

} // namespace

MM67_KERNEL(mm67_repack, mm67_repack_params, threads, 4)
{
    __shared__ uint32_t staged[tile][tile + 1];
    const mm67_repack_copy copy = blockIdx.y ? params.copies[1] : params.copies[0];
    mm67::release_next_grid();
    mm67::wait_for_prior_grids();
    if (copy.col_stride == 1)
        shift_rows(copy);
    else if (copy.element_bytes == 1)
        gather_tiles<uint8_t>(copy, staged);
    else if (copy.element_bytes == 2)
        gather_tiles<uint16_t>(copy, staged);
    else
        gather_tiles<uint32_t>(copy, staged);
}
