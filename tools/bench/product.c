#include "bench/product.h"

#include <math.h>
#include <stdlib.h>

#include "bench/routing.h"
#include "bench/scales.h"
#include "bench/util.h"
#include "bench/verdict.h"
#include "bench/weights.h"
#include "cli.h"

enum {
    /* L2 keeps lines that were prefetched while those with a streaming policy pass through it, so a
     * few times its size is not enough. */
    ROTATION_BYTES = 2000 * 1000 * 1000,
    CPU_ROTATION_BYTES = 200 * 1000 * 1000,
    MAX_SETS = 4096,
    MAX_PACKED_SETS = 256, /* each takes a call to pack */
    ALIGNMENT = 256,
};

static mm67_matrix view(void *data, mm67_type type, int64_t rows, int64_t cols, int64_t batch,
                        bool transposed)
{
    mm67_matrix matrix = transposed ? mm67_col_major(data, type, rows, cols)
                                    : mm67_row_major(data, type, rows, cols);
    return mm67_batched(matrix, batch, rows * cols);
}

void bench_operands_shape(struct bench_operands *x, const struct bench_shape *s)
{
    x->a = view(x->a.data, s->type->input, s->m, s->k, bench_batch_of_c(s), s->trans_a);
    x->b = view(x->b.data, s->type->input, s->k, s->n, s->batch, s->trans_b);
    x->c = view(x->c.data, s->output, s->m, bench_cols_of_c(s), bench_batch_of_c(s), false);
    if (s->features.scaled) {
        void *a_scale = x->a_scale.data, *b_scale = x->b_scale.data;
        x->a_scale = bench_a_scale_view(s);
        x->b_scale = bench_b_scale_view(s);
        x->a_scale.data = a_scale;
        x->b_scale.data = b_scale;
    }
    if (bench_is_rank_k(s))
        x->b = mm67_transposed(x->a);
    if (s->operation == BENCH_TRSM)
        x->c = x->b;
}

