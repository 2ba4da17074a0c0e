// Rejects lines whose losses could show in C (guard.h).
//
// The losses add at most loss(i) norm(j) + norm(i) loss(j) to the error of element (i, j), and less
// where the lines' zeros leave them few terms. That must be a small share of its sum of |a| |b|.
// One line's norm times the other's least element bounds that sum from below, which settles it if
// either is dense and narrow in range. So does any part of the sum: a block multiplies magnitudes
// for a tile of C, and stops once every element has enough, which on most data is at the first
// look. It takes the k blocks in a scattered order, since an operand may start with zeros. An
// element that still falls short at the end has one of its two lines rejected.
//
// Tiling. Four warps take 32 x 32 of a 64 x 64 tile each. For each look they fill four stages and
// meet. A stage is a k block of A and one of B, in the layout of their copies. Nothing is fetched
// ahead, since most looks are the last; the other blocks on the SM fill the wait.
#include "base/triangle.h"
#include "kernels/common/entry.cuh"
#include "kernels/common/mma.cuh"
#include "kernels/passes/guard.cuh"

namespace
{

constexpr int threads = MM67_GUARD_THREADS, tile = MM67_GUARD_TILE, k_block = MM67_GUARD_K_BLOCK;
constexpr int side_elements = tile * k_block, chunk = 8;
constexpr uint32_t look = 4; // k blocks
static_assert(2 * threads * chunk == tile * k_block, "a thread copies two chunks of each side");
static_assert(threads == 2 * tile && tile == 2 * k_block, "and serves one line");

struct Tile {
    uint32_t batch, row, col;

    __device__ uint32_t first_line(int side) const
    {
        return side == 0 ? row : col;
    }
};

// Calls use(side, line within the tile), each in a thread of its own.
template <typename Use>
__device__ void each_line(Use use)
{
    use(threadIdx.x / tile, threadIdx.x % tile);
}

// A thread's 4 x 8 elements of the tile, as mma.cuh deals them out.
struct Sums {
    float at[2][4][4] = {};

    // Where the warp's lines start, and the thread's row or column i, within the tile.
    static __device__ int first_line(int side)
    {
        return side == 0 ? threadIdx.x / 64 * 32 : threadIdx.x / 32 % 2 * 32;
    }

    static __device__ int line(int side, int i)
    {
        return first_line(side) +
               (side == 0 ? threadIdx.x % 32 / 4 + i * 8 : threadIdx.x % 4 * 2 + i / 2 * 8 + i % 2);
    }

    __device__ float of(int i, int j) const
    {
        return at[i / 2][j / 2][i % 2 * 2 + j % 2];
    }
};

using Line = mm67_guard_measures;

// A thread's share in moving one side of a tile, from its copy to registers.
class Loader
{
  public:
    __device__ Loader(const mm67_guard &guard, const Tile &t, const Line (&lines)[tile], int side)
        : k_major(guard.sides[side].k_stride == 1)
    {
        const mm67_guard_side &x = guard.sides[side];
        const uint32_t index = threadIdx.x * chunk;
        const uint32_t row = index / k_block >> !k_major; // a division would not be by a constant
        const uint32_t line = t.first_line(side) + (k_major ? row : index % tile);
#pragma unroll
        for (int i = 0; i < 2; i++) { // any line serves for one that is not there
            const uint32_t wanted = line + (k_major ? i * tile / 2 : 0);
            from[i] = x.copy + t.batch * x.batch_stride +
                      (wanted < x.count ? wanted : 0) * x.line_stride +
                      (k_major ? index % k_block : row + i * k_block / 2) * x.k_stride;
        }
        to = side * side_elements +
             offset(k_major, k_major ? row : index % tile, k_major ? index % k_block : row);

        const int lane = threadIdx.x % 32;
        own = side * side_elements +
              offset(k_major, Sums::first_line(side) + lane / 8 % 2 * 8 + k_major * (lane % 8),
                     lane / 16 * 8 + !k_major * (lane % 8));
#pragma unroll
        for (int i = 0; i < 4; i++)
            unbias[i] = uint16_t(-lines[Sums::first_line(side) + lane / 4 + i * 8].bias) * 0x10001u;
    }

    __device__ void fetch(uint16_t *stage, int64_t k_offset) const
    {
#pragma unroll
        for (int i = 0; i < 2; i++) {
            uint16_t *const place = stage + to + i * side_elements / 2;
            if constexpr (MM67_CODE_ARCH >= 80)
                mm67::copy_async<16>(place, from[i] + k_offset, 16);
            else
                mm67::as<uint4>(place) = mm67::as<uint4>(from[i] + k_offset);
        }
    }

