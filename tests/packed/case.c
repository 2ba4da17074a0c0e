#include "packed/case.h"

#include "support/reference.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { GUARD = 256, POISON = 0xff }; /* which is NaN in each real type, and no code */

struct packed_case draw_case(uint64_t seed, int64_t m, int64_t n, int64_t k)
{
    uint64_t state = seed;
#define BELOW(limit) test_random_below(&state, limit)
    struct packed_case c = {.seed = seed, .alpha = 1};
    c.m = 1 + BELOW(BELOW(3) ? m : (m + 7) / 8);
    c.n = BELOW(2) ? 1 + BELOW(n) : 16 * (1 + BELOW((n + 15) / 16));
    c.k = BELOW(2) ? 1 + BELOW(k) : 64 * (1 + BELOW((k + 63) / 64));
    c.batch = BELOW(2) ? 1 : 2 + BELOW(3);
    c.format = BELOW(4) ? MM67_U4 : MM67_MXFP4;
    c.type = BELOW(2) ? MM67_F16 : MM67_BF16;
    c.c_type = BELOW(3) ? c.type : MM67_F32;
    c.scale_type = (mm67_type[]){c.type, MM67_F16, MM67_BF16, MM67_F32, MM67_F64}[BELOW(5)];
    c.group = (int[]){32, 64, 128, 128, 0}[BELOW(5)];
    c.exact = BELOW(3) == 0;
    c.zeros = c.format == MM67_U4 ? (enum zeros)BELOW(ZERO_KINDS - c.exact) : NO_ZEROS;
    c.least = (int)BELOW(12) - 10;
    c.greatest = c.least + 3;
    c.codes = (enum order)BELOW(ORDERS);
    c.a = BELOW(2) ? BY_ROWS : (enum order)BELOW(ORDERS);
    c.c = BELOW(2) ? BY_ROWS : (enum order)BELOW(ORDERS);
    c.codes_on_host = BELOW(4) == 0;
    c.grouped = c.batch > 1 && BELOW(2);
    c.batch += c.grouped && BELOW(4) == 0 ? 33 : 0;
    c.n = c.batch > 8 ? (c.n + 3) / 4 : c.n;
    c.shares_b = !c.grouped && BELOW(3) == 0;
    c.flags = (BELOW(4) ? 0 : MM67_FLAG_GATED) | (BELOW(6) ? 0 : MM67_FLAG_BATCH_INVARIANT);
    c.n += c.flags & MM67_FLAG_GATED ? c.n % 2 : 0;
    c.activation = c.flags & MM67_FLAG_GATED ? MM67_ACTIVATION_SILU : MM67_ACTIVATION_NONE;
    if (BELOW(2)) {
        c.alpha = BELOW(2) ? 1 : -0.75;
        c.beta = c.flags & MM67_FLAG_GATED || BELOW(2) ? 0 : 0.5;
        c.apart = c.beta != 0 && BELOW(2);
        c.row_scale = BELOW(3) == 0;
        c.col_scale = BELOW(3) == 0;
        c.bias = BELOW(2);
        c.activation = (int32_t)BELOW(MM67_ACTIVATION_SILU + 1);
        c.device_scalars = BELOW(3) == 0;
        c.alpha = c.device_scalars && BELOW(4) == 0 ? 0 : c.alpha;
    }
    c.pointers = !c.grouped && BELOW(6) == 0;
    return c;
#undef BELOW
}

/* ---- Operands ---- */

