// The cooperative consumer: one warp of a warpgroup that multiplies 64 rows of the tile.
//
// Between a tile's last wgmma and the next tile's first, the tensor cores are idle. So all that can
// be is done under wgmma: the next work tile is read after its first k block has started, and the
// finished tile leaves in pauses between the k blocks after that. Storing a piece takes a warp
// about as long as a k block. The two groups' pauses are staggered, so that one multiplies while
// the other stores.
//
// With a `stagger`, the second group also holds back its last k blocks until the first has started
// all of its own. Each then has the tensor cores to itself while the other changes tiles, and the
// first stores its half of the last tile while the second multiplies.
//
// The last tile leaves through the ring: each group takes one of the two stages that were read
// longest ago. A plain one of 32-bit elements takes the whole ring.
#pragma once

#include "kernels/sm90/consumer/cluster_split_k.cuh"
#include "kernels/sm90/consumer/mainloop.cuh"
#include "kernels/sm90/consumer/stream_k_fixup.cuh"
#include "kernels/sm90/epilogue/deferred.cuh"
#include "kernels/sm90/epilogue/vectors.cuh"

namespace mm67::sm90
{

// Adds what other blocks have of a strip, if any. Returns whether this warp now holds the total.
template <int Warps, bool HasClusters = true, typename Mma, typename Accumulators>
__device__ __forceinline__ bool add_parts(const mm67_sm90_params &p, const WorkTile &work,
                                          const Mainloop<Mma> &mainloop, uint32_t warp,
                                          Accumulators &acc)
{
    return HasClusters && p.cluster_k > 1 ? cluster_split_k(p, mainloop, warp, acc)
                                          : uniform(work.first_cluster == work.last_cluster) ||
                                                stream_k_fixup<Warps>(p, work, warp, acc);
}

template <typename Scheduler, typename Mma>
class Cooperative
{
  public:
    static constexpr int tile_m = Scheduler::tile_m, tile_n = Scheduler::tile_n;
    static constexpr int readers = readers_of<Mma>(tile_m);

    __device__ __forceinline__ Cooperative(const mm67_sm90_params &params, uint32_t index)
        : p(params), warp(index), mainloop(p, warp / 4), epilogue(p, warp)
    {
    }

    // The kernel has one copy of the main loops and one of the epilogue, so the end of the work and
    // the second part of a wide tile are rounds of this loop that multiply nothing.
    __device__ __forceinline__ void run()
    {
        uint32_t rest = false; // part of `acc` is still to be held
        for (;;) {
            const uint32_t multiplies = !rest && !last;
            accumulate(multiplies);
            if (ends_plainly)
                return end_plainly();
            if (multiplies) {
                const bool mine = !unusual || settle();
                if (unusual && last && !mine)
                    return epilogue.close();
                if (unusual && last && epilogue.only_rounds(corner))
                    return end_by_rounding();
                if (unusual && last && epilogue.only_copies(corner))
                    return epilogue.copy_at_once(acc, corner, mainloop.next_stage(warp >= 4),
                                                 warp % 4);
                if (mine)
                    rest = epilogue.take(acc, corner);
                else
                    epilogue.clear();
            } else if (rest) {
                epilogue.take_rest(acc);
                rest = false;
            } else {
                return epilogue.close();
            }
        }
    }

  private:
    using Acc = typename Mma::Acc;
    static constexpr int warps = tile_m / MM67_SM90_WARP_ROWS;
    static constexpr bool can_stagger = tile_m == 128 && !Mma::promoted;

    // Empties `epilogue` and, if there is a work tile, makes `acc` its product. The warps of a
    // group must run the same wgmma instructions, so the pauses do not depend on what each happens
    // to hold.
    __device__ __forceinline__ void accumulate(uint32_t multiplies)
    {
        uint32_t count = multiplies && work_tiles > 0, left = 0, unread = multiplies, meets = false;
        int pauses = work_tiles > 0 ? epilogue.most_pieces : 0;
#pragma unroll 1
        do {
            if (count > 0)
                mainloop.multiply(acc, count);
            if (unread) {
                unread = false;
                left = read_work_tile() - count;
                meets = staggers = can_stagger && p.stagger && left > p.stagger;
                left -= staggers && warp >= 4 ? p.stagger : 0;
                if (warp >= 4 && pauses > 0 && left > 0) {
                    count = 1;
                    continue;
                }
            } else {
                left -= count;
            }
            if (meets && left == 0) {
                meets = false;
                left = meet();
            }
            count = --pauses > 0 ? min(left, p.pause_interval) : left;
            if (!epilogue.empty())
                epilogue.store_piece();
        } while (count > 0 || !epilogue.empty());
        mainloop.finish(acc);
    }

    // Returns the k blocks that the group has held back. After it, neither group reads a stage from
    // before those.
    __device__ __forceinline__ uint32_t meet() const
    {
        if (warp >= 4)
            wgmma_wait<0>();
        named_barrier_sync(lead_is_taken, warps * 32);
        return warp >= 4 ? p.stagger : 0;
    }

    // Returns its k blocks.
    __device__ __forceinline__ uint32_t read_work_tile()
    {
        const WorkTile &work = work_tile_at(work_tiles++);
        corner = corner_of<Scheduler>(p, work, warp);
        last = uniform(work.is_last);
        ends_plainly = last && !Scheduler::grouped && in_library(p.plain) && is_inside(p, corner);
        unusual = last || p.scales || !is_inside(p, corner) ||
                  uniform(work.first_cluster != work.last_cluster);
        if (p.beta != 0)
            prefetch_c<tile_n>(p, corner);
        return uniform(work.k_blocks);
    }

    // Does what an unusual work tile needs before it is held, and returns whether the warp has
    // accumulators to store.
    __device__ __forceinline__ bool settle()
    {
        const WorkTile &work = work_tile_at(work_tiles - 1);
        const bool mine = is_inside(p, corner) &&
                          add_parts<warps, !Scheduler::grouped>(p, work, mainloop, warp, acc);
        if (p.scales)
            scale<tile_m>(p, work_tiles - 1, warp, corner, acc, mine);
        if (last)
            leave_ring(false);
        return mine;
    }

    // A group that leads need not wait for the other, unless it wants more than a stage.
    __device__ __forceinline__ void leave_ring(bool wants_all) const
    {
        if (staggers && warp < 4 && !wants_all)
            named_barrier_arrive(ring_is_free, warps * 32);
        else
            named_barrier_sync(ring_is_free, warps * 32);
    }

    // The grid ends with this, and each branch on the way costs about 50 cycles.
    __device__ __forceinline__ void end_plainly()
    {
        if (!p.c_is_wide) {
            leave_ring(false);
            return end_by_rounding();
        }
        leave_ring(true);
        epilogue.store_wide_at_once(acc, corner, warp);
        epilogue.close();
    }

    __device__ __forceinline__ void end_by_rounding()
    {
        epilogue.store_at_once(acc, corner, mainloop.next_stage(warp >= 4), warp % 4);
        epilogue.close();
    }

    const mm67_sm90_params &p;
    const uint32_t warp;
    Mainloop<Mma> mainloop;
    DeferredEpilogue<Acc, tile_n, Mma::promoted> epilogue;
    Acc acc[tile_n / 2];
    uint32_t work_tiles = 0; // read
    // Of the latest: where it goes, that none follows, that it is plain as well, that it cannot
    // simply be held, and that the groups are staggered.
    Place corner = {0, 0, 0, tile_n, int32_t(p.problem.m)};
    uint32_t last = false, ends_plainly = false, unusual = false, staggers = false;
};

} // namespace mm67::sm90
