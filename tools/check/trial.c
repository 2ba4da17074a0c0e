#include "check/trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "element.h"

enum {
    LINE_MULTIPLE = 16, /* elements: keeps lines aligned, so that the fastest paths run */
    UNWRITTEN = 0xff,   /* fills memory beforehand: NaN in every floating-point type */
};

/* Of a solve's A. Up to the sizes that are checked, it keeps the solution within the tolerance. */
enum { DIAGONAL = 127 };
static const double solve_tolerance = 1e-3;

static bool is_rank_k(enum trial_operation operation)
{
    return operation == TRIAL_SYRK || operation == TRIAL_HERK;
}

static int64_t round_up(int64_t x)
{
    return (x + LINE_MULTIPLE - 1) / LINE_MULTIPLE * LINE_MULTIPLE;
}

/* Each line is followed by padding, after which the next is aligned unless the pitch is `odd`. */
static mm67_matrix padded(mm67_type type, int64_t rows, int64_t cols, bool col_major, bool odd)
{
    mm67_matrix x = mm67_row_major(NULL, type, col_major ? cols : rows, col_major ? rows : cols);
    x.row_stride = round_up(x.cols + 1) + odd;
    return col_major ? mm67_transposed(x) : x;
}

/* Its lines with their padding, and one more line. */
static size_t elements_of(const mm67_matrix *x)
{
    return (size_t)(x->col_stride == 1 ? (x->rows + 1) * x->row_stride
                                       : (x->cols + 1) * x->col_stride);
}

static size_t bytes_of(const mm67_matrix *x)
{
    return (elements_of(x) * mm67_type_size(x->type) + 255) / 256 * 256;
}

static size_t total_bytes(const struct trial *t)
{
    return bytes_of(&t->a) + bytes_of(&t->b) + bytes_of(&t->c);
}

static void place(struct trial *t, char *memory)
{
    t->a.data = memory;
    t->b.data = memory + bytes_of(&t->a);
    t->c.data = memory + bytes_of(&t->a) + bytes_of(&t->b);
}

static mm67_type output_type(mm67_type type)
{
    if (type == MM67_I8)
        return MM67_I32;
    return mm67_type_size(type) == 1 ? MM67_BF16 : type;
}

static void set_structures(struct trial *t)
{
    t->options.a_structure = t->operation == TRIAL_TRSM ? MM67_LOWER : 0;
    t->options.b_structure = t->operation == TRIAL_HERK ? MM67_CONJUGATE : 0;
    t->options.c_structure = (is_rank_k(t->operation) ? MM67_LOWER : 0) |
                             (t->operation == TRIAL_HERK ? MM67_HERMITIAN : 0);
}

/* The lower half of the rows comes first. */
static mm67_status point_at_halves(mm67_context *ctx, mm67_matrix *x, bool halved, void **array)
{
    x->rows /= halved ? 2 : 1;
    const size_t half = halved ? (size_t)(x->rows * x->row_stride) * mm67_type_size(x->type) : 0;
    void *pointers[] = {(char *)x->data + half, x->data};
    *x = mm67_batched(*x, CLI_COUNT(pointers), 1);
    x->data = (void *)array;
    x->memory = MM67_MEMORY_POINTERS;
    return mm67_copy(ctx, (void *)array, (void *)pointers, sizeof pointers, NULL);
}

/* Makes the call, or only queries it if there is an `info` to fill. A solve works in C. `arrays`
 * has room on the device for six pointers. */
static mm67_status call(const struct trial *t, void **arrays, mm67_gemm_info *info)
{
    mm67_matrix x[] = {t->a, is_rank_k(t->operation) ? mm67_transposed(t->a) : t->b, t->c};
    if (t->operation == TRIAL_TRSM)
        return info ? mm67_trsm_query(t->ctx, 1, &t->a, &t->c, &t->options, info, sizeof *info)
                    : mm67_trsm(t->ctx, 1, &t->a, &t->c, &t->options);
    if (info)
        return mm67_gemm_query(t->ctx, 1, &x[0], &x[1], 0, &x[2], &t->options, info, sizeof *info);
    for (size_t i = 0; t->operation == TRIAL_POINTERS && i < CLI_COUNT(x); i++) {
        const mm67_status status = point_at_halves(t->ctx, &x[i], i != 1, arrays + 2 * i);
        if (status != MM67_OK)
            return status;
    }
    return mm67_gemm(t->ctx, 1, &x[0], &x[1], 0, &x[2], &t->options);
}

