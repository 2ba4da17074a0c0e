// A few rows of A times 4-bit weights, on mma.sync, at the rate of memory.
//
// Tiling. The weights are the instruction's 16-row operand: a strip is 8 columns of each of the
// block's two runs. A warp has strip threadIdx.y, and takes k blocks in turn with the others along
// z. A block has all of k, so the grid has as many blocks as suit the card, and they share nothing:
// no scratch, counter or second launch. Each warp copies its own weights, four k blocks ahead.
//
// Shared memory.
//     stages    [z][strip][4]                the codes of each run, and then their entries
//     buffers   [row][k of a round]          A, twice. A round is four k blocks for each warp
//     sums      [z][strip][8 rows][lane]     a float4, as the instruction has them
//
// Barriers. One before each round, and one before the warps' sums are added up, in their order. The
// bits depend on nothing but the number of warps along k.
#include "kernels/common/bulk.cuh"
#include "kernels/common/copy_once.cuh"
#include "kernels/common/decode.cuh"
#include "kernels/common/mma.cuh"
#include "kernels/packed/tile.cuh"

namespace mm67::packed
{

extern __shared__ __align__(16) unsigned char shared_memory[];

constexpr bool copies_async = MM67_CODE_ARCH >= 80;
constexpr int run_bytes = MM67_PACKED_STRIP / 2 * MM67_PACKED_CODE_BYTES;

template <int Bytes>
__device__ __forceinline__ void copy_if(bool wanted, unsigned char *to, const char *from)
{
    if constexpr (copies_async)
        copy_once_if<Bytes>(wanted, to, from);
    else if (wanted)
        as<Vector<uint32_t, Bytes / 4>>(to) = as<Vector<uint32_t, Bytes / 4>>(from);
}

// A lane's way through its k blocks. Columns beyond B are its last, and give sums that nobody
// stores.
class Stream
{
  public:
    // Of a quad's lanes, 0 and 1 copy their column's entries for each run, and 2 and 3 any after
    // the first 16 bytes.
    __device__ __forceinline__ Stream(const mm67_packed_params &all, const Tile &tile)
        : params(all), left(params.k_blocks - threadIdx.z)
    {
        const int64_t first =
            tile.matrix * params.matrix_bytes + threadIdx.z * params.k_block_bytes;
        const uint32_t g = threadIdx.x / 4, t = threadIdx.x % 4;
        const auto col_in = [&](int run) {
            return uint64_t(
                min((run ? tile.col[1] : tile.col[0]) + threadIdx.y * 8 + g, params.n - 1));
        };
        for (int run = 0; run < 2; run++)
            codes[run] = params.codes + first + col_in(run) * MM67_PACKED_CODE_BYTES + t * 16;
        entries = params.entries + first + col_in(t % 2) * params.entries_bytes + t / 2 * 16;
        entries_at = 2 * run_bytes + (t % 2 * 8 + g) * params.entries_bytes + t / 2 * 16;
        entries_bytes = t / 2 * 16 < params.entries_bytes ? min(params.entries_bytes, 16) : 0;
    }

    // OneWord promises that a column has only one entry of 4 bytes.
    template <bool OneWord = false>
    __device__ __forceinline__ void load(unsigned char *stage)
    {
        const bool wanted = left > 0;
#pragma unroll
        for (int run = 0; run < 2; run++) {
            copy_if<16>(wanted, stage + run * run_bytes + threadIdx.x * 16, codes[run]);
            codes[run] = pinned(codes[run] + params.turn_bytes);
        }
        copy_if<4>(wanted && entries_bytes == 4, stage + entries_at, entries);
        if constexpr (!OneWord) {
            copy_if<8>(wanted && entries_bytes == 8, stage + entries_at, entries);
            copy_if<16>(wanted && entries_bytes == 16, stage + entries_at, entries);
        }
        entries = pinned(entries + params.turn_bytes);
        left -= blockDim.z;
    }

