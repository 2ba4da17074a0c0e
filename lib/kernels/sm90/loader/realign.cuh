// Lets wgmma read a 16-bit operand whose rows are not aligned, without a copy in global memory.
//
// Rows that lie 8 apart have the same alignment. So each of the 8 classes of rows has a tensor map,
// which starts at the 16 bytes in which the class does, and TMA loads a box of each that is 16
// bytes wider than the tile. A warpgroup then turns these boxes into the usual swizzled tile, in
// place. A thread takes one line of 128 bytes.
//
//     as it lands    | row 0, row 8, ... | row 1, row 9, ... | ... | row 7, row 15, ... |
//     a row          | shift | 128 bytes, or as many for each slab | rest of 16 bytes |
//
// The boxes count on a barrier of their own, `landed`, and each thread arrives on `full` in the
// producer's place. On an H100 a tile takes a group about 1000 cycles, mostly of latency, so two
// groups take the tiles in turn. If both operands are shifted, that gives one to each.
#pragma once

#include "kernels/common/tma.cuh"
#include "kernels/sm90/pipeline.cuh"

namespace mm67::sm90
{

constexpr int shifter_registers = 56;

// One thread's line of a tile of `lines`.
class Shifter
{
  public:
    // The 8 lanes that use shared memory together have lines of different boxes, which are swizzled
    // into different banks, and from different places in those boxes.
    __device__ __forceinline__ Shifter(const mm67_sm90_params &params, uint32_t operand,
                                       uint32_t lines, uint32_t thread)
        : p(params), rows(shifting(p).rows[operand]), mn_major(p.inputs[operand].mn_major),
          row((thread / 8 + thread) % 8 * MM67_SM90_CLASSES + thread % MM67_SM90_CLASSES)
    {
        const uint32_t box = row % MM67_SM90_CLASSES, in_box = row / MM67_SM90_CLASSES,
                       slab = thread / MM67_SM90_SLAB,
                       tile = operand == MM67_SM90_A ? 0 : p.a_bytes;
        from = tile + box * (lines / MM67_SM90_CLASSES * MM67_SM90_RAW_LINE_BYTES) +
               (mn_major ? in_box * (2 * lines + MM67_TMA_ALIGN) + slab * MM67_TMA_ROW_BYTES
                         : (8 * slab + in_box) * MM67_SM90_RAW_LINE_BYTES);
        to = tile + (slab * MM67_SM90_SLAB + row) * MM67_TMA_ROW_BYTES + box * sizeof(uint4);
    }

    // Tiles and steps start at multiples of 8, so the shift depends on the matrix alone.
    __device__ __forceinline__ void start(uint32_t matrix)
    {
        shift = (rows.first + (matrix * rows.of_matrix + row) * rows.pitch) % MM67_TMA_ALIGN;
    }

    __device__ __forceinline__ void read(uint32_t stage)
    {
#pragma unroll
        for (int i = 0; i < words + 4; i += 4)
            reinterpret_cast<uint4 &>(line[i]) =
                *reinterpret_cast<const uint4 *>(shared_memory + stage + from + 4 * i);
    }

    // A row past the end of k may be the next matrix's, or may not have been loaded.
    __device__ __forceinline__ void write(uint32_t stage, uint32_t step)
    {
        if (mn_major && step * MM67_SM90_SLAB + row >= uint32_t(p.problem.k))
            return write_words(stage, [](int) { return 0u; });
        drop_words<2>();
        drop_words<1>();
        write_words(stage, [&](int i) { return __funnelshift_r(line[i], line[i + 1], 8 * shift); });
    }

  private:
    static constexpr int words = MM67_TMA_ROW_BYTES / sizeof(uint32_t);

    // Moves the line down by Count words, if the shift has that bit.
    template <int Count>
    __device__ __forceinline__ void drop_words()
    {
#pragma unroll
        for (int i = 0; i < words + Count; i++)
            line[i] = shift & 4 * Count ? line[i + Count] : line[i];
    }

    template <typename Word>
    __device__ __forceinline__ void write_words(uint32_t stage, Word word) const
    {
#pragma unroll
        for (int i = 0; i < words; i += 4)
            *reinterpret_cast<uint4 *>(shared_memory + ((stage + to) ^ 4 * i)) = {
                word(i), word(i + 1), word(i + 2), word(i + 3)};
    }

    const mm67_sm90_params &p;
    const mm67_sm90_rows &rows;
    const bool mn_major;
    const uint32_t row; // in its 64 lines
    uint32_t from, to;  // the line's places in a stage
    uint32_t shift;     // in bytes
    alignas(16) uint32_t line[words + 4];
};

// Called by a whole warpgroup.
template <int TileM, int TileN>
__device__ __forceinline__ void shift(const mm67_sm90_params &p, uint32_t group)
{
    constexpr int groups = MM67_SM90_REALIGNERS(TileN);
    static_assert(TileM <= MM67_SM90_MOST_REALIGNED && MM67_SM90_LANDINGS % groups == 0);
    const bool both = both_are_shifted(p);
    const uint32_t operand = both ? group : is_shifted(p, MM67_SM90_B);
    const uint32_t thread = threadIdx.x % 128, lines = operand == MM67_SM90_A ? TileM : TileN;
    if (thread < MM67_SM90_CLASSES)
        tma_prefetch_map(shifting(p).classes[operand][thread]);
    __syncwarp();
    await_barriers(p);
    if (uniform(thread >= lines))
        return;

    Shifter shifter(p, operand, lines, thread);
    TileScheduler<TileM, TileN> walk(p, cluster_index());
    Stage stage;
    for (uint32_t tile = both ? group : 0, last = false; !last;) {
        const WorkTile job = walk.next();
        shifter.start(walk.product);
#pragma unroll 1
        for (uint32_t step = 0; step < job.k_blocks; step++, tile += 1 + both, stage.advance(p)) {
            if (tile % groups != group)
                continue;
            mbarrier_wait(landed_barrier(tile), tile / MM67_SM90_LANDINGS % 2);
            shifter.read(stage.data - shared_base());
            named_barrier_sync(first_tile_is_read + group, lines);
            shifter.write(stage.data - shared_base(), walk.first_k_block + step);
            tma_fence();
            mbarrier_arrive(stage.full());
        }
        last = job.is_last;
    }
}

} // namespace mm67::sm90
