#include "base/structure.h"
#include "kernels/passes/pack.h"
#include "kernels/passes/passes.h"

extern struct mm67_entry mm67_pack_8_entry, mm67_pack_16_entry, mm67_pack_f32_entry,
    mm67_pack_f64_entry, mm67_pack_cf32_entry, mm67_pack_cf64_entry;

struct mm67_pack_step mm67_pack_by_rows(const struct mm67_pack_step *pack)
{
    struct mm67_pack_step p = *pack;
    if (p.expansion || p.rows == 1 || (p.cols > 1 && p.to.col_stride < p.to.row_stride))
        return p;
    p.rows = pack->cols;
    p.cols = pack->rows;
    p.to = mm67_transposed_operand(p.to);
    p.from = mm67_transposed_operand(p.from);
    p.old = mm67_transposed_operand(p.old);
    p.from_structure = mm67_transposed_structure(p.from_structure);
    p.to_structure = mm67_transposed_structure(p.to_structure);
    return p;
}

/* The least power of two that reaches the extent, but no more than `most`. */
static int32_t bits_for(int64_t extent, int32_t most)
{
    int32_t bits = 0;
    while (bits < most && INT64_C(1) << bits < extent)
        bits++;
    return bits;
}

static bool is_read_down_columns(const struct mm67_operand *x, uint8_t structure)
{
    return structure & MM67_MIRRORED || (x->row_stride && x->row_stride < x->col_stride);
}

void mm67_bind_pack(struct mm67_launch *launch, const struct mm67_pack_step *pack)
{
    enum { BOX_BITS = 10, NARROW_BITS = 4, WIDE_BITS = 8 };
    _Static_assert(1 << BOX_BITS == MM67_PACK_THREADS * MM67_PACK_DEPTH, "a box fills a block");
    static const struct mm67_entry *const entries[2][17] = {
        {[1] = MM67_IF_CUDA(&mm67_pack_8_entry),
         [2] = MM67_IF_CUDA(&mm67_pack_16_entry),
         [4] = MM67_IF_CUDA(&mm67_pack_f32_entry),
         [8] = MM67_IF_CUDA(&mm67_pack_f64_entry)},
        {[8] = MM67_IF_CUDA(&mm67_pack_cf32_entry), [16] = MM67_IF_CUDA(&mm67_pack_cf64_entry)}};

    struct mm67_pack_params *params = mm67_params_of(launch);
    const struct mm67_pack_step *p = &params->pack;
    params->pack = mm67_pack_by_rows(pack);
    const bool narrow =
        is_read_down_columns(&p->from, p->from_structure) || is_read_down_columns(&p->old, 0);
    /* Few rows leave room for more columns. */
    const int32_t width =
        (int32_t)mm67_max(narrow ? NARROW_BITS : WIDE_BITS, BOX_BITS - bits_for(p->rows, BOX_BITS));
    params->col_bits = bits_for(p->cols, width);
    params->row_bits = bits_for(p->rows, BOX_BITS - params->col_bits);
    const int64_t cols = INT64_C(1) << params->col_bits, rows = INT64_C(1) << params->row_bits;
    const int64_t matrices = (INT64_C(1) << BOX_BITS) / cols / rows;
    launch->entry = entries[mm67_is_complex(p->to.type)][mm67_bytes_of(p->to.type)];
    launch->geometry = (struct mm67_geometry){
        .grid = {(uint32_t)mm67_ceil_div(p->cols, cols),
                 (uint32_t)mm67_min(mm67_ceil_div(p->rows, rows), MM67_MOST_GRID_YZ),
                 (uint32_t)mm67_min(mm67_ceil_div(p->batch, matrices), MM67_MOST_GRID_YZ)},
        .block = {MM67_PACK_THREADS},
        .overlap = true};
}