  private:
    const mm67_packed_params &params;
    int left; // k blocks from the next to the end
    const char *codes[2], *entries;
    uint32_t entries_at, entries_bytes; // the lane's share
};

// Closes a stage's copies.
__device__ __forceinline__ void commit()
{
    if constexpr (copies_async)
        commit_copies();
}

__device__ __forceinline__ void await_oldest()
{
    if constexpr (copies_async)
        wait_for_copies<MM67_PACKED_DEPTH - 1>();
}

// Starts to copy a round of A. To the end of k's last block it is zeros.
__device__ __forceinline__ void load_rows(const mm67_packed_params &params, const Tile &tile,
                                          int first_k_block, int buffer)
{
    const mm67_problem &p = params.problem;
#pragma unroll 1
    for (int row = threadIdx.y; row < tile.rows; row += blockDim.y) {
        const uint16_t *const line = static_cast<const uint16_t *>(p.a.data) +
                                     offset_of(p.a, tile.matrix, tile.row + row, 0);
#pragma unroll
        for (int i = 0; i < MM67_PACKED_DEPTH / 2; i++) {
            const int at = ((i * blockDim.z + threadIdx.z) * 32 + threadIdx.x) * 8,
                      k = first_k_block * MM67_PACKED_K + at, left = params.k - k;
            unsigned char *const to =
                shared_memory + params.buffers_offset + buffer + row * params.row_pitch + 2 * at;
            if (k >= params.k_blocks * MM67_PACKED_K)
                continue;
            if constexpr (copies_async) {
                copy_async<16, THROUGH_L1>(to, line + (left > 0 ? k : 0), 2 * max(min(left, 8), 0));
            } else if (left >= 8) { // CUDA 13.0 miscompiles a test of the clamped count for sm_90
                as<uint4>(to) = as<uint4>(line + k);
            } else {
#pragma unroll 1
                for (int j = 0; j < 8; j++)
                    as<uint16_t>(to + 2 * j) = j < left ? line[k + j] : 0;
            }
        }
    }
}

// Where a group has no offset, it takes fewer instructions to scale its sums than its weights.
template <int Form, int Eights>
__device__ __forceinline__ void multiply(float (&acc)[Eights][4], const mm67_packed_params &params,
                                         const unsigned char *stage, const int (&rows)[Eights],
                                         int at)
{
    constexpr bool scales_sums = !(Form & (MM67_DECODES_WIDE_SCALES | MM67_DECODES_MXFP4));
    using Column = PackedColumn<Form, scales_sums>;
    constexpr int steps = 4 / Column::entry_count; // of a group
    Column columns[2];
#pragma unroll
    for (int run = 0; run < 2; run++)
        columns[run].load(params.decoding, stage + run * run_bytes + threadIdx.x * 16,
                          stage + 2 * run_bytes +
                              (run * 8 + threadIdx.x / 4) * params.entries_bytes);
#pragma unroll
    for (int first = 0; first < 4; first += steps) {
        float parts[Eights][4] = {};
#pragma unroll
        for (int step = first; step < first + steps; step++) {
            uint32_t weights[2][4], a[4];
            decode_step(weights, columns[0], columns[1], step);
#pragma unroll
            for (int e = 0; e < Eights; e++) {
                load_matrices(a, shared_memory + rows[e] + at + step * 64, false);
#pragma unroll
                for (int k = 0; k < 32; k += HMMA_K)
                    hmma(typename Column::Element(), scales_sums ? parts[e] : acc[e],
                         &weights[k / 16][k % 16 / 4], &a[k / 8]);
            }
        }
#pragma unroll
        for (int i = 0; i < 4 * Eights && scales_sums; i++)
            acc[i / 4][i % 4] =
                fmaf(parts[i / 4][i % 4], columns[i / 2 % 2].scale_of(first), acc[i / 4][i % 4]);
    }
}

// The next round of A is copied along with a round's first stage, and so has come by its end.
template <int Eights>
__device__ __forceinline__ void multiply_all(float (&acc)[Eights][4],
                                             const mm67_packed_params &params, const Tile &tile,
                                             Stream &stream, uint32_t stages)
{
    constexpr int k_block_bytes = 2 * MM67_PACKED_K;
    const int turns = blockDim.z, turn = uniform(threadIdx.z), round = MM67_PACKED_DEPTH * turns;
    int rows[Eights]; // beyond A they are its last
#pragma unroll
    for (int e = 0; e < Eights; e++)
        rows[e] = params.buffers_offset +
                  min(8 * e + threadIdx.x % 8, tile.rows - 1) * params.row_pitch +
                  threadIdx.x / 8 * 16;
#pragma unroll 1
    for (int first = 0, buffer = 0; first < params.k_blocks;
         first += round, buffer ^= params.buffer_bytes) {
        await_oldest();
        __syncthreads();
        if (first + round < params.k_blocks)
            load_rows(params, tile, first + round, buffer ^ params.buffer_bytes);
        const int end = buffer + min(params.k_blocks - first, round) * k_block_bytes;
        dispatch_decoding(
            params.decoding.form, [&](auto form) __attribute__((always_inline)) {
                constexpr int Form = decltype(form)::value;
                uint32_t stage = pinned(stages);
#pragma unroll 1
                for (int at = buffer + turn * k_block_bytes; at < end;
                     at += turns * k_block_bytes) {
                    await_oldest();
                    __syncwarp();
                    multiply<Form>(acc, params, shared_memory + stage, rows, at);
                    __syncwarp();
                    stream.load<!(Form & (MM67_DECODES_SMALL_GROUPS | MM67_DECODES_WIDE_SCALES))>(
                        shared_memory + stage);
                    commit();
                    stage += copies_async ? params.stage_bytes : 0;
                }
            });
    }
}

// Where a warp along k leaves its sums of 8 rows.
template <int Eights>
__device__ __forceinline__ Vector<float> *sums_of(const mm67_packed_params &params, int turn,
                                                  int eight)
{
    return &as<Vector<float>>(shared_memory + params.sums_offset) +
           ((turn * blockDim.y + threadIdx.y) * Eights + eight) * 32 + threadIdx.x;
}

// Any epilogue. A thread takes one row with a column of each run.
template <int Eights>
__device__ __forceinline__ void finish_all(const mm67_packed_params &params, const Tile &tile)
{
#pragma unroll 1
    for (int part = threadIdx.z; part < 2 * Eights; part += blockDim.z) {
        float first = 0, second = 0;
#pragma unroll 2
        for (int turn = 0; turn < blockDim.z; turn++) {
            const float *const sums = sums_of<Eights>(params, turn, part / 2)->at + part % 2;
            first += sums[0];
            second += sums[2];
        }
        store_sums(params, tile, part / 2 * 8 + threadIdx.x % 4 * 2 + part % 2,
                   threadIdx.y * 8 + threadIdx.x / 4, first * params.decoding.back,
                   second * params.decoding.back);
    }
}

// The usual one, for the first warps along k. The grid ends when this does, so it is prepared while
// the first weights are on their way.
template <int Eights>
class Rounding
{
  public:
    __device__ __forceinline__ Rounding(const mm67_packed_params &all, const Tile &tile)
        : params(all)
    {
        const mm67_operand &c = params.problem.c;
        const int row = threadIdx.x % 4 * 2, index = threadIdx.y * 8 + threadIdx.x / 4;
        first = pinned(static_cast<const char *>(c.data) +
                       2 * offset_of(c, tile.matrix, tile.row + row, tile.col[0] + index));
        for (int run = 0; run < 2; run++)
            rows[run] =
                pinned(index < tile.cols[run] && !(run && params.gated) ? tile.rows - row : 0);
    }

