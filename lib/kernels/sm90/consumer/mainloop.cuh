// A consumer warp's end of the ring, and the main loops. A k block of a small tile lasts 128 cycles
// and a lone warp spends several on each instruction, so nothing else is let into them.
#pragma once

#include "kernels/common/copy.cuh"
#include "kernels/common/emulated_f32.cuh"
#include "kernels/common/epilogue.cuh"
#include "kernels/sm90/mma.cuh"
#include "kernels/sm90/pipeline.cuh"

namespace mm67::sm90
{

// Calls use(acc, index) for each block of 64 rows that a thread accumulates: one, or two.
template <typename Acc, int Count, typename Use>
__device__ __forceinline__ void each_block(Acc (&acc)[Count], Use use)
{
    use(acc, 0);
}

template <typename Acc, int Count, typename Use>
__device__ __forceinline__ void each_block(Acc (&acc)[2][Count], Use use)
{
    use(acc[0], 0);
    use(acc[1], 1);
}

// Adds a stage's sums to the accumulators.
template <bool Scaled>
struct Promotion {
    // `row` is the lane's first, in the tile.
    __device__ __forceinline__ void read_scales(const float *slot, uint32_t row)
    {
        if constexpr (Scaled) {
            halves = *reinterpret_cast<const float2 *>(slot);
            rows[0] = slot[MM67_SM90_COLUMN_SCALES + row];
            rows[1] = slot[MM67_SM90_COLUMN_SCALES + row + 8];
            __syncwarp(); // one lane hands the stage back for all
        }
    }

    // They are those from the `first` accumulator on.
    template <int Count, int Part>
    __device__ __forceinline__ void add(float (&acc)[Count], float (&part)[Part],
                                        int first = 0) const
    {
        wgmma_pin(part);
#pragma unroll
        for (int i = first; i < first + Part; i++) {
            if constexpr (Scaled)
                acc[i] =
                    fmaf(part[i - first],
                         multiply(rows[i / 2 % 2], i < Count / 2 ? halves.x : halves.y), acc[i]);
            else
                acc[i] += part[i - first];
        }
    }

    float2 halves;
    float rows[2];
};

// Whether multiply_in_turns takes a tile that wide in halves.
__device__ constexpr bool in_halves(int tile_n)
{
    return tile_n > 192;
}

// How many of a block's arrive on an empty barrier, where all its consumers read each stage. Each
// warp reads block scales for itself.
template <typename Mma>
__device__ constexpr int readers_of(int tile_m)
{
    return tile_m / (Mma::scaled ? MM67_SM90_WARP_ROWS : MM67_SM90_GROUP_ROWS);
}

template <typename Mma>
class Mainloop
{
  public:
    // Its accumulators start at row 64 * `first` of the tile. A wgmma ends for its whole group, so
    // the warps share out the signals to the cluster's blocks, unless each has read the stage
    // `alone`.
    __device__ __forceinline__ Mainloop(const mm67_sm90_params &params, uint32_t first,
                                        bool alone = Mma::scaled)
        : p(params), group(first), signals(threadIdx.x % 32 < p.cluster_size &&
                                           (alone || threadIdx.x % 4 == threadIdx.x / 32 % 4)),
          to_peer(address_in_block(shared_base(), signals ? threadIdx.x % 32 : 0) - shared_base())
    {
    }

    // Waits for the next stage, and so for a work tile that starts there.
    __device__ __forceinline__ void await() const
    {
        mbarrier_wait(stage.full(), stage.parity);
    }

    // Passes over stages that others read.
    __device__ __forceinline__ void skip(uint32_t k_blocks)
    {
        stage.skip(p, k_blocks);
    }

    // Adds at least one more stage to the accumulators, which the first after finish() replaces.
    template <typename Accumulators>
    __device__ __forceinline__ void multiply(Accumulators &acc, uint32_t k_blocks)
    {
        if constexpr (Mma::promoted) {
            if (!begun)
                transform(acc, [](int, float) { return 0.0f; });
        }
        Mma::dispatch(
            p.form, [&](auto form) __attribute__((always_inline)) {
                if constexpr (Mma::promoted)
                    promoted_loop(form, acc, k_blocks);
                else
                    direct_loop(form, acc, k_blocks);
            });
    }

