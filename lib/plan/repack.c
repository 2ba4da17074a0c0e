#include "plan/repack.h"

#include "device/launch.h"
#include "kernels/passes/repack.h"

extern struct mm67_entry mm67_repack_entry;

/* Measured on an H100. */
static const double pass_microseconds = 2.0, bytes_per_microsecond = 2.7e6,
                    rows_per_microsecond = 1e4;

enum { CACHE_LINE = 128 }; /* bytes */

/* TMA's limit. */
static const int64_t max_stride_bytes = (INT64_C(1) << 40) - 1;

static struct mm67_input input_of(const struct mm67_problem *p, const struct mm67_operand *x,
                                  int64_t lines, int64_t line_stride, int64_t k_stride)
{
    return (struct mm67_input){.data = x->data,
                               .lines = lines,
                               .k = p->k,
                               .batch = x->batch_stride ? p->batch : 1,
                               .line_stride = line_stride,
                               .k_stride = k_stride,
                               .batch_stride = x->batch_stride,
                               .element_bytes = (int32_t)mm67_type_size(x->type)};
}

struct mm67_input mm67_input_a(const struct mm67_problem *p)
{
    return input_of(p, &p->a, p->m, p->a.row_stride, p->a.col_stride);
}

struct mm67_input mm67_input_b(const struct mm67_problem *p)
{
    return input_of(p, &p->b, p->n, p->b.col_stride, p->b.row_stride);
}

bool mm67_is_vector_stride(int64_t extent, int64_t stride, int32_t element_bytes)
{
    return extent == 1 || (stride > 0 && stride <= max_stride_bytes &&
                           stride * element_bytes <= max_stride_bytes &&
                           stride * element_bytes % MM67_REPACK_VECTOR == 0);
}

struct mm67_layout mm67_layout_of(const struct mm67_input *x, bool k_major_only)
{
    const bool along_k = x->k == 1 || x->k_stride == 1;
    const bool along_mn = !k_major_only && (x->lines == 1 || x->line_stride == 1);
    if ((uintptr_t)x->data % MM67_REPACK_VECTOR == 0 &&
        mm67_is_vector_stride(x->batch, x->batch_stride, x->element_bytes)) {
        if (along_k && mm67_is_vector_stride(x->lines, x->line_stride, x->element_bytes))
            return (struct mm67_layout){.mn_major = false};
        if (along_mn && mm67_is_vector_stride(x->k, x->k_stride, x->element_bytes))
            return (struct mm67_layout){.mn_major = true};
    }
    /* Copying rows is faster than transposing, unless they are so short that padding dominates. */
    return (struct mm67_layout){.mn_major = along_mn && x->lines >= MM67_REPACK_TILE,
                                .repacked = true};
}

/* No row crosses a line of the cache that it need not, which would cost L2 further requests. */
static int64_t padded_row(int64_t cols, int32_t element_bytes)
{
    int64_t unit = MM67_REPACK_VECTOR;
    while (unit < mm67_min(cols * element_bytes, CACHE_LINE))
        unit *= 2;
    return mm67_round_up(cols, unit / element_bytes);
}

static struct mm67_repack_copy copy_of(const struct mm67_input *x, bool mn_major)
{
    const int64_t cols = mn_major ? x->lines : x->k;
    return (struct mm67_repack_copy){.from = x->data,
                                     .batch = x->batch,
                                     .rows = mn_major ? x->k : x->lines,
                                     .cols = cols,
                                     .batch_stride = x->batch_stride,
                                     .row_stride = mn_major ? x->k_stride : x->line_stride,
                                     .col_stride = mn_major ? x->line_stride : x->k_stride,
                                     .to_stride = padded_row(cols, x->element_bytes),
                                     .element_bytes = x->element_bytes};
}

static uint64_t bytes_of(const struct mm67_repack_copy *c)
{
    return mm67_scratch_bytes(c->batch, c->rows, c->to_stride, c->element_bytes);
}

struct mm67_estimate mm67_repack_estimate(const struct mm67_problem *p, bool k_major_only)
{
    const struct mm67_input inputs[2] = {mm67_input_a(p), mm67_input_b(p)};
    struct mm67_estimate estimate = {0};
    double rows = 0;
    for (int i = 0; i < 2; i++) {
        const struct mm67_layout layout = mm67_layout_of(&inputs[i], k_major_only);
        if (!layout.repacked)
            continue;
        const struct mm67_repack_copy copy = copy_of(&inputs[i], layout.mn_major);
        estimate.workspace += bytes_of(&copy);
        rows += (double)copy.batch * (double)copy.rows;
        estimate.microseconds = pass_microseconds +
                                2 * (double)estimate.workspace / bytes_per_microsecond +
                                rows / rows_per_microsecond;
    }
    return estimate;
}

static int64_t blocks_for(const struct mm67_repack_copy *c)
{
    if (c->col_stride != 1)
        return c->batch * mm67_ceil_div(c->rows, MM67_REPACK_TILE) *
               mm67_ceil_div(c->cols, MM67_REPACK_TILE);
    return mm67_ceil_div((int64_t)bytes_of(c),
                         (int64_t)MM67_REPACK_DEPTH * MM67_REPACK_THREADS * MM67_REPACK_VECTOR);
}

/* `rows_are_rows`: the copy's rows are the operand's, and not its columns. */
static void point_at(struct mm67_operand *x, const struct mm67_repack_copy *c, bool rows_are_rows)
{
    const int64_t outer = c->rows > 1 ? c->to_stride : 0, inner = c->cols > 1;
    x->data = c->to;
    x->row_stride = rows_are_rows ? outer : inner;
    x->col_stride = rows_are_rows ? inner : outer;
    x->batch_stride = c->batch > 1 ? c->rows * c->to_stride : 0;
}

mm67_status mm67_repack_launch(const struct mm67_call *call, struct mm67_problem *p,
                               bool k_major_only, void *scratch)
{
    const struct mm67_input inputs[2] = {mm67_input_a(p), mm67_input_b(p)};
    struct mm67_repack_params params = {0};
    uint32_t count = 0;
    int64_t blocks = 0;
    for (int i = 0; i < 2; i++) {
        const struct mm67_layout layout = mm67_layout_of(&inputs[i], k_major_only);
        if (!layout.repacked)
            continue;
        struct mm67_repack_copy *copy = &params.copies[count++];
        *copy = copy_of(&inputs[i], layout.mn_major);
        copy->to = scratch;
        scratch = (char *)scratch + bytes_of(copy);
        blocks = mm67_max(blocks, blocks_for(copy));
        point_at(i == 0 ? &p->a : &p->b, copy, layout.mn_major == (i == 1));
    }
    if (count == 0)
        return MM67_OK;
    const struct mm67_geometry geometry = {.grid = {(uint32_t)mm67_min(blocks, INT32_MAX), count},
                                           .block = {MM67_REPACK_THREADS},
                                           .overlap = true};
    return mm67_launch(call, MM67_IF_CUDA(&mm67_repack_entry), &geometry, &params);
}