    __device__ __forceinline__ void store(float (&acc)[Eights][4]) const
    {
        const Vector<float> *sums = sums_of<Eights>(params, 0, 0);
#pragma unroll 4
        for (int turn = 1; turn < blockDim.z; turn++) {
            sums += blockDim.y * Eights * 32;
#pragma unroll
            for (int e = 0; e < Eights; e++) {
                const Vector<float> more = sums[32 * e];
#pragma unroll
                for (int i = 0; i < 4; i++)
                    acc[e][i] += more.at[i];
            }
        }
#pragma unroll
        for (int i = 0; i < 2 * Eights; i++) {
            float x[2];
            for (int run = 0; run < 2; run++)
                x[run] = mm67::multiply(acc[i / 2][i % 2 + 2 * run] * params.decoding.back,
                                        params.alpha);
            if (params.gated)
                x[0] = gated(MM67_ACTIVATION_SILU, x[0], x[1]);
            const uint32_t pair = params.decoding.form & MM67_DECODES_F16
                                      ? pair_of(__half(), x[0], x[1])
                                      : pair_of(__nv_bfloat16(), x[0], x[1]);
            const int row = i / 2 * 8 + i % 2;
            char *const to = const_cast<char *>(first) + 2 * row * params.problem.c.row_stride;
            store_if(row < rows[0], to, uint16_t(pair));
            store_if(row < rows[1], to + 2 * params.run, uint16_t(pair >> 16));
        }
    }

