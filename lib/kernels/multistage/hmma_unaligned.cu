// F16 and BF16 from lines of any alignment, for products that mostly wait for loads (sm_80).
//
// cp.async brings the aligned chunks that cover each line of a tile, so a line lies in shared
// memory up to 14 bytes after the start of its place. ldmatrix cannot read that, and a lane gathers
// its fragments an element at a time. Lines that lie 8 apart are shifted alike, so two addresses
// serve it for the whole product.
//
// A tile is narrow, to occupy every SM without split-K, and deep: its warps take slices of each
// k block. They compute C' = B' A' (swap_ab), since mma's shorter side is its n.
//
//     a stage    | A's lines, each a chunk longer than the tile | B's |
//     barriers   one a k block, at which its stage has landed and the last k block's is free
#include "kernels/common/mma.cuh"
#include "kernels/multistage/pipeline.cuh"

namespace mm67::unaligned
{

constexpr int CHUNK = MM67_VECTOR_BYTES, ELEMENT = 2, OCTET = CHUNK / ELEMENT, PART = 16;

// Between the places of lines, in bytes.
template <int EXTENT, int DEPTH>
__device__ __forceinline__ uint32_t pitch_of(bool k_major)
{
    return (k_major ? DEPTH : EXTENT) * ELEMENT + CHUNK;
}

// With zeros after them.
__device__ __forceinline__ Vector<uint32_t> first_bytes(Vector<uint32_t> chunk, int bytes)
{
#pragma unroll
    for (int i = 0; i < 4; i++)
        chunk.at[i] &= bytes >= 4 * i + 4 ? ~0u : bytes > 4 * i ? 0xffff : 0;
    return chunk;
}

// Brings an operand's tiles, a k block at a time. Past the end of k a tile holds zeros, and past
// the end of x anything. It reads the bytes before a line in its first chunk, and none after it.
template <int EXTENT, int DEPTH, int THREADS>
class Loader
{
  public:
    static constexpr int BYTES = MM67_UNALIGNED_TILE_BYTES(EXTENT, DEPTH);

    __device__ __forceinline__ Loader(const mm67_panel &panel, const WorkTile &work,
                                      int64_t x_begin, uint32_t thread)
        : panel(panel), place(pinned(thread * CHUNK)), k_left(work.k_count)
    {
        const bool k_major = panel.k_major;
        const char *const corner = address_in(panel, work, x_begin, 0);
        const int x_inside = inside(panel.extent, x_begin, EXTENT);
        const int lines = k_major ? x_inside : DEPTH, length = k_major ? DEPTH : x_inside;
        room =
            panel.end - corner - (lines - 1) * panel.line_stride - (length - 1) * ELEMENT - CHUNK;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const uint32_t index = thread + i * THREADS;
            const uint32_t line =
                k_major ? index / (DEPTH / OCTET + 1) : index / (EXTENT / OCTET + 1);
            const char *const start = corner + line * panel.line_stride;
            const int at = index * CHUNK - line * pitch_of<EXTENT, DEPTH>(k_major) -
                           uint32_t(uintptr_t(start)) % CHUNK;
            chunks[i] = {start + at, k_major ? at / ELEMENT : int(line),
                         int(line) < lines ? min(length * ELEMENT - at, CHUNK) : 0};
        }
    }

    __device__ __forceinline__ void prefetch(int k_blocks) const
    {
#pragma unroll 1
        for (int k = 0; k < min(k_left, k_blocks * DEPTH); k += DEPTH)
#pragma unroll
            for (const Chunk &chunk : chunks)
                if (chunk.bytes > 0 && chunk.k + k < k_left)
                    prefetch_l2(chunk.from + k * panel.k_stride);
    }

