/* Timings are recorded by seed, so a change to a table or to the order of the random numbers makes
 * old records useless. POSIX fixes nrand48()'s sequence, and all else is integer arithmetic. */
#include "bench/draw.h"

#include <stdio.h>
#include <stdlib.h>

struct range {
    int64_t least, most;
};

static const struct shape_class {
    const char *name;
    struct range m, n, k, batch;
} classes[] = {
    {"middle", {200, 3000}, {200, 3000}, {200, 3000}, {1, 1}},
    {"large", {2000, 12000}, {1000, 6000}, {500, 4000}, {1, 1}},
    {"rows", {1, 24}, {2000, 12000}, {1000, 12000}, {1, 1}},
    {"columns", {2000, 12000}, {1, 24}, {1000, 12000}, {1, 1}},
    {"tall", {100000, 1000000}, {1, 64}, {4, 128}, {1, 1}},
    {"shallow", {2000, 12000}, {2000, 8000}, {2, 128}, {1, 1}},
    {"deep", {16, 600}, {4, 600}, {20000, 200000}, {1, 1}},
    {"batch", {6, 120}, {6, 120}, {6, 120}, {500, 8000}},
};
static const char *const types[] = {"bf16", "f32",  "f64",    "tf32",  "e4m3",     "i8",
                                    "cf32", "cf64", "csplit", "ctf32", "emulated", "cemulated"};

enum { CLASSES = sizeof classes / sizeof *classes, TYPES = sizeof types / sizeof *types };
enum { USUAL_TYPES = 6 };

/* Scales instead of taking a remainder, since the generator's high bits are its best. */
static int64_t below(int64_t count, unsigned short state[3])
{
    return nrand48(state) * count >> 31;
}

/* Keeps a uniform x with a chance in proportion to 1 / (x + 1/2). */
static int64_t log_uniform(struct range range, unsigned short state[3])
{
    for (;;) {
        int64_t x = range.least + below(range.most - range.least + 1, state);
        if (below(2 * x + 1, state) <= 2 * range.least)
            return x;
    }
}

static void draw_shape(struct bench_shape *s, const struct shape_class *from, bool aligned,
                       unsigned short state[3])
{
    static const char *const layouts[] = {"nn", "nt", "tn"};
    /* cuBLAS takes 8-bit operands only as nt, and in multiples of 16. */
    const bool bytes = mm67_type_size(s->type->input) == 1;
    const struct range ranges[] = {from->m, from->n, from->k};
    int64_t *const sizes[] = {&s->m, &s->n, &s->k};

    for (int i = 0; i < 3; i++) {
        int64_t size = log_uniform(ranges[i], state);
        int64_t unit = bytes ? 16 : aligned && size > 24 ? 8 : 1;
        *sizes[i] = (size + unit - 1) / unit * unit;
    }
    s->batch = log_uniform(from->batch, state);
    bench_parse_trans(bytes ? "nt" : layouts[below(3, state)], s);
}

void bench_draw(struct bench_shapes *list, uint32_t seed, int count, bool all_types)
{
    for (int t = 0; t < (all_types ? TYPES : USUAL_TYPES); t++) {
        for (int c = 0; c < CLASSES; c++) {
            /* Each cell has its own sequence. The odd factor moves neighbours far apart. */
            uint64_t start = ((uint64_t)seed << 8 | (uint64_t)(t * CLASSES + c)) * 0x9E3779B97F4BU;
            unsigned short state[] = {(uint16_t)start, (uint16_t)(start >> 16),
                                      (uint16_t)(start >> 32)};
            struct bench_shape shape = {0};

            snprintf(shape.group, sizeof shape.group, "%s", classes[c].name);
            bench_parse_type(types[t], &shape);
            for (int i = 0; i < count; i++) {
                draw_shape(&shape, &classes[c], (t + c + i) % 2 == 0, state);
                bench_shapes_add(list, &shape);
            }
        }
    }
}
