// From a warp's registers to C, in pieces of 16 rows by 128 bytes. A piece goes through one of the
// warp's own swizzled buffers, so warps never wait for each other. TMA stores it where C is
// aligned; elsewhere the warp does, a row at a time.
#pragma once

#include "kernels/common/epilogue.cuh"
#include "kernels/common/tma.cuh"
#include "kernels/sm90/pipeline.cuh"

namespace mm67::sm90
{

// A position in C.
struct Place {
    int32_t row, col, matrix;
};

// The first element of a warp's part of a job.
__device__ __forceinline__ Place corner_of(uint32_t job_number, uint32_t warp)
{
    const Job &job = job_at(job_number);
    return {int32_t(uniform(job.row) + warp * MM67_SM90_WARP_ROWS), int32_t(uniform(job.col)),
            int32_t(uniform(job.matrix))};
}

// Two neighbours of a row as one word of F16 or BF16.
template <mm67_type Type>
__device__ __forceinline__ uint32_t pack(float first, float second)
{
    uint32_t word;
    if constexpr (Type == MM67_F16)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(second), "f"(first));
    else
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(second), "f"(first));
    return word;
}

template <int Count>
__device__ __forceinline__ void pack_all(mm67_type type, uint32_t (&words)[Count / 2],
                                         const float (&x)[Count])
{
    if (type == MM67_F16) {
#pragma unroll
        for (int i = 0; i < Count / 2; i++)
            words[i] = pack<MM67_F16>(x[2 * i], x[2 * i + 1]);
    } else {
#pragma unroll
        for (int i = 0; i < Count / 2; i++)
            words[i] = pack<MM67_BF16>(x[2 * i], x[2 * i + 1]);
    }
}

class Writer
{
  public:
    __device__ Writer(const mm67_sm90_params &params, uint32_t warp)
        : p(params), first(buffers_offset(p) + warp * p.buffers * MM67_SM90_BUFFER_BYTES)
    {
    }

    // Waits until the next buffer is free.
    __device__ void begin()
    {
        turn = (turn + 1) & (p.buffers - 1);
        if (p.buffers == 1)
            tma_store_wait<0>();
        else if (p.buffers == 2)
            tma_store_wait<1>();
        else
            tma_store_wait<3>();
        __syncwarp();
    }

    // Fills it with `Cols` columns of packed 16-bit sums.
    template <int Cols>
    __device__ void put_packed(const uint32_t *words) const
    {
        const uint32_t lane = lane_id();
#pragma unroll
        for (int i = 0; i < Cols / 16; i++)
            store_matrices(shared_base() + at(lane % 16, 32 * i + lane / 16 * 16), words + 4 * i);
    }

    // Fills it with 32 columns of 32-bit sums.
    __device__ void put_words(const float *x) const
    {
        const uint32_t lane = lane_id();
#pragma unroll
        for (int i = 0; i < 8; i++) {
            const uint32_t offset = at(lane / 4 + i % 2 * 8, i / 2 * 32 + lane % 4 * 8);
            *reinterpret_cast<float2 *>(shared_memory + offset) = {x[2 * i], x[2 * i + 1]};
        }
    }

    // Sends the first `Cols` columns of it to C.
    template <typename Element, int Cols>
    __device__ void end(Place to) const
    {
        if (Cols * sizeof(Element) == MM67_TMA_ROW_BYTES && p.c_mapped) {
            tma_fence();
            __syncwarp();
            if (elect_one())
                tma_store(p.c_map, to.col, to.row, to.matrix, shared_base() + at(0, 0),
                          l2_policy(p.c_streaming));
            return;
        }
        __syncwarp();
        const uint32_t lane = lane_id();
        const mm67_operand &c = p.problem.c;
        const int rows = int(p.problem.m) - to.row, cols = int(p.problem.n) - to.col;
        Element *out =
            static_cast<Element *>(c.data) + offset_of(c, to.matrix, to.row, 0) + to.col + lane;
#pragma unroll 4
        for (int row = 0; row < MM67_SM90_WARP_ROWS; row++, out += c.row_stride) {
#pragma unroll
            for (int i = 0; i < Cols; i += 32) {
                const Element value = *reinterpret_cast<const Element *>(
                    shared_memory + at(row, (i + lane) * sizeof(Element)));
                if (row < rows && i + int(lane) < cols)
                    out[i] = value;
            }
        }
    }

    // The buffers must outlive the stores that read them.
    __device__ void close() const
    {
        tma_store_wait<0>();
    }

  private:
    // Where a byte of the current buffer lies in shared memory.
    __device__ uint32_t at(uint32_t row, uint32_t byte) const
    {
        return first + turn * MM67_SM90_BUFFER_BYTES + row * MM67_TMA_ROW_BYTES +
               (byte ^ row % 8 * 16);
    }

    const mm67_sm90_params &p;
    const uint32_t first;
    uint32_t turn = 0;
};

// The columns that the epilogue takes at a time.
template <int TileN>
constexpr int piece_cols = TileN < 64 ? TileN : 64;

// Calls use(i) with a constant i that equals `index`, so that `use` can index registers.
template <int Count, typename Use>
__device__ __forceinline__ void with_constant(int index, Use use)
{
    if constexpr (Count > 1) {
        if (index < Count - 1)
            return with_constant<Count - 1>(index, use);
    }
    use(Count - 1);
}

// A finished tile of 16-bit C, packed into half the registers of its sums. That frees the sums for
// the next tile at once, and the pieces leave one a step while the tensor cores work on it.
template <int TileN>
class HeldTile
{
  public:
    __device__ void hold(const mm67_problem &problem, float (&sums)[TileN / 2], Place place)
    {
        if (problem.alpha != 1) {
#pragma unroll
            for (float &sum : sums)
                sum = multiply(sum, float(problem.alpha));
        }
        pack_all(problem.c.type, words, sums);
        corner = place;
        next = 0;
    }

    // Tells the compiler that the registers are free until here.
    __device__ void hold_nothing()
    {
#pragma unroll
        for (uint32_t &word : words)
            word = 0;
    }

    __device__ bool empty() const
    {
        return next == pieces;
    }

    __device__ void store_piece(Writer &writer)
    {
        writer.begin();
        with_constant<pieces>(next, [&](int i) { writer.put_packed<cols>(words + i * cols / 4); });
        writer.end<uint16_t, cols>({corner.row, corner.col + next * cols, corner.matrix});
        next++;
    }

    __device__ void store_rest(Writer &writer)
    {
#pragma unroll 1
        while (!empty())
            store_piece(writer);
    }

  private:
    static constexpr int cols = piece_cols<TileN>, pieces = TileN / cols;
    static_assert(TileN % cols == 0);
    uint32_t words[TileN / 4] = {};
    Place corner = {};
    int next = pieces;
};

} // namespace mm67::sm90
