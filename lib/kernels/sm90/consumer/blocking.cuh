// The consumer of a tile of 192 rows, which fills one wave where others need more. Its three
// warpgroups have too few registers to hold a tile beside the next, so each warp stores its strip
// before it goes on. The same goes for the widest shifting tile's two, beside its shifter.
#pragma once

#include "kernels/sm90/consumer/cooperative.cuh"

namespace mm67::sm90
{

template <typename Arithmetic, int TileM, int TileN>
class Blocking
{
  public:
    static constexpr int readers = TileM / MM67_SM90_GROUP_ROWS; // the groups that read each stage

    __device__ __forceinline__ Blocking(const mm67_sm90_params &params, uint32_t index)
        : p(params), warp(index), reader(p, warp / 4), held(p, warp)
    {
    }

    __device__ __forceinline__ void run()
    {
#pragma unroll 1
        for (uint32_t number = 0; do_job(number); number++)
            ;
        held.close();
    }

  private:
    static_assert(!Arithmetic::promoted);
    static constexpr int warps = TileM / MM67_SM90_WARP_ROWS;
    using Sum = typename Arithmetic::Sum;

    // Returns whether another follows.
    __device__ __forceinline__ bool do_job(uint32_t number)
    {
        Sum sums[TileN / 2];
        if (number > 0)
            reader.await();
        const WorkTile &job = job_at(number);
        if (p.beta != 0)
            prefetch_c<TileN>(p, corner_of(job, warp, TileN));
        reader.template multiply_afresh<TileN>(sums, uniform(job.k_blocks), [](bool) {});
        const Place corner = corner_of(job, warp, TileN);
        const uint32_t last = uniform(job.is_last);
        reader.finish(sums);

        const bool mine = is_inside(p, corner) && add_parts<warps>(p, job, reader, warp, sums);
        if (p.scales)
            scale<TileM>(p, number, warp, corner, sums, mine);
        if (last)
            named_barrier_sync(ring_is_free, warps * 32);
        if (!mine)
            return !last;
        if (last && p.plain && p.c_is_wide)
            held.store_wide_at_once(sums, corner, warp);
        else if (last && held.only_rounds(corner))
            held.store_at_once(sums, corner, MM67_SM90_CONTROL_BYTES, warp);
        else if (last && held.only_copies(corner))
            held.copy_at_once(sums, corner, MM67_SM90_CONTROL_BYTES, warp);
        else
            held.store_by_pieces(sums, corner);
        return !last;
    }

    const mm67_sm90_params &p;
    const uint32_t warp;
    Mainloop<Arithmetic> reader;
    DeferredEpilogue<Sum, TileN, false, false> held;
};

} // namespace mm67::sm90
