// F32 as two F16. Each line is scaled by a power of two so that its largest element lies in
// [2^14, 2^15); then high = F16(x) and low = F16(2^11 (x - high)).
//
// That keeps 22 bits of x as long as `high` is a normal number, which is down to 2^-28 of the
// line's largest. With the product of two lows dropped, each term is then within 3 2^-22 of itself,
// whatever the other terms are. The tensor cores' truncation and the additions in FP32 take less
// than half of the k 2^-23 that doc/accuracy.md allows, from k = 256 on.
//
// A smaller x is off by at most 2^-36, and the dropped product by as much times |b|. Tensor cores
// also align addends by their stored exponents, so a subnormal `high` cuts the other 16 at 2^-25 of
// 2^-14 |b|. Together that is 2^-34 |b|, which is the line's `loss` for the guard (guard.cu) to
// weigh.
//
// A line that holds Inf or NaN, or is too near either end of the range, is rejected outright.
#include "kernels/common/copy.cuh"
#include "kernels/common/emulated_f32.cuh"
#include "kernels/common/entry.cuh"
#include "kernels/common/epilogue.cuh"
#include "kernels/passes/emulated_f32.h"
#include "kernels/passes/guard.cuh"

namespace
{

constexpr int warps = MM67_EMULATED_F32_WARPS, warp_cols = MM67_EMULATED_F32_WARP_COLS,
              group = MM67_EMULATED_F32_GROUP;
constexpr int top_exponent = 14, max_exponent = 75;       // of a scaled line; of a line, either way
constexpr float least_normal = 0x1p-14f, loss = 0x1p-34f; // of F16; of a line that goes below it
static_assert(group == MM67_GUARD_K_BLOCK, "the guard reads the high halves");

using Survey = mm67_emulated_f32_survey;

__device__ Survey empty_survey()
{
    return {0, ~0u, ~0u, 0};
}

__device__ Survey merge(const Survey &a, const Survey &b)
{
    return {max(a.largest, b.largest), min(a.least, b.least), min(a.least_nonzero, b.least_nonzero),
            a.norm + b.norm};
}

// A thread's way through its block's part of an operand, four neighbouring columns at a time. They
// lie in one line if `Rows` (the lines are rows), and else in four.
template <bool Rows>
struct Part {
    static constexpr int block_lines = Rows ? warps : warp_cols;
    static constexpr int step_k = Rows ? warp_cols : warps;

    const mm67_emulated_f32_operand &x;
    int64_t k, batch, first_line, line, first_k, end_k;
    int chunk;

    __device__ Part(const mm67_emulated_f32_operand &operand, int64_t depth) : x(operand), k(depth)
    {
        const uint32_t line_blocks = (x.lines + block_lines - 1) / block_lines;
        const uint32_t warp = threadIdx.x / 32, col = threadIdx.x % 32 * 4;
        first_line = int64_t(blockIdx.x % line_blocks) * block_lines;
        line = first_line + (Rows ? warp : col);
        chunk = blockIdx.x / line_blocks % x.chunks;
        batch = blockIdx.x / line_blocks / x.chunks;
        first_k = int64_t(chunk) * x.chunk_k + (Rows ? col : warp);
        end_k = line < x.lines ? min(int64_t(chunk + 1) * x.chunk_k, padded_k()) : 0;
    }

    __device__ int64_t padded_k() const
    {
        return (k + group - 1) / group * group;
    }

    // Zero outside the operand.
    __device__ float4 load(int64_t at) const
    {
        const int64_t cols = at >= min(k, end_k) ? 0 : Rows ? k - at : x.lines - line;
        const float *from = x.from + batch * x.batch_stride + (Rows ? line : at) * x.row_stride +
                            (Rows ? at : line) * x.col_stride;
        if (cols >= 4 && x.col_stride == 1 &&
            reinterpret_cast<uintptr_t>(from) % sizeof(float4) == 0)
            return *reinterpret_cast<const float4 *>(from);
        const auto element = [&](int i) { return i < cols ? from[i * x.col_stride] : 0; };
        return {element(0), element(1), element(2), element(3)};
    }

