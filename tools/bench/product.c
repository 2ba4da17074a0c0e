#include "bench/product.h"

#include <math.h>
#include <stdlib.h>

#include "bench/util.h"
#include "cli.h"

enum {
    A_PERIOD = 65521,
    B_PERIOD = 65519,
    ROTATION_BYTES = 200 * 1000 * 1000, /* four times an H100's L2 */
    MAX_SETS = 4096,
    ALIGNMENT = 256,
    LONG_K = 8192, /* past this, narrower samples keep the reference quick */
};

/* The random numbers, rounded to the type that was last asked for. */
static struct {
    mm67_type type;
    double values[A_PERIOD + B_PERIOD];
    _Alignas(double) char stored[(A_PERIOD + B_PERIOD) * sizeof(double)];
} table;

/* Box and Muller's transform. */
static double normal_random(uint64_t *state)
{
    double radius = (double)((bench_random(state) >> 11) + 1) * 0x1p-53;
    double angle = (double)(bench_random(state) >> 11) * 0x1p-53;
    return sqrt(-2 * log(radius)) * cos(2 * M_PI * angle);
}

static bool make_table(mm67_type type)
{
    const size_t count = CLI_COUNT(table.values);
    uint64_t state = 67;

    if (table.type == type)
        return true;
    for (size_t i = 0; i < count; i++) {
        double x = normal_random(&state);
        table.values[i] = type == MM67_I8 ? fmax(-127, fmin(127, rint(32 * x))) : x;
    }
    bool ok = bench_ok(mm67_convert(table.stored, type, table.values, MM67_F64, count)) &&
              bench_ok(mm67_convert(table.values, MM67_F64, table.stored, type, count));
    table.type = ok ? type : 0;
    return ok;
}

/* Repeats `period` elements of the table, from `first` on, doubling the filled part each time. */
static bool fill(const struct bench_rig *rig, char *data, size_t bytes, size_t first, size_t period)
{
    size_t size = mm67_type_size(table.type);
    size_t done = period * size < bytes ? period * size : bytes;
    bool ok = bench_ok(mm67_copy(rig->ctx, data, table.stored + first * size, done, rig->stream));

    for (; ok && done < bytes; done *= 2) {
        size_t part = done < bytes - done ? done : bytes - done;
        ok = bench_ok(mm67_copy(rig->ctx, data + done, data, part, rig->stream));
    }
    return ok;
}

static mm67_matrix view(void *data, mm67_type type, int64_t rows, int64_t cols, int64_t batch,
                        bool transposed)
{
    mm67_matrix matrix = transposed ? mm67_col_major(data, type, rows, cols)
                                    : mm67_row_major(data, type, rows, cols);
    return mm67_batched(matrix, batch, rows * cols);
}

void bench_operands_shape(struct bench_operands *x, const struct bench_shape *s)
{
    x->a = view(x->a.data, s->type->input, s->m, s->k, s->batch, s->trans_a);
    x->b = view(x->b.data, s->type->input, s->k, s->n, s->batch, s->trans_b);
    x->c = view(x->c.data, s->output, s->m, s->n, s->batch, false);
}

