/* The layout of 4-bit weights, for the host and the kernels alike.
 *
 * A matrix is a series of k blocks of 128 rows. A k block has 64 bytes of codes for each column,
 * and then each column's entries, which hold its scales and zeros. So any run of columns is
 * contiguous, and any two columns can meet in one lane, as gating needs. The columns are padded to
 * a multiple of 32 and k to whole blocks, with weights that are finite.
 *
 * A column's codes are 16 words in the order of the tensor cores' A fragment. Word 4t + j is for
 * lane t of a quad, and has the pairs of rows from 32j + 8i + 2t, for i from 0 to 3. The first of
 * each pair lies in its low half.
 *     u4     Pair i is at bit 4i of each half. An entry serves a group of rows: the top 24 bits of
 *            an F32 scale, above a whole zero. If some zero is no such number, a second word has
 *            the F32 offset in (code - whole zero) * scale + offset; but see mm67_is_huge_scale.
 *     mxfp4  The bits lie where few shifts bring them to those of a BF16; see mm67_e2m1_bits. The
 *            one entry has four exponents, each for 32 rows.
 *
 * The operand's batch_stride counts bytes, and its other strides are unused. */
#ifndef MM67_BASE_PACKED_H
#define MM67_BASE_PACKED_H

#include "base/bits.h"
#include "base/problem.h"
#include "base/types.h"

#include <math.h>

enum {
    MM67_PACKED_K = 128,
    MM67_PACKED_STEP = 32, /* rows in a word of each lane, and in the smallest group */
    MM67_PACKED_CODE_BYTES = MM67_PACKED_K / 2,
    MM67_PACKED_COLS = 32,
    MM67_PACKED_MOST_ZERO = 127, /* BF16 holds 128 more than that */
};

/* For a row of the kernel table. */
enum {
    MM67_PACKED_A_TYPES = MM67_TYPE_BIT(MM67_F16) | MM67_TYPE_BIT(MM67_BF16),
    MM67_PACKED_B_TYPES = MM67_TYPE_BIT(MM67_U4) | MM67_TYPE_BIT(MM67_MXFP4),
};

/* mm67_packing.zero_format */
enum { MM67_WHOLE_ZEROS, MM67_ZEROS_AND_OFFSETS };

/* What mm67_packing.scale_format holds. Groups whose weights are all 0 do not count. */
struct mm67_scale_format {
    /* Binary exponents: of the least scale, and of the greatest weight that a code could give. They
     * stop at -127 and 127, and the latter also stands for what is not finite. */
    int8_t least, greatest;
    bool all_f16, all_bf16; /* that type holds each scale exactly; only for u4 */
};

MM67_KERNEL_FN int32_t mm67_entry_bytes(const struct mm67_packing *packing)
{
    return packing->zero_format == MM67_ZEROS_AND_OFFSETS ? 8 : 4;
}

/* Of a column in a k block. For mxfp4, `group` is the whole block. */
MM67_KERNEL_FN int32_t mm67_entries_bytes(const struct mm67_packing *packing)
{
    return mm67_entry_bytes(packing) * (packing->group == 32 ? 4 : packing->group == 64 ? 2 : 1);
}

MM67_KERNEL_FN int64_t mm67_k_block_bytes(const struct mm67_packing *packing)
{
    return packing->cols * (MM67_PACKED_CODE_BYTES + mm67_entries_bytes(packing));
}

/* Where a column of a problem's B has its codes and its entries in one k block. */
struct mm67_packed_column {
    uint32_t *codes, *entries;
};

MM67_KERNEL_FN struct mm67_packed_column mm67_packed_column_at(const struct mm67_operand *b,
                                                               const struct mm67_packing *packing,
                                                               int64_t matrix, int64_t k_block,
                                                               int64_t col)
{
    char *const block =
        (char *)b->data + matrix * b->batch_stride + k_block * mm67_k_block_bytes(packing);
    col += packing->first_col;
    const struct mm67_packed_column column = {(uint32_t *)(block + col * MM67_PACKED_CODE_BYTES),
                                              (uint32_t *)(block +
                                                           packing->cols * MM67_PACKED_CODE_BYTES +
                                                           col * mm67_entries_bytes(packing))};
    return column;
}

/* ---- One weight ---- */

/* Of a row of a k block: its word, its pair there, and the shift to its half. */
MM67_KERNEL_FN int mm67_word_of(int row)
{
    return row % 8 / 2 * 4 + row / MM67_PACKED_STEP;
}

MM67_KERNEL_FN int mm67_pair_of(int row)
{
    return row % MM67_PACKED_STEP / 8;
}

MM67_KERNEL_FN int mm67_half_of(int row)
{
    return row % 2 * 16;
}

/* A pair of E2M1 codes as BF16s, which are 2^126 times too small. */
MM67_KERNEL_FN uint32_t mm67_e2m1_bits(uint32_t word, int pair)
{
    return pair < 3
               ? word << 3 * pair & 0x81c081c0
               : (word << 1 & 0x80008000) | (word >> 3 & 0x01800180) | (word >> 7 & 0x00400040);
}

