// A tile of C for a warp, on the tensor cores. Its lanes gather their fragments from wherever the
// elements lie, so A and B may have any pitch.
#pragma once

#include "kernels/small_batched/fragment.cuh"
#include "kernels/small_batched/tile.cuh"

namespace mm67::small_batched
{

constexpr int OCTET = 8;

// Whether the elements of a word of that matrix are neighbours, and aligned.
template <typename T>
__device__ __forceinline__ bool is_packed(const Panel &panel, uint32_t matrix)
{
    const uint32_t *pitches = panel.x.pitches;
    return sizeof(T) >= 4 ||
           ((pitches[1] ^ sizeof(T)) | (panel.place(matrix) | pitches[0]) % 4) == 0;
}

// A lane's lines of A or B, one of each octet. A line past the end repeats the last.
//
// The order of k within a k block is free. If both inputs are gathered they are INTERLEAVED: a
// line's four lanes take neighbouring elements and not words, which halves the conflicts between
// banks.
template <typename T, int OCTETS, bool INTERLEAVED>
class Lines
{
    using Word = typename Fragment<T>::Word;
    static constexpr int WORDS = Fragment<T>::WORDS, PER_WORD = sizeof(T) < 4 ? 4 / sizeof(T) : 1;
    static constexpr int APART = INTERLEAVED ? 4 : 1; // in k, the elements of a word

  public:
    static constexpr int K_BLOCK = 4 * WORDS * PER_WORD;

    __device__ __forceinline__ Lines(const Panel &panel, uint32_t matrix, int first, int extent)
        : inside(extent - first), pitch(panel.x.pitches[1])
    {
        const uint32_t corner = panel.place(matrix), line_pitch = panel.x.pitches[0];
        packed = !INTERLEAVED && is_packed<T>(panel, matrix);
#pragma unroll
        for (int i = 0; i < OCTETS; i++)
            places[i] = pinned(corner + lane_k() * pitch +
                               min(first + OCTET * i + int(threadIdx.x % WARP / 4), extent - 1) *
                                   line_pitch);
    }

    // The second half of a long side is skipped if it lies outside C.
    __device__ __forceinline__ bool has(int octet) const
    {
        return OCTETS < 4 || octet < OCTETS / 2 || OCTETS / 2 * OCTET < inside;
    }

    // The k block that starts at k0. The last may end early: what it reads beyond becomes zeros.
    template <bool LAST>
    __device__ __forceinline__ void read(int k0, int depth)
    {
        const int left = depth - k0 - lane_k();
        const auto keep = [&](Word word, int k) {
            return LAST ? first_of(word, (left - k + APART - 1) / APART) : word;
        };
        if (packed) {
            fill([&](uint32_t line, int k) {
                const uint32_t at = line + (k0 + k) * (PER_WORD > 1 ? sizeof(T) : pitch);
                return keep(shared<Word>(at), k);
            });
        } else if constexpr (PER_WORD > 1) {
            using Bits = std::conditional_t<sizeof(T) == 2, uint16_t, uint8_t>;
            fill([&](uint32_t line, int k) {
                return keep(
                    pack([&](int e) { return shared<Bits>(line + (k0 + k + e * APART) * pitch); }),
                    k);
            });
        }
    }

    __device__ __forceinline__ auto fragment(int octet) const
    {
        return Fragment<T>::of(words[octet]);
    }

  private:
    template <typename Get>
    __device__ __forceinline__ void fill(Get get)
    {
#pragma unroll
        for (int i = 0; i < OCTETS && has(i); i++)
#pragma unroll
            for (int h = 0; h < WORDS; h++)
                words[i][h] = get(places[i], 4 * PER_WORD * h);
    }

    static __device__ __forceinline__ int lane_k()
    {
        return threadIdx.x % 4 * (INTERLEAVED ? 1 : PER_WORD);
    }

