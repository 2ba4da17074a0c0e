#include "bench/verdict.h"

#include <math.h>
#include <stdlib.h>

#include "bench/routing.h"
#include "bench/scales.h"
#include "bench/util.h"

enum { LONG_K = 8192 }; /* past this, narrower samples keep the reference quick */
enum { CORNERS = 8 };

static double apply_vectors(const struct bench_product *p, double x, int64_t row, int64_t col)
{
    if (p->epilogue.scales)
        x *= bench_vector_element(p, &p->row_scale, row) *
             bench_vector_element(p, &p->col_scale, col);
    if (p->epilogue.bias != BENCH_BIAS_NONE)
        x += bench_vector_element(p, &p->bias, p->epilogue.bias == BENCH_BIAS_ROW ? col : row);
    return x;
}

static double activate(int32_t activation, double x)
{
    switch (activation) {
    case MM67_ACTIVATION_RELU:
        return fmax(x, 0);
    case MM67_ACTIVATION_GELU:
        return x / 2 * erfc(-x * M_SQRT1_2);
    case MM67_ACTIVATION_GELU_TANH:
        return x / 2 * (1 + tanh(sqrt(M_2_PI) * (x + 0.044715 * x * x * x)));
    case MM67_ACTIVATION_SILU:
        return x / (1 + exp(-x));
    default:
        return x;
    }
}

/* A row or a column of an input, from one element to the next. */
struct line {
    const struct bench_input *input;
    int64_t at, step;
    bool conjugate;
};

static struct line line_of(const struct bench_input *input, int64_t first, int64_t step,
                           bool conjugate)
{
    return (struct line){input, first % input->period, step % input->period, conjugate};
}

/* Wider than an F64 result under test. */
struct sum {
    long double real, imaginary;
};

static inline void take_element(struct line *x, double value[2], int parts)
{
    value[0] = bench_input_part(x->input, x->at, 0);
    if (parts == 2)
        value[1] = bench_input_part(x->input, x->at, 1) * (x->conjugate ? -1 : 1);
    x->at += x->step - (x->at + x->step >= x->input->period ? x->input->period : 0);
}

/* Adds the squares of its terms to *squares. */
static struct sum dot(struct line a, struct line b, int64_t count, double *squares)
{
    const int parts = element_parts(a.input->type);
    struct sum sum = {0};
    double size = 0;

    for (int64_t i = 0; i < count; i++) {
        double x[2] = {0}, y[2] = {0};
        take_element(&a, x, parts);
        take_element(&b, y, parts);
        sum.real += (long double)x[0] * y[0];
        if (parts == 2) {
            sum.real -= (long double)x[1] * y[1];
            sum.imaginary += (long double)x[0] * y[1] + (long double)x[1] * y[0];
        }
        size += (x[0] * x[0] + x[1] * x[1]) * (y[0] * y[0] + y[1] * y[1]);
    }
    *squares += size;
    return sum;
}

static int64_t offset_in(const mm67_matrix *x, const struct bench_sample *sample, int64_t row,
                         int64_t col)
{
    return sample->batch * x->batch_stride + row * x->row_stride + col * x->col_stride;
}

/* From element `first` on. */
static struct line row_of_a(const struct bench_product *p, const struct bench_sample *sample,
                            int64_t first)
{
    const mm67_matrix *a = &p->first.a;

    return line_of(&p->inputs[0], offset_in(a, sample, sample->row, first), a->col_stride,
                   bench_structures_of(p->shape).a & MM67_CONJUGATE);
}

static struct line column_of_b(const struct bench_product *p, const struct bench_sample *sample,
                               int64_t first, int64_t col)
{
    const mm67_matrix *b = &p->first.b;

    return line_of(&p->inputs[!bench_is_rank_k(p->shape)],
                   sample->matrix * b->batch_stride + first * b->row_stride + col * b->col_stride,
                   b->row_stride, bench_structures_of(p->shape).b & MM67_CONJUGATE);
}

