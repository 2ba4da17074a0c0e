/* From mm67_pack's arguments to the layout of base/packed.h, a column of a k block at a time. The
 * CPU and the GPU both run this, and give the same bytes. */
#ifndef MM67_KERNELS_PACKED_ENCODE_H
#define MM67_KERNELS_PACKED_ENCODE_H

#include "base/packed.h"

#ifdef __CUDACC__
#include "kernels/common/epilogue.cuh"
#else
#include "base/convert.h"
#include "base/launch.h"
#include "base/types.h"
#endif

/* What the weights turn out to be like. Each field is the greatest over all columns, and starts at
 * 0. */
enum {
    MM67_FOUND_CODE, /* if that is above 15 */
    MM67_FOUND_OFFSET,
    MM67_FOUND_NO_F16,
    MM67_FOUND_NO_BF16,
    MM67_FOUND_SMALL, /* 127 less the least of struct mm67_scale_format */
    MM67_FOUND_LARGE, /* 127 more than its greatest */
    MM67_FINDINGS
};

struct mm67_encode_params {
    struct mm67_operand codes, scale, zero; /* the last may be absent */
    struct mm67_operand packed;
    struct mm67_packing packing;
    int64_t k, n, batch;
    int32_t group;      /* rows for each of scale's and zero's, unless those have only one */
    uint32_t *findings; /* for the kernel */
};

MM67_KERNEL_FN float mm67_encode_read(const struct mm67_operand *x, int64_t matrix, int64_t row,
                                      int64_t col)
{
    const int64_t at = matrix * x->batch_stride + row * x->row_stride + col * x->col_stride;
    if (x->type == MM67_U8)
        return ((const uint8_t *)x->data)[at];
#ifdef __CUDACC__
    return x->type == MM67_F64 ? (float)((const double *)x->data)[at]
                               : mm67::load_element<float>(*x, at);
#else
    double value;
    mm67_load_doubles(&value, (const char *)x->data + at * mm67_bytes_of(x->type), x->type, 1, 1);
    return (float)value;
#endif
}

MM67_KERNEL_FN void mm67_encode_note(uint32_t *findings, int field, uint32_t value)
{
    findings[field] = value > findings[field] ? value : findings[field];
}

/* Both are the exponent fields of F32s. */
MM67_KERNEL_FN void mm67_encode_note_range(uint32_t *findings, uint32_t scale, uint32_t weight)
{
    mm67_encode_note(findings, MM67_FOUND_SMALL, scale < 254 ? 254 - scale : 0);
    mm67_encode_note(findings, MM67_FOUND_LARGE, weight < 254 ? weight : 254);
}

/* `used` has a bit for each code that occurs. A group whose weights are all 0 often has an extreme
 * scale, which is dropped, so that it does not widen the range. */
MM67_KERNEL_FN uint32_t mm67_encode_exponent(uint32_t exponent, uint32_t used, uint32_t *findings)
{
    if (!(used & 0xfefe) && exponent != 255)
        return 0;
    mm67_encode_note_range(findings, exponent, exponent + 2);
    return exponent;
}

MM67_KERNEL_FN void mm67_encode_entry(uint32_t entry[2], float scale, float zero, uint32_t used,
                                      uint32_t *findings)
{
    const float whole = fminf(fmaxf(rintf(zero), 0), MM67_PACKED_MOST_ZERO);
    const float greatest = fmaxf(fabsf(zero), fabsf(15 - zero)) * fabsf(scale);
    const uint32_t half = fabsf(scale) < 0x1.ffffp127f ? 0x80 : 0; /* never up to infinity */
    const uint32_t bits = isnan(scale) ? 0x7fc00000 : (mm67_bits_of_float(scale) + half) & ~0xffu;
    const uint32_t exponent = bits >> 23 & 0xff;
    entry[0] = entry[1] = 0;
    if (isfinite(greatest) &&
        (scale == 0 || (whole < 16 && zero == whole && used == 1u << (int)whole)))
        return;
    entry[0] = bits | (uint32_t)whole;
    const float unit = mm67_is_huge_scale(mm67_float_of_bits(bits)) ? 1 : scale;
    entry[1] = zero == whole ? 0 : mm67_bits_of_float((whole - zero) * unit);
    const uint32_t beyond_f16 = exponent < 103 ? 31 : exponent < 113 ? 126 - exponent : 13;
    mm67_encode_note(findings, MM67_FOUND_OFFSET, zero != whole);
    mm67_encode_note(findings, MM67_FOUND_NO_F16, (bits | 1u << 23) % (1u << beyond_f16) != 0);
    mm67_encode_note(findings, MM67_FOUND_NO_BF16, (bits & 0xffff) != 0);
    mm67_encode_note_range(findings, exponent, mm67_bits_of_float(greatest) >> 23 & 0xff);
}

