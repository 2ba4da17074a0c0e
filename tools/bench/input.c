#include "bench/input.h"

#include <math.h>
#include <stdlib.h>

#include "bench/util.h"
#include "cli.h"

enum { A_PERIOD = 65521, B_PERIOD = 65519, PERIODS = A_PERIOD + B_PERIOD };

/* The random numbers, rounded to the type that was last asked for. */
static struct {
    mm67_type type;
    double values[2 * PERIODS];
    _Alignas(double) char stored[sizeof(double[2 * PERIODS])];
} table;

static bool make_table(mm67_type type)
{
    const size_t count = PERIODS * (size_t)element_parts(type);
    const mm67_type part = element_real_type(type);
    uint64_t state = 67;

    if (table.type == type)
        return true;
    for (size_t i = 0; i < count; i++) {
        double x = bench_normal_random(&state);
        table.values[i] = type == MM67_I8 ? fmax(-127, fmin(127, rint(32 * x))) : x;
    }
    bool ok = bench_ok(mm67_convert(table.stored, part, table.values, MM67_F64, count)) &&
              bench_ok(mm67_convert(table.values, MM67_F64, table.stored, part, count));
    table.type = ok ? type : 0;
    return ok;
}

/* An element of a row of A or of B, from a normal number and 16 random bits. */
static double shape_element(enum bench_data kind, const mm67_matrix *x, int side, int64_t row,
                            int64_t col, double normal, uint16_t bits)
{
    switch (kind) {
    case BENCH_RELU:
        return normal > 0 ? normal : 0;
    case BENCH_SOFTMAX:
        return expf(4 * (float)normal);
    case BENCH_OUTLIERS:
        return col % 256 == 0 ? 150 * normal : normal;
    case BENCH_TRIANGULAR:
        return col <= row ? normal : 0;
    case BENCH_SPARSE:
        return bits % 20 == 0 ? normal : 0;
    case BENCH_AWKWARD:
        return (side ? col == x->cols / 2 : row == x->rows / 2) ? 1e-30 * normal : normal;
    default:
        return ldexp(normal, side ? 40 - (int)(row % 81) : (int)(col % 81) - 40);
    }
}

/* The table alone is too short to hold a matrix's few tiny numbers, which are what SPLIT must cope
 * with. So each is a mix of two of its numbers. */
static void make_matrix(void *to, const mm67_matrix *x, int side, enum bench_data kind)
{
    const int parts = element_parts(x->type);
    const int64_t count = x->cols * parts;
    double *line = bench_resize(NULL, (size_t)count, sizeof *line);
    uint64_t state = (uint64_t)side;

    for (int64_t row = 0; row < x->rows; row++) {
        double sum = 0;
        for (int64_t i = 0; i < count; i++) {
            const uint64_t bits = bench_random(&state);
            const double normal =
                0.6 * table.values[bits & 0xffff] + 0.8 * table.values[bits >> 16 & 0xffff];
            line[i] =
                shape_element(kind, x, side, row, i >> (parts - 1), normal, (uint16_t)(bits >> 32));
            sum += line[i];
        }
        const double factor = kind == BENCH_SOFTMAX ? 1 / sum : 1;
        for (int64_t i = 0; i < count; i++) {
            const int64_t at = (row * x->row_stride + (i >> (parts - 1)) * x->col_stride) * parts +
                               (i & (parts - 1));
            if (element_real_type(x->type) == MM67_F32)
                ((float *)to)[at] = (float)(line[i] * factor);
            else
                ((double *)to)[at] = line[i] * factor;
        }
    }
    free(line);
}

bool bench_input_make(struct bench_input *input, const mm67_matrix *x, int side,
                      enum bench_data kind)
{
    const size_t size = mm67_type_size(x->type), first = side ? A_PERIOD : 0;

    *input = (struct bench_input){.type = x->type};
    if (!make_table(x->type))
        return false;
    if (kind == BENCH_NORMAL) {
        input->period = side ? B_PERIOD : A_PERIOD;
        input->stored = table.stored + first * size;
        input->values = table.values + first * (size_t)element_parts(x->type);
    } else {
        input->period = x->rows * x->cols;
        input->stored = input->owned = bench_resize(NULL, (size_t)input->period, size);
        make_matrix(input->owned, x, side, kind);
    }
    return true;
}

double *bench_input_allocate(struct bench_input *input, mm67_type type, int64_t period)
{
    double *values = bench_resize(NULL, (size_t)period, sizeof *values + mm67_type_size(type));

    *input = (struct bench_input){(const char *)(values + period), period, type, values, values};
    return values;
}

bool bench_input_store(const struct bench_input *input)
{
    double *values = input->owned;

    return bench_ok(
        mm67_convert(values + input->period, input->type, values, MM67_F64, (size_t)input->period));
}

bool bench_input_shrink(struct bench_input *input)
{
    const double *large = input->values;
    double *values = bench_input_allocate(input, input->type, input->period);

    for (int64_t i = 0; i < input->period; i++)
        values[i] = large[i] * BENCH_WEIGHT_SIZE;
    return bench_input_store(input) && bench_ok(mm67_convert(values, MM67_F64, input->stored,
                                                             input->type, (size_t)input->period));
}

void bench_input_free(struct bench_input *input)
{
    free(input->owned);
    input->owned = NULL;
}

/* Repeats the first `done` bytes, doubling the filled part each time. */
static bool repeat(const struct bench_rig *rig, char *data, size_t done, size_t bytes)
{
    for (; done < bytes; done *= 2) {
        size_t part = done < bytes - done ? done : bytes - done;
        if (!bench_ok(mm67_copy(rig->ctx, data + done, data, part, rig->stream)))
            return false;
    }
    return true;
}

bool bench_input_fill(const struct bench_input *input, const struct bench_rig *rig, char *data,
                      size_t step, int sets)
{
    const size_t run = (size_t)input->period * mm67_type_size(input->type);
    const size_t bytes = step * (size_t)sets;
    const size_t unbroken = input->values ? bytes : step; /* each set must start with a matrix */
    const size_t first = run < unbroken ? run : unbroken;

    return bench_ok(mm67_copy(rig->ctx, data, input->stored, first, rig->stream)) &&
           repeat(rig, data, first, unbroken) && repeat(rig, data, unbroken, bytes);
}
