#include "base/product.h"

static struct mm67_input input_of(const struct mm67_problem *p, const struct mm67_operand *operand,
                                  int64_t lines, int64_t line_stride, int64_t k_stride)
{
    const int32_t size = mm67_bytes_of(operand->type);
    struct mm67_input x = {.data = operand->data,
                           .lines = lines,
                           .k = p->k,
                           .batch = operand->batch_stride ? p->batch : 1,
                           .line_stride = line_stride,
                           .k_stride = k_stride,
                           .batch_stride = operand->batch_stride,
                           .element_bytes = size,
                           .has_pointers = mm67_has_pointers(operand),
                           .offset = operand->offset};
    /* The axis that 16-byte loads can follow, or else that with the smaller stride. */
    const bool along_k = p->k == 1 || k_stride == 1, along_mn = lines == 1 || line_stride == 1;
    const bool k_is_nearer = k_stride != 0 && (line_stride == 0 || k_stride <= line_stride);
    x.mn_major = !(along_k && line_stride * size % MM67_ALIGNMENT == 0) &&
                 ((along_mn && k_stride * size % MM67_ALIGNMENT == 0) || !k_is_nearer);
    x.contiguous = x.mn_major ? along_mn : along_k;
    x.pitch = (x.mn_major ? k_stride : line_stride) * size;
    x.aligned = x.contiguous && !x.has_pointers && (uintptr_t)x.data % MM67_ALIGNMENT == 0 &&
                mm67_is_aligned_stride(x.mn_major ? p->k : lines, x.pitch, 1) &&
                mm67_is_aligned_stride(x.batch, x.batch_stride, size);
    if (MM67_IS_PACKED(operand->type)) { /* it needs no repacking */
        x.mn_major = false;
        x.contiguous = x.aligned = true;
    }
    const int64_t used = p->group_ends ? mm67_min(x.batch, p->m) : x.batch;
    x.bytes = (double)(used * lines) * (double)p->k * mm67_types[operand->type].bits / 8;
    return x;
}

static struct mm67_output output_of(const struct mm67_problem *p, const struct mm67_operand *c)
{
    const int32_t size = mm67_bytes_of(c->type);
    const bool by_columns = size == 2 && c->row_stride == 1 && c->col_stride > 1;
    return (struct mm67_output){
        .element_bytes = size,
        .by_columns = by_columns,
        .aligned = !mm67_has_pointers(c) && (uintptr_t)c->data % MM67_ALIGNMENT == 0 &&
                   (by_columns ? mm67_is_aligned_stride(mm67_c_cols(p), c->col_stride, size)
                               : mm67_is_aligned_stride(p->m, c->row_stride, size)) &&
                   mm67_is_aligned_stride(mm67_c_batch(p), c->batch_stride, size),
        .bytes = (double)mm67_c_elements(p) * size};
}

static bool lies_parallel(const struct mm67_operand *x, const struct mm67_operand *y)
{
    return !mm67_has_pointers(x) &&
           ((uintptr_t)x->data - (uintptr_t)y->data) % MM67_ALIGNMENT == 0 &&
           x->row_stride == y->row_stride && x->col_stride == y->col_stride &&
           x->batch_stride == y->batch_stride;
}

static uint32_t traits_of_output(const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    const bool unlike = p->addend.data && (p->addend.col_stride != p->c.col_stride ||
                                           (x->c.aligned && !output_of(p, &p->addend).aligned));
    return (mm67_has_pointers(&p->c) || mm67_has_pointers(&p->addend) ? MM67_OUTPUT_POINTERS : 0) |
           (unlike ? MM67_UNLIKE_ADDEND : 0) | (p->structure[MM67_C] ? MM67_C_TRIANGLE : 0) |
           (p->structure[MM67_A] ? MM67_COMPLEX_INPUTS : 0) |
           (MM67_IS_ONE_SIDED(p) && p->c.col_stride > 1 ? MM67_STRIDED_OUTPUT : 0) |
           (p->user.kernels ? MM67_USER_FUNCTION : 0);
}

void mm67_classify(struct mm67_product *x, const struct mm67_target *target)
{
    const struct mm67_problem *p = &x->problem;
    x->target = target;
    x->sms = mm67_sms_of(p, target);
    x->a = input_of(p, &p->a, p->m, p->a.row_stride, p->a.col_stride);
    x->a.aligned &= !(p->group_ends && x->a.mn_major); /* a group may start anywhere in a run */
    x->b = input_of(p, &p->b, p->n, p->b.col_stride, p->b.row_stride);
    x->c = output_of(p, &p->c);
    x->fused = MM67_IS_FUSED(p);
    x->has_vectors = p->row_scale.data || p->col_scale.data || p->bias.data;
    x->linear = MM67_IS_LINEAR(p) && !mm67_has_pointers(&p->c) &&
                (!p->addend.data || lies_parallel(&p->addend, &p->c));
    x->traits = (x->a.aligned && x->b.aligned ? 0 : MM67_UNALIGNED) |
                (x->a.mn_major || x->b.mn_major ? MM67_ONE_MN_MAJOR : 0) |
                (x->a.mn_major && x->b.mn_major ? MM67_BOTH_MN_MAJOR : 0) | (p->k ? 0 : MM67_NO_K) |
                (p->flags & MM67_FLAG_BATCH_INVARIANT ? MM67_INVARIANT : 0) |
                (x->a.has_pointers || x->b.has_pointers ? MM67_INPUT_POINTERS : 0) |
                (p->a_scale.data || p->b_scale.data ? MM67_BLOCK_SCALES : 0) |
                (p->flags & MM67_FLAG_GATED ? MM67_GATED : 0) | (p->group_ends ? MM67_GROUPED : 0) |
                traits_of_output(x);
}
