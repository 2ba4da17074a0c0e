#include "check/trial.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

enum {
    LINE_MULTIPLE = 16, /* elements: keeps lines aligned, so that the fastest paths run */
    UNWRITTEN = 0xff,   /* fills memory beforehand: NaN in every floating-point type */
};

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

/* Tries each precision and each order of A and B, with `odd` of the two not aligned. */
static mm67_status choose_form(struct trial *t, mm67_type type, int odd, char *memory)
{
    const int forms = type == MM67_F32 ? 4 * (MM67_PRECISION_TF32 + 1) : 4;
    mm67_status status = MM67_ERROR_UNSUPPORTED;
    for (int form = 0; form < forms && status == MM67_ERROR_UNSUPPORTED; form++) {
        mm67_gemm_info info;
        t->a = padded(type, t->m, t->k, form & 1, odd > 0);
        t->b = padded(type, t->k, t->n, form & 2, odd > 1);
        t->c = padded(output_type(type), t->m, t->n, false, false);
        t->options.precision = form / 4;
        place(t, memory);
        status =
            mm67_gemm_query(t->ctx, 1, &t->a, &t->b, 0, &t->c, &t->options, &info, sizeof info);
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
    mm67_status status = mm67_alloc(trial->ctx, &memory, 3 * side * side * sizeof(double));
    if (status != MM67_OK)
        return status;
    trial->options = (mm67_options){.size = sizeof trial->options, .kernel = kernel};
    status = MM67_ERROR_UNSUPPORTED;
    for (size_t i = 0; i < CLI_COUNT(shapes) && status == MM67_ERROR_UNSUPPORTED; i++) {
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

static bool compute_reference(struct reference *r, int64_t m, int64_t n, int64_t k)
{
    if (r->m == m && r->n == n && r->k == k)
        return true;
    reference_release(r);
    int8_t *a = r->a = small_integers(m * k, 1);
    int8_t *b = r->b = small_integers(k * n, 2);
    int32_t *c = r->c = calloc((size_t)(m * n), sizeof *c);
    if (!a || !b || !c)
        return false;
    for (int64_t i = 0; i < m; i++)
        for (int64_t l = 0; l < k; l++)
            for (int64_t j = 0; j < n; j++)
                c[i * n + j] += a[i * k + l] * b[l * n + j];
    r->m = m;
    r->n = n;
    r->k = k;
    return true;
}

/* Converts the dense row-major `values` into a host matrix. */
static void write_matrix(const mm67_matrix *x, const void *values, mm67_type type)
{
    const size_t from_size = mm67_type_size(type);
    const size_t to_size = mm67_type_size(x->type);
    const int64_t run = x->col_stride == 1 ? x->cols : 1;
    for (int64_t i = 0; i < x->rows; i++)
        for (int64_t j = 0; j < x->cols; j += run)
            mm67_convert((char *)x->data +
                             (size_t)(i * x->row_stride + j * x->col_stride) * to_size,
                         x->type, (const char *)values + (size_t)(i * x->cols + j) * from_size,
                         type, (size_t)run);
}

/* Sends `image` (A, B and C in turn) to the device, multiplies, and brings C back to `result`. */
static bool multiply(struct trial *t, const char *image, char *result)
{
    void *memory = NULL;
    mm67_status status = mm67_alloc(t->ctx, &memory, total_bytes(t));
    if (status == MM67_OK) {
        place(t, memory);
        status = mm67_copy(t->ctx, memory, image, total_bytes(t), NULL);
    }
    if (status == MM67_OK)
        status = mm67_gemm(t->ctx, 1, &t->a, &t->b, 0, &t->c, &t->options);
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
    const size_t size = mm67_type_size(t->c.type);
    for (size_t at = 0; at < elements_of(&t->c); at++) {
        if (memcmp(result + at * size, expected + at * size, size) == 0)
            continue;
        const int64_t row = (int64_t)at / t->c.row_stride;
        const int64_t col = (int64_t)at % t->c.row_stride;
        double got = 0;
        double want = 0;
        mm67_convert(&got, MM67_F64, result + at * size, t->c.type, 1);
        mm67_convert(&want, MM67_F64, expected + at * size, t->c.type, 1);
        if (row >= t->m || col >= t->n)
            snprintf(t->cause, sizeof t->cause, "wrote %g outside C, at (%" PRId64 ", %" PRId64 ")",
                     got, row, col);
        else if (got != want) /* the sign of a zero may differ */
            snprintf(t->cause, sizeof t->cause,
                     "C(%" PRId64 ", %" PRId64 ") is %.9g but the CPU gets %.9g", row, col, got,
                     want);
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
    if (!image || !compute_reference(reference, trial->m, trial->n, trial->k)) {
        free(image);
        snprintf(trial->cause, sizeof trial->cause, "out of host memory; try a smaller --size");
        return false;
    }
    char *result = image + bytes;
    memset(image, UNWRITTEN, bytes);
    place(trial, image);
    const mm67_matrix expected = trial->c;
    write_matrix(&trial->a, reference->a, MM67_I8);
    write_matrix(&trial->b, reference->b, MM67_I8);

    bool right = multiply(trial, image, result);
    if (right) {
        write_matrix(&expected, reference->c, MM67_I32);
        right = compare(trial, result, expected.data);
    }
    free(image);
    return right;
}