    // The same for a whole work tile at once. The compiler can then tell that the old accumulators
    // are not read. As each stage arrives, it calls arrived(whether that is the work tile's last).
    template <typename Accumulators, typename Arrived>
    __device__ __forceinline__ void multiply_afresh(Accumulators &acc, uint32_t k_blocks,
                                                    Arrived arrived)
    {
        Mma::dispatch(
            p.form, [&](auto form) __attribute__((always_inline)) {
                const auto count_down = [&] { arrived(--k_blocks == 0); };
                mma_k_block(form, acc, false, false, count_down);
#pragma unroll 1
                while (k_blocks > 0) // NOLINT(bugprone-infinite-loop): count_down ends it
                    mma_k_block(form, acc, true, true, count_down);
            });
        begun = true;
    }

    // The same for a promoted Mma that has registers for one set of sums only: those of a stage, or
    // of half a wide tile's. The other warpgroups have the tensor cores while this one adds, so it
    // does all else, such as waiting for the next stage, during its own wgmma. Each instruction
    // between two of those shows, even a barrier to order the groups.
    template <int Count>
    __device__ __forceinline__ void multiply_in_turns(float (&acc)[Count], uint32_t k_blocks)
    {
        constexpr int width = in_halves(2 * Count) ? Count / 2 : Count;
        transform(acc, [](int, float) { return 0.0f; });
        Promotion<Mma::scaled> next;
        const auto open = [&] {
            await();
            next.read_scales(stage.scales(p), own_row);
        };
        open();
        Mma::dispatch(
            p.form, [&](auto form) __attribute__((always_inline)) {
#pragma unroll 1
                do {
                    const uint32_t first = wgmma_operand(stage.data), b = first + (p.a_bytes >> 4);
                    const uint32_t a =
                        first + group * (MM67_SM90_GROUP_ROWS * MM67_TMA_ROW_BYTES >> 4);
                    const Promotion<Mma::scaled> promotion = next;
#pragma unroll
                    for (int from = 0; from < Count; from += width) {
                        const bool ends = from + width == Count;
                        float part[width];
                        wgmma_begin();
                        form.multiply(part, a, b + (2 * from * MM67_TMA_ROW_BYTES >> 4), false);
                        wgmma_commit();
                        if (ends)
                            advance();
                        if (ends && k_blocks > 1)
                            open();
                        wgmma_wait<0>();
                        if (ends)
                            release(true);
                        promotion.add(acc, part, from);
                    }
                } while (--k_blocks > 0);
            });
    }

    // Makes the accumulators readable.
    template <typename Accumulators>
    __device__ __forceinline__ void finish(Accumulators &acc)
    {
        if constexpr (!Mma::promoted) {
            wgmma_wait<0>();
            each_block(acc, [](auto &block, int) { wgmma_pin(block); });
            release(begun);
        }
        begun = false;
    }

    // The offset of the stage that would be read next, or of the one after it.
    __device__ __forceinline__ uint32_t next_stage(bool after) const
    {
        Stage next = stage;
        if (after)
            next.advance(p);
        return next.data - shared_base();
    }

    // After the last work tile's finish(): waits until no block of the cluster reads its ring any
    // more.
    __device__ __forceinline__ void await_peers() const
    {
        mbarrier_wait(in_use, stage.parity ^ (stage.index == 0));
    }

  private:
    struct Nothing {
        __device__ void operator()() const
        {
        }
    };