static size_t padded_bytes(const mm67_matrix *x)
{
    size_t bytes = (size_t)(x->rows * x->cols * x->batch) * mm67_type_size(x->type);
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* An element of a scale, which is near 1, or of the bias, which is as large as the product. */
static double vector_element(const struct bench_product *p, const mm67_matrix *vector,
                             int64_t index)
{
    uint64_t state = (uint64_t)index * 2 + (vector == &p->col_scale);
    double x = normal_random(&state), stored;

    x = vector == &p->bias ? x * sqrt((double)p->shape->k) : 1 + x / 8;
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
        double x = vector_element(p, vector, (int64_t)i);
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

static double apply_epilogue(const struct bench_product *p, double x, int64_t row, int64_t col)
{
    if (p->epilogue.scales)
        x *= vector_element(p, &p->row_scale, row) * vector_element(p, &p->col_scale, col);
    if (p->epilogue.bias != BENCH_BIAS_NONE)
        x += vector_element(p, &p->bias, p->epilogue.bias == BENCH_BIAS_ROW ? col : row);
    switch (p->epilogue.activation) {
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

/* One element of A B. Adds the squares of its terms to *squares. */
static double dot(const struct bench_operands *x, int64_t batch, int64_t row, int64_t col,
                  double *squares)
{
    const double *a = table.values, *b = table.values + A_PERIOD;
    int64_t at_a = (batch * x->a.batch_stride + row * x->a.row_stride) % A_PERIOD;
    int64_t at_b = (batch * x->b.batch_stride + col * x->b.col_stride) % B_PERIOD;
    int64_t a_step = x->a.col_stride % A_PERIOD, b_step = x->b.row_stride % B_PERIOD;
    long double sum = 0; /* wider than an F64 result under test */
    double size = 0;

    for (int64_t i = 0; i < x->a.cols; i++) {
        double term = a[at_a] * b[at_b];
        sum += (long double)a[at_a] * b[at_b];
        size += term * term;
        at_a += a_step - (at_a + a_step >= A_PERIOD ? A_PERIOD : 0);
        at_b += b_step - (at_b + b_step >= B_PERIOD ? B_PERIOD : 0);
    }
    *squares += size;
    return (double)sum;
}

/* An index below `count` for a sample. The first eight lie in the corners, where tiles are cut. */
static int64_t place(int sample, int axis, int64_t count, uint64_t *state)
{
    if (sample < 8)
        return sample >> axis & 1 ? count - 1 : 0;
    return (int64_t)(bench_random(state) % (uint64_t)count);
}

static void take_samples(struct bench_product *p)
{
    const struct bench_shape *s = p->shape;
    uint64_t state = 67;
    double squares = 0;

    p->width = s->k > LONG_K ? BENCH_SAMPLE_WIDTH / 4 : BENCH_SAMPLE_WIDTH;
    if (p->width > s->n)
        p->width = (int)s->n;
    for (int i = 0; i < BENCH_SAMPLE_RUNS; i++) {
        int64_t batch = place(i, 0, s->batch, &state);
        int64_t row = place(i, 1, s->m, &state);
        int64_t col = place(i, 2, s->n - p->width + 1, &state);

        p->samples[i].offset = (batch * s->m + row) * s->n + col;
        for (int j = 0; j < p->width; j++) {
            double value = dot(&p->first, batch, row, col + j, &squares);
            value = apply_epilogue(p, value, row, col + j);
            if (s->output == MM67_I32)
                value = (int32_t)(uint32_t)(int64_t)value; /* wraps, as the library does */
            p->samples[i].expected[j] = value;
        }
    }
    p->scale = sqrt(squares);
}

bool bench_product_make(struct bench_product *p, struct bench_rig *rig, const struct bench_shape *s,
                        const struct bench_epilogue *epilogue)
{
    struct bench_operands *x = &p->first;

    if (bench_bytes(s) > (double)rig->info.memory_bytes) {
        cli_note("the operands take %.3g GB, but the device has %.3g GB", bench_bytes(s) / 1e9,
                 (double)rig->info.memory_bytes / 1e9);
        return false;
    }
    *p = (struct bench_product){.rig = rig, .shape = s, .epilogue = *epilogue};
    bench_operands_shape(x, s);
    p->a_step = padded_bytes(&x->a);
    p->b_step = padded_bytes(&x->b);
    p->c_step = padded_bytes(&x->c);

    size_t set_bytes = p->a_step + p->b_step + p->c_step;
    size_t sets = (ROTATION_BYTES + set_bytes - 1) / set_bytes;
    if (sets > MAX_SETS)
        sets = MAX_SETS;
    p->sets = (int)sets;
    if (!bench_reserve(rig, &rig->arena, sets * set_bytes + shape_vectors(p)) ||
        !make_table(s->type->input))
        return false;
    x->a.data = rig->arena.data;
    x->b.data = rig->arena.data + sets * p->a_step;
    x->c.data = rig->arena.data + sets * (p->a_step + p->b_step);
    take_samples(p);

    char *vectors = rig->arena.data + sets * set_bytes;
    return upload_vector(p, &p->row_scale, &vectors) && upload_vector(p, &p->col_scale, &vectors) &&
           upload_vector(p, &p->bias, &vectors) &&
           fill(rig, x->a.data, sets * p->a_step, 0, A_PERIOD) &&
           fill(rig, x->b.data, sets * p->b_step, A_PERIOD, B_PERIOD);
}

struct bench_operands bench_product_set(const struct bench_product *p, int set)
{
    struct bench_operands x = p->first;

    if (set == 0) /* so a product without operands has a first set too */
        return x;
    x.a.data = (char *)x.a.data + (size_t)set * p->a_step;
    x.b.data = (char *)x.b.data + (size_t)set * p->b_step;
    x.c.data = (char *)x.c.data + (size_t)set * p->c_step;
    return x;
}

/* Errors in the sum add up like a random walk, but tensor cores truncate, which adds a drift. */
static double tolerance(const struct bench_shape *s)
{
    static const double rounding[] = {
        [MM67_F64] = 0x1p-51, [MM67_F32] = 0x1p-22, [MM67_F16] = 0x1p-11,
        [MM67_BF16] = 0x1p-8, [MM67_I32] = 0,
    };
    double k = (double)s->k;

    return rounding[s->output] + s->type->product_error +
           s->type->sum_error * (4 * sqrt(k) + k / 16);
}

/* I8 products outgrow F16, and infinity is then the right answer. */
static bool overflowed_rightly(mm67_type type, double found, double expected)
{
    const double largest_f16 = 65504;
    return type == MM67_F16 && fabs(expected) > largest_f16 && found == expected * INFINITY;
}

bool bench_product_check(const struct bench_product *p, struct bench_verdict *verdict)
{
    const mm67_matrix *c = &p->first.c;
    size_t size = mm67_type_size(c->type), width = (size_t)p->width;
    double errors = 0, squares = 0;

    for (int i = 0; i < BENCH_SAMPLE_RUNS; i++) {
        const struct bench_sample *sample = &p->samples[i];
        const char *from = (const char *)c->data + (size_t)sample->offset * size;
        double stored[BENCH_SAMPLE_WIDTH], found[BENCH_SAMPLE_WIDTH];

        if (!bench_ok(mm67_copy(p->rig->ctx, stored, from, width * size, p->rig->stream)) ||
            !bench_ok(mm67_convert(found, MM67_F64, stored, c->type, width)))
            return false;
        for (size_t j = 0; j < width; j++) {
            if (overflowed_rightly(c->type, found[j], sample->expected[j]))
                continue;
            errors += (found[j] - sample->expected[j]) * (found[j] - sample->expected[j]);
            squares += sample->expected[j] * sample->expected[j];
        }
    }
    verdict->error = errors == 0 ? 0 : sqrt(errors / squares);
    verdict->correct = sqrt(errors) <= tolerance(p->shape) * fmax(sqrt(squares), p->scale);
    return true;
}
