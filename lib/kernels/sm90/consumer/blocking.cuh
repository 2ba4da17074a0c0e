// The blocking consumer. A tile of 192 rows fills one wave where others need more. Its three
// warpgroups have too few registers to hold a tile beside the next, so each warp stores its strip
// before it goes on. The same goes for the widest realigning tile's two, beside its realigner.
// For FP8 it is the best way to many tiles too: only it has registers for wide ones, and its
// warpgroups drift apart.
#pragma once

#include "kernels/sm90/consumer/cooperative.cuh"

namespace mm67::sm90
{

template <typename Scheduler, typename Mma>
class Blocking
{
  public:
    static constexpr int tile_m = Scheduler::tile_m, tile_n = Scheduler::tile_n;
    static constexpr int readers = readers_of<Mma>(tile_m);

    __device__ __forceinline__ Blocking(const mm67_sm90_params &params, uint32_t index)
        : p(params), warp(index), mainloop(p, warp / 4), epilogue(p, warp)
    {
    }

    __device__ __forceinline__ void run()
    {
#pragma unroll 1
        for (uint32_t number = 0; do_work_tile(number); number++)
            ;
        epilogue.close();
    }

  private:
    static constexpr int warps = tile_m / MM67_SM90_WARP_ROWS;
    // Two groups that start a tile together stay in step, and add their sums at the same time, with
    // the tensor cores idle. This is one group's turn at them on an H100.
    static constexpr uint32_t head_start_ns = 150;
    using Acc = typename Mma::Acc;

    // Returns whether another follows.
    __device__ __forceinline__ bool do_work_tile(uint32_t number)
    {
        Acc acc[tile_n / 2];
        if (number > 0)
            mainloop.await();
        const WorkTile &work = work_tile_at(number);
        if (p.beta != 0)
            prefetch_c<tile_n>(p, corner_of<Scheduler>(p, work, warp));
        if constexpr (Mma::promoted && in_halves(tile_n)) {
            if (warp >= 4)
                __nanosleep(head_start_ns);
            __syncwarp();
        }
        if constexpr (Mma::promoted)
            mainloop.multiply_in_turns(acc, uniform(work.k_blocks));
        else
            mainloop.multiply_afresh(acc, uniform(work.k_blocks), [](bool) {});
        const Place corner = corner_of<Scheduler>(p, work, warp);
        const uint32_t last = uniform(work.is_last);
        mainloop.finish(acc);

        const bool mine = is_inside(p, corner) &&
                          add_parts<warps, !Scheduler::grouped>(p, work, mainloop, warp, acc);
        if (p.scales)
            scale<tile_m>(p, number, warp, corner, acc, mine);
        if (last)
            named_barrier_sync(ring_is_free, warps * 32);
        if (!mine)
            return !last;
        if (last && in_library(p.plain) && p.c_is_wide)
            epilogue.store_wide_at_once(acc, corner, warp);
        else if ((last || (Mma::promoted && p.buffers_fit_strips)) && epilogue.only_rounds(corner))
            epilogue.store_at_once(acc, corner, last ? MM67_SM90_CONTROL_BYTES : 0, warp);
        else if (last && epilogue.only_copies(corner))
            epilogue.copy_at_once(acc, corner, MM67_SM90_CONTROL_BYTES, warp);
        else
            epilogue.store_by_pieces(acc, corner);
        __syncwarp(); // or ptxas takes the next main loop for divergent, and slows it
        return !last;
    }

    const mm67_sm90_params &p;
    const uint32_t warp;
    Mainloop<Mma> mainloop;
    DeferredEpilogue<Acc, tile_n, false, false> epilogue;
};

} // namespace mm67::sm90
