// The loader of FP8 with block scales. A k block is a block of the scales, so each stage has a slot
// with one scale for each row, and one for each half of the tile's columns. A third producer fills
// it by cp.async, an element at a time, so the scales may have any strides.
#pragma once

#include "kernels/common/copy.cuh"
#include "kernels/common/epilogue.cuh"
#include "kernels/sm90/loader/tma.cuh"

namespace mm67::sm90
{

static_assert(int(MM67_SCALE_BLOCK) == MM67_TMA_ROW_BYTES);

struct ScaledLoader : TmaLoader {
    static constexpr bool has_scales = true;

    static __device__ __forceinline__ int arrivals(const Params &params, int tile_m, int tile_n)
    {
        return TmaLoader::arrivals(params, tile_m, tile_n) + 32;
    }

    // Called by a whole warp.
    template <typename Scheduler>
    static __device__ __forceinline__ void produce_scales(const Params &params)
    {
        const mm67_sm90_params &p = params.common;
        Scheduler scheduler(p, own_cluster(p));
        Work work = scheduler.next();
        await_barriers(p);
        wait_for_prior_grids();
        Stage stage;
#pragma unroll 1
        for (;; work = scheduler.next()) {
            load_scales<Scheduler>(p, work, stage);
            if (work.tile.is_last)
                return wait_for_all_copies();
        }
    }

  private:
    // An operand without scales has strides of 0.
    static __device__ __forceinline__ const float *scale_at(const mm67_operand &x, uint32_t product,
                                                            uint32_t row, uint32_t col)
    {
        static const float one = 1;
        return x.data ? static_cast<const float *>(x.data) + offset_of(x, product, row, col) : &one;
    }

    // Parts of k may run past its end, where the operands are zeros. So are the scales then, since
    // an infinite one would give NaN.
    template <typename Scheduler>
    static __device__ __forceinline__ void load_scales(const mm67_sm90_params &p, const Work &work,
                                                       Stage &stage)
    {
        const mm67_operand &of_a = p.problem.a_scale, &of_b = p.problem.b_scale;
        const int lane = lane_id(), row = work.tile.row + lane;
        const int rows = Scheduler::end_row(p, work.tile) - row;
        const uint32_t last = uint32_t(p.problem.k - 1) / MM67_SCALE_BLOCK,
                       first = min(work.first_k_block, last);
        const uint32_t col =
            column_of_b<Scheduler::tile_n>(p, work.tile, lane % 2 * Scheduler::tile_n / 2);
        const float *a = scale_at(of_a, work.product, row, first),
                    *b = scale_at(of_b, work.product, first, col / MM67_SCALE_BLOCK);
#pragma unroll 1
        for (int left = work.tile.k_blocks, steps = int(last) - int(work.first_k_block); left > 0;
             left--) {
            float *const slot = stage.scales(p) + lane;
            mbarrier_wait(stage.empty(), stage.parity ^ 1);
            const int valid = steps >= 0 ? sizeof *b : 0;
            if (lane < 2)
                copy_async<sizeof *b>(slot, b, valid);
            const float *from = a;
#pragma unroll
            for (int i = 0; i < Scheduler::tile_m; i += 32, from += 32 * of_a.row_stride)
                if (i < rows)
                    copy_async<sizeof *a>(slot + MM67_SM90_COLUMN_SCALES + i, from, valid);
            mbarrier_arrive_after_copies(stage.full());
            if (steps-- > 0) {
                a += of_a.col_stride;
                b += of_b.row_stride;
            }
            stage.advance(p);
        }
    }

    // A block's shared memory must outlive them.
    static __device__ __forceinline__ void wait_for_all_copies()
    {
        commit_copies();
        wait_for_copies<0>();
    }
};

} // namespace mm67::sm90
