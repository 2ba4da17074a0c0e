#include "bench/product.h"

#include <math.h>
#include <string.h>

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

static mm67_matrix view(const struct bench_product *p, mm67_type type, int64_t rows, int64_t cols,
                        bool transposed)
{
    mm67_matrix matrix = transposed ? mm67_col_major(NULL, type, rows, cols)
                                    : mm67_row_major(NULL, type, rows, cols);
    return mm67_batched(matrix, p->shape->batch, rows * cols);
}

static size_t padded_bytes(const mm67_matrix *x)
{
    size_t bytes = (size_t)(x->rows * x->cols * x->batch) * mm67_type_size(x->type);
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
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
            if (s->type->output == MM67_I32)
                value = (int32_t)(uint32_t)(int64_t)value; /* wraps, as the library does */
            p->samples[i].expected[j] = value;
        }
    }
    p->scale = sqrt(squares);
}

bool bench_product_make(struct bench_product *p, struct bench_rig *rig, const struct bench_shape *s)
{
    struct bench_operands *x = &p->first;

    if (bench_bytes(s) > (double)rig->info.memory_bytes) {
        cli_note("the operands take %.3g GB, but the device has %.3g GB", bench_bytes(s) / 1e9,
                 (double)rig->info.memory_bytes / 1e9);
        return false;
    }
    *p = (struct bench_product){.rig = rig, .shape = s};
    x->a = view(p, s->type->input, s->m, s->k, s->trans_a);
    x->b = view(p, s->type->input, s->k, s->n, s->trans_b);
    x->c = view(p, s->type->output, s->m, s->n, false);
    p->a_step = padded_bytes(&x->a);
    p->b_step = padded_bytes(&x->b);
    p->c_step = padded_bytes(&x->c);

    size_t set_bytes = p->a_step + p->b_step + p->c_step;
    size_t sets = (ROTATION_BYTES + set_bytes - 1) / set_bytes;
    if (sets > MAX_SETS)
        sets = MAX_SETS;
    p->sets = (int)sets;
    if (!bench_reserve(rig, &rig->arena, sets * set_bytes) || !make_table(s->type->input))
        return false;
    x->a.data = rig->arena.data;
    x->b.data = rig->arena.data + sets * p->a_step;
    x->c.data = rig->arena.data + sets * (p->a_step + p->b_step);
    take_samples(p);
    return fill(rig, x->a.data, sets * p->a_step, 0, A_PERIOD) &&
           fill(rig, x->b.data, sets * p->b_step, A_PERIOD, B_PERIOD);
}

struct bench_operands bench_product_set(const struct bench_product *p, int set)
{
    struct bench_operands x = p->first;

    x.a.data = (char *)x.a.data + (size_t)set * p->a_step;
    x.b.data = (char *)x.b.data + (size_t)set * p->b_step;
    x.c.data = (char *)x.c.data + (size_t)set * p->c_step;
    return x;
}

/* Rounding errors add up like a random walk, but tensor cores truncate, which adds a drift. */
static double tolerance(const struct bench_shape *s)
{
    double k = (double)s->k;
    return s->type->tolerance + s->type->sum_error * (4 * sqrt(k) + k / 16);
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
            errors += (found[j] - sample->expected[j]) * (found[j] - sample->expected[j]);
            squares += sample->expected[j] * sample->expected[j];
        }
    }
    verdict->error = errors == 0 ? 0 : sqrt(errors / squares);
    verdict->correct = sqrt(errors) <= tolerance(p->shape) * fmax(sqrt(squares), p->scale);
    return true;
}
