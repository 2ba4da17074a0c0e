// The deferred epilogue: a warp's finished accumulators, moved aside so that the next tile can
// start at once. They leave in pieces between the k blocks of that tile, while the tensor cores
// work.
//
// Where nothing is left to do but round to 16 bits, the move does that, and any tile fits.
// Otherwise a tile that is too wide goes in two parts, and only the second is hidden.
#pragma once

#include "kernels/sm90/epilogue/finish.cuh"

namespace mm67::sm90
{

constexpr int piece_values = 2 * half_values;

// Unless it `Overlaps`, there is no next tile yet and the words take the accumulators' place.
template <typename Acc, int TileN, bool Promoted, bool Overlaps = true>
class DeferredEpilogue
{
  public:
    static constexpr int most_pieces = pieces_of(TileN);

    __device__ __forceinline__ DeferredEpilogue(const mm67_sm90_params &params, uint32_t warp)
        : p(params), writer(params, warp)
    {
    }

    // Takes a tile, and returns whether a second part of it remains. Nothing must be held.
    __device__ __forceinline__ bool take(const Acc (&acc)[TileN / 2], Place corner)
    {
        writer.start(corner);
        packed = packs_at<TileN>(p, corner);
        if (packs()) {
            clear();
            pack<TileN / 2>(p.problem.c.type, words, acc);
        } else {
            move<0>(acc);
        }
        const int fit = packs() ? TileN : 2 * size, cols = writer.cols_left();
        pieces = pieces_of(min(cols, fit));
        return cols > fit && two_parts;
    }

    // The same for its second part.
    __device__ __forceinline__ void take_rest(const Acc (&acc)[TileN / 2])
    {
        move<size>(acc);
        pieces = pieces_of(writer.cols_left());
    }

    // Tells the compiler that the registers have been free. Volatile, or it is done on every path.
    __device__ __forceinline__ void clear()
    {
#pragma unroll
        for (int i = 0; i < size; i++)
            asm volatile("mov.b32 %0, 0;" : "=f"(words[i]));
    }

    __device__ __forceinline__ bool empty() const
    {
        return pieces == 0;
    }

    // Registers cannot be indexed, so the piece at the front leaves and the rest move up.
    __device__ __forceinline__ void store_piece()
    {
        pieces--;
        if (packs()) {
            writer.template write<uint16_t>(words);
            return shift<piece_values / 2, TileN / 4>();
        }
        finish_half<0>();
        finish_half<1>();
        if (!p.c_is_wide) {
            pack<piece_values>(p.problem.c.type, words, words);
            writer.template write<uint16_t>(words);
        }
        shift<piece_values, size>();
    }

    // For a warp that has nothing to do between the pieces. Rounding after the move spares it the
    // registers that take() needs.
    __device__ __forceinline__ void store_by_pieces(const Acc (&acc)[TileN / 2], Place corner)
    {
        static_assert(!two_parts);
        writer.start(corner);
        packed = packs_at<TileN>(p, corner);
        move<0>(acc);
        if (packs())
            pack<TileN / 2>(p.problem.c.type, words, words);
        pieces = pieces_of(writer.cols_left());
#pragma unroll 1
        while (!empty())
            store_piece();
    }

    // Whether a scaled strip needs no more than rounding, and TMA can store it.
    __device__ __forceinline__ bool only_rounds(Place corner) const
    {
        return packs_at<TileN>(p, corner) && writer.is_mapped(corner) && !in_library(p.gated);
    }

    // The same where TMA can store none of C.
    __device__ __forceinline__ bool only_copies(Place corner) const
    {
        return packs_at<TileN>(p, corner) && !p.c_mapped_cols && !in_library(p.gated);
    }

    // Stores a strip that only rounds by the fewest instructions. That takes a buffer as wide as
    // the tile, or else the ring's memory from offset `ring`, which the block's last tile may use.
    // 0 means none.
    __device__ __forceinline__ void store_at_once(const Acc (&acc)[TileN / 2], Place corner,
                                                  uint32_t ring, uint32_t strip)
    {
        Rounded all = {};
        round(all, acc, corner);
        writer.template write_all<uint16_t>(all, wide_buffer(ring, strip));
    }

