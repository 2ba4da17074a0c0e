// The loader that lets wgmma read a 16-bit operand whose rows are not aligned, without a copy in
// global memory.
//
// Rows that lie 8 apart have the same alignment. So each of the 8 classes of rows has a tensor map,
// which starts at the 16 bytes in which the class does, and TMA loads a box of each that is 16
// bytes wider than the tile. A warpgroup then turns these boxes into the usual swizzled tile, in
// place. A thread takes one line of 128 bytes.
//
//     as it lands    | row 0, row 8, ... | row 1, row 9, ... | ... | row 7, row 15, ... |
//     a row          | shift | 128 bytes, or as many for each slab | rest of 16 bytes |
//
// The boxes count on a barrier of their own, and each thread arrives on `full` in the producer's
// place. On an H100 a tile takes a group about 1000 cycles, mostly of latency, so two groups take
// the tiles in turn. If both operands are realigned, that gives one to each.
#pragma once

#include "kernels/sm90/loader/tma.cuh"

namespace mm67::sm90
{

__device__ __forceinline__ bool realigns(const mm67_sm90_realign_params &params, uint32_t operand)
{
    return params.realigned >> operand & 1;
}

__device__ __forceinline__ bool realigns_both(const mm67_sm90_realign_params &params)
{
    return params.realigned == (1 << MM67_SM90_A | 1 << MM67_SM90_B);
}

// For the block's realigned tile of that number. A's comes before B's.
__device__ __forceinline__ uint32_t landed_barrier(uint32_t tile)
{
    return shared_base() + offsetof(Control, of_loader) +
           tile % MM67_SM90_LANDINGS * sizeof(uint64_t);
}

// The blocks that need the same tile take the classes in turn, and load their boxes whole.
struct ClassShare : Share {
    __device__ __forceinline__ ClassShare(const mm67_sm90_realign_params &params, uint32_t operand,
                                          uint32_t rank_m, uint32_t rank_n)
        : Share(params.common, operand, rank_m, rank_n), all(params),
          tile(!is_a && realigns_both(all))
    {
    }

    __device__ __forceinline__ void seek(const Work &work, bool grouped)
    {
        Share::seek(work, grouped, false);
        y += work.product * all.rows[!is_a].of_matrix;
    }

    static __device__ constexpr bool in_halves()
    {
        return false;
    }

    __device__ __forceinline__ uint32_t next_barrier(const Stage &)
    {
        const uint32_t barrier = landed_barrier(tile);
        tile += 1 + realigns_both(all);
        return barrier;
    }

    template <typename Copy>
    __device__ __forceinline__ void each_box(int col, int row, Copy copy) const
    {
        const uint32_t pitch = (is_a ? p.a_bytes : p.stage_bytes - p.a_bytes) / MM67_SM90_CLASSES;
        const uint32_t sharers = 1 << (is_a ? p.cluster_n_log2 : p.cluster_m_log2);
#pragma unroll 1
        for (uint32_t i = index; i < MM67_SM90_CLASSES; i += sharers)
            copy(*mm67_sm90_class_map(&all, !is_a, (row + i) % MM67_SM90_CLASSES), col,
                 (row + i) / MM67_SM90_CLASSES, i * pitch);
    }

    const mm67_sm90_realign_params &all;
    uint32_t tile; // the next one's number
};

// One thread's line of a tile of `lines`.
class Realigner
{
  public:
    // The 8 lanes that use shared memory together have lines of different boxes, which are swizzled
    // into different banks, and from different places in those boxes.
    __device__ __forceinline__ Realigner(const mm67_sm90_realign_params &params, uint32_t operand,
                                         uint32_t lines, uint32_t thread)
        : p(params.common), rows(params.rows[operand]), mn_major(p.inputs[operand].mn_major),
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

    // Tiles and k blocks start at multiples of 8, so the shift depends on the matrix alone.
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
    __device__ __forceinline__ void write(uint32_t stage, uint32_t k_block)
    {
        if (mn_major && k_block * MM67_SM90_SLAB + row >= uint32_t(p.problem.k))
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

struct RealignLoader {
    using Params = mm67_sm90_realign_params;
    static constexpr int registers = 56;
    static constexpr bool has_scales = false;

    static __device__ __forceinline__ const mm67_sm90_params &common(const Params &params)
    {
        return params.common;
    }

    static __host__ __device__ constexpr int threads(int tile_m, int tile_n)
    {
        return MM67_SM90_REALIGN_THREADS(tile_m, tile_n);
    }

    static __device__ __forceinline__ int arrivals(const Params &params, int tile_m, int tile_n)
    {
        return (realigns(params, MM67_SM90_A) ? tile_m : 1) +
               (realigns(params, MM67_SM90_B) ? tile_n : 1);
    }

    template <int Warps>
    static __device__ __forceinline__ void make_barriers(uint32_t warp)
    {
#pragma unroll
        for (uint32_t tile = 0; tile < MM67_SM90_LANDINGS; tile += Warps)
            mbarrier_init(landed_barrier(tile + warp), 1);
    }

    template <typename Scheduler>
    static __device__ __forceinline__ void produce(const Params &params, uint32_t operand)
    {
        if (!realigns(params, operand))
            return run_producer<Scheduler, Share>(params.common, params.common, operand, nullptr);
        run_producer<Scheduler, ClassShare>(params.common, params, operand, nullptr);
    }

    // Called by a whole warpgroup.
    template <typename Scheduler>
    static __device__ __forceinline__ void transform(const Params &params, uint32_t group)
    {
        constexpr int tile_m = Scheduler::tile_m, tile_n = Scheduler::tile_n;
        constexpr int groups = MM67_SM90_REALIGNERS(tile_n);
        static_assert(tile_m <= MM67_SM90_MOST_REALIGNED && MM67_SM90_LANDINGS % groups == 0);
        const mm67_sm90_params &p = params.common;
        const bool both = realigns_both(params);
        const uint32_t operand = both ? group : realigns(params, MM67_SM90_B);
        const uint32_t thread = threadIdx.x % 128, lines = operand == MM67_SM90_A ? tile_m : tile_n;
        if (thread < MM67_SM90_CLASSES)
            tma_prefetch_map(*mm67_sm90_class_map(&params, operand, thread));
        __syncwarp();
        await_barriers(p);
        if (uniform(thread >= lines))
            return;

        Realigner realigner(params, operand, lines, thread);
        Scheduler scheduler(p, cluster_index());
        Stage stage;
        for (uint32_t tile = both ? group : 0, last = false; !last;) {
            const Work work = scheduler.next();
            realigner.start(work.product);
#pragma unroll 1
            for (uint32_t k_block = 0; k_block < work.tile.k_blocks;
                 k_block++, tile += 1 + both, stage.advance(p)) {
                if (tile % groups != group)
                    continue;
                mbarrier_wait(landed_barrier(tile), tile / MM67_SM90_LANDINGS % 2);
                realigner.read(stage.data - shared_base());
                named_barrier_sync(first_tile_is_read + group, lines);
                realigner.write(stage.data - shared_base(), work.first_k_block + k_block);
                tma_fence();
                mbarrier_arrive(stage.full());
            }
            last = work.tile.is_last;
        }
    }
};

} // namespace mm67::sm90
