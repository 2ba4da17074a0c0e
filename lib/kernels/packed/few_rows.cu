// A few rows of A times 4-bit weights, on mma.sync, at the rate of memory.
//
// Tiling. The weights are the instruction's 16-row operand: a strip is 8 columns of each of the
// block's two runs. A block has all of k, and its warps take the k blocks in turn. So the grid has
// as many blocks as suit the card, and they share nothing: no scratch, counter or second launch.
//
// Shared memory, for each warp.
//     sums     [strip][8 rows][lane]  a float4, as the instruction has them. They lie here so that
//                                     the loop over strips is rolled, and may have any length.
//     stages   [codes of both runs | their entries | rows of A]
//
// Barriers. A warp loads its own stages, so there is only one for the block, before it adds up the
// warps' sums in their order. The bits depend on nothing but the number of warps.
#include "kernels/common/decode.cuh"
#include "kernels/common/mma.cuh"
#include "kernels/packed/tile.cuh"

namespace mm67::packed
{

extern __shared__ __align__(16) unsigned char shared_memory[];

constexpr bool copies_async = MM67_CODE_ARCH >= 80;

// A warp's way through its k blocks.
class Loader
{
  public:
    __device__ __forceinline__ Loader(const mm67_packed_params &all, const Tile &own, int first)
        : params(all), tile(own), k_block(first), step(blockDim.x / 32),
          column(mm67_packed_column_at(&all.problem.b, &all.problem.packing, own.matrix, first,
                                       own.col[0])),
          stride(step * mm67_k_block_bytes(&all.problem.packing))
    {
    }

    __device__ __forceinline__ void load_weights(unsigned char *stage) const
    {
        if (k_block >= params.k_blocks)
            return;
        copy_runs<16>(stage, column.codes, MM67_PACKED_CODE_BYTES);
        copy_runs<4>(stage + 2 * params.run * MM67_PACKED_CODE_BYTES, column.entries,
                     params.entries_bytes);
    }

    // Completes the stage. Beyond k it is zeros.
    __device__ __forceinline__ void load_rows(unsigned char *stage)
    {
        const mm67_problem &p = params.problem;
        const int lane = threadIdx.x % 32, k = k_block * MM67_PACKED_K + lane % 16 * 8;
        const int valid = max(min(int(p.k) - k, 8), 0);
        const uint16_t *from = static_cast<const uint16_t *>(p.a.data) +
                               offset_of(p.a, tile.matrix, tile.row + lane / 16, 0) +
                               (valid ? k : 0);
        unsigned char *to =
            stage + params.a_offset + lane / 16 * MM67_PACKED_A_PITCH + lane % 16 * 16;
#pragma unroll 1
        for (int row = lane / 16; row < tile.rows && k_block < params.k_blocks; row += 2) {
            if constexpr (copies_async) {
                copy_async<16, THROUGH_L1>(to, from, 2 * valid);
            } else if (valid == 8) {
                as<uint4>(to) = as<uint4>(from);
            } else {
                for (int i = 0; i < 8; i++)
                    as<uint16_t>(to + 2 * i) = i < valid ? from[i] : 0;
            }
            from += 2 * p.a.row_stride;
            to += 2 * MM67_PACKED_A_PITCH;
        }
        if constexpr (copies_async)
            commit_copies();
        k_block += step;
        column.codes += stride / 4;
        column.entries += stride / 4;
    }

  private:
    // Without cp.async, L2 fetches the warp's next k block meanwhile.
    template <int Bytes>
    __device__ __forceinline__ void copy_runs(unsigned char *to, const uint32_t *first,
                                              int column_bytes) const
    {
        using Piece = Vector<uint32_t, Bytes / 4>;
        const char *const start = reinterpret_cast<const char *>(first);
        const char *const from[] = {start, start + int64_t(params.run_distance) * column_bytes};
#pragma unroll 1
        for (int at = threadIdx.x % 32 * Bytes; at < tile.cols[0] * column_bytes;
             at += 32 * Bytes) {
            Piece pieces[2] = {};
#pragma unroll
            for (int run = 0; run < 2; run++) {
                const bool wanted = run == 0 || at < tile.cols[1] * column_bytes;
                if constexpr (copies_async) {
                    copy_async_if<Bytes>(wanted, to + run * params.run * column_bytes + at,
                                         from[run] + at);
                } else if (wanted) {
                    if (k_block + step < params.k_blocks)
                        prefetch_l2(from[run] + at + stride);
                    pieces[run] = as<Piece>(from[run] + at);
                }
            }
#pragma unroll
            for (int run = 0; run < 2 && !copies_async; run++)
                as<Piece>(to + run * params.run * column_bytes + at) = pieces[run];
        }
    }