static const mm67_matrix *make(struct array *x, mm67_type type, int64_t rows, int64_t cols,
                               int64_t batch, enum order order)
{
    const int64_t size = (int64_t)mm67_type_size(type), line = order == BY_COLUMNS ? rows : cols;
    const int64_t pitch = order == ODD_ROWS ? line | 1 : (line + 7) / 8 * 8;
    mm67_matrix view =
        (order == BY_COLUMNS ? mm67_col_major : mm67_row_major)(NULL, type, rows, cols);
    *(order == BY_COLUMNS ? &view.col_stride : &view.row_stride) = pitch;
    view = mm67_batched(view, batch, pitch * (order == BY_COLUMNS ? cols : rows));
    x->bytes = (size_t)(batch * view.batch_stride * size) + 2 * (size_t)GUARD;
    x->host = memset(test_calloc(x->bytes, 1), POISON, x->bytes);
    view.data = x->host + GUARD + (order == ODD_ROWS ? size : 0);
    x->on_host = x->view = view;
    return &x->on_host;
}

static double draw_weight_part(uint64_t *state, const struct packed_case *c, int role)
{
    const double code = (double)test_random_below(state, 16);
    if (role == CODES)
        return code;
    if (role == ZERO)
        return c->zeros == FRACTIONAL_ZEROS ? 20 * test_random_uniform(state) - 2 : code;
    const int exponent = c->least + (int)test_random_below(state, c->greatest - c->least + 1);
    if (c->format == MM67_MXFP4)
        return 127 + exponent;
    return ldexp(c->exact ? 1 : 1 + test_random_uniform(state), exponent) * (code < 4 ? -1 : 1);
}

static void fill_weights(struct packed_product *p, int role, mm67_type type, int64_t rows)
{
    const struct packed_case *c = &p->spec;
    uint64_t state = c->seed * ARRAYS + (uint64_t)role;
    const mm67_matrix *x = make(&p->arrays[role], type, rows, c->n, c->shares_b ? 1 : c->batch,
                                (c->codes + role) % ORDERS);
    for (int64_t b = 0; b < x->batch; b++)
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < c->n; j++) {
                const double value = draw_weight_part(&state, c, role);
                if (type == MM67_U8)
                    *(uint8_t *)test_element(x, b, i, j) = (uint8_t)value;
                else /* an F64 counts as the nearest F32 */
                    test_set(x, b, i, j, test_round(type == MM67_F64 ? MM67_F32 : type, value));
            }
}

/* Some groups are empty, some ends fall or pass m, and some rows may be left over. */
static void fill_ends(struct packed_product *p)
{
    const struct packed_case *c = &p->spec;
    uint64_t state = ~c->seed;
    int32_t *ends = make(&p->arrays[ENDS], MM67_I32, 1, c->batch, 1, BY_ROWS)->data;
    for (int64_t g = 0; g < c->batch; g++)
        ends[g] = test_random_below(&state, 5) == 0
                      ? -3
                      : (int32_t)((g * c->m + test_random_below(&state, 2 * c->m)) / c->batch);
}

void packed_fill(struct packed_product *p, const struct packed_case *c)
{
    *p = (struct packed_product){.spec = *c};
    struct array *x = p->arrays;
    const int64_t groups = c->group ? (c->k + c->group - 1) / c->group : 1;
    const int64_t batch = c->grouped ? 1 : c->batch,
                  cols = c->flags & MM67_FLAG_GATED ? c->n / 2 : c->n;
    const enum test_data data = c->exact ? TEST_INTEGERS : TEST_NORMAL;
    fill_weights(p, CODES, MM67_U8, c->k);
    fill_weights(p, SCALE, c->format == MM67_U4 ? c->scale_type : MM67_U8, groups);
    if (c->zeros)
        fill_weights(p, ZERO, c->zeros == BYTE_ZEROS ? MM67_U8 : c->scale_type, groups);
    test_fill(make(&x[A], c->type, c->m, c->k, batch, c->a), data, c->seed);
    make(&x[C], c->c_type, c->m, cols, batch, c->c);
    if (c->apart)
        make(&x[OLD], c->c_type, c->m, cols, batch, c->a);
    if (c->beta != 0)
        test_fill(&x[c->apart ? OLD : C].on_host, data, c->seed + 1);
    if (c->row_scale)
        test_fill(make(&x[ROW_SCALE], MM67_F32, c->m, 1, batch, BY_ROWS), data, c->seed + 2);
    if (c->col_scale)
        test_fill(make(&x[COL_SCALE], c->c_type, 1, c->n, 1, BY_ROWS), data, c->seed + 3);
    const bool by_row = c->seed % 4 == 0;
    if (c->bias)
        test_fill(make(&x[BIAS], c->c_type, by_row ? c->m : 1, by_row ? 1 : c->n,
                       by_row ? batch : c->batch, BY_ROWS),
                  data, c->seed + 4);
    if (c->grouped)
        fill_ends(p);
    if (c->device_scalars)
        memcpy(make(&x[SCALARS], MM67_F32, 1, 2, 1, BY_ROWS)->data,
               (float[]){(float)c->alpha, (float)c->beta}, 2 * sizeof(float));
    if (c->pointers && !c->grouped)
        make(&x[POINTERS], MM67_F64, 1, 2 * batch, 1, BY_ROWS);
}

