// The ping-pong consumer. Each of the two warpgroups multiplies whole tiles, every other work tile,
// and finishes one while the other group has the tensor cores. A tile's accumulators must fit one
// group, so it is narrower than a cooperative one; but there is no gap between tiles, and the whole
// epilogue is hidden, which pays where k is short. Tiles are never shared.
//
// A group gives the turn to the other, on a named barrier, once its last stage has arrived. That k
// block hides the other's start. Any sooner, the other might wait for a stage's next lap while this
// one was still being filled, and take the barrier's parity for its own.
#pragma once

#include "kernels/sm90/consumer/mainloop.cuh"
#include "kernels/sm90/epilogue/deferred.cuh"
#include "kernels/sm90/epilogue/vectors.cuh"

namespace mm67::sm90
{

template <typename Scheduler, typename Mma>
class Pingpong
{
  public:
    static constexpr int tile_m = Scheduler::tile_m, tile_n = Scheduler::tile_n;
    static constexpr int readers = 1; // the groups that read each stage

    __device__ __forceinline__ Pingpong(const mm67_sm90_params &params, uint32_t warp)
        : p(params), group(warp / 4), rank(warp % 4), mainloop(p, 0), epilogue(p, warp)
    {
    }

    __device__ __forceinline__ void run()
    {
#pragma unroll 1
        for (uint32_t number = group; number == 0 || take_turn(number); number += 2) {
            Accumulators acc;
            const Tile tile = multiply(acc, number);
            if (tile.last)
                named_barrier_sync(ring_is_free, both_groups);
            if (in_library(p.plain) && !p.c_is_wide)
                finish_plainly(acc, tile);
            else if (in_library(p.copies_strips))
                finish_by_copying(acc, tile);
            else if (!finish_streamlined(acc, tile))
                finish(acc, tile);
            if (tile.last)
                break;
        }
        epilogue.close();
    }

  private:
    static_assert(tile_m == 128 && !Mma::promoted);
    using Acc = typename Mma::Acc;
    using Strip = Acc[tile_n / 2]; // 16 rows
    using Accumulators = Strip[2];
    static constexpr uint32_t both_groups = 256;

    // A work tile that has been multiplied.
    struct Tile {
        uint32_t number, last;
        Place corner; // of the warp's first strip

        __device__ __forceinline__ Place corner_of_half(int half) const
        {
            return {corner.row + half * MM67_SM90_GROUP_ROWS, corner.col, corner.matrix, tile_n,
                    corner.end_row};
        }
    };

    // Waits for the other group's work tile, which is the one before, and returns whether another
    // follows.
    __device__ __forceinline__ bool take_turn(uint32_t number)
    {
        named_barrier_sync(first_turn + group, both_groups);
        const WorkTile &before = work_tile_at(number - 1);
        if (uniform(before.is_last)) {
            named_barrier_arrive(ring_is_free, both_groups);
            return false;
        }
        mainloop.skip(uniform(before.k_blocks));
        return true;
    }

    __device__ __forceinline__ Tile multiply(Accumulators &acc, uint32_t number)
    {
        if (number > 0)
            mainloop.await();
        const WorkTile &work = work_tile_at(number);
        if (p.beta != 0) {
            prefetch_c<tile_n>(p, corner_of<Scheduler>(p, work, rank));
            prefetch_c<tile_n>(p, corner_of<Scheduler>(p, work, 4 + rank));
        }
        mainloop.multiply_afresh(acc, uniform(work.k_blocks), [&](bool is_last) {
            named_barrier_arrive_if(is_last, first_turn + (group ^ 1), both_groups);
        });
        const Tile tile = {number, uniform(work.is_last), corner_of<Scheduler>(p, work, rank)};
        mainloop.finish(acc);
        return tile;
    }

    static __device__ __forceinline__ uint32_t ring_if(uint32_t last)
    {
        return last ? MM67_SM90_CONTROL_BYTES : 0;
    }

    // With a k of up to 512, even this takes most of the time that the other group's k blocks give.
    __device__ __forceinline__ void finish_plainly(Accumulators &acc, const Tile &tile)
    {
        each_block(acc, [&](Strip &strip, int half) {
            round_and_store(strip, tile.corner_of_half(half), tile.last, 4 * half + rank);
        });
    }

    // The same for a C that TMA cannot store.
    __device__ __forceinline__ void finish_by_copying(Accumulators &acc, const Tile &tile)
    {
        each_block(acc, [&](Strip &strip, int half) {
            if (is_inside(p, tile.corner_of_half(half)))
                epilogue.copy_at_once(strip, tile.corner_of_half(half), 0, 0);
        });
    }

    // One copy of the epilogue serves both strips.
    __device__ __forceinline__ void finish(Accumulators &acc, const Tile &tile)
    {
#pragma unroll 1
        for (uint32_t half = 0;; half++) {
            const Place corner = tile.corner_of_half(half);
            const uint32_t strip = 4 * half + rank;
            if (p.scales)
                scale<tile_m>(p, tile.number, strip, corner, acc[0], is_inside(p, corner));
            if (is_inside(p, corner) && epilogue.only_rounds(corner))
                round_and_store(acc[0], corner, tile.last, strip);
            else if (is_inside(p, corner))
                epilogue.store_by_pieces(acc[0], corner);
            if (half == 1)
                return;
            transform(acc[0], [&](int i, float) { return moved(p, copy_of(acc[1][i])); });
        }
    }

    __device__ __forceinline__ void round_and_store(const Strip &acc, Place corner, uint32_t last,
                                                    uint32_t strip)
    {
        if (last || p.buffers_fit_strips)
            epilogue.store_at_once(acc, corner, ring_if(last), strip);
        else
            epilogue.store_in_turn(acc, corner);
    }

    // A smooth activation takes most of the time that the other group's k blocks give, so its usual
    // case has a way without a question or a move. Returns whether this is that case.
    __device__ __forceinline__ bool finish_streamlined(Accumulators &acc, const Tile &tile)
    {
        constexpr bool has_registers = tile_n <= 144;
        if (!is_real<Acc> || !has_registers || !p.streamlined)
            return false;
        const auto each_strip = [&](auto finish_strip) {
            each_block(acc, [&](Strip &strip, int half) {
                finish_strip(strip, tile.corner_of_half(half));
                epilogue.store_at_once(strip, tile.corner_of_half(half), ring_if(tile.last),
                                       4 * half + rank);
            });
        };
#ifdef MM67_USER_EPILOGUE
        if (!packs_at<tile_n>(p, tile.corner_of_half(1)))
            return false;
        each_strip([&](Strip &x, Place corner) { apply_user_inside(p.problem, corner, x); });
#else
        const Vectors<tile_m, tile_n> vectors(p, tile.number);
        vectors.await();
        if (p.problem.activation == MM67_ACTIVATION_SILU)
            each_strip(
                [&](Strip &x, Place) { vectors.template activate<MM67_ACTIVATION_SILU>(x); });
        else
            each_strip(
                [&](Strip &x, Place) { vectors.template activate<MM67_ACTIVATION_GELU_TANH>(x); });
#endif
        return true;
    }

    const mm67_sm90_params &p;
    const uint32_t group, rank; // of the warp in its group
    Mainloop<Mma> mainloop;
    DeferredEpilogue<Acc, tile_n, false> epilogue;
};

} // namespace mm67::sm90
