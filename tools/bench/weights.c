#include "bench/weights.h"

#include <math.h>
#include <stdlib.h>

#include "bench/util.h"

enum { CODES, SCALES, ZEROS, PARTS };
enum { E8M0_ONE = 127, DEFAULT_ZERO = 8 };

/* The columns that repeat, on the host. */
struct columns {
    const struct bench_shape *shape;
    int64_t count, group;
    mm67_matrix parts[PARTS];
};

static struct columns allocate_columns(const struct bench_shape *s)
{
    /* A prime that does not divide n, so that neighbouring matrices and the two halves differ. */
    struct columns c = {.shape = s,
                        .count = s->n % 31 ? 31 : 37,
                        .group = s->features.group ? s->features.group : s->k};
    const int64_t groups = bench_blocks(s->k, c.group);
    const mm67_type scale_type = s->features.packed == MM67_U4 ? s->type->input : MM67_U8;

    for (int i = 0; i < PARTS; i++) {
        mm67_matrix *x = &c.parts[i];
        *x = mm67_col_major(NULL, i == SCALES ? scale_type : MM67_U8, i == CODES ? s->k : groups,
                            c.count);
        x->data = bench_resize(NULL, (size_t)(x->rows * x->cols), mm67_type_size(x->type));
    }
    return c;
}

/* Stores a scale that gives weights of about 0.02, as models have, and returns it. */
static double draw_scale(const mm67_matrix *scales, int64_t at, uint64_t bits)
{
    if (scales->type == MM67_U8) {
        const int exponent = -6 - (int)(bits % 3);
        ((uint8_t *)scales->data)[at] = (uint8_t)(E8M0_ONE + exponent);
        return ldexp(1, exponent);
    }
    char *stored = (char *)scales->data + (size_t)at * mm67_type_size(scales->type);
    double scale = (0.5 + (double)(bits >> 11) * 0x1p-53) / 160;
    mm67_convert(stored, scales->type, &scale, MM67_F64, 1);
    mm67_convert(&scale, MM67_F64, stored, scales->type, 1);
    return scale;
}

static void draw_columns(const struct columns *c, double *decoded)
{
    static const double e2m1[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
    const struct bench_features *f = &c->shape->features;
    uint8_t *codes = c->parts[CODES].data, *zeros = c->parts[ZEROS].data;
    uint64_t state = 67;
    int64_t group = -1;
    double scale = 0;

    for (int64_t at = 0; at < c->count * c->shape->k; at++) {
        if (at % c->shape->k % c->group == 0) {
            scale = draw_scale(&c->parts[SCALES], ++group, bench_random(&state));
            zeros[group] = (uint8_t)(f->zeros ? 5 + bench_random(&state) % 6 : DEFAULT_ZERO);
        }
        const uint8_t code = codes[at] = (uint8_t)(bench_random(&state) % 16);
        decoded[at] = scale * (f->packed == MM67_U4 ? code - zeros[group]
                                                    : (code & 8 ? -1 : 1) * e2m1[code & 7]);
    }
}

/* Repeats a part's columns through all of B's matrices, in new memory on the device. */
static bool spread(const struct columns *c, int part, const struct bench_rig *rig, mm67_matrix *x)
{
    const struct bench_shape *s = c->shape;
    const mm67_matrix *few = &c->parts[part];
    const struct bench_input input = {
        .stored = few->data, .period = few->rows * few->cols, .type = few->type};
    const size_t bytes = (size_t)(few->rows * s->n * s->batch) * mm67_type_size(few->type);

    *x = mm67_batched(mm67_col_major(NULL, few->type, few->rows, s->n), s->batch, few->rows * s->n);
    return bench_ok(mm67_alloc(rig->ctx, &x->data, bytes)) &&
           bench_input_fill(&input, rig, x->data, bytes, 1);
}

static bool pack(const struct columns *c, struct bench_rig *rig, int copies)
{
    const struct bench_features *f = &c->shape->features;
    mm67_matrix x[PARTS] = {0};
    bool ok = true;

    for (int i = 0; ok && i < PARTS; i++)
        ok = spread(c, i, rig, &x[i]);
    rig->packed = bench_resize(rig->packed, (size_t)copies, sizeof *rig->packed);
    while (ok && rig->packed_count < copies) {
        ok = bench_ok(mm67_pack(rig->ctx, &rig->packed[rig->packed_count], f->packed, &x[CODES],
                                &x[SCALES], f->zeros ? &x[ZEROS] : NULL, rig->stream));
        rig->packed_count += ok;
    }
    for (int i = 0; i < PARTS; i++)
        mm67_free(rig->ctx, x[i].data);
    return ok;
}

bool bench_weights_make(struct bench_input *decoded, struct bench_rig *rig,
                        const struct bench_shape *s, int copies)
{
    const struct columns c = allocate_columns(s);
    double *values = bench_input_allocate(decoded, s->type->input, c.count * s->k);

    draw_columns(&c, values);
    const bool ok = bench_input_store(decoded) && pack(&c, rig, copies);
    for (int i = 0; i < PARTS; i++)
        free(c.parts[i].data);
    return ok;
}
