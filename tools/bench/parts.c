#include "bench/parts.h"

#include <stdlib.h>
#include <string.h>

#include "bench/arithmetic.h"
#include "bench/routing.h"
#include "bench/scales.h"
#include "bench/util.h"

static void forget_plans(struct bench_parts *parts)
{
    while (parts->count > 0)
        bench_lt_forget(&parts->items[--parts->count].plan);
}

/* Rows that are added for block scales run into the next part, which then writes them again. */
static void add_part(struct bench_parts *parts, int64_t first_row, int64_t rows, int64_t matrix)
{
    if (parts->product->shape->features.scaled)
        rows = bench_blocks(rows, BENCH_SCALED_ROWS) * BENCH_SCALED_ROWS;
    parts->items = bench_resize(parts->items, (size_t)parts->count + 1, sizeof *parts->items);
    parts->items[parts->count++] =
        (struct bench_part){.first_row = first_row, .rows = rows, .matrix = matrix};
}

static void add_groups(struct bench_parts *parts, const struct bench_shape *s)
{
    int32_t *ends = bench_route(s);

    for (int64_t g = 0; g < s->batch; g++) {
        const int64_t start = bench_group_start(ends, g);
        if (ends[g] > start)
            add_part(parts, start, ends[g] - start, g);
    }
    free(ends);
}

/* cuBLASLt takes them only by columns, and without gaps. */
static bool copy_a_scales(struct bench_parts *parts)
{
    const struct bench_product *p = parts->product;
    const int64_t blocks = p->first.a_scale.cols;
    const int64_t most_rows = p->shape->m + (int64_t)parts->count * BENCH_SCALED_ROWS;
    bool ok = bench_reserve(p->rig, &parts->a_scales, (size_t)(most_rows * blocks) * sizeof(float));
    size_t used = 0;

    for (struct bench_part *part = parts->items; ok && part < parts->items + parts->count; part++) {
        const int64_t count = part->rows * blocks;
        part->a_scale = parts->a_scales.data + used;
        used += (size_t)count * sizeof(float);
        const mm67_matrix x =
            mm67_batched(mm67_col_major(part->a_scale, MM67_F32, part->rows, blocks), 1, count);
        ok = bench_scales_fill(p->rig, &x, 0, part->first_row, (size_t)count * sizeof(float), 1);
    }
    return ok;
}

static bool write_pointers(struct bench_parts *parts)
{
    const struct bench_product *p = parts->product;
    const size_t count = (size_t)parts->count, total = 3 * count * (size_t)p->sets;
    void **all = (void **)bench_resize(NULL, total, sizeof *all);

    for (int set = 0; set < p->sets; set++) {
        const struct bench_operands whole = bench_product_set(p, set);
        for (size_t i = 0; i < count; i++) {
            const struct bench_operands x = bench_part_operands(parts, (int)i, &whole);
            void **at = all + 3 * count * (size_t)set + i;
            at[0] = x.a.data;
            at[count] = x.b.data;
            at[2 * count] = x.c.data;
        }
    }
    const bool ok = bench_reserve(p->rig, &parts->pointers, total * sizeof *all) &&
                    bench_ok(mm67_copy(p->rig->ctx, parts->pointers.data, (void *)all,
                                       total * sizeof *all, p->rig->stream));
    free((void *)all);
    return ok;
}

bool bench_parts_make(struct bench_parts *parts, const struct bench_product *p)
{
    const struct bench_features *f = &p->shape->features;

    forget_plans(parts);
    parts->product = p;
    if (f->grouped)
        add_groups(parts, p->shape);
    else
        add_part(parts, 0, p->shape->m, 0);
    return (!f->gated || bench_reserve(p->rig, &parts->wide, 2 * p->c_step)) &&
           (!f->scaled || copy_a_scales(parts)) && (!f->grouped || write_pointers(parts));
}

void bench_parts_free(struct bench_parts *parts, const struct bench_rig *rig)
{
    forget_plans(parts);
    free(parts->items);
    mm67_free(rig->ctx, parts->wide.data);
    mm67_free(rig->ctx, parts->a_scales.data);
    mm67_free(rig->ctx, parts->pointers.data);
}

mm67_matrix bench_parts_sums(const struct bench_parts *parts, const struct bench_operands *x)
{
    if (!parts->product->shape->features.gated)
        return x->c;
    return mm67_batched(mm67_row_major(parts->wide.data, x->c.type, x->c.rows, x->b.cols),
                        x->c.batch, x->c.rows * x->b.cols);
}

static void keep_rows(mm67_matrix *x, const struct bench_part *part)
{
    x->data = (char *)x->data + (size_t)(part->first_row * x->row_stride) * mm67_type_size(x->type);
    x->rows = part->rows;
}

static void keep_matrix(mm67_matrix *x, const struct bench_part *part)
{
    x->data = (char *)x->data + (size_t)(part->matrix * x->batch_stride) * mm67_type_size(x->type);
    x->batch = 1;
}

struct bench_operands bench_part_operands(const struct bench_parts *parts, int index,
                                          const struct bench_operands *whole)
{
    const struct bench_features *f = &parts->product->shape->features;
    const struct bench_part *part = &parts->items[index];
    struct bench_operands x = *whole;

    x.c = bench_parts_sums(parts, whole);
    x.a_scale.data = part->a_scale;
    keep_rows(&x.a, part);
    keep_rows(&x.c, part);
    if (f->grouped)
        keep_matrix(&x.b, part);
    if (f->grouped && f->scaled)
        keep_matrix(&x.b_scale, part);
    return x;
}

bool bench_parts_call_grouped(const struct bench_parts *parts, void *handle,
                              const struct bench_operands *x)
{
    enum { OP_A, OP_B, M, N, K, LDA, LDB, ONE, ARRAYS };
    const struct bench_shape *s = parts->product->shape;
    const struct bench_arithmetic math = bench_arithmetic_of(s->type);
    const size_t count = (size_t)parts->count, size = s->output == MM67_F64 ? 8 : 4;
    const int in = bench_cuda_type(s->type->input), out = bench_cuda_type(s->output);
    void **pointers = (void **)(void *)parts->pointers.data + 3 * count * (size_t)x->set;
    int *arrays[ARRAYS];
    char *alpha = bench_resize(NULL, 2 * count, size), *beta = alpha + count * size;

    for (int array = 0; array < ARRAYS; array++)
        arrays[array] = bench_resize(NULL, count, sizeof(int));
    for (size_t i = 0; i < count; i++) {
        const int values[ARRAYS] = {[OP_A] = bench_cublas_operation(s->trans_a),
                                    [OP_B] = bench_cublas_operation(s->trans_b),
                                    [M] = (int)parts->items[i].rows,
                                    [N] = (int)s->n,
                                    [K] = (int)s->k,
                                    [LDA] = bench_leading(&x->a, s->trans_a),
                                    [LDB] = bench_leading(&x->b, s->trans_b),
                                    [ONE] = 1};
        for (int array = 0; array < ARRAYS; array++)
            arrays[array][i] = values[array];
        memcpy(alpha + i * size, math.one, size);
        memcpy(beta + i * size, math.zero, size);
    }
    const int status = bench_cublas.gemm_grouped(
        handle, arrays[OP_B], arrays[OP_A], arrays[N], arrays[M], arrays[K], alpha,
        pointers + count, in, arrays[LDB], pointers, in, arrays[LDA], beta, pointers + 2 * count,
        out, arrays[N], parts->count, arrays[ONE], math.compute);
    for (int array = 0; array < ARRAYS; array++)
        free(arrays[array]);
    free(alpha);
    return status == 0;
}
