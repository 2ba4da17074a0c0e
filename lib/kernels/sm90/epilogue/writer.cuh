// From a warp's registers to C, 16 rows of 128 bytes at a time. They go through one of the warp's
// own swizzled buffers, so warps never wait for each other. TMA stores them where it can; where C
// is not aligned the warp does (copier.cuh).
//
// With swap_ab, C has contiguous columns. It is 16-bit and mapped, and a buffer holds 64 of its
// columns of 32 bytes.
#pragma once

#include "kernels/common/epilogue.cuh"
#include "kernels/common/tma.cuh"
#include "kernels/sm90/epilogue/copier.cuh"
#include "kernels/sm90/reach.cuh"

namespace mm67::sm90
{

__device__ __forceinline__ uint32_t round_to_f16x2(float low, float high)
{
    uint32_t word;
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(low), "f"(high));
    return word;
}

__device__ __forceinline__ uint32_t round_to_bf16x2(float low, float high)
{
    uint32_t word;
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(low), "f"(high));
    return word;
}

// Rounds neighbours of a row into words of F16 or BF16.
template <int Count, typename Acc>
__device__ __forceinline__ void pack(mm67_type type, float *words, const Acc *x)
{
    if (type == MM67_F16) {
#pragma unroll
        for (int i = 0; i < Count; i += 2)
            words[i / 2] = as<float>(round_to_f16x2(as<float>(x[i]), as<float>(x[i + 1])));
    } else {
#pragma unroll
        for (int i = 0; i < Count; i += 2)
            words[i / 2] = as<float>(round_to_bf16x2(as<float>(x[i]), as<float>(x[i + 1])));
    }
}

// Of 16-bit elements, a piece fills a buffer.
constexpr int piece_cols = MM67_TMA_ROW_BYTES / sizeof(uint16_t);

__host__ __device__ constexpr int pieces_of(int cols)
{
    return (cols + piece_cols - 1) / piece_cols;
}

template <int TileN>
class Writer
{
  public:
    __device__ __forceinline__ Writer(const mm67_sm90_params &params, uint32_t warp)
        : p(params), buffer(p.buffers_offset + warp * p.buffers * p.buffer_bytes),
          both(buffer ^ (buffer + (p.buffers - 1) * p.buffer_bytes))
    {
    }

    __device__ __forceinline__ void start(Place corner)
    {
        next = corner;
        next.cols >>= in_library(p.gated);
        mapped = is_mapped(next);
    }

    __device__ __forceinline__ Place place() const
    {
        return next;
    }

    // Waits until TMA has read the warp's next buffer.
    __device__ __forceinline__ uint32_t free_buffer()
    {
        buffer ^= both;
        if (p.buffers == 1)
            tma_store_wait<0>();
        tma_store_wait<1>();
        __syncwarp();
        return buffer;
    }

    // Stores the tile's next 128 bytes of each row, of which a lane has 16 words.
    template <typename Element>
    __device__ __forceinline__ void write(const float *words)
    {
        constexpr int cols = MM67_TMA_ROW_BYTES / sizeof(Element);
        if (mapped) {
            put<Element>(free_buffer(), words, sizeof(Element) == 2 && in_library(p.c_by_columns));
        } else { // without TMA's fence, which would wait for the stores of the piece before
            fill<Element>(free_buffer(), words);
            __syncwarp();
            copy_piece<Element>(p, next, cols_left(), buffer);
        }
        if (p.c_mapped_cols && elect_one()) {
            if (mapped)
                send(buffer, 0, TileN % (2 * cols) != 0 && next.cols < cols,
                     in_library(p.c_by_columns));
            tma_store_commit(); // even if empty, since the waits count groups
        }
        next.col += cols;
        next.cols -= cols;
    }

    // TMA clips a strip only at the ends of C's map.
    __device__ __forceinline__ bool is_mapped(Place corner) const
    {
        if (corner.end_row != int(p.problem.m) && corner.row + MM67_SM90_WARP_ROWS > corner.end_row)
            return false;
        return corner.col + corner.cols <= p.c_mapped_cols || p.c_mapped_cols == int(p.problem.n);
    }

    // Stores a whole mapped strip, through as many buffers at `scratch` as it has pieces. This and
    // the next two are not for a gated one.
    template <typename Element>
    __device__ __forceinline__ void write_all(const float *words, uint32_t scratch)
    {
        write_pieces<Element, false>(
            words, [&](int piece) { return scratch + piece * MM67_SM90_BUFFER_BYTES; });
    }

