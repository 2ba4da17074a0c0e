#include "check/trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "element.h"

/* Of a solve's A. Up to the sizes that are checked, it keeps the solution within the tolerance. */
enum { DIAGONAL = 127 };
static const double solve_tolerance = 1e-3;

/* EMULATED gets the integers times this, which fills their significands and is still exact. */
static const double long_factor = 0x1.6a09e667f3bc8p0;

static bool is_emulated(const struct trial *t)
{
    return t->options.precision == MM67_PRECISION_EMULATED;
}

static bool is_rank_k(enum trial_operation operation)
{
    return operation == TRIAL_SYRK || operation == TRIAL_HERK;
}

static size_t total_bytes(const struct trial *t)
{
    return check_bytes(&t->a) + check_bytes(&t->b) + check_bytes(&t->c);
}

static void place(struct trial *t, char *memory)
{
    t->a.data = memory;
    t->b.data = memory + check_bytes(&t->a);
    t->c.data = memory + check_bytes(&t->a) + check_bytes(&t->b);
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
        t->a = check_padded(type, t->m, t->k, form & 1, odd > 0);
        t->b = check_padded(type, t->k, t->n, form & 2, odd > 1);
        t->c = check_padded(check_output_type(type), t->m, t->n, false, false);
        t->options.precision = form / 4;
        place(t, memory);
        status = call(t, NULL, &info);
    }
    return status;
}

mm67_status trial_choose(struct trial *trial, const char *kernel, mm67_type type, int64_t size)
{
    const int64_t even = check_round_up(size);
    const int64_t shapes[][3] = {{size, size, size}, {even, even, even}, {7, size, size},
                                 {size, 7, size},    {1, size, size},    {size, 1, size},
                                 {31, 31, 31},       {16, 16, 16},       {7, 7, 7}};
    /* A query reads no element, but its addresses should be the device's. */
    const size_t side = (size_t)even + 3 * (size_t)CHECK_LINE_MULTIPLE;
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

const char *trial_emulating_kernel(mm67_context *ctx, mm67_type type)
{
    /* A query reads no element. It asks only that C lie apart from A. */
    enum { SIDE = 8192 };
    const mm67_options options[] = {
        MM67_OPTIONS_INIT, {.size = sizeof *options, .precision = MM67_PRECISION_EMULATED}};
    mm67_matrix a = mm67_row_major((void *)256, type, SIDE, SIDE), c = a;
    mm67_gemm_info info[CLI_COUNT(options)];

    c.data = (void *)(256 + (uintptr_t)SIDE * SIDE * sizeof(double[2]));
    a.memory = c.memory = MM67_MEMORY_DEVICE;
    for (size_t i = 0; i < CLI_COUNT(options); i++)
        if (mm67_gemm_query(ctx, 1, &a, &a, 0, &c, &options[i], &info[i], sizeof *info) != MM67_OK)
            return NULL;
    return strcmp(info[0].kernel, info[1].kernel) != 0 ? info[1].kernel : NULL;
}

void reference_release(struct reference *reference)
{
    free(reference->a);
    free(reference->b);
    free(reference->c);
    *reference = (struct reference){0};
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
    r->a = check_small_integers(m * k * parts, 1);
    r->b = check_small_integers(k * width, 2);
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

/* Multiplies a host matrix of F64 or CF64. */
static void scale_matrix(const mm67_matrix *x, long double factor)
{
    const int64_t parts = element_parts(x->type);
    for (int64_t i = 0; i < x->rows; i++) {
        for (int64_t j = 0; j < x->cols * parts; j++) {
            double *at = (double *)x->data +
                         (i * x->row_stride + j / parts * x->col_stride) * parts + j % parts;
            *at = (double)(*at * factor);
        }
    }
}

/* F64's bound is k 2^-52 times the sum of the terms' magnitudes, each of which is over 1. */
static double tolerance_of(const struct trial *t)
{
    const double terms = (double)t->k * element_parts(t->c.type);
    if (t->operation == TRIAL_TRSM)
        return solve_tolerance;
    return is_emulated(t) ? terms * 0x1p-52 * terms * long_factor * long_factor : 0;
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
        status = mm67_copy(t->ctx, result, t->c.data, check_bytes(&t->c), NULL);
    if (status != MM67_OK)
        snprintf(t->cause, sizeof t->cause, "%s", mm67_last_error());
    mm67_free(t->ctx, memory);
    return status == MM67_OK;
}

static bool compare(struct trial *t, const char *result, const char *expected)
{
    const mm67_type type = element_real_type(t->c.type);
    const size_t size = mm67_type_size(type), parts = (size_t)element_parts(t->c.type);
    const double tolerance = tolerance_of(t);
    for (size_t at = 0; at < check_elements(&t->c) * parts; at++) {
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
                     "%sC(%" PRId64 ", %" PRId64 ") is %.17g but the CPU gets %.17g",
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
    char *image = malloc(bytes + check_bytes(&trial->c));
    if (!image || !compute_reference(reference, trial)) {
        free(image);
        snprintf(trial->cause, sizeof trial->cause, "out of host memory; try a smaller --size");
        return false;
    }
    char *result = image + bytes;
    memset(image, CHECK_UNWRITTEN, bytes);
    place(trial, image);
    const mm67_matrix expected = trial->c;
    const bool solves = trial->operation == TRIAL_TRSM;
    check_write(&trial->a, reference->a, MM67_I8, solves);
    check_write(&trial->b, reference->b, MM67_I8, false);
    if (solves)
        check_write(&trial->c, reference->c, MM67_I32, false);
    if (is_emulated(trial)) {
        scale_matrix(&trial->a, long_factor);
        scale_matrix(&trial->b, long_factor);
    }

    bool right = multiply(trial, image, result);
    if (right) {
        if (solves)
            check_write(&expected, reference->b, MM67_I8, false);
        else
            check_write(&expected, reference->c, MM67_I32, is_rank_k(trial->operation));
        if (is_emulated(trial))
            scale_matrix(&expected, (long double)long_factor * long_factor);
        right = compare(trial, result, expected.data);
    }
    free(image);
    return right;
}
