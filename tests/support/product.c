/* Lays a case out in memory, fills it and runs it. */
#include "support/product.h"

#include "support/routing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    GUARD_BYTES = 4096,
    HOST_ALIGN = 256,
    OPERANDS = 12,
    POISON = 0xff,      /* NaN in every floating-point type, and -1 in the others */
    OUTPUT_GUARD = 0xa5 /* not NaN, which is what a stray store is likely to hold */
};

static struct test_operand *operand_at(struct test_product *p, int index)
{
    struct test_operand *const all[OPERANDS] = {
        &p->a,       &p->b,      &p->c,        &p->row_scale, &p->col_scale, &p->bias,
        &p->scratch, &p->addend, &p->indirect, &p->a_scale,   &p->b_scale,   &p->ends};
    return all[index];
}

static void release_operand(mm67_context *ctx, struct test_operand *x)
{
    free(x->before);
    free(x->after);
    if (x->device)
        (void)mm67_free(ctx, x->device);
    *x = (struct test_operand){0};
}

void test_product_release(struct test_product *p)
{
    for (int i = 0; i < OPERANDS; i++)
        release_operand(p->ctx, operand_at(p, i));
    free(p->block_sums);
    p->block_sums = NULL;
}

static mm67_status reserve(struct test_product *p, struct test_operand *x, size_t bytes)
{
    if (bytes <= x->capacity && !p->spec.tight)
        return MM67_OK;
    release_operand(p->ctx, x);
    /* Allocating on a GPU is slow, so leave room for the next case. */
    const size_t capacity = p->spec.tight ? bytes : bytes + bytes / 2 + ((size_t)1 << 20);
    void *after = NULL;
    if (posix_memalign(&after, HOST_ALIGN, capacity) != 0)
        abort();
    x->after = after;
    x->before = test_calloc(capacity, 1);
    const mm67_status status = mm67_alloc(p->ctx, &x->device, capacity);
    x->capacity = status == MM67_OK ? capacity : 0;
    return status;
}

static mm67_matrix lay_out(mm67_type type, int64_t rows, int64_t cols, int64_t batch,
                           const struct test_layout *layout)
{
    const int64_t unit = layout->align ? layout->align / (int64_t)mm67_type_size(type) : 1;
    const int64_t step = 1 + layout->skip;
    const int64_t length = (layout->col_major ? rows : cols) * step;
    const int64_t leading = (length + unit - 1) / unit * unit + layout->pad;
    mm67_matrix view = mm67_row_major(NULL, type, rows, cols);
    view.row_stride = layout->col_major ? step : leading;
    view.col_stride = layout->col_major ? leading : step;
    if (layout->same_rows)
        view.row_stride = 0;
    if (layout->same_cols)
        view.col_stride = 0;
    return mm67_batched(view, layout->shared ? 1 : batch,
                        leading * (layout->col_major ? cols : rows) + layout->gap);
}

static mm67_status place(struct test_product *p, struct test_operand *x, mm67_type type,
                         int64_t rows, int64_t cols, const struct test_layout *layout)
{
    const mm67_matrix view = lay_out(type, rows, cols, p->spec.batch, layout);
    const int64_t last = (view.batch - 1) * view.batch_stride + (rows - 1) * view.row_stride +
                         (cols - 1) * view.col_stride;
    const size_t guard = p->spec.tight ? 0 : GUARD_BYTES;
    const size_t first = guard + (size_t)layout->offset * mm67_type_size(type);
    const size_t span = (size_t)(rows && cols ? last + 1 : 1) * mm67_type_size(type);
    const mm67_status status = reserve(p, x, first + span + guard);
    if (status != MM67_OK)
        return status;
    x->first = first;
    x->bytes = first + span + guard;
    x->on_host = layout->on_host;
    x->view = view;
    x->view.data = (x->on_host ? x->after : (unsigned char *)x->device) + first;
    return MM67_OK;
}

static mm67_status place_vector(struct test_product *p, struct test_operand *x,
                                const struct test_vector *vector, const mm67_matrix **option)
{
    const struct test_case *spec = &p->spec;
    const mm67_type wide = spec->type == MM67_F64 ? MM67_F64 : MM67_F32;
    if (vector->extent == TEST_ABSENT)
        return MM67_OK;
    *option = &x->view;
    return place(p, x, vector->narrow ? spec->c_type : wide,
                 vector->extent == TEST_PER_ROW ? spec->m : 1,
                 vector->extent == TEST_PER_COL ? spec->n : 1, &vector->layout);
}