static const mm67_matrix *view_of(const struct packed_product *p, int role)
{
    return p->arrays[role].host ? &p->arrays[role].view : NULL;
}

/* Makes the operand's view an array of pointers, which is that part of POINTERS. */
static void point_at(struct packed_product *p, int role, int64_t part)
{
    mm67_matrix *x = &p->arrays[role].view;
    void **const addresses = (void **)p->arrays[POINTERS].view.data + part * x->batch;
    for (int64_t b = 0; b < x->batch; b++)
        ck_assert_ok(mm67_copy(test_context(), (void *)(addresses + b),
                               (const void *)&(void *){test_element(x, b, 0, 0)}, sizeof(void *),
                               NULL));
    x->data = (void *)addresses;
    x->batch_stride = 1;
    x->memory = MM67_MEMORY_POINTERS;
}

void packed_send(struct packed_product *p)
{
    const struct packed_case *c = &p->spec;
    for (int role = 0; role < ARRAYS; role++) {
        struct array *x = &p->arrays[role];
        if (!x->host || (role <= ZERO && c->codes_on_host) || (role == A && c->a_on_host))
            continue;
        if (!x->device)
            ck_assert_ok(mm67_alloc(test_context(), (void **)&x->device, x->bytes));
        ck_assert_ok(mm67_copy(test_context(), x->device, x->host, x->bytes, NULL));
        x->view.data = x->device + ((char *)x->on_host.data - x->host);
    }
    if (p->arrays[POINTERS].host) {
        point_at(p, A, 0);
        point_at(p, C, 1);
    }
    free(p->expected);
    p->expected = NULL;
    ck_assert_ok(mm67_packed_free(test_context(), &p->b));
    ck_assert_ok(mm67_pack(test_context(), &p->b, c->format, view_of(p, CODES), view_of(p, SCALE),
                           view_of(p, ZERO), NULL));
    p->options = (mm67_options){.size = sizeof p->options,
                                .flags = c->flags,
                                .activation = c->activation,
                                .kernel = c->kernel,
                                .row_scale = view_of(p, ROW_SCALE),
                                .col_scale = view_of(p, COL_SCALE),
                                .bias = view_of(p, BIAS),
                                .output = c->apart ? view_of(p, C) : NULL,
                                .group_ends = p->arrays[ENDS].view.data};
    const float *const scalars = p->arrays[SCALARS].view.data;
    p->options.device_alpha = scalars;
    p->options.device_beta = scalars && !(c->flags & MM67_FLAG_GATED) ? scalars + 1 : NULL;
}

mm67_status packed_run(struct packed_product *p)
{
    const struct array *c = &p->arrays[C];
    ck_assert_ok(mm67_copy(test_context(), c->device, c->host, c->bytes, NULL));
    return mm67_gemm(test_context(), p->spec.alpha, view_of(p, A), &p->b, p->spec.beta,
                     view_of(p, p->spec.apart ? OLD : C), &p->options);
}