    // The same for one that only copies.
    __device__ __forceinline__ void copy_at_once(const Acc (&acc)[TileN / 2], Place corner,
                                                 uint32_t ring, uint32_t strip)
    {
        const uint32_t scratch = wide_buffer(ring, strip);
        const auto fill = [&](mm67_type type) { // which lets a word leave before the next is made
            Rounded all = {};
            pack<TileN / 2>(type, all, acc);
            writer.fill_all(all, scratch);
        };
        p.problem.c.type == MM67_F16 ? fill(MM67_F16) : fill(MM67_BF16);
        copy_strip<most_pieces>(p, corner, cols_inside(p, corner), scratch);
    }

    // Stores a strip that only rounds through narrow buffers.
    __device__ __forceinline__ void store_in_turn(const Acc (&acc)[TileN / 2], Place corner)
    {
        Rounded all = {};
        round(all, acc, corner);
        writer.write_in_turn(all);
    }

    // The same through the ring, for a plain C of 32-bit elements.
    __device__ __forceinline__ void store_wide_at_once(const Acc (&acc)[TileN / 2], Place corner,
                                                       uint32_t strip)
    {
        writer.start(corner);
        float all[(TileN + half_cols - 1) / half_cols * half_values] = {};
#pragma unroll
        for (int i = 0; i < TileN / 2; i++)
            all[i] = as<float>(acc[i]);
        writer.template write_all<uint32_t>(all, MM67_SM90_CONTROL_BYTES + strip * sizeof all * 32);
    }

    __device__ __forceinline__ void close() const
    {
        writer.close();
    }

  private:
    // Accumulators and held words share 192 registers.
    static constexpr bool two_parts = Overlaps && (Promoted ? TileN > 64 : TileN > 192);
    static constexpr int size = two_parts ? (Promoted ? 32 : 64) : pieces_of(TileN) * piece_values;
    static_assert(size >= TileN / 4, "a rounded tile fits");

    using Rounded = float[most_pieces * piece_values / 2];

    __device__ __forceinline__ void round(Rounded &all, const Acc (&acc)[TileN / 2], Place corner)
    {
        writer.start(corner);
        pack<TileN / 2>(p.problem.c.type, all, acc);
    }

    __device__ __forceinline__ uint32_t wide_buffer(uint32_t ring, uint32_t strip)
    {
        return ring ? ring + strip * sizeof(Rounded) * 32 : writer.free_buffer();
    }

    // In the library it is the same for every tile, which saves a register.
    __device__ __forceinline__ bool packs() const
    {
        return has_user_epilogue ? packed : p.packs;
    }

    template <int First>
    __device__ __forceinline__ void move(const Acc (&acc)[TileN / 2])
    {
#pragma unroll
        for (int i = 0; i < size; i++)
            words[i] = First + i < TileN / 2 ? moved(p, copy_of(acc[First + i])) : 0;
    }

    // A half is a buffer's worth of a wide C, and half a buffer of a 16-bit one.
    template <int Index>
    __device__ __forceinline__ void finish_half()
    {
        Half &x = reinterpret_cast<Half &>(words[Index * half_values]);
        const int skip = p.c_is_wide ? 0 : Index * half_cols, cols = writer.cols_left() - skip;
        if (cols <= 0)
            return;
        const Place at = writer.place();
        finish_values<Acc>(p, {at.row, at.col + skip, at.matrix, cols, at.end_row}, x);
        if (p.c_is_wide)
            writer.template write<uint32_t>(x);
    }

    template <int By, int Used>
    __device__ __forceinline__ void shift()
    {
#pragma unroll
        for (int i = By; i < Used; i++)
            words[i - By] = moved(p, words[i]);
    }

    const mm67_sm90_params &p;
    Writer<TileN> writer;
    float words[size] = {};
    int pieces = 0;
    uint32_t packed = false;
};

} // namespace mm67::sm90