    // Calls use(k, its four values), with several loads in flight.
    template <typename Use>
    __device__ void each(Use use) const
    {
        constexpr int in_flight = 4;
        for (int64_t at = first_k; at < end_k; at += in_flight * step_k) {
            float4 loaded[in_flight];
#pragma unroll
            for (int i = 0; i < in_flight; i++)
                loaded[i] = load(at + i * step_k);
#pragma unroll
            for (int i = 0; i < in_flight; i++) {
                const float values[4] = {loaded[i].x, loaded[i].y, loaded[i].z, loaded[i].w};
                if (at + i * step_k < end_k)
                    use(at + i * step_k, values);
            }
        }
    }

    // The line of the thread's column i, counted through the batch.
    __device__ int64_t line_of(int i) const
    {
        return batch * x.lines + min(line + (Rows ? 0 : i), x.lines - 1);
    }

    // Merges the threads' surveys of each line, and stores the chunk's.
    __device__ void store(const Survey (&own)[4]) const
    {
        Survey *const to = x.surveys + chunk * x.batch * x.lines;
        if constexpr (Rows) {
            Survey all = merge(merge(own[0], own[1]), merge(own[2], own[3]));
            for (int distance = 16; distance > 0; distance /= 2)
                all = merge(all, {__shfl_xor_sync(~0u, all.largest, distance),
                                  __shfl_xor_sync(~0u, all.least, distance),
                                  __shfl_xor_sync(~0u, all.least_nonzero, distance),
                                  __shfl_xor_sync(~0u, all.norm, distance)});
            if (threadIdx.x % 32 == 0 && line < x.lines)
                to[line_of(0)] = all;
        } else {
            __shared__ Survey staged[warps][4][32];
            const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
#pragma unroll
            for (int i = 0; i < 4; i++)
                staged[warp][i][lane] = own[i];
            __syncthreads();
            if (warp >= 4 || line + warp >= x.lines)
                return;
            Survey all = staged[0][warp][lane];
            for (int other = 1; other < warps; other++)
                all = merge(all, staged[other][warp][lane]);
            to[line_of(warp)] = all;
        }
    }
};

__device__ Survey survey_of(const mm67_emulated_f32_operand &x, int64_t line)
{
    Survey all = empty_survey();
#pragma unroll 4
    for (int chunk = 0; chunk < x.chunks; chunk++)
        all = merge(all, x.surveys[chunk * x.batch * x.lines + line]);
    return all;
}

__device__ int exponent_of(uint32_t largest)
{
    return largest == 0 ? 0 : int(largest >> 23) - 127;
}

__device__ float two_to(int exponent)
{
    return __int_as_float((min(max(exponent, -126), 127) + 127) << 23);
}

__device__ float scale_of(const Survey &line)
{
    return two_to(top_exponent - exponent_of(line.largest));
}

template <bool Rows>
__device__ void survey(const Part<Rows> &part)
{
    Survey own[4] = {empty_survey(), empty_survey(), empty_survey(), empty_survey()};
    part.each([&](int64_t at, const float(&values)[4]) {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const uint32_t bits = __float_as_uint(values[i]) & 0x7fffffff;
            if (at + (Rows ? i : 0) < part.k)
                own[i] = merge(own[i], {bits, bits, bits - 1, __uint_as_float(bits)});
        }
    });
    part.store(own);
}

