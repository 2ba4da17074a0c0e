#include "check/layer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

enum { LARGEST_SIZE = 138, SCALE_BLOCK = 128, GROUPS = 5, E8M0_ONE = 127 };
enum { PACKED = LAYER_U4 | LAYER_MXFP4 };

/* Brings the sums to where the activation bends, and their products within F16. */
static const double gated_alpha = 0x1p-6;

static int64_t blocks(int64_t size, int64_t block)
{
    return (size + block - 1) / block;
}

static bool go_together(unsigned features, mm67_type type)
{
    if (features & PACKED)
        return mm67_type_size(type) == 2 && (features & PACKED) != PACKED &&
               !(features & LAYER_SCALED);
    return type == MM67_F8E4M3 || type == MM67_F8E5M2 || !(features & LAYER_SCALED);
}

/* The shapes: k ends inside a block of scales; whole blocks; few rows; and B by rows. */
bool layer_choose(struct layer *l, mm67_context *ctx, unsigned features, int form, int64_t size)
{
    static const char *const names[] = {"gated", "grouped", "scaled", "u4", "mxfp4"};
    const int shape = form % LAYER_SHAPES, kind = form / LAYER_SHAPES;
    const int64_t side = size < LARGEST_SIZE ? size : LARGEST_SIZE;
    const int64_t unit = shape == 1 || shape == 2 ? SCALE_BLOCK : 32;
    const int64_t width = shape == 1 ? 2 * SCALE_BLOCK : 32;

    *l = (struct layer){.ctx = ctx,
                        .features = features,
                        .type = kind < LAYER_TYPES ? MM67_F32 + kind : MM67_F32,
                        .precision = kind < LAYER_TYPES ? 0 : kind - LAYER_TYPES + 1,
                        .m = shape == 2 ? 7 : side,
                        .n = blocks(side, width) * width,
                        .k = blocks(side, unit) * unit,
                        .matrices = features & LAYER_GROUPED ? GROUPS : 1,
                        .b_by_columns = shape != 3};
    for (size_t i = CLI_COUNT(names), used = 0; i-- > 0;)
        if (features >> i & 1)
            used += (size_t)snprintf(l->name + used, sizeof l->name - used, "%s%s",
                                     used ? ", " : "", names[i]);
    return go_together(features, l->type);
}

/* ---- The inputs, each element as a function of its place ---- */

/* Below 48. */
static int draw(int input, int64_t matrix, int64_t row, int64_t col)
{
    uint64_t x = (uint64_t)(((input * 8 + matrix) * 4096 + row) * 4096 + col) * 0x9E3779B97F4A7C15U;

    x = (x ^ x >> 32) * 0xBF58476D1CE4E5B9U;
    return (int)((x >> 32) % 48);
}

/* Uneven, with an empty group, and with rows left after the last. */
static int64_t group_end(const struct layer *l, int64_t group)
{
    static const int64_t sixteenths[GROUPS] = {3, 3, 13, 14, 15};

    return l->features & LAYER_GROUPED ? l->m * sixteenths[group] / 16 : l->m;
}

/* The rows of B, and the columns, that share a scale. */
static int64_t scale_rows(const struct layer *l)
{
    const bool narrow = l->features & LAYER_MXFP4 || (l->features & LAYER_U4 && l->k % SCALE_BLOCK);
    return narrow ? 32 : SCALE_BLOCK;
}

static int64_t scale_cols(const struct layer *l)
{
    return l->features & PACKED ? 1 : SCALE_BLOCK;
}

/* As it is stored. */
static double element(const struct layer *l, int input, int64_t matrix, int64_t row, int64_t col)
{
    const int choice = draw(input, matrix, row, col);

    if (input == LAYER_ENDS)
        return (double)group_end(l, col);
    if (input == LAYER_ZERO || (input == LAYER_B && l->features & PACKED))
        return choice % 16;
    if (input == LAYER_A || input == LAYER_B)
        return (choice % 4 + 1) * (choice & 4 ? -1 : 1);
    const int exponent = -(choice % 3);
    return l->features & LAYER_MXFP4 ? E8M0_ONE + exponent : ldexp(1, exponent);
}

static double value_of_a(const struct layer *l, int64_t row, int64_t col)
{
    return element(l, LAYER_A, 0, row, col) *
           (l->features & LAYER_SCALED ? element(l, LAYER_A_SCALE, 0, row, col / SCALE_BLOCK) : 1);
}