    // Starts the wgmma of the next stage, and waits for those of the stage before, if there was
    // one. So the tensor cores always have work queued.
    template <typename Form, typename Accumulators, typename Arrived = Nothing>
    __device__ __forceinline__ void mma_k_block(Form, Accumulators &acc, uint32_t keep,
                                                uint32_t follows, Arrived arrived = {})
    {
        const uint32_t a = wgmma_operand(stage.data);
        await();
        arrived();
        wgmma_begin();
        each_block(acc, [&](auto &block, int i) {
            Form::multiply(block,
                           a + (group + i) * (MM67_SM90_GROUP_ROWS * MM67_TMA_ROW_BYTES >> 4),
                           a + (p.a_bytes >> 4), keep);
        });
        wgmma_commit();
        wgmma_wait<1>();
        release(follows);
        advance();
    }

    template <typename Form, typename Accumulators>
    __device__ __forceinline__ void direct_loop(Form form, Accumulators &acc, uint32_t k_blocks)
    {
#pragma unroll 1
        do {
            mma_k_block(form, acc, begun, begun);
            begun = true;
        } while (--k_blocks > 0);
    }

    // Stages go into two sets of registers in turn; one is added while the other is being filled.
    template <typename Form, typename Accumulators>
    __device__ __forceinline__ void promoted_loop(Form form, Accumulators &acc, uint32_t k_blocks)
    {
        begun = true;
        struct Set : Promotion<Mma::scaled> {
            Accumulators sums;
        } even, odd;
        const auto fill = [&](Set & set, bool follows) __attribute__((always_inline))
        {
            mma_k_block(form, set.sums, false, follows,
                        [&] { set.read_scales(stage.scales(p), own_row); });
        };
        fill(even, false);
#pragma unroll 1
        for (; k_blocks > 2; k_blocks -= 2) {
            fill(odd, true);
            even.add(acc, even.sums);
            fill(even, true);
            odd.add(acc, odd.sums);
        }
        if (k_blocks == 2) {
            fill(odd, true);
            even.add(acc, even.sums);
            wgmma_wait<0>();
            odd.add(acc, odd.sums);
        } else {
            wgmma_wait<0>();
            even.add(acc, even.sums);
        }
        release(true);
    }

    // The products of high halves are promoted while those with a low half run. The latter are so
    // small that the tensor cores may add them all up.
    template <mm67_type Type, int MnMajor, typename Accumulators>
    __device__ __forceinline__ void promoted_loop(EmulatedForm<Type, MnMajor> form,
                                                  Accumulators &acc, uint32_t k_blocks)
    {
        begun = true;
        Accumulators high, low;
        const auto k_block = [&](bool follows) __attribute__((always_inline))
        {
            const uint32_t first = wgmma_operand(stage.data), b = first + (p.a_bytes >> 4),
                           a = first + group * (MM67_SM90_GROUP_ROWS * MM67_TMA_ROW_BYTES >> 4);
            await();
            wgmma_begin();
            form.multiply_high(high, a, b);
            wgmma_commit();
            form.multiply_low(low, a, b, follows);
            wgmma_commit();
            wgmma_wait<1>();
            release(follows);
            advance();
            Promotion<false>().add(acc, high);
        };
        k_block(false);
#pragma unroll 1
        while (--k_blocks > 0)
            k_block(true);
        wgmma_wait<0>();
        release(true);
        wgmma_pin(low);
        transform(acc, [&](int i, float sum) { return fmaf(low[i], 1 / low_half_scale, sum); });
    }

  protected:
    __device__ __forceinline__ void advance()
    {
        in_use = stage.empty();
        stage.advance(p);
    }

    // Lane i tells block i of the cluster that the stage before the next is free.
    __device__ __forceinline__ void release(bool really) const
    {
        mbarrier_arrive_if(really && signals, in_use + to_peer);
    }

    const mm67_sm90_params &p;
    const uint32_t group;
    const bool signals;
    const uint32_t to_peer;
    const uint32_t own_row =
        Mma::scaled ? pinned(threadIdx.x / 32 * MM67_SM90_WARP_ROWS + threadIdx.x % 32 / 4) : 0;
    Stage stage;
    uint32_t in_use = 0, begun = false;
};

} // namespace mm67::sm90