template <bool Rows>
__device__ void write_halves(const Part<Rows> &part)
{
    using Four = mm67::Vector<__half, 4>;
    const mm67_emulated_f32_operand &x = part.x;
    __shared__ float line_scales[Part<Rows>::block_lines];
    if (threadIdx.x < Part<Rows>::block_lines)
        line_scales[threadIdx.x] = scale_of(
            survey_of(x, part.batch * x.lines + min(part.first_line + threadIdx.x, x.lines - 1)));
    __syncthreads();
    float scales[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        scales[i] = line_scales[part.line - part.first_line + (Rows ? 0 : i)];
    const int64_t k_stride = Rows ? 1 : x.to_stride;
    uint16_t *const to = x.to + (Rows ? (part.batch * x.lines + part.line) * x.to_stride
                                      : part.batch * 2 * part.padded_k() * x.to_stride + part.line);

    part.each([&](int64_t at, const float(&values)[4]) {
        Four high, low;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const float scaled = values[i] * scales[i];
            high.at[i] = __float2half_rn(scaled);
            low.at[i] = __float2half_rn((scaled - __half2float(high.at[i])) * mm67::low_half_scale);
        }
        uint16_t *const first = to + (at + at / group * group) * k_stride;
        mm67::as<Four>(first) = high;
        mm67::as<Four>(first + group * k_stride) = low;
    });
}

// Describes a line to the guard, and writes the scale that undoes its own, times the caller's. A
// scaled sum of |a| |b| that matters lies between 2^-48 and 2^30 k, unless it is 0, and must stay
// normal when it is multiplied by alpha and its row's scale.
__device__ void describe(const mm67_emulated_f32_params &params, int side, int64_t index)
{
    const mm67_problem &p = params.guard.problem;
    const mm67_emulated_f32_operand &x = params.operands[side];
    const bool is_a = side == 0;
    const int64_t batch = p.batch > 1 ? index / x.lines : 0, line = index - batch * x.lines;
    const Survey all = survey_of(x, x.batch > 1 ? index : line);
    const mm67_operand &given = is_a ? p.row_scale : p.col_scale;
    const float factor =
        given.data ? mm67::load_element<float>(given, mm67::offset_of(given, batch, line, line))
                   : 1;
    const int exponent = exponent_of(all.largest);
    const float scale = factor * two_to(is_a ? exponent : exponent - 2 * top_exponent);
    x.scales[index] = scale;

    const float applied = fabsf(is_a ? scale * mm67::alpha_of<float>(p) : scale);
    const bool normal =
        fabsf(scale) >= 0x1p-126f &&
        (is_a ? applied >= 0x1p-78f && applied * float(p.k) <= 0x1p97f : applied <= 0x1p127f);
    const bool lossy =
        all.largest != 0 && __uint_as_float(all.least_nonzero + 1) * scale_of(all) < least_normal;
    mm67::describe_line(
        params.guard, side, batch, line, abs(exponent) <= max_exponent && (normal || factor == 0),
        {lossy ? loss : 0, all.norm * scale_of(all), __uint_as_float(all.least) * scale_of(all),
         __uint_as_float(all.largest) * scale_of(all), 0, int32_t(p.k), 0});
}

template <typename Pass>
__device__ void run(const mm67_emulated_f32_params &params, Pass pass)
{
    const mm67_emulated_f32_operand &x = params.operands[blockIdx.y];
    if (blockIdx.x >= x.blocks)
        return;
    if (x.lines_are_rows)
        pass(Part<true>(x, params.guard.problem.k));
    else
        pass(Part<false>(x, params.guard.problem.k));
}

} // namespace

MM67_KERNEL(mm67_emulated_f32_surveys, mm67_emulated_f32_params, warps * 32, 3)
{
    mm67::release_next_grid();
    mm67::wait_for_prior_grids();
    mm67::reset_guard(params.guard, blockIdx.y);
    run(params, [](const auto &part) { survey(part); });
}

MM67_KERNEL(mm67_emulated_f32_halves, mm67_emulated_f32_params, warps * 32, 3)
{
    mm67::release_next_grid();
    mm67::wait_for_prior_grids();
    const int64_t lines = params.guard.problem.batch * params.operands[blockIdx.y].lines;
    for (int64_t index = int64_t(blockIdx.x) * blockDim.x + threadIdx.x; index < lines;
         index += int64_t(gridDim.x) * blockDim.x)
        describe(params, blockIdx.y, index);
    run(params, [](const auto &part) { write_halves(part); });
}