static double value_of_b(const struct layer *l, int64_t matrix, int64_t row, int64_t col)
{
    static const double e2m1[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
    const double x = element(l, LAYER_B, matrix, row, col);

    if (!(l->features & (LAYER_SCALED | PACKED)))
        return x;
    row /= scale_rows(l);
    col /= scale_cols(l);
    const double scale = element(l, LAYER_B_SCALE, matrix, row, col);
    if (l->features & LAYER_MXFP4)
        return ldexp(x < 8 ? e2m1[(int)x] : -e2m1[(int)x - 8], (int)scale - E8M0_ONE);
    return (l->features & LAYER_U4 ? x - element(l, LAYER_ZERO, matrix, row, col) : x) * scale;
}

static bool succeeded(struct layer *l, mm67_status status)
{
    if (status != MM67_OK)
        snprintf(l->cause, sizeof l->cause, "%s", mm67_last_error());
    return status == MM67_OK;
}

/* NULL after a failure. */
static void *allocate(struct layer *l, size_t count, size_t size)
{
    void *data = calloc(count + 1, size);

    if (!data)
        snprintf(l->cause, sizeof l->cause, "out of host memory");
    return data;
}

static void store(char *to, mm67_type type, double x)
{
    if (type == MM67_U8)
        *(uint8_t *)to = (uint8_t)x;
    else
        mm67_convert(to, type, &x, MM67_F64, 1);
}

/* Gives the view its batch and its memory. C is left unwritten. */
static bool upload(struct layer *l, int input, mm67_matrix x, int64_t batch)
{
    const size_t size = mm67_type_size(x.type), bytes = check_bytes(&x) * (size_t)batch;
    char *image = allocate(l, bytes, 1);
    mm67_matrix *kept = &l->x[input];

    if (!image)
        return false;
    memset(image, CHECK_UNWRITTEN, bytes);
    x = mm67_batched(x, batch, (int64_t)(check_bytes(&x) / size));
    for (int64_t g = 0; input != LAYER_C && g < batch; g++)
        for (int64_t i = 0; i < x.rows; i++)
            for (int64_t j = 0; j < x.cols; j++)
                store(image +
                          (size_t)(g * x.batch_stride + i * x.row_stride + j * x.col_stride) * size,
                      x.type, element(l, input, g, i, j));
    x.data = kept->data;
    *kept = x;
    const bool ok = (kept->data || succeeded(l, mm67_alloc(l->ctx, &kept->data, bytes))) &&
                    succeeded(l, mm67_copy(l->ctx, kept->data, image, bytes, NULL));
    free(image);
    return ok;
}

static bool upload_padded(struct layer *l, int input, mm67_type type, int64_t rows, int64_t cols)
{
    const bool of_b = input == LAYER_B || input == LAYER_B_SCALE || input == LAYER_ZERO;

    return upload(l, input, check_padded(type, rows, cols, of_b && l->b_by_columns, false),
                  of_b ? l->matrices : 1);
}

static bool upload_inputs(struct layer *l)
{
    const unsigned f = l->features;
    const int64_t rows = blocks(l->k, scale_rows(l)), cols = blocks(l->n, scale_cols(l));
    const mm67_type scale_type = f & LAYER_U4 ? l->type : f & LAYER_MXFP4 ? MM67_U8 : MM67_F32;

    return upload_padded(l, LAYER_A, l->type, l->m, l->k) &&
           upload_padded(l, LAYER_B, f & PACKED ? MM67_U8 : l->type, l->k, l->n) &&
           upload_padded(l, LAYER_C, l->type == MM67_I8 ? MM67_F32 : check_output_type(l->type),
                         l->m, f & LAYER_GATED ? l->n / 2 : l->n) &&
           (!(f & LAYER_SCALED) || upload_padded(l, LAYER_A_SCALE, MM67_F32, l->m, rows)) &&
           (!(f & (LAYER_SCALED | PACKED)) ||
            upload_padded(l, LAYER_B_SCALE, scale_type, rows, cols)) &&
           (!(f & LAYER_U4) || upload_padded(l, LAYER_ZERO, MM67_U8, rows, cols)) &&
           (!(f & LAYER_GROUPED) || upload_padded(l, LAYER_ENDS, MM67_I32, 1, GROUPS));
}

/* ---- The result ---- */

/* A gated element may be off by C's rounding, and by that of a fast SiLU. */
static void expect_row(struct layer *l, int64_t row, const double *sums)
{
    const mm67_matrix *c = &l->x[LAYER_C];
    double *expected = l->expected + row * c->cols, *tolerance = l->tolerance + row * c->cols;

    for (int64_t j = 0; j < c->cols; j++) {
        double stored;
        if (l->features & LAYER_GATED) {
            const double left = gated_alpha * sums[j], right = gated_alpha * sums[c->cols + j];
            expected[j] = left / (1 + exp(-left)) * right;
            tolerance[j] = fabs(left * right) * 0x1p-10 + 0x1p-24 +
                           fabs(expected[j]) * (c->type == MM67_BF16 ? 0x1p-8 : 0x1p-11);
        } else {
            mm67_convert(&stored, c->type, &sums[j], MM67_F64, 1);
            mm67_convert(&expected[j], MM67_F64, &stored, c->type, 1);
        }
    }
}

static bool compute_reference(struct layer *l)
{
    const int64_t n = l->n, k = l->k;
    double *b = allocate(l, (size_t)(k * n), sizeof *b);
    double *restrict sums = allocate(l, (size_t)n, sizeof *sums);

    l->expected = allocate(l, (size_t)(l->m * n), sizeof *l->expected);
    l->tolerance = allocate(l, (size_t)(l->m * n), sizeof *l->tolerance);
    const bool ok = b && sums && l->expected && l->tolerance;
    for (int64_t g = 0; ok && g < l->matrices; g++) {
        for (int64_t at = 0; l->rows < group_end(l, g) && at < k * n; at++)
            b[at] = value_of_b(l, g, at / n, at % n);
        for (; l->rows < group_end(l, g); l->rows++) {
            memset(sums, 0, (size_t)n * sizeof *sums);
            for (int64_t i = 0; i < k; i++) {
                const double a = value_of_a(l, l->rows, i);
                for (int64_t j = 0; j < n; j++)
                    sums[j] += a * b[i * n + j];
            }
            expect_row(l, l->rows, sums);
        }
    }
    free(sums);
    free(b);
    return ok;
}

bool layer_make(struct layer *l)
{
    const bool u4 = l->features & LAYER_U4;

    return upload_inputs(l) && compute_reference(l) &&
           (!(l->features & PACKED) ||
            succeeded(l, mm67_pack(l->ctx, &l->packed, u4 ? MM67_U4 : MM67_MXFP4, &l->x[LAYER_B],
                                   &l->x[LAYER_B_SCALE], u4 ? &l->x[LAYER_ZERO] : NULL, NULL)));
}

void layer_release(struct layer *l)
{
    if (l->packed.data)
        mm67_packed_free(l->ctx, &l->packed);
    for (int i = 0; i < LAYER_INPUTS; i++)
        mm67_free(l->ctx, l->x[i].data);
    free(l->expected);
    free(l->tolerance);
}

/* ---- The call ---- */

/* Makes it, or only queries it if there is an `info` to fill. */
static mm67_status call(const struct layer *l, const char *kernel, mm67_gemm_info *info)
{
    const bool gated = l->features & LAYER_GATED, scaled = l->features & LAYER_SCALED;
    const mm67_matrix *a = &l->x[LAYER_A], *c = &l->x[LAYER_C];
    const mm67_matrix *b = l->features & PACKED ? &l->packed : &l->x[LAYER_B];
    const double alpha = gated ? gated_alpha : 1;
    const mm67_options options = {.size = sizeof options,
                                  .kernel = kernel,
                                  .precision = l->precision,
                                  .flags = gated ? MM67_FLAG_GATED : 0,
                                  .activation = gated ? MM67_ACTIVATION_SILU : MM67_ACTIVATION_NONE,
                                  .a_scale = scaled ? &l->x[LAYER_A_SCALE] : NULL,
                                  .b_scale = scaled ? &l->x[LAYER_B_SCALE] : NULL,
                                  .group_ends = l->x[LAYER_ENDS].data};

    return info ? mm67_gemm_query(l->ctx, alpha, a, b, 0, c, &options, info, sizeof *info)
                : mm67_gemm(l->ctx, alpha, a, b, 0, c, &options);
}

bool layer_suits(const struct layer *l, const char *kernel)
{
    mm67_gemm_info info;
    return call(l, kernel, &info) != MM67_ERROR_UNSUPPORTED;
}

static bool is_unwritten(const char *bytes, size_t count)
{
    while (count > 0 && (unsigned char)bytes[count - 1] == CHECK_UNWRITTEN)
        count--;
    return count == 0;
}

/* `values` is the result in F64. */
static bool compare(struct layer *l, const char *result, const double *values)
{
    const mm67_matrix *c = &l->x[LAYER_C];
    const size_t size = mm67_type_size(c->type);

    for (size_t at = 0; at < check_elements(c); at++) {
        const int64_t row = (int64_t)at / c->row_stride, col = (int64_t)at % c->row_stride;
        const bool inside = row < l->rows && col < c->cols;
        const double want = inside ? l->expected[row * c->cols + col] : NAN;
        const double got = values[at];

        if (inside ? fabs(got - want) <= l->tolerance[row * c->cols + col]
                   : is_unwritten(result + at * size, size))
            continue;
        snprintf(l->cause, sizeof l->cause,
                 "in %s at %" PRId64 "x%" PRId64 "x%" PRId64 " %s, C(%" PRId64 ", %" PRId64
                 ") is %.9g but %s %.9g",
                 mm67_type_name(l->type), l->m, l->n, l->k, l->b_by_columns ? "nt" : "nn", row, col,
                 got, inside ? "the CPU gets" : "should have stayed", want);
        return false;
    }
    return true;
}

bool layer_run(struct layer *l, const char *kernel)
{
    const mm67_matrix *c = &l->x[LAYER_C];
    char *result = allocate(l, check_bytes(c), 1);
    double *values = allocate(l, check_elements(c), sizeof *values);
    const bool right =
        result && values && upload(l, LAYER_C, *c, 1) && succeeded(l, call(l, kernel, NULL)) &&
        succeeded(l, mm67_wait(l->ctx, NULL)) &&
        succeeded(l, mm67_copy(l->ctx, result, c->data, check_bytes(c), NULL)) &&
        succeeded(l, mm67_convert(values, MM67_F64, result, c->type, check_elements(c))) &&
        compare(l, result, values);

    free(values);
    free(result);
    return right;
}
