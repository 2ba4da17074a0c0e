// The Hopper kernel (../kernel.cuh) for 4-bit weights.
//
// Tiling. wgmma's first operand may come from registers, so that is where the weights are decoded
// to, and the block computes the transpose of its tile: each consumer warp has 16 columns of B and
// all the tile's rows of A. A k block is 128 of k. Work tiles are as the scheduler makes them, and
// blocks along n may multicast A.
//
// Shared memory.
//     stages   [A's first 64 of k | its second | codes | entries of each run]
// There are no buffers or vectors, since C leaves from the registers.
//
// Barriers. As in the other kernels. Each warp reads the stage for itself, and so hands it back.
#pragma once

#include "kernels/common/wgmma_registers.cuh"
#include "kernels/sm90/kernel.cuh"
#include "kernels/sm90/packed/epilogue.cuh"
#include "kernels/sm90/packed/loader.cuh"
#include "kernels/sm90/packed/tiles.def"

namespace mm67::sm90
{

// The frame counts warps by tile_m.
template <typename Base>
struct Swapped : Base {
    using Scheduler = Base;
    using Base::Base;
    static constexpr int tile_m = Base::tile_n, tile_n = Base::tile_m;

    // Without vectors, the frame asks for the first work tile alone. Saying so saves it registers.
    __device__ __forceinline__ Work next()
    {
        if (asked)
            __builtin_unreachable();
        asked = true;
        return Base::next();
    }

    bool asked = false;
};

template <typename Swapped, typename Mma>
class Decoding : Mainloop<Mma>
{
  public:
    static constexpr int rows = Swapped::tile_n, cols = Swapped::tile_m;
    static constexpr int readers = cols / MM67_SM90_WARP_ROWS; // the warps that read each stage

    __device__ __forceinline__ Decoding(const mm67_sm90_params &common, uint32_t index)
        : Mainloop<Mma>(common, 0, true),
          params(reinterpret_cast<const mm67_sm90_packed_params &>(common)), warp(index)
    {
    }

    __device__ __forceinline__ void run()
    {
#pragma unroll 1
        for (uint32_t number = 0, last = false; !last; number++) {
            if (number > 0)
                this->await();
            const WorkTile &work = work_tile_at(number);
            const uint32_t k_blocks = uniform(work.k_blocks);
            last = uniform(work.is_last);
            Accumulators acc;
            dispatch_decoding(
                params.decoding.form, [&](auto form) __attribute__((always_inline)) {
                    multiply<decltype(form)::value>(acc, k_blocks);
                });
            if (add_parts<readers, !Swapped::grouped, Mma>(p, work, *this, warp, acc))
                store(work, acc);
        }
    }

  private:
    using Mainloop<Mma>::p, Mainloop<Mma>::stage;
    static constexpr int parts = rows > 64 ? 4 : 2; // of a k block; tuned on an H100
    using Accumulators = float[rows / 2];

    // The lane's two columns, each within its run. Without gating they are neighbours, and every
    // other quad has them in reverse, so that no banks conflict.
    __device__ __forceinline__ uint32_t column(uint32_t side) const
    {
        const uint32_t g = lane_id() / 4;
        return params.gated ? warp * 8 + g : warp * 16 + 2 * g + (g % 2 ^ side);
    }

    // A part of a k block at a time, so that one is decoded while the last is multiplied. None is
    // under way when the loop turns, or ptxas would keep its registers from all the other forms.
    template <int Form>
    __device__ __forceinline__ void multiply(Accumulators &acc, uint32_t k_blocks)
    {
        uint32_t codes[2], entries[2], fragments[8][4];
        transform(acc, [](int, float) { return 0.0f; });
#pragma unroll
        for (uint32_t side = 0; side < 2; side++) {
            const uint32_t run = side & params.gated;
            codes[side] =
                pinned(p.a_bytes + (run * cols / 2 + column(side)) * MM67_PACKED_CODE_BYTES +
                       lane_id() % 4 * 16);
            entries[side] = pinned(params.entries_at[run] + column(side) * params.entries_bytes);
        }
        PackedColumn<Form> top, bottom;
        const auto decode = [&](int part) __attribute__((always_inline))
        {
            if (part == 0) {
                const unsigned char *const data = shared_memory + (stage.data - shared_base());
                this->await();
                top.load(params.decoding, data + codes[0], data + entries[0]);
                bottom.load(params.decoding, data + codes[1], data + entries[1]);
            }
#pragma unroll
            for (int step = part * 4 / parts; step < (part + 1) * 4 / parts; step++)
                decode_step(fragments + 2 * step, top, bottom, step);
        };
        const auto start = [&](int part) __attribute__((always_inline))
        {
            const uint32_t a = wgmma_operand(stage.data);
            wgmma_begin();
#pragma unroll
            for (int i = part * 8 / parts; i < (part + 1) * 8 / parts; i++)
                wgmma_registers<PackedColumn<Form>::is_f16>(
                    acc, fragments[i],
                    a + i / 4 * (rows * MM67_TMA_ROW_BYTES >> 4) + i % 4 * k_major_stride);
            wgmma_commit();
        };
        decode(0);
#pragma unroll 1
        for (;;) {
            start(0);
#pragma unroll
            for (int part = 1; part < parts; part++) {
                decode(part);
                start(part);
            }
            __syncwarp(); // one lane will hand back what all have read
            this->advance();
            if (--k_blocks == 0)
                break;
            wgmma_wait<parts - 1>();
            decode(0);
            wgmma_wait<0>();
            this->release(true);
        }
        this->begun = true;
        this->finish(acc);
    }

    __device__ __forceinline__ void store(const WorkTile &work, Accumulators &acc) const
    {
        const mm67_problem &x = p.problem;
        const int first = work.col >> params.gated, t = lane_id() % 4;
        const LaneOutput out = {
            work.matrix,
            work.row + 2 * t,
            min(Swapped::end_row(p, work) - work.row, rows) - 2 * t,
            {first + int(column(0)), first + int(column(1)) + (params.gated ? int(x.n) / 2 : 0)}};
        if (!params.only_rounds) {
            transform(acc, [&](int, float sum) { return sum * params.decoding.back; });
            finish_columns(x, params.gated, out, acc);
        } else if (params.decoding.form & MM67_DECODES_F16) {
            store_rounded<__half>(params, out, acc);
        } else {
            store_rounded<__nv_bfloat16>(params, out, acc);
        }
    }

    const mm67_sm90_packed_params &params;
    const uint32_t warp;
};

} // namespace mm67::sm90

#define MM67_SM90_PACKED_KERNEL(kind, Scheduler, m, n)                                             \
    MM67_KERNEL(mm67_sm90_packed##kind##_##m##x##n, mm67_sm90_packed_params, MM67_SM90_THREADS(n), \
                1)                                                                                 \
    {                                                                                              \
        using namespace mm67::sm90;                                                                \
        prefetch_weights<Scheduler<m, n>>(params);                                                 \
        gemm<Swapped<Scheduler<m, n>>, PackedLoader, Direct, Decoding>(params);                    \
    }