    // Only leaves a strip of 16-bit elements there, for any lane to read.
    static __device__ __forceinline__ void fill_all(const float *words, uint32_t scratch)
    {
#pragma unroll
        for (int piece = 0; piece < pieces_of(TileN); piece++)
            fill<uint16_t>(scratch + piece * MM67_SM90_BUFFER_BYTES, words + 16 * piece);
        __syncwarp();
    }

    // Stores a mapped strip of 16-bit elements through the warp's own buffers.
    __device__ __forceinline__ void write_in_turn(const float *words)
    {
        write_pieces<uint16_t, true>(words, [&](int) { return free_buffer(); });
    }

    // The tile's columns that are still to be written.
    __device__ __forceinline__ int cols_left() const
    {
        return cols_inside(p, next);
    }

    // The buffers must outlive the stores that read them.
    __device__ __forceinline__ void close() const
    {
        tma_store_wait<0>();
    }

  private:
    // Each piece leaves as soon as it is in its buffer. If buffers are `Reused`, it is a group of
    // its own to wait for.
    template <typename Element, bool Reused, typename BufferOf>
    __device__ __forceinline__ void write_pieces(const float *words, BufferOf buffer_of)
    {
        constexpr int cols = MM67_TMA_ROW_BYTES / sizeof(Element);
        const auto each_piece = [&](bool by_columns) {
#pragma unroll
            for (int piece = 0, col = 0; col < TileN; piece++, col += cols) {
                const uint32_t to = buffer_of(piece);
                put<Element>(to, words + 16 * piece, by_columns);
                if (elect_one()) {
                    send(to, col, col + cols > TileN, by_columns);
                    if (Reused || col + cols >= TileN)
                        tma_store_commit();
                }
            }
        };
        sizeof(Element) == 2 && in_library(p.c_by_columns) ? each_piece(true) : each_piece(false);
    }

    // Leaves a piece in a buffer, for TMA or any lane to read.
    template <typename Element>
    static __device__ __forceinline__ void put(uint32_t to, const float *words, bool by_columns)
    {
        if (by_columns)
            fill_by_columns(to, words);
        else
            fill<Element>(to, words);
        tma_fence();
        __syncwarp();
    }

    template <typename Element>
    static __device__ __forceinline__ void fill(uint32_t to, const float *words)
    {
        const uint32_t lane = lane_id();
        if constexpr (sizeof(Element) == 2) {
            const uint32_t first = shared_base() + to + in_buffer(lane % 16, lane / 16 * 16);
#pragma unroll
            for (int i = 0; i < 4; i++)
                store_matrices(first ^ 32 * i, words + 4 * i);
        } else {
            const uint32_t first = to + in_buffer(lane / 4, lane % 4 * 8);
#pragma unroll
            for (int i = 0; i < 8; i++)
                *reinterpret_cast<float2 *>(shared_memory + (first ^ i / 2 * 32) +
                                            i % 2 * 8 * MM67_TMA_ROW_BYTES) = {words[2 * i],
                                                                               words[2 * i + 1]};
        }
    }

    // The swizzle of such short lines exchanges the halves of every other four.
    static __device__ __forceinline__ void fill_by_columns(uint32_t to, const float *words)
    {
        const uint32_t lane = lane_id(), col = lane / 16 * 8 + lane % 8, half = lane / 8 % 2;
        const uint32_t first =
            shared_base() + to + col * MM67_TMA_SHORT_ROW_BYTES + (half ^ col / 4 % 2) * 16;
#pragma unroll
        for (int i = 0; i < 4; i++)
            store_transposed_matrices(first + 16 * i * MM67_TMA_SHORT_ROW_BYTES, words + 4 * i);
    }

    // Stores the piece that starts `skip` columns on. A tile's last may be narrow.
    __device__ __forceinline__ void send(uint32_t from, int skip, bool narrow,
                                         bool by_columns) const
    {
        const int col = next.col + skip, map = narrow ? MM67_SM90_C_NARROW : MM67_SM90_C;
        tma_store(p.maps[map], by_columns ? next.row : col, by_columns ? col : next.row,
                  next.matrix, shared_base() + from, l2_policy(p.c_streaming));
    }

    const mm67_sm90_params &p;
    uint32_t buffer;
    const uint32_t both; // the warp's first buffer ^ its last
    Place next = {0, 0, 0, 0, int32_t(p.problem.m)};
    bool mapped = false;
};

} // namespace mm67::sm90
