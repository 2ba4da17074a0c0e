// What EMULATED does before the guard: it surveys the lines, tries a sample of C's elements, and
// takes as many moduli as nearly all of those need to pass the guard quickly. Only speed and the
// normwise error rest on the sample. The bound rests on the guard, which sees every element.
#include "kernels/passes/emulated_f64.cuh"
#include "kernels/passes/guard.cuh"

namespace mm67
{

constexpr int samples = MM67_EMULATED_F64_SAMPLES,
              sample_threads = MM67_EMULATED_F64_SAMPLE_THREADS;
// Lines that are as rare as so many samples are recomputed sooner than a modulus is added for all.
constexpr int outvoted = 1;
// Likewise, this part of an element's terms should satisfy the guard. That also leaves a margin for
// the elements that are not sampled. It would not do for sums of fewer terms, which are often tiny.
constexpr int scanned_part = 16, least_scanned = 128, few_terms = 8;
// The squared error of a chain of k multiply-adds, over k times the sum of its squared terms. Each
// of those is weighted by the roundings that follow it, and the mean weight is 1. Our error may be
// no larger: the promised factor of two is left for the sample's own error.
constexpr float chain_error = 0.0875f * 0x1p-106f;

__device__ __forceinline__ mm67_survey from_lane(mm67_survey s, int distance)
{
    const auto get = [&](auto x) { return __shfl_xor_sync(~0u, x, distance); };
    return {get(s.largest), get(s.least_nonzero), get(s.first),
            get(s.end),     get(s.norm),          get(s.squares)};
}

__device__ __forceinline__ float warp_sum(float x)
{
    for (int distance = 16; distance > 0; distance /= 2)
        x += __shfl_xor_sync(~0u, x, distance);
    return x;
}

// The same in each thread of a block, and in every run.
__device__ float2 block_sums(float x, float y)
{
    __shared__ float2 of_warps[32];
    of_warps[threadIdx.x / 32] = {warp_sum(x), warp_sum(y)};
    __syncthreads();
    const float2 own = threadIdx.x % 32 < blockDim.x / 32 ? of_warps[threadIdx.x % 32] : float2{};
    return {warp_sum(own.x), warp_sum(own.y)};
}

// The grid's x counts chunks of k, and its z the sides.
template <int PARTS>
__device__ __forceinline__ void survey(const Emulation &e)
{
    using Own = Run<PARTS>;
    using Keys = Vector<uint32_t>;
    const Own run{};
    const mm67_emulated_f64_operand &x = e.operands[blockIdx.z];
    const mm67_guard_side &side = e.guard.sides[blockIdx.z];
    const int lines = side.count;
    const int end_k = run.line < lines ? min(int(blockIdx.x + 1) * e.chunk_k, e.padded_k) : 0;
    if (blockIdx.y == 0)
        reset_guard(e.guard, blockIdx.z);

    mm67_survey all = mm67_empty_survey();
#pragma unroll 1
    for (int k = blockIdx.x * e.chunk_k; k < end_k; k += MM67_EMULATED_F64_K_BLOCK) {
        double parts[Own::SIZE];
        uint32_t sizes[Own::SIZE];
        run.load(parts, x, 0, k, e.guard.problem.k);
#pragma unroll
        for (int i = 0; i < Own::SIZE; i++)
            sizes[i] = mm67_size_of(parts[i]);
        all = mm67_merge_surveys(all,
                                 mm67_survey_of(sizes, Own::SIZE, PARTS, k + run.lane, Own::LANES));
        const auto smaller = [&](int i) {
            return min(sizes[i * PARTS], sizes[i * PARTS + PARTS - 1]);
        };
#pragma unroll
        for (int first = 0; first < Own::ELEMENTS; first += 8) {
            Keys keys;
#pragma unroll
            for (int i = 0; i < 4; i++)
                keys.at[i] =
                    __byte_perm(smaller(first + 2 * i), smaller(first + 2 * i + 1), 0x7632);
            const int own = k + run.lane * Own::ELEMENTS + first;
            as<Keys>(x.keys + own / MM67_GUARD_K_BLOCK * side.k_block_stride +
                     run.line * side.line_stride + own % MM67_GUARD_K_BLOCK) = keys;
        }
    }
#pragma unroll 1
    for (int distance = 1; distance < Own::LANES; distance *= 2)
        all = mm67_merge_surveys(all, from_lane(all, distance));
    if (run.lane == 0 && run.line < lines)
        x.surveys[blockIdx.x * lines + run.line] = all;
}

__device__ __noinline__ mm67_survey survey_of(const Emulation &e, int side, int line)
{
    mm67_survey all = mm67_empty_survey();
#pragma unroll 4
    for (int chunk = 0; chunk < e.chunks; chunk++)
        all = mm67_merge_surveys(
            all, e.operands[side].surveys[chunk * e.guard.sides[side].count + line]);
    return all;
}

__device__ __forceinline__ mm67_scaling scaling_of(const Emulation &e, mm67_survey s, int moduli)
{
    return mm67_scaling_of(s, e.parts, e.reach[moduli], e.bound);
}

// Below `end`.
__device__ __forceinline__ int scattered(uint32_t index, uint32_t multiplier, int end)
{
    return __umulhi((index + 1) * multiplier, end);
}

// An element's smaller part, and the square of its magnitude.
__device__ __forceinline__ float2 measure(const Emulation &e, int side, int line, int k,
                                          uint32_t largest)
{
    const mm67_emulated_f64_operand &x = e.operands[side];
    const double *from = x.from + line * x.line_stride + k * x.k_stride;
    const float re = mm67_relative(mm67_size_of(from[0]), largest),
                im = mm67_relative(mm67_size_of(from[e.parts - 1]), largest);
    return {fminf(re, im), re * re + (e.parts - 1) * im * im};
}

// A block takes one element. Some lie on the diagonal, where triangular operands meet least.
__device__ __forceinline__ void sample(const Emulation &e)
{
    const mm67_problem &p = e.guard.problem;
    const bool on_diagonal = blockIdx.x % 4 == 0;
    const uint32_t down = 0xc13fa9a9, across = on_diagonal ? down : 0x91e10da5;
    const int row = scattered(blockIdx.x, down, p.m), col = scattered(blockIdx.x, across, p.n);
    const mm67_survey a = survey_of(e, 0, row), b = survey_of(e, 1, col);
    const int moduli = min(e.fewest + int(threadIdx.x % 32), e.most);
    const mm67_scaling of_a = scaling_of(e, a, moduli), of_b = scaling_of(e, b, moduli);

    const int overlap = mm67_guard_overlap(&of_a.measures, &of_b.measures);
    const int terms = min(overlap, max(int(p.k) / scanned_part, least_scanned));
    const int offset = scattered(blockIdx.x, 0x9e3779b9, overlap);
    float sum = 0, squares = 0;
#pragma unroll 4
    for (int i = threadIdx.x; i < terms; i += sample_threads) {
        const int k = max(a.first, b.first) + int((int64_t(i) * overlap + offset) / terms);
        const float2 x = measure(e, 0, row, k, a.largest), y = measure(e, 1, col, k, b.largest);
        sum += x.x * y.x;
        squares += x.y * y.y * (2 * (terms - i) - 1);
    }
    const float2 all = block_sums(sum, squares / max(terms, 1));

    const float losses = mm67_guard_losses_of(&e.guard, &of_a.measures, &of_b.measures, true);
    const float allowed = all.x * of_a.unit * of_b.unit * e.guard.certain * overlap / max(terms, 1);
    const uint32_t passes = __ballot_sync(~0u, losses <= allowed);
    const uint32_t passes_soon = __ballot_sync(
        ~0u, losses <= (on_diagonal || overlap >= few_terms ? allowed / scanned_part : 0));
    if (threadIdx.x > 0)
        return;
    mm67_emulated_f64_sample result = {
        passes_soon ? e.fewest + __ffs(passes_soon) - 1 : e.most + !passes, 0, 0, 0};
    if (all.y > 0 && !on_diagonal) { // both relative to the product of the lines' 2-norms
        const auto rounding = [](const mm67_scaling &x, const mm67_survey &s) {
            const float spacing = x.spacing / x.unit * 0x1p53f;
            return spacing * spacing / 12 / s.squares;
        };
        result.error = (rounding(of_a, a) + rounding(of_b, b)) * overlap / p.k;
        result.native_error =
            chain_error * 0x1p106f * p.k * all.y * overlap / terms / (a.squares * b.squares);
        if (passes)
            result.size = 2 * (mm67_field_of(a.largest) + mm67_field_of(b.largest)) +
                          ilogbf(a.squares * b.squares);
    }
    e.state->samples[blockIdx.x] = result;
}

// More than the most if the product is better done natively. For a block with a thread a sample.
// The errors are added up with all lines at one norm, and also as they count in the norm of C,
// where lines with outliers that meet small elements would otherwise go unnoticed.
__device__ __forceinline__ int choose_moduli(const Emulation &e)
{
    const mm67_emulated_f64_sample own = e.state->samples[threadIdx.x];
    __shared__ int largest;
    if (threadIdx.x == 0)
        largest = 0;
    const float2 errors = block_sums(own.error, own.native_error);
    atomicMax(&largest, own.size);
    const int hopeless = __syncthreads_count(own.moduli > e.most);
    const float weight = ldexpf(1, own.size - largest);
    const float2 weighted = block_sums(weight * own.error, weight * own.native_error);
    int moduli = hopeless > samples / e.rejected_share ? e.most + 1 : e.fewest;
    for (; moduli <= e.most; moduli++) {
        // Scales are powers of two, so only whole bits are sure to be gained.
        const float allowed = ldexpf(1, 2 * ilogbf(e.reach[moduli] / e.reach[e.fewest]));
        if (__syncthreads_count(own.moduli > moduli) <= hopeless + outvoted &&
            errors.x <= allowed * errors.y && weighted.x <= allowed * weighted.y)
            break;
    }
    return moduli;
}

// Each block makes the same choice. The grid's y counts the sides, and then one for the tables.
__device__ __forceinline__ void describe(const Emulation &e)
{
    const int moduli = choose_moduli(e), side = blockIdx.y,
              index = blockIdx.x * samples + threadIdx.x;
    if (moduli > e.most) {
        if (index == 0)
            give_up(e.guard);
    } else if (side == 2) {
        if (index <= moduli)
            mm67_prepare_modulus(&e.state->moduli, e.facts, moduli, index);
    } else if (index < e.guard.sides[side].count) {
        const mm67_scaling x = scaling_of(e, survey_of(e, side, index), moduli);
        e.operands[side].exponents[index] = x.exponent;
        describe_line(e.guard, side, 0, index, x.usable, x.measures);
    }
}

} // namespace mm67

MM67_EMULATED_F64_KERNELS(survey, MM67_EMULATED_F64_THREADS, 4)
MM67_EMULATED_F64_KERNEL(sample, sample, MM67_EMULATED_F64_SAMPLE_THREADS)
MM67_EMULATED_F64_KERNEL(describe, describe, MM67_EMULATED_F64_SAMPLES)