    // The magnitudes of 16 of the warp's lines, in 16 of k.
    template <bool KEYS>
    __device__ void read(uint32_t (&pairs)[4], const uint16_t *stage, int line, int k) const
    {
        const bool along_k = KEYS || k_major;
        mm67::load_matrices(pairs, stage + (own ^ offset(along_k, line, k)), !along_k);
#pragma unroll
        for (int i = 0; i < 4; i++)
            pairs[i] = KEYS ? __viaddmax_s16x2(pairs[i], unbias[line / 8 + i % 2], 0)
                                  << MM67_KEY_SHIFT
                            : pairs[i] & 0x7fff7fff;
    }

  private:
    // Chunks are swizzled against bank conflicts; padding would split L2's sectors. The offsets of
    // two positions with no bit in common combine by exclusive or.
    static __device__ uint32_t offset(bool k_major, uint32_t line, uint32_t k)
    {
        return k_major ? line * k_block + (k ^ line / 2 % 4 * chunk)
                       : k * tile + (line ^ k % 8 * chunk);
    }

    const bool k_major;
    uint32_t unbias[4];
    const uint16_t *from[2];
    uint32_t to, own;
};

template <bool KEYS>
__device__ void multiply(Sums &sums, const Loader (&loaders)[2], const uint16_t *stage)
{
#pragma unroll
    for (int k = 0; k < k_block; k += 16) {
        uint32_t a[2][4], b[2][4];
#pragma unroll
        for (int i = 0; i < 2; i++) {
            loaders[0].read<KEYS>(a[i], stage, i * 16, k);
            loaders[1].read<KEYS>(b[i], stage, i * 16, k);
        }
#pragma unroll
        for (int j = 0; j < 4; j++) {
            const uint32_t cols[2] = {b[j / 2][j % 2], b[j / 2][j % 2 + 2]};
#pragma unroll
            for (int part = 0; part < 16 / mm67::HMMA_K; part++) {
                mm67::hmma(__half(), sums.at[0][j], a[0] + 2 * part, cols + part);
                mm67::hmma(__half(), sums.at[1][j], a[1] + 2 * part, cols + part);
            }
        }
    }
}

using Losses = float[4][8];

// Bit 8 i + j is set if the losses of the thread's element (i, j) exceed allowed(i, j). They do not
// exceed the NaN that a rejected line may cause.
template <typename Allowed>
__device__ uint32_t shortfalls(const Losses &losses, Allowed allowed)
{
    uint32_t bits = 0;
#pragma unroll
    for (int i = 0; i < 32; i++)
        if (losses[i / 8][i % 8] > allowed(i / 8, i % 8))
            bits |= 1u << i;
    return bits;
}

// Returns the shortfalls that the lines' measures leave.
template <bool BY_OVERLAP>
__device__ uint32_t weigh(Losses &losses, const mm67_guard &guard, const Line (&lines)[2][tile])
{
    Losses allowed;
#pragma unroll
    for (int j = 0; j < 8; j++) {
        const Line col = lines[1][Sums::line(1, j)];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const Line row = lines[0][Sums::line(0, i)];
            losses[i][j] = mm67_guard_losses_of(&guard, &row, &col, BY_OVERLAP);
            allowed[i][j] = fmaxf(row.norm * col.least, row.least * col.norm) * guard.certain;
        }
    }
    return shortfalls(losses, [&](int i, int j) { return allowed[i][j]; });
}

// L2 serves the readers of a word in turn, so few may ask.
__device__ bool has_given_up(const mm67_guard &guard)
{
    return threadIdx.x == 0 && static_cast<volatile uint32_t *>(guard.state->gates)[1];
}

