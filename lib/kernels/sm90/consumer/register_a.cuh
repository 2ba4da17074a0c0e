// A consumer for TF32 where A is MN-major. wgmma cannot transpose 32-bit elements, but its first
// operand may come from registers, and those can be filled in any order. Where B is the MN-major
// one, swap_ab gives the kernel C' = B' A', and its C has contiguous columns.
//
// A stage holds A as slabs of 32 rows by 32 of k, and two warps share each slab. Which rows wgmma
// takes for which is free. A lane's two are neighbours, so that they load and store as a pair, and
// a warp's are 0 to 7 and 16 to 23 of the slab, or the others, so that no banks conflict.
#pragma once

#include "kernels/sm90/consumer/cooperative.cuh"

namespace mm67::sm90
{

template <typename Scheduler, typename Mma>
class RegisterA : Mainloop<Mma>
{
  public:
    static constexpr int tile_m = Scheduler::tile_m, tile_n = Scheduler::tile_n;
    static constexpr int readers = tile_m / MM67_SM90_WARP_ROWS; // the warps that read each stage

    __device__ __forceinline__ RegisterA(const mm67_sm90_params &params, uint32_t index)
        : Mainloop<Mma>(params, 0, true), warp(index)
    {
    }

    __device__ __forceinline__ void run()
    {
#pragma unroll 1
        for (uint32_t number = 0, last = false; !last; number++) {
            if (number > 0)
                this->await();
            const WorkTile &work = work_tile_at(number);
            last = uniform(work.is_last);
            Accumulators acc = {};
            multiply(acc, uniform(work.k_blocks));
            if (!add_parts<readers, true, Mma>(p, work, *this, warp, acc))
                continue;
            if (p.problem.c.col_stride > 1)
                beta_of(p) != 0 ? store<true, true>(work, acc) : store<true, false>(work, acc);
            else
                beta_of(p) != 0 ? store<false, true>(work, acc) : store<false, false>(work, acc);
        }
    }

  private:
    using Mainloop<Mma>::p, Mainloop<Mma>::stage;
    using Accumulators = float[tile_n / 2];
    static constexpr uint32_t slab = MM67_TMA_ROW_BYTES / sizeof(float);

    // The first of the lane's two rows, in the tile.
    __device__ __forceinline__ uint32_t first_row() const
    {
        const uint32_t g = lane_id() / 4;
        return warp / 2 * slab + warp % 2 * 8 + g % 2 * 2 + g / 2 % 2 * 16 + g / 4 * 4;
    }

    // Half a k block at a time, so that one half is read while the other is multiplied.
    __device__ __forceinline__ void multiply(Accumulators &acc, uint32_t k_blocks)
    {
        const uint32_t row = first_row(), k = lane_id() % 4;
        const auto place = [&](uint32_t k) {
            return (row / slab * slab + k) * MM67_TMA_ROW_BYTES + (row % slab * 4 ^ k * 16);
        };
        const uint32_t places[2] = {place(k), place(k + 4)};
        float2 a[4][2];
#pragma unroll 1
        do {
            const unsigned char *const tile = shared_memory + (stage.data - shared_base());
            const uint32_t b = wgmma_operand(stage.data + p.a_bytes);
            this->await();
#pragma unroll
            for (int half = 0; half < 4; half += 2) {
#pragma unroll
                for (int i = 2 * half; i < 2 * half + 4; i++)
                    a[i / 2][i % 2] = *reinterpret_cast<const float2 *>(
                        tile + places[i % 2] + i / 2 * 8 * MM67_TMA_ROW_BYTES);
                wgmma_begin();
#pragma unroll
                for (int i = half; i < half + 2; i++)
                    wgmma_tf32(acc, a[i], b + i * k_major_stride, i > 0 ? 1 : this->begun);
                wgmma_commit();
                if (half > 0) // the stage's last reads come before its release, and so TMA's writes
                    tma_fence();
                wgmma_wait<1>();
                if (half == 0)
                    this->release(this->begun);
            }
            this->advance();
            this->begun = true;
        } while (--k_blocks > 0);
        this->finish(acc);
    }

    // Straight from the registers, in pairs of neighbours in memory, so that a warp writes whole
    // sectors. Everything is predicated, and C is read several pairs ahead.
    template <bool ByColumns, bool AddsC>
    __device__ __forceinline__ void store(const WorkTile &work, const Accumulators &acc) const
    {
        constexpr int together = 16; // pairs
        // In the accumulators: from one of a pair to the other, and to the lane's other line of C.
        constexpr int to_second = ByColumns ? 2 : 1, to_line = 3 - to_second;
        const mm67_operand &c = p.problem.c;
        const int row = work.row + first_row(), col = work.col + lane_id() % 4 * 2;
        const int rows = Scheduler::end_row(p, work) - row, cols = int(p.problem.n) - col;
        const int of_first_row = rows > 0 ? cols : 0,
                  of_second_row = rows > 1 ? cols : 0; // columns
        float *const first = static_cast<float *>(c.data) + offset_of(c, work.matrix, row, col);
        const int64_t to_addend =
            static_cast<float *>(p.problem.addend.data) - static_cast<float *>(c.data);
        const float alpha = alpha_of(p), beta = beta_of(p);
#pragma unroll
        for (int from = 0; from < tile_n / 4; from += together) {
            const auto each = [&](auto use) {
#pragma unroll
                for (int i = 0; i < together; i++) {
                    const int line = i % 2, across = (from + i) / 2 * 8 + ByColumns * line;
                    const int of_row = !ByColumns && line ? of_second_row : of_first_row;
                    const bool both = ByColumns ? across < of_second_row : across + 1 < of_row;
                    use(i,
                        first + (ByColumns ? across * c.col_stride : across + line * c.row_stride),
                        both, !both && across < of_row);
                }
            };
            float2 old[together] = {};
            if constexpr (AddsC)
                each([&](int i, const float *at, bool paired, bool lone) {
                    load_pair_if(old[i], at + to_addend, paired, lone);
                });
            each([&](int i, float *at, bool paired, bool lone) {
                const int index = (from + i) / 2 * 4 + i % 2 * to_line;
                float2 x = {times_alpha(acc[index], alpha),
                            times_alpha(acc[index + to_second], alpha)};
                if constexpr (AddsC)
                    x = {fma(beta, old[i].x, x.x), fma(beta, old[i].y, x.y)};
                store_pair_if(at, x, paired, lone);
            });
        }
    }

    // Both of a pair, or only its first, or nothing.
    static __device__ __forceinline__ void load_pair_if(float2 &x, const float *at, bool both,
                                                        bool first)
    {
        asm volatile("{ .reg .pred p, q; setp.ne.u32 p, %3, 0; setp.ne.u32 q, %4, 0;\n"
                     "@p ld.global.v2.f32 {%0, %1}, [%2]; @q ld.global.f32 %0, [%2]; }"
                     : "+f"(x.x), "+f"(x.y)
                     : "l"(at), "r"(uint32_t(both)), "r"(uint32_t(first))
                     : "memory");
    }

    static __device__ __forceinline__ void store_pair_if(float *at, float2 x, bool both, bool first)
    {
        asm volatile("{ .reg .pred p, q; setp.ne.u32 p, %3, 0; setp.ne.u32 q, %4, 0;\n"
                     "@p st.global.v2.f32 [%2], {%0, %1}; @q st.global.f32 [%2], %0; }" ::"f"(x.x),
                     "f"(x.y), "l"(at), "r"(uint32_t(both)), "r"(uint32_t(first))
                     : "memory");
    }

    const uint32_t warp;
};

} // namespace mm67::sm90
