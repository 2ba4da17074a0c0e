// EMULATED's way to residues and back (residues.h): from a panel of A or B to its planes, and from
// the planes of C to its elements. Each pass moves about 22 bytes for a double.
#include "kernels/passes/emulated_f64.cuh"
#include "kernels/passes/number.cuh"

namespace mm67
{

// ---- A and B ----

template <int PARTS>
__device__ __forceinline__ void store_residues(int8_t *to, int64_t plane_stride,
                                               const mm67_modulus &m,
                                               const mm67_digits (&digits)[MM67_EMULATED_F64_RUN])
{
    constexpr int elements = Run<PARTS>::ELEMENTS;
    uint32_t residues[PARTS][elements];
#pragma unroll
    for (int i = 0; i < elements; i++) {
        if constexpr (PARTS == 1)
            residues[0][i] = mm67_real_residue(&m, digits[i]);
        else
            mm67_complex_residues(&residues[0][i], &residues[1][i], &m, digits[2 * i],
                                  digits[2 * i + 1]);
    }
#pragma unroll
    for (int part = 0; part < PARTS; part++) {
        Vector<uint32_t, elements / 4> words;
        const uint32_t *r = residues[part];
#pragma unroll
        for (int i = 0; i < elements; i += 4)
            words.at[i / 4] = low_bytes(r[i], r[i + 1], r[i + 2], r[i + 3]);
        as<decltype(words)>(to + part * plane_stride) = words;
    }
}

// The grid's x counts k blocks.
template <int PARTS>
__device__ __forceinline__ void residues(const Emulation &e)
{
    const bool emulating = is_emulating(e);
    if (blockIdx.x == 0 && blockIdx.y == 0 && threadIdx.x < MM67_MOST_MODULI)
        e.state->gates[threadIdx.x] = emulating && int(threadIdx.x) < e.state->moduli.count;
    if (!emulating)
        return;
    const Run<PARTS> run{};
    const mm67_emulated_f64_operand &x = e.operands[e.side];
    const int k = blockIdx.x * MM67_EMULATED_F64_K_BLOCK;
    const bool inside = run.line < x.lines;
    double parts[MM67_EMULATED_F64_RUN];
    run.load(parts, x, x.first_line, k, inside ? e.guard.problem.k : 0);
    const int exponent = inside ? x.exponents[x.first_line + run.line] : 0;
    const mm67_moduli &moduli = shared_moduli(e);
    if (!inside)
        return;

    mm67_digits digits[MM67_EMULATED_F64_RUN];
#pragma unroll
    for (int i = 0; i < MM67_EMULATED_F64_RUN; i++)
        digits[i] = mm67_digits_of(
            mm67_scale_by(i % PARTS && x.conjugate ? -parts[i] : parts[i], exponent));
    int8_t *to = x.planes + int64_t(run.line) * e.padded_k + k + run.lane * run.ELEMENTS;
#pragma unroll 1
    for (int i = 0; i < moduli.count; i++, to += PARTS * x.plane_stride)
        store_residues<PARTS>(to, x.plane_stride, moduli.at[i], digits);
}

// ---- C ----

// A thread's word of each row of a plane. The grid's x counts columns, and its y rows.
struct Word {
    static constexpr int SLAB = MM67_EMULATED_F64_SLAB;
    const int slab = blockIdx.x * MM67_EMULATED_F64_COLS + threadIdx.x / (SLAB / 4) * SLAB;
    const int place = slab + threadIdx.x % 4 * 16 + threadIdx.x / 4 % 4 * 4;
    const int first_row = blockIdx.y * MM67_EMULATED_F64_ROWS;

    __device__ __forceinline__ int col(int byte) const
    {
        return slab + threadIdx.x / 4 % 4 * 16 + threadIdx.x % 4 * 2 + byte / 2 * 8 + byte % 2;
    }