/* All that comes before the activation. */
static struct sum expect_sum(const struct bench_product *p, const struct bench_sample *sample,
                             int64_t col, double *squares)
{
    const struct bench_shape *s = p->shape;
    const int64_t run = s->features.scaled ? BENCH_SCALE_BLOCK : s->k;
    struct sum sum = {0};

    for (int64_t first = 0; first < s->k; first += run) {
        double size = 0, scale = 1;
        const struct sum part = dot(row_of_a(p, sample, first), column_of_b(p, sample, first, col),
                                    run < s->k - first ? run : s->k - first, &size);
        if (s->features.scaled)
            scale = (double)bench_block_scale(0, sample->batch, sample->row, first / run) *
                    bench_block_scale(1, sample->matrix, col / BENCH_SCALE_BLOCK, first / run);
        sum.real += scale * part.real;
        sum.imaginary += part.imaginary;
        *squares += scale * scale * size;
    }
    sum.real = apply_vectors(p, (double)sum.real, sample->row, col);
    return sum;
}

/* Of C, or of a solve's right-hand side. */
static struct sum expect(const struct bench_product *p, const struct bench_sample *sample,
                         int64_t col, double *squares)
{
    const struct bench_shape *s = p->shape;
    double left = 0, right = !s->features.gated;

    if (s->operation == BENCH_TRSM) {
        struct line element = column_of_b(p, sample, sample->row, col);
        double value[2] = {0};
        take_element(&element, value, element_parts(s->output));
        return (struct sum){value[0], value[1]};
    }
    struct sum sum = expect_sum(p, sample, col, &left);
    sum.real = activate(p->epilogue.activation, (double)sum.real);
    if (s->features.gated)
        sum.real *= expect_sum(p, sample, col + s->n / 2, &right).real;
    *squares += left * right;
    if (s->output == MM67_I32)
        sum.real = (int32_t)(uint32_t)(int64_t)sum.real; /* wraps, as the library does */
    return sum;
}

/* An index below `count` for a sample. The first lie in the corners, where tiles are cut. */
static int64_t place(int sample, int axis, int64_t count, uint64_t *state)
{
    if (sample < CORNERS)
        return sample >> axis & 1 ? count - 1 : 0;
    return (int64_t)(bench_random(state) % (uint64_t)count);
}

/* Finds the sample's matrix. Of the later samples, every other moves to an edge of its group. */
static void place_in_group(struct bench_sample *sample, int index, const int32_t *ends,
                           int64_t groups)
{
    sample->matrix = bench_group_of(ends, groups, sample->row);
    if (index >= CORNERS && index % 2)
        sample->row =
            index & 2 ? ends[sample->matrix] - 1 : bench_group_start(ends, sample->matrix);
}

void bench_take_samples(struct bench_product *p, const int32_t *ends)
{
    const struct bench_shape *s = p->shape;
    const int parts = element_parts(s->output);
    uint64_t state = 67;
    double squares = 0;

    p->width = s->k > LONG_K ? BENCH_SAMPLE_WIDTH / 4 : BENCH_SAMPLE_WIDTH;
    if (p->width > bench_cols_of_c(s))
        p->width = (int)bench_cols_of_c(s);
    for (int i = 0; i < BENCH_SAMPLE_RUNS; i++) {
        struct bench_sample *sample = &p->samples[i];
        const int64_t top = bench_is_rank_k(s) ? p->width - 1 : 0; /* keeps to the triangle */

        sample->batch = sample->matrix = place(i, 0, bench_batch_of_c(s), &state);
        sample->row = top + place(i, 1, s->m - top, &state);
        if (ends)
            place_in_group(sample, i, ends, s->batch);
        const int64_t cols = bench_is_rank_k(s) ? sample->row + 1 : bench_cols_of_c(s);
        sample->col = place(i, 2, cols - p->width + 1, &state);
        for (int j = 0; j < p->width; j++) {
            const struct sum sum = expect(p, sample, sample->col + j, &squares);
            for (int part = 0; part < parts; part++)
                sample->expected[j * parts + part] = (double)(part ? sum.imaginary : sum.real);
        }
    }
    p->scale = sqrt(squares);
}

