// Lets wgmma read a 16-bit operand whose rows are not aligned, without a copy in global memory.
//
// Rows that lie 8 apart have the same alignment. So each of the 8 classes of rows has a tensor map,
// which starts at the 16 bytes in which the class does, and TMA loads a box of each that is 16
// bytes wider than the tile. A warpgroup then turns these boxes into the usual swizzled tile, in
// place. A thread takes one line of 128 bytes.
//
//     as it lands    | class 0: row 0, row 8, ... | class 1: row 1, row 9, ... | ...
//     a row          | shift | 128 bytes, or as many for each slab | rest of 16 bytes |
//
// The boxes count on a barrier of their own, `landed`, and each warp arrives on `full` in the
// producer's place.
#pragma once

#include "kernels/common/tma.cuh"
#include "kernels/sm90/pipeline.cuh"

namespace mm67::sm90
{

constexpr int shifter_registers = 56;

class Shifter
{
  public:
    // The 8 lanes that use shared memory together have lines of different classes, which are
    // swizzled into different banks, and from different places in their boxes.
    __device__ __forceinline__ Shifter(const mm67_sm90_params &p, uint32_t operand, uint32_t lines,
                                       uint32_t thread)
        : shift(shifting(p).shifts[operand][thread % MM67_SM90_CLASSES])
    {
        const uint32_t row_class = thread % MM67_SM90_CLASSES, slab = thread / MM67_SM90_SLAB,
                       row = (thread / MM67_SM90_CLASSES + row_class) % 8,
                       tile = operand == MM67_SM90_A ? 0 : p.a_bytes;
        from = tile + row_class * (lines / MM67_SM90_CLASSES * MM67_SM90_RAW_LINE_BYTES) +
               (p.inputs[operand].mn_major
                    ? row * (2 * lines + MM67_TMA_ALIGN) + slab * MM67_TMA_ROW_BYTES
                    : (8 * slab + row) * MM67_SM90_RAW_LINE_BYTES);
        to = tile +
             (slab * MM67_SM90_SLAB + row * MM67_SM90_CLASSES + row_class) * MM67_TMA_ROW_BYTES +
             row_class * sizeof(uint4);
    }

    __device__ __forceinline__ void read(uint32_t stage)
    {
#pragma unroll
        for (int i = 0; i < words + 4; i += 4)
            reinterpret_cast<uint4 &>(line[i]) =
                *reinterpret_cast<const uint4 *>(shared_memory + stage + from + 4 * i);
    }

    __device__ __forceinline__ void write(uint32_t stage)
    {
        drop_words<2>();
        drop_words<1>();
        const auto word = [&](int i) { return __funnelshift_r(line[i], line[i + 1], 8 * shift); };
#pragma unroll
        for (int i = 0; i < words; i += 4)
            *reinterpret_cast<uint4 *>(shared_memory + ((stage + to) ^ 4 * i)) = {
                word(i), word(i + 1), word(i + 2), word(i + 3)};
    }

  private:
    static constexpr int words = MM67_TMA_ROW_BYTES / sizeof(uint32_t);

    // If the shift has that bit.
    template <int Count>
    __device__ __forceinline__ void drop_words()
    {
#pragma unroll
        for (int i = 0; i < words + Count; i++)
            line[i] = shift & 4 * Count ? line[i + Count] : line[i];
    }

    const uint32_t shift; // in bytes
    uint32_t from, to;    // the line's places in a stage
    alignas(16) uint32_t line[words + 4];
};

// Called by a whole warpgroup. Tiles and steps start at multiples of 8, so a line's shift is the
// same in all of them.
template <int TileM, int TileN>
__device__ __forceinline__ void shift(const mm67_sm90_params &p, uint32_t operand)
{
    const uint32_t thread = threadIdx.x % 128, lines = operand == MM67_SM90_A ? TileM : TileN;
    const bool has_work = is_shifted(p, operand) && thread < lines;
    if (has_work && thread < MM67_SM90_CLASSES)
        tma_prefetch_map(shifting(p).classes[operand][thread]);
    __syncwarp();
    await_barriers(p);
    if (!has_work)
        return;

    Shifter shifter(p, operand, lines, thread);
    Stage stage;
#pragma unroll 1
    for (uint64_t steps = mm67_schedule_steps(&p.schedule, cluster_index()); steps > 0; steps--) {
        mbarrier_wait(stage.landed(operand), stage.parity);
        shifter.read(stage.data - shared_base());
        named_barrier_sync(first_tile_is_read + operand, lines);
        shifter.write(stage.data - shared_base());
        tma_fence();
        __syncwarp();
        if (elect_one())
            mbarrier_arrive(stage.full());
        stage.advance(p);
    }
}

} // namespace mm67::sm90