    __device__ __forceinline__ void start(char *stage)
    {
        if (__builtin_expect(k_left >= DEPTH && room >= 0, true)) {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                if (chunks[i].bytes > 0)
                    copy_async<CHUNK, THROUGH_L1>(target(stage, i), chunks[i].from,
                                                  chunks[i].bytes);
            return;
        }
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const int bytes = bytes_of(i);
            const bool is_last = (bytes > 0) & (chunks[i].from > panel.end - CHUNK); // no branch
            at_end |= is_last << i;
            if ((chunks[i].bytes > 0) & !is_last)
                copy_async<CHUNK, THROUGH_L1>(target(stage, i), chunks[i].from, bytes);
        }
    }

    // compute-sanitizer counts all 16 bytes of a cp.async, so the chunk in which the operand ends
    // goes through registers. That makes the thread wait, which is why it comes last.
    __device__ __forceinline__ void finish(char *stage)
    {
        if (__builtin_expect(!at_end, true))
            return;
        const int bytes = uintptr_t(panel.end) % CHUNK;
        const Vector<uint16_t> last = gather<uint16_t>(panel.end - bytes, ELEMENT, bytes / ELEMENT);
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            if (at_end >> i & 1)
                as<Vector<uint32_t>>(target(stage, i)) =
                    first_bytes(as<Vector<uint32_t>>(&last), bytes_of(i));
        at_end = 0;
    }

    __device__ __forceinline__ void advance()
    {
#pragma unroll
        for (Chunk &chunk : chunks)
            chunk.from += DEPTH * panel.k_stride;
        room -= DEPTH * panel.k_stride;
        k_left -= DEPTH;
    }

  private:
    static constexpr int COUNT = (BYTES / CHUNK + THREADS - 1) / THREADS;

    // What this k block needs of a chunk.
    __device__ __forceinline__ int bytes_of(int i) const
    {
        const int left = min(k_left, DEPTH) - chunks[i].k;
        return min(max(left * (panel.k_major ? ELEMENT : CHUNK), 0), chunks[i].bytes);
    }

    __device__ __forceinline__ char *target(char *stage, int i) const
    {
        return stage + place + i * THREADS * CHUNK;
    }

    struct Chunk {
        const char *from;
        int k;     // of its first element, within a k block
        int bytes; // that a whole k block needs of it
    } chunks[COUNT];
    const mm67_panel &panel;
    const uint32_t place;
    int k_left;
    int64_t room;        // at least so many bytes of the operand follow a whole k block's chunks
    uint32_t at_end = 0; // a bit for each chunk that start has left to finish
};

// A lane's elements of a tile: those of x + 8i, at k + 0, 1, 8 and 9 of each part.
template <int EXTENT, int DEPTH>
class Fragments
{
  public:
    __device__ __forceinline__ Fragments(const mm67_panel &panel, const WorkTile &work, int x,
                                         int k)
    {
        const uint32_t first = uintptr_t(panel.data + work.corner.batch * panel.batch_stride);
#pragma unroll
        for (int e = 0; e < 2; e++) {
            const uint32_t line = panel.k_major ? x : k + e, along = panel.k_major ? k + e : x;
            places[e] = pinned(line * pitch_of<EXTENT, DEPTH>(panel.k_major) + along * ELEMENT +
                               (first + line * uint32_t(panel.line_stride)) % CHUNK);
        }
    }

    // Two elements, so many octets along x and along k from the first two.
    __device__ __forceinline__ uint32_t pair(const char *tile, bool k_major, int x, int k) const
    {
        const uint32_t by = (k_major ? x : k) * OCTET * pitch_of<EXTENT, DEPTH>(k_major) +
                            (k_major ? k : x) * CHUNK;
        return __byte_perm(as<uint16_t>(tile + by + places[0]), as<uint16_t>(tile + by + places[1]),
                           0x5410);
    }

  private:
    uint32_t places[2];
};

// A warp accumulates WM x WN over its slice of each k block.
template <typename T, int M, int N, int K, int WM, int WN, int SLICE_COUNT>
struct Core {
    using Element = T;
    using Real = float;
    static constexpr int BM = M, BN = N, BK = K, SLICES = SLICE_COUNT;
    static constexpr int THREADS = M / WM * (N / WN) * SLICES * 32, ACC_PAD = 4;
    static constexpr int PARTS = K / SLICES / PART; // of a warp's k block
    static constexpr bool STORES_DIRECTLY = false;
    static_assert(PARTS * SLICES * PART == K && WM % OCTET == 0 && WN % 16 == 0, "mma fills it");

    const int g, t, slice, row, col; // see common/mma.cuh; the last three are the warp's
    const Fragments<M, K> rows;
    const Fragments<N, K> cols;
    float acc[WM / OCTET][WN / 16][4] = {};

    __device__ __forceinline__ Core(const mm67_multistage_params &p, const WorkTile &work,
                                    uint32_t thread)
        : g(thread % 32 / 4), t(thread % 4), slice(thread / 32 % SLICES),
          row(thread / 32 / SLICES / (N / WN) * WM), col(thread / 32 / SLICES % (N / WN) * WN),
          rows(p.a, work, row + g, slice * PARTS * PART + 2 * t),
          cols(p.b, work, col + g, slice * PARTS * PART + 2 * t)
    {
    }

