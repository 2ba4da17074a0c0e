#include "base/packed.h"

#include "base/product.h"

/* Binary exponents. */
enum {
    F16_GREATEST = 14, /* so that rounding cannot overflow */
    F16_LEAST = -12,   /* of a scale whose two halves keep 13 bits */
    F16_LEAST_EXACT = -20,
    LEAST = -110,
    GREATEST = 48,
    E2M1_AS_BF16 = 126, /* see mm67_e2m1_bits */
    MXFP4_GREATEST = 3, /* with a scale of 2, the most that BF16 holds when it makes up for that */
};

static struct mm67_scale_format scales_of(const struct mm67_problem *p)
{
    struct mm67_scale_format scales;
    _Static_assert(sizeof scales == sizeof p->packing.scale_format, "one holds the other");
    memcpy(&scales, &p->packing.scale_format, sizeof scales);
    return scales;
}

/* Whether F32 sums have room for them. */
static bool is_moderate(struct mm67_scale_format s)
{
    return s.least >= LEAST && s.greatest <= GREATEST;
}

/* With weights that are 2^shift times too small. */
static bool fits(const struct mm67_problem *p, int shift)
{
    const struct mm67_scale_format s = scales_of(p);
    if (!is_moderate(s))
        return false;
    if (p->a.type == MM67_BF16)
        return s.least - shift >= LEAST - MM67_BF16_LEVEL_SHIFT;
    /* A whole multiple of an F16 loses nothing by being subnormal. */
    const bool whole = p->b.type == MM67_U4 && p->packing.zero_format == MM67_WHOLE_ZEROS;
    return s.greatest - shift <= F16_GREATEST &&
           ((whole && s.all_f16 && shift <= 0) ||
            s.least - shift >= (p->b.type == MM67_MXFP4 ? F16_LEAST_EXACT : F16_LEAST));
}

bool mm67_weights_fit(const struct mm67_problem *p)
{
    return fits(p, 0);
}

/* Of the decoded weights, which are 2^shift times too small. */
static int shift_of(const struct mm67_problem *p, bool wide)
{
    const int greatest = (int)scales_of(p).greatest;
    if (p->a.type == MM67_F16)
        return wide || p->b.type == MM67_MXFP4 ? greatest - F16_GREATEST : 0;
    return p->b.type == MM67_U4 ? MM67_BF16_LEVEL_SHIFT
                                : (int)mm67_max(greatest - MXFP4_GREATEST, 0);
}

bool mm67_decoding_of(struct mm67_decoding *decoding, const struct mm67_problem *p,
                      bool scales_sums)
{
    const struct mm67_scale_format s = scales_of(p);
    const bool is_f16 = p->a.type == MM67_F16, is_u4 = p->b.type == MM67_U4;
    const bool holds_scales = (is_f16 ? s.all_f16 : s.all_bf16) && fits(p, 0);
    const bool wide = p->packing.zero_format == MM67_ZEROS_AND_OFFSETS ||
                      (is_u4 && !holds_scales && !scales_sums);
    const int shift = shift_of(p, wide);
    *decoding = (struct mm67_decoding){
        (is_f16 ? MM67_DECODES_F16 : 0) | (is_u4 ? 0 : MM67_DECODES_MXFP4) |
            (p->packing.group < MM67_PACKED_K ? MM67_DECODES_SMALL_GROUPS : 0) |
            (wide ? MM67_DECODES_WIDE_SCALES : 0),
        ldexpf(1, (is_u4 || is_f16 ? 0 : E2M1_AS_BF16) - shift), ldexpf(1, shift),
        .has_offsets = p->packing.zero_format == MM67_ZEROS_AND_OFFSETS};
    for (int step = 0; step < MM67_PACKED_K / MM67_PACKED_STEP; step++)
        decoding->entry_at[step] =
            step * MM67_PACKED_STEP / p->packing.group * mm67_entry_bytes(&p->packing);
    return scales_sums && is_u4 && !wide ? is_moderate(s) : fits(p, shift);
}

double mm67_decoding_extra(const struct mm67_problem *p, bool scales_sums)
{
    struct mm67_decoding d;
    mm67_decoding_of(&d, p, scales_sums);
    const int extra = d.form & MM67_DECODES_MXFP4 ? (d.form & MM67_DECODES_F16 ? 12 : 5)
                      : d.form & MM67_DECODES_WIDE_SCALES
                          ? (d.form & MM67_DECODES_SMALL_GROUPS ? 15 : 6)
                          : (d.form & MM67_DECODES_SMALL_GROUPS ? 3 : 0);
    return extra + (scales_sums && d.form >= MM67_DECODES_WIDE_SCALES ? 4 : 0);
}

const char *mm67_decoding_refusal(const struct mm67_problem *p, bool scales_sums)
{
    struct mm67_decoding decoding;
    return mm67_decoding_of(&decoding, p, scales_sums)
               ? NULL
               : "needs scales that are finite, and within a range that A's type can hold";
}

void mm67_packed_move(struct mm67_problem *p, int64_t matrix, int64_t row, int64_t col)
{
    p->b.data = (char *)p->b.data + matrix * p->b.batch_stride +
                row / MM67_PACKED_K * mm67_k_block_bytes(&p->packing);
    p->packing.first_col += (int32_t)col;
}

bool mm67_only_rounds(const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    return !x->has_vectors && !p->device_alpha && !p->device_beta && p->beta == 0 &&
           p->activation ==
               (x->traits & MM67_GATED ? MM67_ACTIVATION_SILU : MM67_ACTIVATION_NONE) &&
           p->c.type == p->a.type && p->c.col_stride == 1 && !mm67_has_pointers(&p->c);
}

double mm67_packed_bytes(const struct mm67_problem *p)
{
    return (double)mm67_ceil_div(p->k, MM67_PACKED_K) * (double)p->n *
           (MM67_PACKED_CODE_BYTES + mm67_entries_bytes(&p->packing));
}

void mm67_load_weights(double *to, const struct mm67_problem *p, struct mm67_block from)
{
    for (int64_t row = from.first_row; row < from.first_row + from.rows; row++)
        for (int64_t col = from.first_col; col < from.first_col + from.cols; col++) {
            const struct mm67_packed_column column = mm67_packed_column_at(
                &p->b, &p->packing, from.first_batch, row / MM67_PACKED_K, col);
            *to++ = mm67_value_of(
                mm67_weight_at(p->b.type, &p->packing, column, (int)(row % MM67_PACKED_K)));
        }
}