    __device__ __forceinline__ int end_row(const Emulation &e) const
    {
        return col(0) < e.operands[1].lines
                   ? min(first_row + MM67_EMULATED_F64_ROWS, e.operands[0].lines)
                   : 0;
    }
};

// The grid's z counts planes.
__device__ __forceinline__ void reduce_sums(const Emulation &e)
{
    const int plane = e.first_plane + blockIdx.z;
    if (!e.state->gates[plane / e.parts])
        return;
    const Word word{};
    const mm67_modulus m = e.state->moduli.at[plane / e.parts];
    const int32_t *const from = e.sums + blockIdx.z * e.plane_stride;
#pragma unroll
    for (int i = 0; i < MM67_EMULATED_F64_ROWS; i++) {
        const int64_t row = word.first_row + i;
        const auto pair = [&](int byte) { return as<int2>(from + row * e.pitch + word.col(byte)); };
        if (row < word.end_row(e))
            as<uint32_t>(e.planes + plane * e.plane_stride + row * e.pitch + word.place) =
                sum_residues(m, pair(0), pair(2));
    }
}

template <int PARTS>
using Words = uint32_t[PARTS == 1 ? MM67_MOST_REAL_MODULI : MM67_MOST_MODULI][PARTS];

// Adds `factor` times a signed byte of the word, in one instruction.
__device__ __forceinline__ int add_byte(int sum, uint32_t word, int byte, int factor)
{
#if __CUDA_ARCH__ >= 610
    sum = __dp4a(int(word), int(uint32_t(factor & 0xff) << 8 * byte), sum);
#endif
    return sum;
}

// That part of the four sums, as integers.
template <int PARTS>
__device__ __forceinline__ void rebuild_part(double (&sums)[4], const mm67_moduli &moduli,
                                             const Words<PARTS> &words, int part)
{
    double limbs[4][MM67_LIMBS] = {};
#pragma unroll
    for (int i = 0; i < int(sizeof words / sizeof *words); i++) {
        if (i >= moduli.count)
            break;
#pragma unroll
        for (int byte = 0; byte < 4; byte++) {
            int residue = add_byte(MM67_RESIDUE_BIAS, words[i][0], byte, 1);
            if (PARTS == 2)
                residue = add_byte(residue, words[i][PARTS - 1], byte, 1 - 2 * part);
            mm67_weigh(limbs[byte], moduli.at[i].weights[part], residue);
        }
    }
#pragma unroll
    for (int byte = 0; byte < 4; byte++)
        sums[byte] = mm67_rebuild(&moduli, limbs[byte]);
}

// Bit i of `wanted` is for the word's byte i.
__device__ __forceinline__ void store(const mm67_problem &p, double (&sums)[1][4], int row, int col,
                                      uint32_t wanted)
{
    using Pair = Vector<double>;
    double *const to = address_of<double>(p.c, 0, row, col);
    if (wanted == 0xf && !MM67_IS_FUSED(&p) && p.c.col_stride == 1 &&
        reinterpret_cast<uintptr_t>(to) % sizeof(Pair) == 0) {
        Pair old[2] = {};
        if (p.beta != 0) {
            old[0] = as<Pair>(to);
            old[1] = as<Pair>(to + 8);
        }
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const double x = multiply(sums[0][i], p.alpha);
            old[i / 2].at[i % 2] = p.beta != 0 ? fma(p.beta, old[i / 2].at[i % 2], x) : x;
        }
        as<Pair>(to) = old[0];
        as<Pair>(to + 8) = old[1];
        return;
    }
#pragma unroll 1
    for (int i = 0; i < 4; i++) {
        if (wanted >> i & 1)
            finish_and_store(p, sums[0][0], 0, row, col + i / 2 * 8 + i % 2);
#pragma unroll
        for (int j = 0; j < 3; j++)
            sums[0][j] = sums[0][j + 1];
    }
}

__device__ __forceinline__ void store(const mm67_problem &p, double (&sums)[2][4], int row, int col,
                                      uint32_t wanted)
{
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (wanted >> i & 1)
            finish_and_store(p, double2{sums[0][i], sums[1][i]}, 0, row, col + i / 2 * 8 + i % 2);
}

// It leaves the rejected lines as they are, for recompute.cuh.
template <int PARTS>
__device__ __forceinline__ void rebuild(const Emulation &e)
{
    if (!is_emulating(e))
        return;
    const mm67_problem &p = e.guard.problem;
    const mm67_emulated_f64_operand &a = e.operands[0], &b = e.operands[1];
    const Word word{};
    int exponents[4];
    uint32_t cols = 0;
#pragma unroll
    for (int byte = 0; byte < 4; byte++) {
        const int col = b.first_line + min(word.col(byte), b.lines - 1);
        exponents[byte] = b.exponents[col];
        cols |= (word.col(byte) < b.lines && !e.guard.sides[1].lines[col].rejected) << byte;
    }
    const mm67_moduli &moduli = shared_moduli(e);

#pragma unroll 1
    for (int own = word.first_row; own < word.end_row(e); own++) {
        const int row = a.first_line + own, col = b.first_line + word.col(0);
        const int8_t *from = e.planes + own * e.pitch + word.place;
        Words<PARTS> words;
#pragma unroll
        for (int i = 0; i < int(sizeof words / sizeof **words); i++, from += e.plane_stride)
            words[i / PARTS][i % PARTS] =
                i / PARTS < moduli.count ? __ldcs(reinterpret_cast<const uint32_t *>(from)) : 0;
        const int exponent = a.exponents[row];
        uint32_t wanted = e.guard.sides[0].lines[row].rejected ? 0 : cols;

        double sums[PARTS][4];
#pragma unroll 1
        for (int part = 0; part < PARTS; part++) {
#pragma unroll
            for (int byte = 0; byte < 4; byte++)
                sums[0][byte] = sums[PARTS - 1][byte];
            rebuild_part<PARTS>(sums[PARTS - 1], moduli, words, part);
        }
#pragma unroll
        for (int byte = 0; byte < 4; byte++) {
#pragma unroll
            for (auto &part : sums)
                part[byte] = mm67_scale_by(part[byte], -exponent - exponents[byte]);
            if (!MM67_IS_STORED(p.structure[2], row, b.first_line + word.col(byte)))
                wanted &= ~(1u << byte);
        }
        store(p, sums, row, col, wanted);
    }
}

} // namespace mm67

MM67_EMULATED_F64_KERNELS(residues, MM67_EMULATED_F64_THREADS, 3)
MM67_EMULATED_F64_KERNEL(reduce_sums, reduce_sums, MM67_EMULATED_F64_THREADS)
MM67_EMULATED_F64_KERNEL(rebuild_f64, rebuild<1>, MM67_EMULATED_F64_THREADS, 3)
MM67_EMULATED_F64_KERNEL(rebuild_cf64, rebuild<2>, MM67_EMULATED_F64_THREADS, 2)