char *packed_fetch(const struct packed_product *p)
{
    const struct array *c = &p->arrays[C];
    char *copy = test_calloc(c->bytes, 1);
    ck_assert_ok(mm67_copy(test_context(), copy, c->device, c->bytes, NULL));
    return copy;
}

void packed_release(struct packed_product *p)
{
    free(p->expected);
    ck_assert_ok(mm67_packed_free(test_context(), &p->b));
    for (int role = 0; role < ARRAYS; role++) {
        ck_assert_ok(mm67_free(test_context(), p->arrays[role].device));
        free(p->arrays[role].host);
    }
}

/* ---- Judging ---- */

static double get(const struct packed_product *p, int role, int64_t b, int64_t i, int64_t j,
                  double absent)
{
    const mm67_matrix *x = &p->arrays[role].on_host;
    return !x->data             ? absent
           : x->type == MM67_U8 ? *(uint8_t *)test_element(x, b, i, j)
                                : test_get(x, b, i, j);
}

/* Also gives the error that doc/weights.md allows the weight. */
static struct test_value weight_at(const struct packed_product *p, int64_t b, int64_t i, int64_t j)
{
    static const double e2m1[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
    const struct packed_case *c = &p->spec;
    const int code = (int)get(p, CODES, b, i, j, 0);
    const int64_t group = c->group ? i / c->group : 0;
    const double scale = get(p, SCALE, b, group, j, 0), u = c->type == MM67_F16 ? 0x1p-11 : 0x1p-8;
    if (c->format == MM67_MXFP4)
        return (struct test_value){
            scale == 255 ? NAN : ldexp(code < 8 ? e2m1[code] : -e2m1[code - 8], (int)scale - 127),
            0};
    const double w = (code - get(p, ZERO, b, group, j, 8)) * scale;
    if (c->zeros == FRACTIONAL_ZEROS)
        return (struct test_value){w, 4 * u * fmax(fabs(w), fabs(scale) / 4)};
    return (struct test_value){w,
                               c->exact ? 0 : (c->scale_type == c->type ? 1 : 1.5) * u * fabs(w)};
}

struct lines {
    double *a, *weights, *errors; /* k each: a row of A; for each column of B */
};

static struct test_value finished(const struct packed_product *p, const struct lines *lines,
                                  int64_t b, int64_t i, int64_t j, int32_t activation)
{
    const struct packed_case *c = &p->spec;
    /* BF16's bound has no term for small factors, which F16's weights are scaled out of. */
    struct test_value sum = test_dot(lines->a, lines->weights + j * c->k, c->k, MM67_BF16, 0);
    for (int64_t l = 0; l < c->k; l++)
        sum.bound += fabs(lines->a[l]) * lines->errors[j * c->k + l];
    sum.bound = c->exact ? 0 : sum.bound;
    const struct test_terms terms = {c->alpha * get(p, ROW_SCALE, b, i, 0, 1) *
                                         get(p, COL_SCALE, b, 0, j, 1),
                                     c->beta,
                                     c->beta != 0 ? get(p, c->apart ? OLD : C, b, i, j, 0) : 0,
                                     get(p, BIAS, b, i, j, 0),
                                     activation,
                                     false};
    return test_finish(sum, &terms, c->type);
}

static struct test_value element_at(const struct packed_product *p, const struct lines *lines,
                                    int64_t b, int64_t i, int64_t j)
{
    const struct test_value x = finished(p, lines, b, i, j, p->spec.activation);
    if (!(p->spec.flags & MM67_FLAG_GATED))
        return x;
    const struct test_value up = finished(p, lines, b, i, p->spec.n / 2 + j, 0);
    const double value = x.value * up.value;
    return (struct test_value){value, (fabs(x.value) + x.bound) * up.bound +
                                          x.bound * fabs(up.value) + 0x1p-22 * fabs(value)};
}

static const char *describe(const struct packed_case *c)
{
    static char text[512];
    (void)snprintf(text, sizeof text,
                   "seed %" PRIu64 ", %" PRId64 " x %" PRId64 " x %" PRId64 " x %" PRId64
                   ", %s by %s to %s, scales %s from 2^%d, group %d, zeros %d, exact %d, orders %d "
                   "%d, grouped %d, flags %u, beta %g, vectors %d%d%d, activation %d, kernel %s",
                   c->seed, c->m, c->n, c->k, c->batch, mm67_type_name(c->type),
                   mm67_type_name(c->format), mm67_type_name(c->c_type),
                   mm67_type_name(c->scale_type), c->least, c->group, c->zeros, c->exact, c->a,
                   c->c, c->grouped, c->flags, c->beta, c->row_scale, c->col_scale, c->bias,
                   c->activation, c->kernel ? c->kernel : "auto");
    return text;
}

static void expect_rows(struct test_value *to, const struct packed_product *p,
                        const struct lines *lines, int64_t b, int64_t begin, int64_t end)
{
    const struct packed_case *c = &p->spec;
    const int64_t cols = p->arrays[C].on_host.cols;
    for (int64_t at = 0; at < c->k * c->n && begin < end; at++) {
        const struct test_value w = weight_at(p, b, at % c->k, at / c->k);
        lines->weights[at] = w.value;
        lines->errors[at] = w.bound;
    }
    for (int64_t i = begin; i < end; i++) {
        for (int64_t l = 0; l < c->k; l++)
            lines->a[l] = get(p, A, b, i, l, 0);
        for (int64_t j = 0; j < cols; j++)
            to[i * cols + j] = element_at(p, lines, b, i, j);
    }
}

static void expect(struct packed_product *p)
{
    const struct packed_case *c = &p->spec;
    const int32_t *ends = p->arrays[ENDS].on_host.data;
    const int64_t weights = c->k * c->n, elements = c->m * p->arrays[C].on_host.cols;
    double *room = test_calloc((size_t)(2 * weights + c->k + 1), sizeof *room);
    p->expected = test_calloc((size_t)(c->batch * elements), sizeof *p->expected);
    int64_t end = 0;
    for (int64_t b = 0; b < c->batch; b++) {
        const int64_t begin = ends ? end : 0;
        end = !ends || ends[b] > c->m ? c->m : ends[b] < begin ? begin : ends[b];
        expect_rows(p->expected + (ends ? 0 : b * elements), p,
                    &(struct lines){room + 2 * weights, room, room + weights}, b, begin, end);
    }
    p->written = (ends ? end : c->batch * c->m) * p->arrays[C].on_host.cols;
    free(room);
}

/* Puts back what each element held before, so that only stray writes are left. */
void packed_judge(struct packed_product *p)
{
    const struct array *result = &p->arrays[C];
    char *copy = packed_fetch(p);
    mm67_matrix got = result->on_host;
    got.data = copy + ((char *)got.data - result->host);
    if (!p->expected)
        expect(p);
    for (int64_t at = 0; at < p->written; at++) {
        const int64_t b = at / got.cols / got.rows, i = at / got.cols % got.rows, j = at % got.cols;
        const struct test_value want = p->expected[at];
        const double value = test_get(&got, b, i, j);
        if (!test_matches(value, want, got.type))
            ck_abort_msg("(%" PRId64 ", %" PRId64 ", %" PRId64 ") is %.9g, not %.9g +- %.2g: %s", b,
                         i, j, value, want.value, want.bound, describe(&p->spec));
        memcpy(test_element(&got, b, i, j), test_element(&result->on_host, b, i, j),
               mm67_type_size(got.type));
    }
    ck_assert_msg(memcmp(copy, result->host, result->bytes) == 0, "a stray write: %s",
                  describe(&p->spec));
    free(copy);
}

void packed_check(const struct packed_case *spec)
{
    struct packed_product p;
    packed_fill(&p, spec);
    packed_send(&p);
    ck_assert_msg(packed_run(&p) == MM67_OK, "%s: %s", mm67_last_error(), describe(spec));
    packed_judge(&p);
    packed_release(&p);
}