static mm67_status place_scales(struct test_product *p, struct test_operand *x,
                                const struct test_block_scales *scales, int64_t rows, int64_t cols,
                                const mm67_matrix **option)
{
    *option = scales->present ? &x->view : NULL;
    return scales->present ? place(p, x, MM67_F32, rows, cols, &scales->layout) : MM67_OK;
}

static mm67_status place_ends(struct test_product *p)
{
    const mm67_status status =
        place(p, &p->ends, MM67_I32, 1, p->spec.batch,
              &(struct test_layout){.offset = (int)(p->spec.seed % 2), .shared = true});
    p->options.group_ends = p->ends.view.data;
    return status;
}

static mm67_status place_scratch(struct test_product *p)
{
    mm67_gemm_info info;
    mm67_status status = test_product_query(p, &info);
    if (status != MM67_OK)
        return status;
    p->options.flags |= MM67_FLAG_NO_ALLOC;
    if (info.workspace_size == 0)
        return MM67_OK;
    status = place(p, &p->scratch, MM67_I8, 1, (int64_t)info.workspace_size,
                   &(struct test_layout){.offset = 1, .shared = true});
    p->options.workspace = p->scratch.view.data;
    p->options.workspace_size = info.workspace_size;
    return status;
}

/* ---- What the call finds on the device. Pointers lie two words apart, with poison between. ----
 */

enum { WORD = 8, SCALARS = 2, ARRAYS = 4, POINTER_STRIDE = 2 };

static bool is_indirect(const struct test_case *s)
{
    return s->device_alpha || s->device_beta || s->a.by_pointers || s->b.by_pointers ||
           s->c.by_pointers || s->addend.by_pointers;
}

/* In bytes from the first scalar. The arrays are those of A, B, C and the addend. */
static size_t array_offset(const struct test_case *s, int array)
{
    return (size_t)(SCALARS + array * s->batch * POINTER_STRIDE) * WORD;
}

static const struct test_operand *operand_of_array(const struct test_product *p, int array)
{
    const struct test_operand *const all[ARRAYS] = {&p->a, &p->b, &p->c, &p->addend};
    return all[array];
}

static void fill_indirect(const struct test_product *p)
{
    const struct test_case *s = &p->spec;
    unsigned char *const first = p->indirect.before + p->indirect.first;
    const mm67_type real = s->type == MM67_F64 ? MM67_F64 : MM67_F32;
    if (mm67_convert(first, real, &s->alpha, MM67_F64, 1) != MM67_OK ||
        mm67_convert(first + WORD, real, &s->beta, MM67_F64, 1) != MM67_OK)
        abort();
    for (int array = 0; array < ARRAYS; array++) {
        const struct test_operand *x = operand_of_array(p, array);
        void **pointers = (void **)(first + array_offset(s, array));
        for (int64_t batch = 0; x->bytes && batch < x->view.batch; batch++)
            pointers[batch * POINTER_STRIDE] = test_element(&x->view, batch, 0, 0);
    }
}

struct call {
    double alpha, beta;
    mm67_matrix views[ARRAYS];
    const mm67_matrix *c;
    mm67_options options;
};

/* A scalar on the device must override its argument, which is NaN. */
static void make_call(struct call *call, const struct test_product *p)
{
    const struct test_case *s = &p->spec;
    const struct test_layout *const layouts[ARRAYS] = {&s->a, &s->b, &s->c, &s->addend};
    char *const indirect = p->indirect.view.data;
    *call = (struct call){s->device_alpha ? NAN : s->alpha, s->device_beta ? NAN : s->beta,
                          .c = &call->views[s->apart ? 3 : 2], .options = p->options};
    for (int array = 0; array < ARRAYS; array++) {
        mm67_matrix *view = &call->views[array];
        *view = operand_of_array(p, array)->view;
        if (layouts[array]->by_pointers) {
            view->data = indirect + array_offset(s, array);
            view->batch_stride = POINTER_STRIDE;
            view->memory = MM67_MEMORY_POINTERS;
        }
    }
    if (s->apart)
        call->options.output = &call->views[2];
    if (s->device_alpha)
        call->options.device_alpha = indirect;
    if (s->device_beta)
        call->options.device_beta = indirect + WORD;
}