/* Tries each precision and each order of A and B, with `odd` of the two not aligned. */
static mm67_status choose_form(struct trial *t, mm67_type type, int odd, char *memory)
{
    const int forms = 4 * (MM67_PRECISION_EMULATED + 1);
    mm67_status status = MM67_ERROR_UNSUPPORTED;
    for (int form = 0; form < forms && status == MM67_ERROR_UNSUPPORTED; form++) {
        mm67_gemm_info info;
        if (form >= 4 && element_type_for(form / 4) != element_real_type(type))
            continue;
        t->a = padded(type, t->m, t->k, form & 1, odd > 0);
        t->b = padded(type, t->k, t->n, form & 2, odd > 1);
        t->c = padded(output_type(type), t->m, t->n, false, false);
        t->options.precision = form / 4;
        place(t, memory);
        status = call(t, NULL, &info);
    }
    return status;
}

mm67_status trial_choose(struct trial *trial, const char *kernel, mm67_type type, int64_t size)
{
    const int64_t even = round_up(size);
    const int64_t shapes[][3] = {{size, size, size}, {even, even, even}, {7, size, size},
                                 {size, 7, size},    {1, size, size},    {size, 1, size},
                                 {31, 31, 31},       {16, 16, 16},       {7, 7, 7}};
    /* A query reads no element, but its addresses should be the device's. */
    const size_t side = (size_t)even + 3 * (size_t)LINE_MULTIPLE;
    void *memory = NULL;
    mm67_status status = mm67_alloc(trial->ctx, &memory,
                                    3 * side * side * sizeof(double) * (size_t)element_parts(type));
    if (status != MM67_OK)
        return status;
    trial->options = (mm67_options){.size = sizeof trial->options, .kernel = kernel};
    set_structures(trial);
    status = MM67_ERROR_UNSUPPORTED;
    const size_t count = trial->operation == TRIAL_GEMM ? CLI_COUNT(shapes) : 1;
    for (size_t i = 0; i < count && status == MM67_ERROR_UNSUPPORTED; i++) {
        trial->m = shapes[i][0];
        trial->n = shapes[i][1];
        trial->k = shapes[i][2];
        status = choose_form(trial, type, 0, memory);
        for (int odd = 2; odd > 0 && status == MM67_ERROR_UNSUPPORTED; odd--)
            status = choose_form(trial, type, odd, memory);
    }
    mm67_free(trial->ctx, memory);
    return status;
}

void reference_release(struct reference *reference)
{
    free(reference->a);
    free(reference->b);
    free(reference->c);
    *reference = (struct reference){0};
}

/* -4 to 4 without 0, so that every term counts. */
static int8_t *small_integers(int64_t count, unsigned short seed)
{
    static const int8_t choices[] = {-4, -3, -2, -1, 1, 2, 3, 4};
    unsigned short state[3] = {seed, seed, seed};
    int8_t *values = calloc((size_t)count, 1);
    for (int64_t i = 0; values && i < count; i++)
        values[i] = choices[nrand48(state) >> 28];
    return values;
}

/* Gives A and B the structure that the operation sees in them. */
static void structure_inputs(const struct reference *r)
{
    for (int64_t i = 0; i < r->m; i++) {
        for (int64_t l = 0; l < r->k; l++) {
            int8_t *a = r->a + (i * r->k + l) * r->parts;
            for (int part = 0; is_rank_k(r->operation) && part < r->parts; part++)
                r->b[(l * r->n + i) * r->parts + part] =
                    (int8_t)(part && r->operation == TRIAL_HERK ? -a[part] : a[part]);
            if (r->operation == TRIAL_TRSM && l > i)
                memset(a, 0, (size_t)r->parts);
            if (r->operation == TRIAL_TRSM && l == i)
                a[0] = DIAGONAL;
        }
    }
}

static bool compute_reference(struct reference *r, const struct trial *t)
{
    const int64_t m = t->m, n = t->n, k = t->k, parts = element_parts(t->a.type), width = n * parts;
    if (r->m == m && r->n == n && r->k == k && r->parts == parts && r->operation == t->operation)
        return true;
    reference_release(r);
    *r = (struct reference){.operation = t->operation, .m = m, .n = n, .k = k, .parts = parts};
    r->a = small_integers(m * k * parts, 1);
    r->b = small_integers(k * width, 2);
    r->c = calloc((size_t)(m * width), sizeof *r->c);
    if (!r->a || !r->b || !r->c) {
        reference_release(r);
        return false;
    }
    structure_inputs(r);
    for (int64_t i = 0; i < m; i++) {
        for (int64_t l = 0; l < k; l++) {
            const int8_t *a = r->a + (i * k + l) * parts, *b = r->b + l * width;
            int32_t *restrict c = r->c + i * width;
            for (int64_t j = 0; j < width; j++)
                c[j] += a[0] * b[j];
            for (int64_t j = 0; parts == 2 && j < width; j += 2) {
                c[j] -= a[1] * b[j + 1];
                c[j + 1] += a[1] * b[j];
            }
        }
    }
    return true;
}