    const mm67_packed_params &params;
    const Tile &tile;
    int k_block;
    const int step;
    mm67_packed_column column;
    const int64_t stride; // bytes
};

template <int Most = MM67_PACKED_MOST_STAGES>
__device__ __forceinline__ void await_oldest(int stages)
{
    if constexpr (copies_async && Most > 0) {
        if (stages == Most)
            wait_for_copies<Most - 1>();
        else
            await_oldest<Most - 1>(stages);
    }
}

// Columns and rows that were not loaded give sums that nobody stores.
template <int Eights, int Form>
__device__ __forceinline__ void multiply(const mm67_packed_params &params, const Tile &tile,
                                         const unsigned char *stage,
                                         const uint32_t (&rows)[Eights][4][4], Vector<float> *sums)
{
    const int lane = threadIdx.x % 32, codes_apart = params.run * MM67_PACKED_CODE_BYTES;
    const unsigned char *codes = stage + lane * 16,
                        *entries = stage + 2 * codes_apart + lane / 4 * params.entries_bytes;
#pragma unroll 1
    for (int col = 0; col < tile.cols[0]; col += 8) {
        PackedColumn<Form> top(params.decoding, codes, entries),
            bottom(params.decoding, codes + codes_apart,
                   entries + params.run * params.entries_bytes);
        Vector<float> acc[Eights];
#pragma unroll
        for (int e = 0; e < Eights; e++)
            acc[e] = sums[32 * e];
#pragma unroll
        for (int step = 0; step < 4; step++) {
            uint32_t weights[2][4];
            decode_step(weights, top, bottom, step);
#pragma unroll
            for (int k = 0; k < 32; k += HMMA_K)
#pragma unroll
                for (int e = 0; e < Eights; e++)
                    hmma(typename PackedColumn<Form>::Element(), acc[e].at,
                         &weights[k / 16][k % 16 / 4], &rows[e][step][k / 8]);
        }
#pragma unroll
        for (int e = 0; e < Eights; e++)
            sums[32 * e] = acc[e];
        sums += 32 * Eights;
        codes += 8 * MM67_PACKED_CODE_BYTES;
        entries += 8 * params.entries_bytes;
    }
}

template <int Eights>
__device__ __forceinline__ void add_up(const mm67_packed_params &params, const Tile &tile,
                                       int warp_bytes)
{
#pragma unroll 1
    for (int i = threadIdx.x; i < params.sums_bytes / 8; i += blockDim.x) {
        const int lane = i / 2 % 32, row = i / 64 % Eights * 8 + lane % 4 * 2 + i % 2;
        if (row >= tile.rows)
            continue;
        const unsigned char *at = shared_memory + i / 2 * 16 + i % 2 * 4;
        float first = 0, second = 0;
#pragma unroll 4
        for (int warp = 0; warp < blockDim.x / 32; warp++, at += warp_bytes) {
            first += as<float>(at);
            second += as<float>(at + 8);
        }
        store_sums(params, tile, row, i / 64 / Eights * 8 + lane / 4, first * params.decoding.back,
                   second * params.decoding.back);
    }
}

template <int Eights>
__device__ __forceinline__ void few_rows(const mm67_packed_params &params)
{
    const Tile tile = tile_of(params, Eights * MM67_PACKED_MMA_ROWS);
    if (tile.rows <= 0)
        return;
    const int warp = uniform(threadIdx.x / 32), lane = threadIdx.x % 32;
    const int warp_bytes = params.sums_bytes + params.stages * params.stage_bytes;
    unsigned char *const sums = shared_memory + warp * warp_bytes,
                         *const ring = sums + params.sums_bytes, *const end = sums + warp_bytes;

    // Nothing on the stream writes packed weights, so the first need not wait for it.
    Loader loader(params, tile, warp);
    loader.load_weights(ring);
    wait_for_prior_grids();
    release_next_grid();
    loader.load_rows(ring);
#pragma unroll 1
    for (unsigned char *stage = ring + params.stage_bytes; stage < end;
         stage += params.stage_bytes) {
        loader.load_weights(stage);
        loader.load_rows(stage);
    }
#pragma unroll 1
    for (int at = lane * 16; at < params.sums_bytes; at += 32 * 16)
        as<uint4>(sums + at) = {};

    unsigned char *stage = ring;
#pragma unroll 1
    for (int k_block = warp; k_block < params.k_blocks; k_block += blockDim.x / 32) {
        await_oldest(params.stages);
        __syncwarp();
        uint32_t rows[Eights][4][4];
#pragma unroll
        for (int e = 0; e < Eights; e++)
#pragma unroll
            for (int step = 0; step < 4; step++)
                load_matrices(rows[e][step],
                              stage + params.a_offset +
                                  min(8 * e + lane % 8, tile.rows - 1) * MM67_PACKED_A_PITCH +
                                  (4 * step + lane / 8) * 16,
                              false);
        dispatch_decoding(params.decoding.form, [&](auto form) {
            multiply<Eights, decltype(form)::value>(params, tile, stage, rows,
                                                    &as<Vector<float>>(sums) + lane);
        });
        __syncwarp();
        loader.load_weights(stage);
        loader.load_rows(stage);
        stage = stage + params.stage_bytes < end ? stage + params.stage_bytes : ring;
    }
    __syncthreads();
    add_up<Eights>(params, tile, warp_bytes);
}

} // namespace mm67::packed

#define FEW_ROWS(rows)                                                                             \
    MM67_KERNEL(mm67_packed_mma_##rows, mm67_packed_params, MM67_PACKED_MOST_WARPS * 32, 1)        \
    {                                                                                              \
        if constexpr (MM67_CODE_ARCH >= 75)                                                        \
            mm67::packed::few_rows<(rows) / MM67_PACKED_MMA_ROWS>(params);                         \
    }

FEW_ROWS(8)
FEW_ROWS(16)
FEW_ROWS(32)