/* ---- The steps ---- */

static mm67_type usual_c_type(mm67_type type)
{
    if (type == MM67_I8)
        return MM67_I32;
    return mm67_type_size(type) == 1 ? MM67_F32 : type;
}

mm67_status test_product_place(struct test_product *p, const struct test_case *spec)
{
    struct test_case *s = &p->spec;
    *s = *spec;
    s->batch = s->batch ? s->batch : 1;
    s->c_type = s->c_type ? s->c_type : usual_c_type(s->type);
    if (s->routing) {
        s->a.shared = s->c.shared = s->addend.shared = s->row_scale.layout.shared = true;
        s->bias.layout.shared |= s->bias.extent == TEST_PER_ROW;
        s->b.shared = false;
    }
    s->a_scale.layout.shared |= s->a.shared;
    s->b_scale.layout.shared |= s->b.shared;
    const int64_t c_cols = s->flags & MM67_FLAG_GATED ? s->n / 2 : s->n;
    p->options = (mm67_options){.size = sizeof p->options,
                                .stream = p->options.stream,
                                .precision = s->precision,
                                .flags = s->flags,
                                .max_sms = s->max_sms,
                                .activation = s->activation,
                                .kernel = s->kernel};
    for (int i = 0; i < OPERANDS; i++)
        operand_at(p, i)->bytes = 0;

    mm67_status status = place(p, &p->a, s->type, s->m, s->k, &s->a);
    if (status == MM67_OK)
        status = place(p, &p->b, s->type, s->k, s->n, &s->b);
    if (status == MM67_OK)
        status = place(p, &p->c, s->c_type, s->m, c_cols, &s->c);
    if (status == MM67_OK && s->apart)
        status = place(p, &p->addend, s->c_type, s->m, c_cols, &s->addend);
    if (status == MM67_OK && is_indirect(s))
        status = place(p, &p->indirect, MM67_I8, 1, (int64_t)array_offset(s, ARRAYS),
                       &(struct test_layout){.shared = true});
    if (status == MM67_OK)
        status = place_vector(p, &p->row_scale, &s->row_scale, &p->options.row_scale);
    if (status == MM67_OK)
        status = place_vector(p, &p->col_scale, &s->col_scale, &p->options.col_scale);
    if (status == MM67_OK)
        status = place_vector(p, &p->bias, &s->bias, &p->options.bias);
    if (status == MM67_OK)
        status = place_scales(p, &p->a_scale, &s->a_scale, s->m, test_blocks_in(s->k),
                              &p->options.a_scale);
    if (status == MM67_OK)
        status = place_scales(p, &p->b_scale, &s->b_scale, test_blocks_in(s->k),
                              test_blocks_in(s->n), &p->options.b_scale);
    if (status == MM67_OK && s->routing)
        status = place_ends(p);
    return status == MM67_OK && s->workspace ? place_scratch(p) : status;
}

mm67_matrix test_operand_in(const struct test_operand *x, unsigned char *image)
{
    mm67_matrix view = x->view;
    view.data = image + x->first;
    return view;
}

int test_line_of(const mm67_matrix *x, int64_t batch, int64_t index)
{
    uint64_t position =
        (uint64_t)((x->batch > 1 ? batch * x->rows : 0) + (x->row_stride != 0 ? index : 0));
    return (int)(position < TEST_LINES ? position : test_random(&position) % TEST_LINES);
}

static int64_t count_lines(const mm67_matrix *x)
{
    return x->rows * x->batch < TEST_LINES ? x->rows * x->batch : TEST_LINES;
}

/* A quarter of the lines get one special value, at either end of k or anywhere. */
static void plant_special(double *line, int index, int64_t k, mm67_type type, uint64_t *state)
{
    static const double specials[] = {INFINITY, 0, NAN, -INFINITY};
    if (index % 4 != 1 || k == 0 || type == MM67_I8)
        return;
    const int64_t places[] = {0, k - 1, test_random_below(state, k)};
    const double value = specials[index / 4 % 4];
    line[places[test_random_below(state, 3)]] = isinf(value) && type == MM67_F8E4M3 ? NAN : value;
}

