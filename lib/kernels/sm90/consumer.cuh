// A consumer: one warp of a warpgroup that multiplies 64 rows of the tile.
#pragma once

#include "kernels/sm90/combine.cuh"
#include "kernels/sm90/held.cuh"
#include "kernels/sm90/reader.cuh"
#include "kernels/sm90/vectors.cuh"

namespace mm67::sm90
{

// Empties `held` and, unless `steps` is 0, makes `sums` the product over that many stages. The two
// share a loop so that the kernel has one copy of each. A piece leaves at every other step, the
// groups in turn, so that one feeds the tensor cores while the other is busy.
//
// The warps of a group must run the same wgmma instructions, so the steps are cut up by `pauses`,
// on which they agree, and not by what each happens to hold.
template <typename Ring, typename Sums, typename Tile>
__device__ __forceinline__ void accumulate(Ring &reader, uint32_t steps, Sums &sums, Tile &held,
                                           int pauses, uint32_t group)
{
    uint32_t until_pause = 1 + group;
#pragma unroll 1
    do {
        if (steps > 0) {
            const uint32_t count = pauses-- > 0 ? min(steps, until_pause) : steps;
            reader.multiply(sums, count);
            steps -= count;
            until_pause = 2;
        }
        if (!held.empty())
            held.store_piece();
    } while (steps > 0 || !held.empty());
    reader.finish(sums);
}

// The part of the epilogue that is quick enough to do before the next tile starts.
template <int TileM, typename Sum, int Count>
__device__ __forceinline__ void scale(const mm67_sm90_params &p, uint32_t job, uint32_t warp,
                                      Sum (&sums)[Count])
{
    if (!is_real<Sum> && p.problem.c.type != MM67_I32)
        transform(sums, [](int, float bits) { return float(as<int32_t>(bits)); });
    if (p.vectors_offset)
        Vectors<TileM, 2 * Count>(p, job).apply(sums, warp);
    else if (p.alpha != 1)
        transform(sums, [&](int, float x) { return multiply(x, p.alpha); });
    if (p.packs && p.problem.activation == MM67_ACTIVATION_RELU)
        activate_all<MM67_ACTIVATION_RELU>(sums);
}

template <typename Arithmetic, int TileM, int TileN>
__device__ __forceinline__ void consume(const mm67_sm90_params &p, uint32_t warp)
{
    using Sum = typename Arithmetic::Sum;
    constexpr int warps = TileM / MM67_SM90_WARP_ROWS;
    Reader<Arithmetic> reader(p, warp);
    Held<Sum, TileN, Arithmetic::promoted> held(p, warp);
    Sum sums[TileN / 2];
    uint32_t jobs = 0;                   // begun
    uint32_t last = false, rest = false; // no job follows; part of `sums` is still to be held
    for (;;) {
        const uint32_t steps = rest || last ? 0 : reader.await_job(jobs++);
        const Job &job = job_at(jobs - 1);
        const Place corner = corner_of(job, warp);
        const bool inside = corner.row < int(p.problem.m) && corner.col < int(p.problem.n);
        const bool shared = uniform(job.first_cluster != job.last_cluster);
        last = uniform(job.is_last);
        if (p.beta != 0 && steps > 0)
            prefetch_c<TileN>(p, corner);

        accumulate(reader, steps, sums, held, jobs > 1 ? held.most_pieces : 0, warp / 4);

        if (steps > 0) {
            const bool mine = inside && (!shared || combine<warps>(p, job, warp, sums));
            scale<TileM>(p, jobs - 1, warp, sums);
            if (last) {
                named_barrier_sync(1, warps * 32); // no wgmma is reading the ring any more
                if (!mine || held.store_last(sums, corner, warp))
                    break;
            }
            if (mine)
                rest = held.take(sums, corner);
            else
                held.clear();
        } else if (rest) {
            held.take_rest(sums);
            rest = false;
        } else {
            break;
        }
    }
    held.close();
}

} // namespace mm67::sm90