    template <typename Element>
    static __device__ __forceinline__ uint32_t pack(Element element)
    {
        const auto half = [&](int i) -> uint32_t {
            return sizeof(T) == 2 ? element(i)
                                  : __byte_perm(element(2 * i), element(2 * i + 1), 0x40);
        };
        return __byte_perm(half(0), half(1), 0x5410);
    }

    // So many elements of a word, and then zeros.
    static __device__ __forceinline__ Word first_of(Word word, int count)
    {
        if constexpr (PER_WORD == 1)
            return count > 0 ? word : 0;
        else
            return word & __funnelshift_lc(~0u, 0, max(count, 0) * 8 * sizeof(T));
    }

    const int inside;
    const uint32_t pitch;
    int packed;
    uint32_t places[OCTETS];
    Word words[OCTETS][WORDS];
};

template <typename Sum, int M, int N>
class WarpTile
{
  public:
    static constexpr int LANES = WARP, ROWS = M / OCTET, COLS = N / OCTET * 2;
    static constexpr bool PAIRS = true;

    Sum sums[ROWS][COLS] = {};
    const int row, col;

    __device__ __forceinline__ WarpTile(const Params &, int down, int across)
        : row(down * M + threadIdx.x % WARP / 4), col(across * N + threadIdx.x % 4 * 2),
          top(down * M), left(across * N)
    {
    }

    __device__ __forceinline__ bool meets(const WorkTile &work) const
    {
        return top < work.rows.count && left < work.cols.count;
    }

    __device__ __forceinline__ int row_offset(int i) const
    {
        return OCTET * i;
    }

    __device__ __forceinline__ int col_offset(int j) const
    {
        return j / 2 * OCTET + j % 2;
    }

    template <typename T>
    __device__ __forceinline__ void accumulate(const Panel &a, const Panel &b, uint32_t matrix,
                                               const WorkTile &work, int depth)
    {
        if constexpr (MM67_SMALL_BATCHED_INTERLEAVES(sizeof(T), N))
            if (!is_packed<T>(a, matrix) && !is_packed<T>(b, matrix))
                return add_up<T, true>(a, b, matrix, work, depth);
        add_up<T, false>(a, b, matrix, work, depth);
    }

  private:
    template <typename T, bool INTERLEAVED>
    __device__ __forceinline__ void add_up(const Panel &a, const Panel &b, uint32_t matrix,
                                           const WorkTile &work, int depth)
    {
        Lines<T, ROWS, INTERLEAVED> rows(a, matrix, top, work.rows.count);
        Lines<T, COLS / 2, INTERLEAVED> cols(b, matrix, left, work.cols.count);
        typename Fragment<T>::Sum acc[ROWS / 2][COLS / 2][4] = {};
        constexpr int UNROLL = 2 / Fragment<T>::WORDS; // to have two words of a line in flight
        int k0 = 0;
#pragma unroll UNROLL
        for (; k0 + rows.K_BLOCK <= depth; k0 += rows.K_BLOCK)
            add_k_block<false>(acc, rows, cols, k0, depth);
        if (k0 < depth)
            add_k_block<true>(acc, rows, cols, k0, depth);
#pragma unroll
        for (int i = 0; i < ROWS; i++)
#pragma unroll
            for (int j = 0; j < COLS; j++)
                sums[i][j] = acc[i / 2][j / 2][i % 2 * 2 + j % 2];
    }

    template <bool LAST, typename Acc, typename Rows, typename Cols>
    static __device__ __forceinline__ void add_k_block(Acc &acc, Rows &rows, Cols &cols, int k0,
                                                       int depth)
    {
        rows.template read<LAST>(k0, depth);
        cols.template read<LAST>(k0, depth);
#pragma unroll
        for (int i = 0; i < ROWS / 2 && rows.has(2 * i); i++)
#pragma unroll
            for (int j = 0; j < COLS / 2 && cols.has(j); j++)
                cols.fragment(j).multiply(acc[i][j], rows.fragment(2 * i),
                                          rows.fragment(2 * i + 1));
    }

    const uint32_t top, left;
};

} // namespace mm67::small_batched