/* Errors in the sum add up like a random walk, but tensor cores truncate, which adds a drift. */
static double tolerance(const struct bench_shape *s)
{
    static const double rounding[] = {
        [MM67_F64] = 0x1p-51, [MM67_F32] = 0x1p-22, [MM67_F16] = 0x1p-11,
        [MM67_BF16] = 0x1p-8, [MM67_I32] = 0,
    };
    const double k = (double)s->k, sums = s->features.gated ? 2 : 1;
    const double decoding = s->features.packed == MM67_U4 ? rounding[s->type->input] : 0;

    return sums * (rounding[element_real_type(s->output)] + s->type->product_error + decoding +
                   s->type->sum_error * (4 * sqrt(k) + k / 16));
}

/* I8 products outgrow F16, and infinity is then the right answer. */
static bool overflowed_rightly(mm67_type type, double found, double expected)
{
    const double largest_f16 = 65504;
    return type == MM67_F16 && fabs(expected) > largest_f16 && found == expected * INFINITY;
}

static bool read_sample(const struct bench_product *p, const struct bench_sample *sample,
                        double *found)
{
    const mm67_matrix *c = &p->first.c;
    const size_t size = mm67_type_size(c->type), width = (size_t)p->width;
    const size_t offset = (size_t)offset_in(c, sample, sample->row, sample->col);
    double stored[2 * BENCH_SAMPLE_WIDTH];

    return bench_ok(mm67_copy(p->rig->ctx, stored, (char *)c->data + offset * size, width * size,
                              p->rig->stream)) &&
           bench_ok(mm67_convert(found, MM67_F64, stored, element_real_type(c->type),
                                 width * (size_t)element_parts(c->type)));
}

/* A solution is judged by its residual: this multiplies it by a row of A, over alpha. */
static bool undo_solve(const struct bench_product *p, const struct bench_sample *sample,
                       double *found)
{
    const int64_t rows = sample->row + 1;
    const int parts = element_parts(p->first.c.type);
    const double alpha = bench_solve_alpha(p->shape);
    const double diagonal = bench_solve_diagonal(p->shape, sample->row);
    mm67_matrix from = p->first.c;
    const size_t size = mm67_type_size(from.type);
    char *stored = bench_resize(NULL, (size_t)(rows * p->width), size);
    const struct bench_input solution = {
        .stored = stored, .period = rows * p->width, .type = from.type};
    const mm67_matrix to = p->shape->trans_b ? mm67_col_major(stored, from.type, rows, p->width)
                                             : mm67_row_major(stored, from.type, rows, p->width);
    double squares = 0;

    from.data = (char *)from.data + (size_t)offset_in(&from, sample, 0, sample->col) * size;
    from.rows = rows;
    from.cols = p->width;
    from.batch = 1;
    const bool ok = bench_ok(mm67_copy_matrix(p->rig->ctx, &to, &from, p->rig->stream));
    for (int j = 0; ok && j < p->width; j++) {
        const struct line column = line_of(&solution, j * to.col_stride, to.row_stride, false);
        const struct sum sum = dot(row_of_a(p, sample, 0), column, sample->row, &squares);
        for (int part = 0; part < parts; part++) {
            const double last =
                bench_input_part(&solution, column.at + sample->row * column.step, part);
            found[j * parts + part] =
                (double)(((part ? sum.imaginary : sum.real) + diagonal * last) / alpha);
        }
    }
    free(stored);
    return ok;
}

bool bench_product_check(const struct bench_product *p, struct bench_verdict *verdict)
{
    const mm67_type type = p->first.c.type;
    double errors = 0, squares = 0;

    for (int i = 0; i < BENCH_SAMPLE_RUNS; i++) {
        const struct bench_sample *sample = &p->samples[i];
        double found[2 * BENCH_SAMPLE_WIDTH] = {0};

        if (!(p->shape->operation == BENCH_TRSM ? undo_solve : read_sample)(p, sample, found))
            return false;
        for (int j = 0; j < p->width * element_parts(type); j++) {
            if (overflowed_rightly(type, found[j], sample->expected[j]))
                continue;
            errors += (found[j] - sample->expected[j]) * (found[j] - sample->expected[j]);
            squares += sample->expected[j] * sample->expected[j];
        }
    }
    verdict->error = errors == 0 ? 0 : sqrt(errors / squares);
    verdict->correct = sqrt(errors) <= tolerance(p->shape) * fmax(sqrt(squares), p->scale);
    return true;
}