static size_t padded(int64_t count, mm67_type type)
{
    return ((size_t)count * mm67_type_size(type) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static size_t padded_bytes(const mm67_matrix *x)
{
    return padded(x->rows * x->cols * x->batch, x->type);
}

/* With room for so many more rows. */
static size_t step_of(const mm67_matrix *x, int64_t spare_rows)
{
    return padded(x->batch * x->batch_stride + spare_rows * x->cols, x->type);
}

/* Gating multiplies two sums, which F16 could not hold unless the weights were small. */
static bool has_shrunk_b(const struct bench_shape *s)
{
    return s->features.gated && mm67_type_size(s->type->input) > 1 && s->data[1] == BENCH_NORMAL;
}

static double size_of_terms(const struct bench_shape *s)
{
    return has_shrunk_b(s) || s->features.scaled || s->features.packed ? BENCH_WEIGHT_SIZE : 1;
}

double bench_vector_element(const struct bench_product *p, const mm67_matrix *vector, int64_t index)
{
    uint64_t state = (uint64_t)index * 2 + (vector == &p->col_scale);
    double x = bench_normal_random(&state), stored;

    x = vector == &p->bias ? x * sqrt((double)p->shape->k) * size_of_terms(p->shape) : 1 + x / 8;
    mm67_convert(&stored, vector->type, &x, MM67_F64, 1);
    mm67_convert(&x, MM67_F64, &stored, vector->type, 1);
    return x;
}

/* Puts a vector, if it has a shape, at *at, and moves *at past it. */
static bool upload_vector(const struct bench_product *p, mm67_matrix *vector, char **at)
{
    size_t count = (size_t)(vector->rows * vector->cols), size = mm67_type_size(vector->type);

    if (count == 0)
        return true;
    char *stored = bench_resize(NULL, count, size);
    for (size_t i = 0; i < count; i++) {
        double x = bench_vector_element(p, vector, (int64_t)i);
        mm67_convert(stored + i * size, vector->type, &x, MM67_F64, 1);
    }
    vector->data = *at;
    *at += padded_bytes(vector);
    bool ok = bench_ok(mm67_copy(p->rig->ctx, vector->data, stored, count * size, p->rig->stream));
    free(stored);
    return ok;
}

/* Returns the bytes that the epilogue's vectors take. */
static size_t shape_vectors(struct bench_product *p)
{
    mm67_matrix row = mm67_row_major(NULL, p->shape->output, 1, p->shape->n);
    mm67_matrix column = mm67_row_major(NULL, p->shape->output, p->shape->m, 1);

    if (p->epilogue.scales) {
        p->row_scale = column;
        p->col_scale = row;
    }
    if (p->epilogue.bias != BENCH_BIAS_NONE)
        p->bias = p->epilogue.bias == BENCH_BIAS_ROW ? row : column;
    return padded_bytes(&p->row_scale) + padded_bytes(&p->col_scale) + padded_bytes(&p->bias);
}

/* The same in every matrix of every set. */
static bool write_diagonals(const struct bench_product *p)
{
    const mm67_matrix *a = &p->first.a;
    const size_t size = mm67_type_size(a->type);
    char *stored = bench_resize(NULL, (size_t)a->rows, size);
    mm67_matrix from = mm67_batched(mm67_row_major(stored, a->type, a->batch, a->rows), p->sets, 0);
    mm67_matrix to = from;

    for (int64_t i = 0; i < a->rows; i++) {
        const double x = bench_solve_diagonal(p->shape, i);
        mm67_convert(stored + (size_t)i * size, a->type, &x, MM67_F64, 1);
    }
    from.row_stride = 0;
    to.data = a->data;
    to.row_stride = a->batch_stride;
    to.col_stride = a->rows + 1;
    to.batch_stride = (int64_t)(p->a_step / size);
    bool ok = bench_ok(mm67_copy_matrix(p->rig->ctx, &to, &from, p->rig->stream));
    free(stored);
    return ok;
}

static size_t pointer_count(const struct bench_product *p)
{
    return p->shape->pointers ? 3 * (size_t)p->shape->batch : 0;
}

static bool write_pointers(const struct bench_product *p)
{
    const size_t count = pointer_count(p) * (size_t)p->sets;
    void **all = (void **)bench_resize(NULL, count, sizeof *all), **next = all;

    for (int set = 0; set < p->sets; set++) {
        const struct bench_operands x = bench_product_set(p, set);
        const mm67_matrix *const matrices[] = {&x.a, &x.b, &x.c};
        for (size_t i = 0; i < CLI_COUNT(matrices); i++) {
            const size_t step =
                (size_t)matrices[i]->batch_stride * mm67_type_size(matrices[i]->type);
            for (size_t batch = 0; batch < (size_t)p->shape->batch; batch++)
                *next++ = (char *)matrices[i]->data + batch * step;
        }
    }
    bool ok = bench_ok(mm67_copy(p->rig->ctx, (void *)p->first.pointers, (void *)all,
                                 count * sizeof *all, p->rig->stream));
    free((void *)all);
    return ok;
}

/* Enough that libmm67 alone reads ROTATION_BYTES, unless they would fill half of the device. */
static size_t count_sets(const struct bench_product *p, size_t set_bytes)
{
    const struct bench_features *f = &p->shape->features;
    const double read = f->grouped || f->packed ? bench_bytes(p->shape) : (double)set_bytes;
    const double room = fmax(1, (double)p->rig->info.memory_bytes / 2 / (double)set_bytes);
    const double sets = fmin(ceil(ROTATION_BYTES / read), f->packed ? MAX_PACKED_SETS : MAX_SETS);

    return (size_t)fmin(sets, p->rig->gpu ? room : ceil(CPU_ROTATION_BYTES / (double)set_bytes));
}

/* Returns *at, and moves it on. */
static void *take(char **at, size_t bytes)
{
    *at += bytes;
    return bytes ? *at - bytes : NULL;
}

/* Sets the steps and addresses, and returns the rest of the arena: NULL after a failure. */
static char *lay_out(struct bench_product *p, struct bench_rig *rig)
{
    const struct bench_shape *s = p->shape;
    struct bench_operands *x = &p->first;
    const bool own_b = !bench_is_rank_k(s), own_c = s->operation != BENCH_TRSM;
    const int64_t spare_rows = s->features.scaled ? BENCH_SCALED_ROWS - 1 : 0;

    bench_operands_shape(x, s);
    p->a_step = step_of(&x->a, spare_rows);
    p->b_step = step_of(&x->b, 0);
    p->c_step = step_of(&x->c, spare_rows);
    p->a_scale_step = step_of(&x->a_scale, 0);
    p->b_scale_step = step_of(&x->b_scale, 0);

    const size_t set_bytes =
        p->a_step + own_b * p->b_step + own_c * p->c_step + p->a_scale_step + p->b_scale_step;
    const size_t sets = count_sets(p, set_bytes);
    const size_t ends = s->features.grouped ? padded(s->batch, MM67_I32) : 0;
    const size_t pointers = padded((int64_t)(sets * pointer_count(p)), MM67_F64);

    p->sets = (int)sets;
    if (!bench_reserve(rig, &rig->arena, sets * set_bytes + ends + pointers + shape_vectors(p)))
        return NULL;
    char *at = rig->arena.data;
    x->a.data = take(&at, sets * p->a_step);
    x->b.data = own_b ? take(&at, sets * p->b_step) : x->a.data;
    x->c.data = own_c ? take(&at, sets * p->c_step) : x->b.data;
    x->a_scale.data = take(&at, sets * p->a_scale_step);
    x->b_scale.data = take(&at, sets * p->b_scale_step);
    x->group_ends = take(&at, ends);
    x->pointers = (void **)take(&at, pointers);
    return at;
}

static bool make_b(struct bench_product *p, struct bench_rig *rig)
{
    const struct bench_shape *s = p->shape;
    struct bench_input *input = &p->inputs[1];

    if (!s->features.packed)
        return bench_input_make(input, &p->first.b, 1, s->data[1]) &&
               (!has_shrunk_b(s) || bench_input_shrink(input));
    if (!bench_weights_make(input, rig, s, p->sets))
        return false;
    p->first.packed = rig->packed[0];
    return true;
}

static bool fill_inputs(struct bench_product *p, struct bench_rig *rig)
{
    const struct bench_shape *s = p->shape;
    const struct bench_operands *x = &p->first;
    int32_t *ends = s->features.grouped ? bench_route(s) : NULL;
    bool ok = bench_input_make(&p->inputs[0], &x->a, 0, s->data[0]) &&
              bench_input_fill(&p->inputs[0], rig, x->a.data, p->a_step, p->sets);

    if (ok && !bench_is_rank_k(s))
        ok = make_b(p, rig) && bench_input_fill(&p->inputs[1], rig, x->b.data, p->b_step, p->sets);
    if (ok && s->features.scaled)
        ok = bench_scales_fill(rig, &x->a_scale, 0, 0, p->a_scale_step, p->sets) &&
             bench_scales_fill(rig, &x->b_scale, 1, 0, p->b_scale_step, p->sets);
    if (ok && ends)
        ok = bench_ok(
            mm67_copy(rig->ctx, x->group_ends, ends, (size_t)s->batch * sizeof *ends, rig->stream));
    if (ok)
        bench_take_samples(p, ends);
    bench_input_free(&p->inputs[0]);
    bench_input_free(&p->inputs[1]);
    free(ends);
    return ok;
}

/* Of one set, but for the scales. */
static double least_memory(const struct bench_shape *s)
{
    struct bench_shape dense = *s;

    dense.features = (struct bench_features){0};
    dense.m = s->features.grouped ? bench_blocks(s->m, s->batch) : s->m;
    return bench_bytes(&dense);
}

bool bench_product_make(struct bench_product *p, struct bench_rig *rig, const struct bench_shape *s,
                        const struct bench_epilogue *epilogue)
{
    if (least_memory(s) > (double)rig->info.memory_bytes) {
        cli_note("the operands take %.3g GB, but the device has %.3g GB", least_memory(s) / 1e9,
                 (double)rig->info.memory_bytes / 1e9);
        return false;
    }
    bench_rig_free_weights(rig);
    *p = (struct bench_product){.rig = rig, .shape = s, .epilogue = *epilogue};
    if (s->features.gated && epilogue->activation == MM67_ACTIVATION_NONE)
        p->epilogue.activation = MM67_ACTIVATION_SILU;

    char *vectors = lay_out(p, rig);
    return vectors && upload_vector(p, &p->row_scale, &vectors) &&
           upload_vector(p, &p->col_scale, &vectors) && upload_vector(p, &p->bias, &vectors) &&
           fill_inputs(p, rig) && (s->operation != BENCH_TRSM || write_diagonals(p)) &&
           (!s->pointers || write_pointers(p));
}

bool bench_product_reset(const struct bench_product *p)
{
    if (p->shape->operation == BENCH_TRSM)
        return bench_input_fill(&p->inputs[1], p->rig, p->first.b.data, p->b_step, p->sets);
    return bench_poison(p->rig, p->first.c.data, p->c_step);
}

struct bench_operands bench_product_set(const struct bench_product *p, int set)
{
    struct bench_operands x = p->first;

    if (set == 0) /* so a product without operands has a first set too */
        return x;
    x.a.data = (char *)x.a.data + (size_t)set * p->a_step;
    x.b.data = (char *)x.b.data + (size_t)set * p->b_step;
    x.c.data = (char *)x.c.data + (size_t)set * p->c_step;
    x.set = set;
    if (x.a_scale.data) {
        x.a_scale.data = (char *)x.a_scale.data + (size_t)set * p->a_scale_step;
        x.b_scale.data = (char *)x.b_scale.data + (size_t)set * p->b_scale_step;
    }
    if (x.packed.data)
        x.packed = p->rig->packed[set];
    if (x.pointers)
        x.pointers += (size_t)set * pointer_count(p);
    return x;
}

static mm67_matrix through_pointers(mm67_matrix x, void **pointers, int index)
{
    if (pointers) {
        x.data = (void *)(pointers + index * x.batch);
        x.batch_stride = 1;
        x.memory = MM67_MEMORY_POINTERS;
    }
    return x;
}

mm67_status bench_product_call(const struct bench_product *p, const struct bench_operands *x,
                               mm67_options options, mm67_gemm_info *info)
{
    const struct bench_structures structures = bench_structures_of(p->shape);
    const mm67_matrix a = through_pointers(x->a, x->pointers, 0);
    const mm67_matrix b = x->packed.data ? x->packed : through_pointers(x->b, x->pointers, 1);
    const mm67_matrix c = through_pointers(x->c, x->pointers, 2);
    mm67_context *ctx = p->rig->ctx;

    options.a_structure = structures.a;
    options.b_structure = structures.b;
    options.c_structure = structures.c;
    options.a_scale = x->a_scale.data ? &x->a_scale : NULL;
    options.b_scale = x->b_scale.data ? &x->b_scale : NULL;
    options.group_ends = x->group_ends;
    options.flags |= p->shape->features.gated ? MM67_FLAG_GATED : 0;
    if (p->shape->operation == BENCH_TRSM) {
        const double alpha = bench_solve_alpha(p->shape);
        return info ? mm67_trsm_query(ctx, alpha, &a, &b, &options, info, sizeof *info)
                    : mm67_trsm(ctx, alpha, &a, &b, &options);
    }
    return info ? mm67_gemm_query(ctx, 1, &a, &b, 0, &c, &options, info, sizeof *info)
                : mm67_gemm(ctx, 1, &a, &b, 0, &c, &options);
}