// Returns those of the shortfalls that remain, or none if they no longer matter.
__device__ uint32_t scan(const mm67_guard &guard, const Tile &t, const Line (&lines)[2][tile],
                         const Losses &losses, uint32_t bits, bool one_look)
{
    alignas(16) __shared__ uint16_t stages[look][2 * side_elements];
    const uint32_t blocks = guard.k_blocks;
    const Loader loaders[2] = {{guard, t, lines[0], 0}, {guard, t, lines[1], 1}};
    Sums sums;
#pragma unroll 1
    for (uint32_t done = 0, next = 0;;) {
        const uint32_t count = min(look, blocks - done);
#pragma unroll 1
        for (uint32_t i = 0; i < count; i++) {
#pragma unroll
            for (int side = 0; side < 2; side++)
                loaders[side].fetch(stages[i], next * guard.sides[side].k_block_stride);
            next += guard.k_block_step;
            next -= next >= blocks ? blocks : 0;
        }
        const bool given_up = done % (8 * look) == 4 * look && has_given_up(guard);
        if constexpr (MM67_CODE_ARCH >= 80) {
            mm67::commit_copies();
            mm67::wait_for_copies<0>();
        }
        if (__syncthreads_or(given_up))
            return 0;
        done += count;
        if (__any_sync(~0u, bits)) {
#pragma unroll 1
            for (uint32_t i = 0; i < count; i++)
                (guard.has_keys ? multiply<true>(sums, loaders, stages[i])
                                : multiply<false>(sums, loaders, stages[i]));
            const float share = fminf(guard.certain, __fdividef(guard.expected * blocks, done));
            bits &= shortfalls(losses, [&](int i, int j) { return sums.of(i, j) * share; });
        }
        if (!__syncthreads_or(bits != 0) || done == blocks || one_look)
            return bits;
    }
}

// Of an element's two lines, the one with the greater share of shortfalls in the tile takes the
// blame. So a row that is at odds with many columns costs one line.
__device__ void blame(const mm67_guard &guard, const Tile &t, const Line (&lines)[2][tile],
                      uint32_t bits, bool only_lossy)
{
    __shared__ uint32_t counts[2][tile], blamed[2][tile];
    each_line([&](int side, int line) { counts[side][line] = blamed[side][line] = 0; });
    __syncthreads();
    for (int i = 0; i < 4; i++)
        atomicAdd(&counts[0][Sums::line(0, i)], __popc(bits >> 8 * i & 0xff));
    for (int j = 0; j < 8; j++)
        atomicAdd(&counts[1][Sums::line(1, j)], __popc(bits >> j & 0x01010101));
    __syncthreads();
    each_line([&](int side, int line) {
        const uint32_t peers = min(guard.sides[side].count - t.first_line(side), int64_t(tile));
        counts[side][line] *= only_lossy && lines[side][line].loss == 0 ? 0 : peers;
    });
    __syncthreads();
    for (; bits; bits &= bits - 1) {
        const int bit = __ffs(bits) - 1;
        const int row = Sums::line(0, bit / 8), col = Sums::line(1, bit % 8);
        atomicOr(counts[0][row] >= counts[1][col] ? &blamed[0][row] : &blamed[1][col], 1);
    }
    __syncthreads();
    each_line([&](int side, int line) {
        if (blamed[side][line])
            mm67::reject_line(guard, side, t.batch, t.first_line(side) + line);
    });
}

} // namespace

MM67_KERNEL(mm67_guard_losses, mm67_guard, threads, MM67_GUARD_BLOCKS)
{
    __shared__ Line lines[2][tile];
    mm67::release_next_grid();
    mm67::wait_for_prior_grids();
    const uint32_t lossy_lines = params.state->lossy_lines;
    if (MM67_CODE_ARCH < 75 || lossy_lines == 0)
        return;
    // So few are recomputed sooner than a tile is scanned to its end.
    const bool few = lossy_lines <= min(uint32_t(MM67_RECOMPUTE_LINES),
                                        min(params.sides[0].capacity, params.sides[1].capacity));

    const mm67_problem &p = params.problem;
    const uint32_t down = (p.m + tile - 1) / tile, across = (p.n + tile - 1) / tile;
    for (uint32_t index = blockIdx.x; index < p.batch * down * across; index += gridDim.x) {
        const Tile t = {index / across / down, index / across % down * tile, index % across * tile};
        if (!MM67_IS_STORED(p.structure[2], t.row, t.col))
            continue;
        const bool given_up = has_given_up(params);
        bool lossy = false, is_short = false;
        each_line([&](int side, int own) {
            const mm67_guard_side &x = params.sides[side];
            const uint32_t line = t.first_line(side) + own;
            lines[side][own] = line < x.count ? x.lines[t.batch * x.count + line].measures : Line{};
            const Line &measures = lines[side][own];
            lossy = measures.loss > 0;
            is_short = measures.norm > 0 && measures.end - measures.first < p.k - p.k / 4;
        });
        if (__syncthreads_or(given_up))
            return;
        if (!__syncthreads_or(lossy))
            continue;
        Losses losses;
        uint32_t bits = __syncthreads_or(is_short) ? weigh<true>(losses, params, lines)
                                                   : weigh<false>(losses, params, lines);
        if (!__syncthreads_or(bits != 0))
            continue;
        bits = scan(params, t, lines, losses, bits, few);
        if (__syncthreads_or(bits != 0))
            blame(params, t, lines, bits, few);
    }
}