  private:
    const mm67_packed_params &params;
    const char *first; // the lane's first element of C
    int rows[2];       // that it has from there, in each run
};

template <int Eights>
__device__ __forceinline__ void few_rows(const mm67_packed_params &params)
{
    if constexpr (MM67_CODE_ARCH >= 90) { // memory would be idle while the block finds its tile
        if (blockIdx.x < params.askers && (threadIdx.x | threadIdx.y | threadIdx.z) == 0)
            bulk_prefetch(params.prefetched + blockIdx.x * params.prefetched_bytes,
                          params.prefetched_bytes, l2_policy(true));
    }
    const Tile tile = tile_of(params, Eights * MM67_PACKED_MMA_ROWS);
    if (tile.rows <= 0)
        return;
    // Nothing on the stream writes packed weights, so they need not wait for it.
    Stream stream(params, tile);
    const uint32_t stages = uniform(threadIdx.z * blockDim.y + threadIdx.y) * params.stages_bytes;
#pragma unroll 1
    for (int i = 0; i < (copies_async ? MM67_PACKED_DEPTH : 1); i++) {
        stream.load(shared_memory + stages + i * params.stage_bytes);
        if (i == 0) {
            wait_for_prior_grids();
            release_next_grid();
            load_rows(params, tile, 0, 0);
        }
        commit();
    }
    const Rounding<Eights> rounding(params, tile);

    float acc[Eights][4] = {};
    multiply_all(acc, params, tile, stream, stages);
#pragma unroll
    for (int e = 0; e < Eights; e++)
        *sums_of<Eights>(params, threadIdx.z, e) = {acc[e][0], acc[e][1], acc[e][2], acc[e][3]};
    __syncthreads();
    if (__builtin_expect(!params.only_rounds, false))
        finish_all<Eights>(params, tile);
    else if (threadIdx.z == 0)
        rounding.store(acc);
}

} // namespace mm67::packed

#define FEW_ROWS(rows)                                                                             \
    MM67_KERNEL(mm67_packed_mma_##rows, mm67_packed_params, MM67_PACKED_WARPS(rows) * 32, 1)       \
    {                                                                                              \
        if constexpr (MM67_CODE_ARCH >= 75)                                                        \
            mm67::packed::few_rows<(rows) / MM67_PACKED_MMA_ROWS>(params);                         \
    }

FEW_ROWS(8)
FEW_ROWS(16)
FEW_ROWS(32)