/* A code's bits in the low half of its word. */
MM67_KERNEL_FN uint32_t mm67_placed_code(mm67_type format, uint32_t code, int pair)
{
    if (format == MM67_U4)
        return code << 4 * pair;
    return pair < 3 ? ((code & 8) << 12 | (code & 7) << 6) >> 3 * pair
                    : (code & 8) << 11 | (code & 6) << 9 | (code & 1) << 13;
}

/* Beside a scale of 2^64 or more, the offset is added to the level instead, so that it cannot
 * overflow. Only the CPU and packed_general take such weights. */
MM67_KERNEL_FN bool mm67_is_huge_scale(float scale)
{
    return fabsf(scale) >= 0x1p64f;
}

/* A weight is level * scale + offset, unless its scale is huge. */
struct mm67_weight {
    float level, scale, offset;
};

MM67_KERNEL_FN struct mm67_weight mm67_weight_at(mm67_type format,
                                                 const struct mm67_packing *packing,
                                                 struct mm67_packed_column column, int row)
{
    const uint32_t word = column.codes[mm67_word_of(row)] >> mm67_half_of(row);
    const int group = row >> (packing->group == 32 ? 5 : packing->group == 64 ? 6 : 7);
    const uint32_t *const entry = column.entries + group * (mm67_entry_bytes(packing) / 4);
    struct mm67_weight w = {0, 0, 0};
    if (format == MM67_U4) {
        w.level = (float)((int)(word >> 4 * mm67_pair_of(row) & 15) - (int)(*entry & 0xff));
        w.scale = mm67_float_of_bits(*entry & ~0xffu);
        w.offset =
            packing->zero_format == MM67_ZEROS_AND_OFFSETS ? mm67_float_of_bits(entry[1]) : 0;
    } else {
        const uint32_t exponent = *entry >> row / MM67_PACKED_STEP * 8 & 0xff;
        w.level = mm67_float_of_bits(mm67_e2m1_bits(word, mm67_pair_of(row)) << 16) * 0x1p126f;
        w.scale = mm67_float_of_bits(exponent << 23 | (uint32_t)(exponent % 255 == 0) << 22);
    }
    return w;
}

MM67_KERNEL_FN double mm67_value_of(struct mm67_weight w)
{
    return mm67_is_huge_scale(w.scale) ? ((double)w.level + w.offset) * w.scale
                                       : (double)w.level * w.scale + w.offset;
}

/* ---- Decoding to A's type, for the tensor cores ---- */

/* Which of the loops of kernels/common/decode.cuh serves, and with what range. */
struct mm67_decoding {
    int32_t form;
    /* Powers of 2. The first multiplies scales, so that the type holds the weights, and the second
     * multiplies the sums. */
    float into_range, back;
    int32_t has_offsets;
    int32_t entry_at[MM67_PACKED_K / MM67_PACKED_STEP]; /* in bytes, for each step of a k block */
};

enum { MM67_BF16_LEVEL_SHIFT = 6 };

/* The bits of a form. */
enum {
    MM67_DECODES_F16 = 1,
    MM67_DECODES_SMALL_GROUPS = 2,
    MM67_DECODES_WIDE_SCALES = 4, /* with offsets, or with more bits than A's type has */
    MM67_DECODES_MXFP4 = 8,       /* with neither of the last two */
    MM67_DECODING_FORMS = 10,
};

#ifndef __CUDACC__
/* False if no such range holds the weights. A kernel that `scales_sums` multiplies by the levels
 * alone in those forms of u4 that are not wide, which then serve all but offsets. */
bool mm67_decoding_of(struct mm67_decoding *decoding, const struct mm67_problem *p,
                      bool scales_sums);

/* The instructions that a form takes for a word of codes, beyond those of the plainest. */
double mm67_decoding_extra(const struct mm67_problem *p, bool scales_sums);

/* For a family whose kernels decode so. */
const char *mm67_decoding_refusal(const struct mm67_problem *p, bool scales_sums);

/* Whether A's type holds them as they are. */
bool mm67_weights_fit(const struct mm67_problem *p);

/* Makes the problem's B start at that matrix, row and column. The row is a multiple of
 * MM67_PACKED_K. */
void mm67_packed_move(struct mm67_problem *p, int64_t matrix, int64_t row, int64_t col);

/* Whether C has A's type and contiguous rows, and nothing applies to the sums but the host's alpha
 * and, if it is gated, SiLU. */
struct mm67_product;
bool mm67_only_rounds(const struct mm67_product *x);

/* Of one matrix of the problem's B. */
double mm67_packed_bytes(const struct mm67_problem *p);

/* A block of B, by rows. */
struct mm67_block;
void mm67_load_weights(double *to, const struct mm67_problem *p, struct mm67_block from);
#endif

#endif
