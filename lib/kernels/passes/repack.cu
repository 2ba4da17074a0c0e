// Copies an operand into aligned rows. Contiguous rows only need shifting, which is done in
// registers, 16 bytes at a time. Any other layout goes through 64 x 64 tiles of shared memory, read
// along the source's shorter stride; or, for bytes in contiguous columns, 128 x 128 tiles.
#include "kernels/common/copy.cuh"
#include "kernels/common/entry.cuh"
#include "kernels/passes/repack.h"

namespace
{

constexpr int threads = MM67_REPACK_THREADS, tile = MM67_REPACK_TILE, vector = MM67_REPACK_VECTOR,
              depth = MM67_REPACK_DEPTH;

// A position as a quotient and a remainder.
struct Place {
    uint64_t whole, rest;

    __device__ static Place of(uint64_t position, uint64_t divisor)
    {
        return {position / divisor, position % divisor};
    }

    // The one that lies less than a block's vectors further on, without a division in 64 bits.
    __device__ Place after(uint32_t more, uint64_t divisor) const
    {
        const uint64_t sum = rest + more;
        const uint32_t carry =
            divisor < threads * depth ? uint32_t(sum) / uint32_t(divisor) : sum >= divisor;
        return {whole + carry, sum - carry * divisor};
    }
};

__device__ const uint8_t *source_of(const mm67_repack_copy &c, int64_t matrix)
{
    const int64_t index = matrix * c.batch_stride;
    const uint8_t *const source =
        c.has_pointers
            ? static_cast<const uint8_t *const *>(c.from)[index] + c.offset * c.element_bytes
            : static_cast<const uint8_t *>(c.from) + index * c.element_bytes;
    __builtin_assume(__isGlobal(source)); // or each load would wait for stores to shared memory
    return source;
}

// The aligned 16 bytes at `from`, with zeros in place of those from `end` on.
__device__ uint4 load_before(const uint8_t *from, const uint8_t *end)
{
    if (from + vector <= end)
        return mm67::as<uint4>(from);
    uint32_t w[4] = {};
#pragma unroll
    for (int i = 0; i < vector; i++)
        w[i / 4] |= (from + i < end ? from[i] : 0u) << i % 4 * 8;
    return {w[0], w[1], w[2], w[3]};
}

// Loads the aligned vectors, one or two, that hold so many bytes at `from`, if that is over 0.
__device__ void load_across(uint4 &low, uint4 &high, const uint8_t *from, int bytes,
                            const uint8_t *end)
{
    const int shift = reinterpret_cast<uintptr_t>(from) % vector;
    if (bytes > 0)
        low = load_before(from - shift, end);
    if (bytes + shift > vector)
        high = load_before(from - shift + vector, end);
}

// A block writes consecutive vectors of the copy, padding and all, so that L2 gets whole lines. It
// works out their sources while the grid before still runs.
__device__ void shift_rows(const mm67_repack_copy &c)
{
    const int64_t size = c.element_bytes, row_bytes = c.cols * size;
    const int64_t span = (c.rows - 1) * c.row_stride * size + row_bytes; // of a matrix
    const uint64_t vectors = c.to_stride * size / vector,                // in a row
        first = uint64_t(blockIdx.x) * threads * depth, count = vectors * c.rows * c.batch;
    if (first >= count) // the other copy is larger
        return;
    const Place first_line = Place::of(first, vectors),
                first_matrix = Place::of(first_line.whole, c.rows);

    if (c.has_pointers)
        mm67::wait_for_prior_grids();
    const uint8_t *from[depth], *end[depth];
    int bytes[depth];
#pragma unroll
    for (int i = 0; i < depth; i++) {
        const Place line = first_line.after(i * threads + threadIdx.x, vectors);
        const Place matrix = first_matrix.after(line.whole - first_line.whole, c.rows);
        const int64_t byte = line.rest * vector;
        const uint8_t *const source = source_of(c, min(int64_t(matrix.whole), c.batch - 1));
        from[i] = source + matrix.rest * c.row_stride * size + byte;
        end[i] = (c.has_pointers ? source : source_of(c, c.batch - 1)) + span;
        bytes[i] = matrix.whole < c.batch ? min(row_bytes - byte, int64_t(vector)) : 0;
    }

    mm67::wait_for_prior_grids();
    uint4 low[depth] = {}, high[depth] = {};
#pragma unroll
    for (int i = 0; i < depth; i++)
        load_across(low[i], high[i], from[i], bytes[i], end[i]);
#pragma unroll
    for (int i = 0; i < depth; i++) {
        const uint64_t index = first + i * threads + threadIdx.x;
        if (index < count)
            static_cast<uint4 *>(c.to)[index] =
                mm67::chunk_across(low[i], high[i], reinterpret_cast<uintptr_t>(from[i]));
    }
}

// A small copy takes as long as its loads' latency, so a thread has all of them in flight at once.
template <typename Element>
__device__ void gather_tiles(const mm67_repack_copy &c, uint32_t (&staged)[tile][tile + 1])
{
    constexpr int lines = threads / tile, each = tile / lines; // at a time, and for a thread
    const int along = threadIdx.x % tile, across = threadIdx.x / tile;
    const bool by_columns = c.row_stride < c.col_stride;
    const int64_t near = by_columns ? c.row_stride : c.col_stride,
                  far = by_columns ? c.col_stride : c.row_stride;
    uint32_t *const first = by_columns ? &staged[along][across] : &staged[across][along];
    const int step = by_columns ? lines : lines * (tile + 1);
    const uint64_t tiles_x = (c.cols + tile - 1) / tile, tiles_y = (c.rows + tile - 1) / tile;
    for (uint64_t t = blockIdx.x; t < tiles_x * tiles_y * c.batch; t += gridDim.x) {
        const int64_t col = t % tiles_x * tile, row = t / tiles_x % tiles_y * tile;
        const int64_t batch = t / tiles_x / tiles_y;
        const int rows = min(c.rows - row, int64_t(tile)), cols = min(c.cols - col, int64_t(tile));
        const Element *from = reinterpret_cast<const Element *>(source_of(c, batch)) +
                              row * c.row_stride + col * c.col_stride + along * near + across * far;
        const int loaded = along < (by_columns ? rows : cols) ? (by_columns ? cols : rows) : 0;
        uint32_t x[each] = {};
#pragma unroll
        for (int i = 0; i < each; i++, from += lines * far)
            if (across + i * lines < loaded)
                x[i] = *from;
#pragma unroll
        for (int i = 0; i < each; i++)
            first[i * step] = x[i];
        __syncthreads();
        Element *to = static_cast<Element *>(c.to) + (batch * c.rows + row + across) * c.to_stride +
                      col + along;
        const int stored = along < cols ? rows : 0;
#pragma unroll
        for (int i = 0; i < each; i++)
            x[i] = staged[across + i * lines][along];
#pragma unroll
        for (int i = 0; i < each; i++, to += lines * c.to_stride)
            if (across + i * lines < stored)
                *to = Element(x[i]);
        __syncthreads();
    }
}

// Word i gets byte i of each of the four.
__device__ void transpose_bytes(uint32_t (&w)[4])
{
    const uint32_t low[] = {__byte_perm(w[0], w[1], 0x5140), __byte_perm(w[2], w[3], 0x5140)},
                   high[] = {__byte_perm(w[0], w[1], 0x7362), __byte_perm(w[2], w[3], 0x7362)};
    w[0] = __byte_perm(low[0], low[1], 0x5410);
    w[1] = __byte_perm(low[0], low[1], 0x7632);
    w[2] = __byte_perm(high[0], high[1], 0x5410);
    w[3] = __byte_perm(high[0], high[1], 0x7632);
}

// A thread loads 16 rows of four columns, and so has a word of each row. In shared memory a row's
// vectors are permuted by the number of its 16, which keeps both sides free of bank conflicts.
__device__ void transpose_byte_tiles(const mm67_repack_copy &c, uint32_t *staged)
{
    constexpr int side = MM67_REPACK_BYTE_TILE, vectors = side / vector, words = side / 4;
    static_assert(vectors * words == threads && side * words <= tile * (tile + 1));
    const int along = threadIdx.x % vectors, across = threadIdx.x / vectors;
    const uint64_t tiles_x = (c.cols + side - 1) / side, tiles_y = (c.rows + side - 1) / side;
    for (uint64_t t = blockIdx.x; t < tiles_x * tiles_y * c.batch; t += gridDim.x) {
        const int64_t col = t % tiles_x * side, row = t / tiles_x % tiles_y * side;
        const int64_t batch = t / tiles_x / tiles_y;
        const int rows = min(c.rows - row, int64_t(side)), cols = min(c.cols - col, int64_t(side));
        const uint8_t *const source = source_of(c, batch);
        const uint8_t *const end = source + (c.cols - 1) * c.col_stride + c.rows;
        const uint8_t *const first =
            source + (col + 4 * across) * c.col_stride + row + vector * along;
        uint4 low[4] = {}, high[4] = {};
#pragma unroll
        for (int j = 0; j < 4; j++)
            load_across(low[j], high[j], first + j * c.col_stride,
                        4 * across + j < cols ? min(rows - vector * along, vector) : 0, end);
        uint32_t quads[4][4]; // of rows; by column, and then by row
#pragma unroll
        for (int j = 0; j < 4; j++) {
            const uint4 x = mm67::chunk_across(
                low[j], high[j], reinterpret_cast<uintptr_t>(first + j * c.col_stride));
            quads[0][j] = x.x, quads[1][j] = x.y, quads[2][j] = x.z, quads[3][j] = x.w;
        }
#pragma unroll
        for (int q = 0; q < 4; q++) {
            transpose_bytes(quads[q]);
#pragma unroll
            for (int i = 0; i < 4; i++)
                staged[(vector * along + 4 * q + i) * words + (across ^ 4 * along)] = quads[q][i];
        }
        __syncthreads();
        uint8_t *const to = static_cast<uint8_t *>(c.to) + (batch * c.rows + row) * c.to_stride +
                            col + vector * along;
#pragma unroll
        for (int i = across; i < across + side; i += words)
            if (i < rows && vector * along < cols)
                mm67::as<uint4>(to + i * c.to_stride) =
                    mm67::as<uint4>(staged + i * words + 4 * (along ^ i / vector));
        __syncthreads();
    }
}

} // namespace

MM67_KERNEL(mm67_repack, mm67_repack_params, threads, 4)
{
    __shared__ __align__(vector) uint32_t staged[tile][tile + 1];
    const mm67_repack_copy copy = blockIdx.y ? params.copies[1] : params.copies[0];
    mm67::release_next_grid();
    if (copy.col_stride == 1)
        return shift_rows(copy);
    mm67::wait_for_prior_grids();
    if (MM67_REPACK_TRANSPOSES_BYTES(&copy))
        transpose_byte_tiles(copy, staged[0]);
    else if (copy.element_bytes == 1)
        gather_tiles<uint8_t>(copy, staged);
    else if (copy.element_bytes == 2)
        gather_tiles<uint16_t>(copy, staged);
    else
        gather_tiles<uint32_t>(copy, staged);
}
