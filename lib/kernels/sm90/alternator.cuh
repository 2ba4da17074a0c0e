// The other kind of consumer. Each of the two warpgroups multiplies whole tiles, every other job,
// and finishes one while the other group has the tensor cores. A tile's sums must fit one group, so
// it is narrower than a Consumer's; but there is no gap between tiles, and the whole epilogue is
// hidden, which pays where k is short. Tiles are never shared.
//
// A group that has started its last wgmma gives the turn to the other, on a named barrier.
#pragma once

#include "kernels/sm90/held.cuh"
#include "kernels/sm90/reader.cuh"
#include "kernels/sm90/vectors.cuh"

namespace mm67::sm90
{

template <typename Arithmetic, int TileM, int TileN>
class Alternator
{
  public:
    static constexpr int readers = 4; // the warps that read each stage

    __device__ __forceinline__ Alternator(const mm67_sm90_params &params, uint32_t warp)
        : p(params), group(warp / 4), rank(warp % 4), reader(p, 0), held(p, warp)
    {
    }

    __device__ __forceinline__ void run()
    {
#pragma unroll 1
        for (uint32_t number = group; number == 0 || take_turn(number); number += 2) {
            Sum sums[2][TileN / 2];
            const uint32_t last = multiply(sums, number);
            if (last)
                named_barrier_sync(ring_is_free, both_groups);
#pragma unroll 1
            for (uint32_t half = 0; half < 2; half++) {
                finish(sums[0], number, 4 * half + rank, last);
                transform(sums[0], [&](int i, float) { return moved(p, copy_of(sums[1][i])); });
            }
            if (last)
                break;
        }
        held.close();
    }

  private:
    static_assert(TileM == 128 && !Arithmetic::promoted);
    using Sum = typename Arithmetic::Sum;
    static constexpr uint32_t both_groups = 256;

    // Waits for the other group's job, which is the one before, and returns whether another
    // follows.
    __device__ __forceinline__ bool take_turn(uint32_t number)
    {
        named_barrier_sync(first_turn + group, both_groups);
        const Job &before = job_at(number - 1);
        if (uniform(before.is_last)) {
            named_barrier_arrive(ring_is_free, both_groups);
            return false;
        }
        reader.skip(uniform(before.steps));
        return true;
    }

    // Returns whether the job is the last.
    __device__ __forceinline__ uint32_t multiply(Sum (&sums)[2][TileN / 2], uint32_t number)
    {
        reader.await();
        const Job &job = job_at(number);
        const uint32_t last = uniform(job.is_last);
        if (p.beta != 0) {
            prefetch_c<TileN>(p, corner_of(job, rank));
            prefetch_c<TileN>(p, corner_of(job, 4 + rank));
        }
        reader.multiply_afresh(sums, uniform(job.steps));
        named_barrier_arrive(first_turn + (group ^ 1), both_groups);
        reader.finish(sums);
        return last;
    }

    // `strip` counts the tile's rows in sixteens.
    __device__ __forceinline__ void finish(Sum (&sums)[TileN / 2], uint32_t number, uint32_t strip,
                                           uint32_t last)
    {
        const Place corner = corner_of(job_at(number), strip);
        if (p.scales)
            scale<TileM>(p, number, strip, corner, sums, is_inside(p, corner));
        if (!is_inside(p, corner) ||
            ((last || p.buffers_fit_strips) && held.store_at_once(sums, corner, last, strip)))
            return;
        held.take(sums, corner);
#pragma unroll 1
        while (!held.empty())
            held.store_piece();
    }

    const mm67_sm90_params &p;
    const uint32_t group, rank; // of the warp in its group
    Reader<Arithmetic> reader;
    Held<Sum, TileN, false> held;
};

} // namespace mm67::sm90
