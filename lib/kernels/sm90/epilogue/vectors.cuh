// Scales and bias. A warp of the producers' group walks the schedule too, and leaves each work
// tile's values in shared memory as FP32, whatever their types and strides. So a consumer neither
// waits for global memory nor asks which of them there are.
#pragma once

#include "kernels/sm90/epilogue/gating.cuh"

namespace mm67::sm90
{

// What one row or column is multiplied by, and what it adds.
struct alignas(8) Line {
    float scale, bias;
};

// In one instruction, which the compiler would otherwise take apart.
__device__ __forceinline__ float4 load_pair(const Line *lines)
{
    float4 x;
    asm volatile("ld.shared.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(x.x), "=f"(x.y), "=f"(x.z), "=f"(x.w)
                 : "r"(uint32_t(__cvta_generic_to_shared(lines))));
    return x;
}

template <int TileM, int TileN>
class Vectors
{
  public:
    // Those of the block's work tile of that number.
    __device__ __forceinline__ Vectors(const mm67_sm90_params &params, uint32_t number)
        : p(params), slot(number % MM67_SM90_VECTOR_SLOTS),
          parity(number / MM67_SM90_VECTOR_SLOTS % 2)
    {
    }

    // Called by a whole warp. Each lane takes a run of lines, so that the first round brings nearly
    // all of them into L1.
    __device__ __forceinline__ void fetch(const WorkTile &work) const
    {
        const mm67_problem &x = p.problem;
        mbarrier_wait(empty(), parity ^ 1);
        constexpr int run = (TileM + TileN + 31) / 32;
#pragma unroll 1
        for (int round = 0; round < run; round++) {
            const int i = min(int(lane_id()) * run + round, TileM + TileN - 1);
            const bool is_row = i < TileM;
            const uint32_t line =
                is_row ? min(work.row + i, int(x.m) - 1) : column_of_b<TileN>(p, work, i - TileM);
            // The stride along the other axis is 0.
            const auto value = [&](const mm67_operand &vector) {
                return load_element<float>(vector,
                                           offset_of(vector, uint32_t(work.matrix), line, line));
            };
            const mm67_operand &scale = is_row ? x.row_scale : x.col_scale;
            lines()[i] = {scale.data && alpha_of(p) != 0 ? value(scale) : 1,
                          x.bias.data && is_row == row_bias() ? value(x.bias) : -0.0f};
        }
        mbarrier_arrive(full());
    }

    // Does what `finish` of common/epilogue.cuh does with alpha, scales and bias. It is called once
    // for each strip of 16 rows of each work tile, whether or not C has those rows.
    template <typename Accumulators>
    __device__ __forceinline__ void apply(Accumulators &acc, uint32_t strip, float alpha) const
    {
        await();
        const Line *const row = lines() + strip * MM67_SM90_WARP_ROWS + lane_id() / 4;
        const Line rows[2] = {row[0], row[8]};
        if (alpha != 1 || p.problem.row_scale.data) {
            const float scales[2] = {multiply(alpha, rows[0].scale),
                                     multiply(alpha, rows[1].scale)};
            transform(acc, [&](int i, float x) { return multiply(x, scales[i / 2 % 2]); });
        }
        if (row_bias())
            by_columns(acc, [&](int i, float x, Line col) {
                return fma(x, col.scale, rows[i / 2 % 2].bias);
            });
        else
            by_columns(acc, [](int, float x, Line col) { return fma(x, col.scale, col.bias); });
        mbarrier_arrive(empty());
    }

    __device__ __forceinline__ void await() const
    {
        mbarrier_wait(full(), parity);
    }

    // In place of apply() and the activation, after await(), where only the columns have anything.
    template <int Activation, typename Accumulators>
    __device__ __forceinline__ void activate(Accumulators &acc) const
    {
        by_columns(acc, [](int, float x, Line col) {
            return mm67::activate(Activation, fma(x, col.scale, col.bias));
        });
        mbarrier_arrive(empty());
    }

    __device__ __forceinline__ uint32_t full() const
    {
        return shared_base() + offsetof(Control, vectors_full) + slot * sizeof(uint64_t);
    }

    __device__ __forceinline__ uint32_t empty() const
    {
        return shared_base() + offsetof(Control, vectors_empty) + slot * sizeof(uint64_t);
    }

  private:
    __device__ __forceinline__ bool row_bias() const
    {
        return p.problem.bias.row_stride != 0;
    }

    // acc[i] = op(i, acc[i], its column's line). A lane's two neighbours come in one load.
    template <typename Accumulators, typename Op>
    __device__ __forceinline__ void by_columns(Accumulators &acc, Op op) const
    {
        const Line *const first = lines() + TileM + lane_id() % 4 * 2;
        float4 pair;
        transform(acc, [&](int i, float x) {
            if (TileN == 176 ? i > 0 && i % 24 == 0 : TileN > 176 && i == 48)
                __syncwarp(); // or ptxas starts more loads than there are registers for
            if (i % 4 == 0)
                pair = load_pair(first + i / 4 * 8);
            return op(i, x, i % 2 ? Line{pair.z, pair.w} : Line{pair.x, pair.y});
        });
    }

    // The tile's rows, and then its columns.
    __device__ __forceinline__ Line *lines() const
    {
        return reinterpret_cast<Line *>(shared_memory + p.vectors_offset) + slot * (TileM + TileN);
    }

    const mm67_sm90_params &p;
    const uint32_t slot, parity;
};

// The part of the epilogue that is done on a whole strip of accumulators, before they are held.
// They are `wanted` unless they lie outside C, or another warp adds up their tile.
template <int TileM, typename Acc, int Count>
__device__ __forceinline__ void scale(const mm67_sm90_params &p, uint32_t number, uint32_t strip,
                                      Place corner, Acc (&acc)[Count], bool wanted)
{
    if (!is_real<Acc> && p.problem.c.type != MM67_I32)
        transform(acc, [](int, float bits) { return float(as<int32_t>(bits)); });
    const float alpha = alpha_of(p);
    if (alpha == 0)
        transform(acc, [&](int, float) { return moved(p, 0); });
    if (p.vectors_offset)
        Vectors<TileM, 2 * Count>(p, number).apply(acc, strip, alpha);
    else if (alpha != 1)
        transform(acc, [&](int, float x) { return multiply(x, alpha); });
    if (in_library(p.gated) && wanted)
        return apply_gate(p, acc);
    if (!wanted || !packs_at<2 * Count>(p, corner))
        return;
    if (p.beta != 0)
        add_c_to_strip(p, corner, acc);
    activate_quickly(p.problem.activation, acc);
#ifdef MM67_USER_EPILOGUE
    apply_user_inside(p.problem, corner, acc);
#endif
}

} // namespace mm67::sm90