/* Converts the dense row-major `values` into a host matrix, or into its lower triangle. */
static void write_matrix(const mm67_matrix *x, const void *values, mm67_type type, bool lower)
{
    const size_t parts = (size_t)element_parts(x->type);
    const size_t from_size = mm67_type_size(type) * parts;
    const size_t to_size = mm67_type_size(x->type);
    for (int64_t i = 0; i < x->rows; i++) {
        const int64_t cols = lower ? i + 1 : x->cols, run = x->col_stride == 1 ? cols : 1;
        for (int64_t j = 0; j < cols; j += run)
            mm67_convert((char *)x->data +
                             (size_t)(i * x->row_stride + j * x->col_stride) * to_size,
                         element_real_type(x->type),
                         (const char *)values + (size_t)(i * x->cols + j) * from_size, type,
                         (size_t)run * parts);
    }
}

/* Sends `image` (A, B and C in turn) to the device, multiplies, and brings C back to `result`. */
static bool multiply(struct trial *t, const char *image, char *result)
{
    void *memory = NULL;
    mm67_status status = mm67_alloc(t->ctx, &memory, total_bytes(t) + sizeof(void *[6]));
    if (status == MM67_OK) {
        place(t, memory);
        status = mm67_copy(t->ctx, memory, image, total_bytes(t), NULL);
    }
    if (status == MM67_OK)
        status = call(t, (void **)(void *)((char *)memory + total_bytes(t)), NULL);
    if (status == MM67_OK)
        status = mm67_wait(t->ctx, NULL);
    if (status == MM67_OK)
        status = mm67_copy(t->ctx, result, t->c.data, bytes_of(&t->c), NULL);
    if (status != MM67_OK)
        snprintf(t->cause, sizeof t->cause, "%s", mm67_last_error());
    mm67_free(t->ctx, memory);
    return status == MM67_OK;
}

static bool compare(struct trial *t, const char *result, const char *expected)
{
    const mm67_type type = element_real_type(t->c.type);
    const size_t size = mm67_type_size(type), parts = (size_t)element_parts(t->c.type);
    const double tolerance = t->operation == TRIAL_TRSM ? solve_tolerance : 0;
    for (size_t at = 0; at < elements_of(&t->c) * parts; at++) {
        if (memcmp(result + at * size, expected + at * size, size) == 0)
            continue;
        const int64_t row = (int64_t)(at / parts) / t->c.row_stride;
        const int64_t col = (int64_t)(at / parts) % t->c.row_stride;
        double got = 0;
        double want = 0;
        mm67_convert(&got, MM67_F64, result + at * size, type, 1);
        mm67_convert(&want, MM67_F64, expected + at * size, type, 1);
        if (row >= t->m || col >= t->n || (is_rank_k(t->operation) && col > row))
            snprintf(t->cause, sizeof t->cause, "wrote %g outside C, at (%" PRId64 ", %" PRId64 ")",
                     got, row, col);
        else if (!(fabs(got - want) <= tolerance)) /* the sign of a zero may differ */
            snprintf(t->cause, sizeof t->cause,
                     "%sC(%" PRId64 ", %" PRId64 ") is %.9g but the CPU gets %.9g",
                     at % parts ? "the imaginary part of " : "", row, col, got, want);
        else
            continue;
        return false;
    }
    return true;
}

bool trial_run(struct trial *trial, struct reference *reference)
{
    const size_t bytes = total_bytes(trial);
    char *image = malloc(bytes + bytes_of(&trial->c));
    if (!image || !compute_reference(reference, trial)) {
        free(image);
        snprintf(trial->cause, sizeof trial->cause, "out of host memory; try a smaller --size");
        return false;
    }
    char *result = image + bytes;
    memset(image, UNWRITTEN, bytes);
    place(trial, image);
    const mm67_matrix expected = trial->c;
    const bool solves = trial->operation == TRIAL_TRSM;
    write_matrix(&trial->a, reference->a, MM67_I8, solves);
    write_matrix(&trial->b, reference->b, MM67_I8, false);
    if (solves)
        write_matrix(&trial->c, reference->c, MM67_I32, false);

    bool right = multiply(trial, image, result);
    if (right) {
        if (solves)
            write_matrix(&expected, reference->b, MM67_I8, false);
        else
            write_matrix(&expected, reference->c, MM67_I32, is_rank_k(trial->operation));
        right = compare(trial, result, expected.data);
    }
    free(image);
    return right;
}