/* Copies of a constant size compile to one move. */
static void copy_element(unsigned char *to, const unsigned char *from, size_t size)
{
    if (size == 1)
        *to = *from;
    else if (size == 2)
        memcpy(to, from, 2);
    else if (size == 4)
        memcpy(to, from, 4);
    else
        memcpy(to, from, 8);
}

static void spread_lines(const mm67_matrix *x, const double *lines)
{
    const size_t size = mm67_type_size(x->type);
    const size_t k = (size_t)x->cols;
    const size_t count = (size_t)count_lines(x) * k;
    unsigned char *encoded = test_calloc(count, size);
    if (mm67_convert(encoded, x->type, lines, MM67_F64, count) != MM67_OK)
        abort();
    for (int64_t batch = 0; batch < x->batch; batch++)
        for (int64_t row = 0; row < x->rows; row++) {
            const unsigned char *from = encoded + (size_t)test_line_of(x, batch, row) * k * size;
            unsigned char *to = test_element(x, batch, row, 0);
            for (size_t l = 0; l < k; l++)
                copy_element(to + l * (size_t)x->col_stride * size, from + l * size, size);
        }
    free(encoded);
}

/* Fills A, or B's transpose, and returns its lines. */
static double *fill_factor(const struct test_case *spec, int factor, const mm67_matrix *x,
                           uint64_t *state)
{
    const int64_t k = spec->k;
    double *lines = test_calloc((size_t)(count_lines(x) * k), sizeof *lines);
    for (int index = 0; index < count_lines(x); index++) {
        double *line = lines + index * k;
        for (int64_t l = 0; l < k; l++)
            line[l] = test_draw(state, spec->data, x->type);
        if (spec->reshape)
            spec->reshape(line, k, index, factor);
        for (int64_t l = 0; spec->reshape && l < k; l++)
            line[l] = test_round(x->type, line[l]);
        if (spec->data == TEST_NONFINITE)
            plant_special(line, index, k, x->type, state);
        for (int64_t l = 1; x->col_stride == 0 && l < k; l++)
            line[l] = line[0];
    }
    if (spec->alpha != 0 && k > 0)
        spread_lines(x, lines);
    return lines;
}

static void fill_factors(struct test_product *p, uint64_t *state)
{
    const struct test_case *spec = &p->spec;
    const mm67_matrix a = test_operand_in(&p->a, p->a.before);
    const mm67_matrix b = mm67_transposed(test_operand_in(&p->b, p->b.before));
    double *rows = fill_factor(spec, 0, &a, state);
    double *cols = fill_factor(spec, 1, &b, state);
    const int64_t k = spec->k, blocks = test_blocks_in(k);
    free(p->block_sums);
    p->block_sums =
        p->a_scale.bytes || p->b_scale.bytes ? test_calloc((size_t)blocks, sizeof p->sums) : NULL;
    for (int i = 0; i < count_lines(&a); i++)
        for (int j = 0; j < count_lines(&b); j++) {
            p->sums[i][j] = test_dot(rows + i * k, cols + j * k, k, spec->type, spec->precision);
            for (int64_t l = 0; p->block_sums && l < blocks; l++)
                p->block_sums[(i * TEST_LINES + j) * blocks + l] =
                    test_dot_block(rows + i * k, cols + j * k, l * TEST_SCALE_BLOCK, k, spec->type);
        }
    free(rows);
    free(cols);
}

/* Fills C, a scale or a bias. With `extreme`, one element in eight is far out or not finite. */
static void fill_term(const struct test_operand *x, enum test_data data, bool extreme,
                      uint64_t *state)
{
    static const double extremes[] = {NAN, INFINITY, -INFINITY, 1e30, -1e30, 6e4, -6e4, 90, -90};
    if (x->bytes == 0)
        return;
    const mm67_matrix view = test_operand_in(x, x->before);
    test_fill(&view, data, test_random(state));
    if (!extreme || view.type == MM67_I32)
        return;
    const int64_t area = view.rows * view.cols;
    for (int64_t i = 3; i < area * view.batch; i += 8)
        test_set(&view, i / area, i % area / view.cols, i % view.cols,
                 extremes[test_random_below(state, sizeof extremes / sizeof *extremes)]);
}