/* Returns a bit for each code among the step's 32 rows. */
MM67_KERNEL_FN uint32_t mm67_encode_step(uint32_t words[16], const struct mm67_encode_params *job,
                                         const uint8_t *codes, int step, int64_t rows,
                                         uint32_t *findings)
{
    uint32_t used = 0;
    MM67_UNROLLED
    for (int row = step * MM67_PACKED_STEP; row < (step + 1) * MM67_PACKED_STEP; row++) {
        const uint32_t code = row < rows ? codes[row * job->codes.row_stride] : 0;
        mm67_encode_note(findings, MM67_FOUND_CODE, code);
        used |= (uint32_t)(row < rows) << code % 16;
        words[mm67_word_of(row)] |= mm67_placed_code(job->packed.type, code, mm67_pair_of(row))
                                    << mm67_half_of(row);
    }
    return used;
}

/* `col` may lie in the padding. */
MM67_KERNEL_FN void mm67_encode_column(const struct mm67_encode_params *job, int64_t matrix,
                                       int64_t k_block, int64_t col, uint32_t *findings)
{
    const struct mm67_packed_column to =
        mm67_packed_column_at(&job->packed, &job->packing, matrix, k_block, col);
    const int64_t first = k_block * MM67_PACKED_K, rows = col < job->n ? job->k - first : 0;
    const uint8_t *const codes = (const uint8_t *)job->codes.data +
                                 matrix * job->codes.batch_stride + first * job->codes.row_stride +
                                 (rows ? col : 0) * job->codes.col_stride;
    const bool is_u4 = job->packed.type == MM67_U4;
    const int entry_words = mm67_entry_bytes(&job->packing) / 4;
    uint32_t words[16] = {0}, used = 0, exponents = 0, *entries = to.entries;
    MM67_UNROLLED
    for (int step = 0; step < MM67_PACKED_K / MM67_PACKED_STEP; step++) {
        used |= mm67_encode_step(words, job, codes, step, rows, findings);
        if (is_u4 && ((step + 1) * MM67_PACKED_STEP & (job->packing.group - 1)))
            continue;
        const int64_t group = (first + (int64_t)step * MM67_PACKED_STEP) / job->group;
        const float scale = used ? mm67_encode_read(&job->scale, matrix, group, col) : 0;
        if (is_u4) {
            const float zero =
                used && job->zero.data ? mm67_encode_read(&job->zero, matrix, group, col) : 8;
            uint32_t entry[2];
            mm67_encode_entry(entry, scale, zero, used, findings);
            entries[entry_words - 1] = entry[1];
            entries[0] = entry[0];
            entries += entry_words;
        } else {
            exponents |= mm67_encode_exponent((uint32_t)scale, used, findings) << 8 * step;
        }
        used = 0;
    }
    if (!is_u4)
        *entries = exponents;
    MM67_UNROLLED
    for (int i = 0; i < 16; i++)
        to.codes[i] = words[i];
}

enum { MM67_ENCODE_THREADS = 128 };

#ifndef __CUDACC__
void mm67_bind_encode(struct mm67_launch *launch, const struct mm67_encode_params *job);
#endif

#endif