    __device__ __forceinline__ void accumulate(const char *of_a, const char *of_b,
                                               Layout<true> layout)
    {
#pragma unroll
        for (int k = 0; k < 2 * PARTS; k += 2) {
            uint32_t a[WM / OCTET][2], b[WN / 16][4];
#pragma unroll
            for (int i = 0; i < WM / OCTET * 2; i++)
                a[i / 2][i % 2] = rows.pair(of_a, layout.a, i / 2, k + i % 2);
#pragma unroll
            for (int j = 0; j < WN / 16 * 4; j++)
                b[j / 4][j % 4] = cols.pair(of_b, layout.b, j / 4 * 2 + j % 2, k + j % 4 / 2);
#pragma unroll
            for (int i = 0; i < WM / OCTET; i++)
#pragma unroll
                for (int j = 0; j < WN / 16; j++)
                    hmma(T(), acc[i][j], b[j], a[i]);
        }
    }

    template <typename F>
    __device__ __forceinline__ void for_each_run(F f) const
    {
#pragma unroll
        for (int i = 0; i < WM / OCTET; i++)
#pragma unroll
            for (int j = 0; j < WN / 16 * 4; j++)
                f(slice, row + OCTET * i + 2 * t + j % 2, col + OCTET * (j / 2) + g,
                  acc[i][j / 4][j % 4]);
    }
};

// Such a product is short, so L2 fetches its first k blocks of B while the grid before still runs.
template <typename Core, int STAGES>
__device__ __forceinline__ void multiply_tile(const mm67_multistage_params &t)
{
    extern __shared__ uint4 block_shared[];
    char *const shared = reinterpret_cast<char *>(block_shared);
    start_prefetch(t.prefetch, threadIdx.x == 0);
    const WorkTile work = work_tile_of(t, blockIdx.x);
    Core core(t, work, threadIdx.x);
    Loader<Core::BM, Core::BK, Core::THREADS> a(t.a, work, work.corner.row, threadIdx.x);
    Loader<Core::BN, Core::BK, Core::THREADS> b(t.b, work, work.corner.col, threadIdx.x);
    constexpr int B = decltype(a)::BYTES, STAGE = B + decltype(b)::BYTES;
    constexpr int AHEAD = (STAGES - 1) * Core::BK;

    b.prefetch(STAGES);
    wait_for_prior_grids();
    release_next_grid();
    int vacant = 0;
#pragma unroll 1
    for (int k = 0; k < work.k_count + AHEAD; k += Core::BK) { // of the k block to be loaded
        if (k >= AHEAD) {
            wait_for_copies<STAGES - 2>();
            __syncthreads();
        }
        if (k < work.k_count) {
            a.start(shared + vacant);
            b.start(shared + vacant + B);
            a.finish(shared + vacant);
            b.finish(shared + vacant + B);
            a.advance();
            b.advance();
        }
        commit_copies();
        vacant = vacant == (STAGES - 1) * STAGE ? 0 : vacant + STAGE;
        if (k >= AHEAD)
            with_constant({t.a.k_major, t.b.k_major}, [&](Layout<true> layout) {
                core.accumulate(shared + vacant, shared + vacant + B, layout);
            });
    }
    store_tile<Core, STAGES * STAGE>(t, work, core, shared, threadIdx.x);
}

} // namespace mm67::unaligned

// Code older than sm_80 has an empty kernel, which the planner never offers.
#define KERNEL(name, T, m, n, k, wm, wn, slices, stages, blocks, share)                            \
    MM67_KERNEL(mm67_##name, mm67_multistage_params, m / wm * (n / wn) * slices * 32, blocks)      \
    {                                                                                              \
        using Core = mm67::unaligned::Core<T, m, n, k, wm, wn, slices>;                            \
        if constexpr (MM67_CODE_ARCH >= 80)                                                        \
            mm67::unaligned::multiply_tile<Core, stages>(params);                                  \
    }
#define KERNELS(f16, bf16, ...)                                                                    \
    KERNEL(f16, __half, __VA_ARGS__) KERNEL(bf16, __nv_bfloat16, __VA_ARGS__)
MM67_UNALIGNED_TILES(KERNELS)