/* From a row on, in so many matrices. */
static void poison_elements(const struct test_operand *x, int64_t first_batch, int64_t batches,
                            int64_t first_row)
{
    static const unsigned char poison[8] = {POISON, POISON, POISON, POISON,
                                            POISON, POISON, POISON, POISON};
    const mm67_matrix view = test_operand_in(x, x->before);
    const size_t size = mm67_type_size(view.type);
    for (int64_t batch = first_batch; batch < first_batch + batches; batch++)
        for (int64_t row = first_row; row < view.rows; row++) {
            unsigned char *start = test_element(&view, batch, row, 0);
            for (int64_t col = 0; col < view.cols; col++)
                copy_element(start + (size_t)(col * view.col_stride) * size, poison, size);
        }
}

int64_t test_rows_of(const struct test_product *p, int64_t batch, int64_t *end)
{
    if (!p->spec.routing) {
        *end = p->spec.m;
        return 0;
    }
    const int64_t begin = *end, given = ((const int32_t *)(p->ends.before + p->ends.first))[batch];
    *end = given < begin ? begin : given > p->spec.m ? p->spec.m : given;
    return begin;
}

static void fill_groups(const struct test_product *p, uint64_t *state)
{
    const struct test_case *s = &p->spec;
    test_route((int32_t *)(p->ends.before + p->ends.first), s->batch, s->m, s->routing, state);
    int64_t end = 0;
    for (int64_t group = 0; group < s->batch; group++) {
        const int64_t begin = test_rows_of(p, group, &end);
        if (begin == end)
            poison_elements(&p->b, group, 1, 0);
    }
    if (!s->a.same_rows)
        poison_elements(&p->a, 0, 1, end);
}

mm67_status test_product_fill(struct test_product *p)
{
    const struct test_case *spec = &p->spec;
    const bool extreme = spec->data == TEST_NONFINITE;
    uint64_t state = spec->seed;
    for (int i = 0; i < OPERANDS; i++) {
        struct test_operand *x = operand_at(p, i);
        if (x->bytes)
            memset(x->before, x == &p->c ? OUTPUT_GUARD : POISON, x->bytes);
    }
    fill_factors(p, &state);
    fill_term(&p->row_scale, spec->data, false, &state);
    fill_term(&p->col_scale, spec->data, false, &state);
    fill_term(&p->bias, spec->data, extreme, &state);
    if (spec->beta != 0)
        fill_term(spec->apart ? &p->addend : &p->c, spec->data, extreme, &state);
    if (spec->beta == 0 || spec->apart)
        poison_elements(&p->c, 0, p->c.view.batch, 0);
    fill_term(&p->a_scale, spec->data, false, &state);
    fill_term(&p->b_scale, spec->data, false, &state);
    if (spec->routing)
        fill_groups(p, &state);
    if (p->indirect.bytes)
        fill_indirect(p);

    mm67_status status = MM67_OK;
    for (int i = 0; i < OPERANDS && status == MM67_OK; i++) {
        struct test_operand *x = operand_at(p, i);
        if (x->bytes && x->on_host)
            memcpy(x->after, x->before, x->bytes);
        else if (x->bytes)
            status = mm67_copy(p->ctx, x->device, x->before, x->bytes, p->options.stream);
    }
    return status;
}

mm67_status test_product_query(const struct test_product *p, mm67_gemm_info *info)
{
    struct call call;
    make_call(&call, p);
    return mm67_gemm_query(p->ctx, call.alpha, &call.views[0], &call.views[1], call.beta, call.c,
                           &call.options, info, sizeof *info);
}

mm67_status test_product_run(const struct test_product *p)
{
    struct call call;
    make_call(&call, p);
    return mm67_gemm(p->ctx, call.alpha, &call.views[0], &call.views[1], call.beta, call.c,
                     &call.options);
}

mm67_status test_product_fetch(struct test_product *p)
{
    mm67_status status = MM67_OK;
    for (int i = 0; i < OPERANDS && status == MM67_OK; i++) {
        struct test_operand *x = operand_at(p, i);
        if (x->bytes && !x->on_host)
            status = mm67_copy(p->ctx, x->after, x->device, x->bytes, p->options.stream);
    }
    return status;
}
