#include "bench/shape.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "bench/routing.h"
#include "cli.h"

static const struct bench_type types[] = {
    {"bf16", MM67_BF16, MM67_BF16, MM67_PRECISION_DEFAULT, 0, 0x1p-24},
    {"f16", MM67_F16, MM67_F16, MM67_PRECISION_DEFAULT, 0, 0x1p-24},
    {"f32", MM67_F32, MM67_F32, MM67_PRECISION_DEFAULT, 0, 0x1p-24},
    {"split", MM67_F32, MM67_F32, MM67_PRECISION_SPLIT, 0x1p-21, 0x1p-24},
    {"tf32", MM67_F32, MM67_F32, MM67_PRECISION_TF32, 0x1p-10, 0x1p-24},
    {"f64", MM67_F64, MM67_F64, MM67_PRECISION_DEFAULT, 0, 0x1p-53},
    {"emulated", MM67_F64, MM67_F64, MM67_PRECISION_EMULATED, 0, 0x1p-53},
    {"e4m3", MM67_F8E4M3, MM67_BF16, MM67_PRECISION_DEFAULT, 0x1p-11, 0x1p-24},
    {"e5m2", MM67_F8E5M2, MM67_BF16, MM67_PRECISION_DEFAULT, 0x1p-11, 0x1p-24},
    {"i8", MM67_I8, MM67_I32, MM67_PRECISION_DEFAULT, 0, 0},
    {"cf32", MM67_CF32, MM67_CF32, MM67_PRECISION_DEFAULT, 0, 0x1p-23},
    {"csplit", MM67_CF32, MM67_CF32, MM67_PRECISION_SPLIT, 0x1p-21, 0x1p-23},
    {"ctf32", MM67_CF32, MM67_CF32, MM67_PRECISION_TF32, 0x1p-10, 0x1p-23},
    {"cf64", MM67_CF64, MM67_CF64, MM67_PRECISION_DEFAULT, 0, 0x1p-52},
    {"cemulated", MM67_CF64, MM67_CF64, MM67_PRECISION_EMULATED, 0, 0x1p-52},
};

const char *const bench_operation_names[] = {"gemm", "syrk", "herk", "trsm"};
const char *const bench_data_names[] = {"normal",     "relu",   "softmax", "outliers",
                                        "triangular", "sparse", "awkward", "graded"};

static const char *const trans_names[] = {"nn", "nt", "tn", "tt"};

const char *bench_parse_type(const char *text, struct bench_shape *shape)
{
    const size_t length = strcspn(text, "+");

    if (snprintf(shape->type_name, sizeof shape->type_name, "%s", text) >= BENCH_TYPE_MAX)
        return "a word of at most 63 bytes";
    for (char *c = shape->type_name; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    for (size_t i = 0; i < CLI_COUNT(types); i++) {
        if (strlen(types[i].name) == length && strncasecmp(text, types[i].name, length) == 0) {
            shape->type = &types[i];
            shape->output = types[i].output;
            return bench_parse_features(text + length, types[i].input, &shape->features);
        }
    }
    return "bf16, f16, f32, split, tf32, f64, emulated, e4m3, e5m2, i8, cf32, csplit, ctf32, cf64 "
           "or cemulated";
}

const char *bench_parse_trans(const char *text, struct bench_shape *shape)
{
    for (size_t i = 0; i < CLI_COUNT(trans_names); i++) {
        if (strcasecmp(text, trans_names[i]) == 0) {
            shape->trans_a = i / 2;
            shape->trans_b = i % 2;
            return NULL;
        }
    }
    return "nn, nt, tn or tt";
}

/* Returns the text after a size, or NULL if it starts with none. cuBLAS takes sizes as int. */
static const char *scan_size(const char *text, int64_t *size)
{
    char *end;

    if (*text < '0' || *text > '9')
        return NULL;
    *size = strtoll(text, &end, 10);
    return *size >= 1 && *size <= INT32_MAX ? end : NULL;
}

const char *bench_parse_size(const char *text, int64_t *size)
{
    const char *end = scan_size(text, size);
    return end && !*end ? NULL : "a whole number from 1 to 2147483647";
}

const char *bench_parse_sizes(const char *text, struct bench_shape *shape)
{
    const char *at = scan_size(text, &shape->m);

    shape->n = shape->k = shape->m;
    if (at && *at) {
        at = *at == 'x' ? scan_size(at + 1, &shape->n) : NULL;
        at = at && *at == 'x' ? scan_size(at + 1, &shape->k) : NULL;
    }
    return at && !*at ? NULL : "MxNxK or N, with sizes from 1 to 2147483647";
}

/* The index of the first `length` bytes of the text among the names, or -1. */
static int find_name(const char *text, size_t length, const char *const *names, int count)
{
    while (count-- > 0 &&
           (strlen(names[count]) != length || strncasecmp(text, names[count], length) != 0))
        continue;
    return count;
}

const char *bench_parse_data(const char *text, struct bench_shape *shape)
{
    const size_t length = strcspn(text, ":");
    const char *second = text[length] ? text + length + 1 : text;
    const int a = find_name(text, length, bench_data_names, BENCH_DATA_KINDS);
    const int b = find_name(second, strlen(second), bench_data_names, BENCH_DATA_KINDS);

    if (a < 0 || b < 0)
        return "normal, relu, softmax, outliers, triangular, sparse, awkward or graded, or two of "
               "them as A:B";
    shape->data[0] = (enum bench_data)a;
    shape->data[1] = (enum bench_data)b;
    return NULL;
}

const char *bench_parse_operation(const char *text, struct bench_shape *shape)
{
    const int index = find_name(text, strlen(text), bench_operation_names, BENCH_OPERATIONS);

    if (index < 0)
        return "gemm, syrk, herk or trsm";
    shape->operation = (enum bench_operation)index;
    if (shape->operation == BENCH_TRSM)
        shape->k = shape->m;
    if (bench_is_rank_k(shape)) {
        shape->n = shape->m;
        shape->trans_b = !shape->trans_a;
    }
    return NULL;
}

/* As in the BLAS, herk conjugates the factor that it transposes. */
struct bench_structures bench_structures_of(const struct bench_shape *s)
{
    switch (s->operation) {
    case BENCH_SYRK:
        return (struct bench_structures){.c = MM67_LOWER};
    case BENCH_HERK:
        return (struct bench_structures){s->trans_a ? MM67_CONJUGATE : 0,
                                         s->trans_a ? 0 : MM67_CONJUGATE,
                                         MM67_LOWER | MM67_HERMITIAN};
    case BENCH_TRSM:
        return (struct bench_structures){.a = MM67_LOWER};
    default:
        return (struct bench_structures){0};
    }
}

double bench_solve_alpha(const struct bench_shape *s)
{
    return ldexp(2, ilogb((double)s->m));
}

double bench_solve_diagonal(const struct bench_shape *s, int64_t row)
{
    return bench_solve_alpha(s) * (row % 3 == 0 ? -1 : 1);
}

const char *bench_trans_name(const struct bench_shape *shape)
{
    return trans_names[2 * shape->trans_a + shape->trans_b];
}

double bench_flops(const struct bench_shape *s)
{
    const int parts = element_parts(s->type->input);
    const double each = (s->operation == BENCH_GEMM ? 2 : 1) * parts * parts;

    return each * (double)s->m * (double)s->n * (double)s->k * (double)bench_batch_of_c(s);
}

/* Of one matrix. */
static double bytes_of_b(const struct bench_shape *s)
{
    const struct bench_features *f = &s->features;
    const double elements = (double)s->k * (double)s->n;

    if (f->packed) {
        const double groups = (double)s->n * (double)(f->group ? bench_blocks(s->k, f->group) : 1);
        return elements / 2 + groups * (f->packed == MM67_MXFP4 ? 1 : f->zeros ? 2.5 : 2);
    }
    const int64_t scales =
        f->scaled * bench_blocks(s->k, BENCH_SCALE_BLOCK) * bench_blocks(s->n, BENCH_SCALE_BLOCK);
    return elements * (double)mm67_type_size(s->type->input) + (double)scales * sizeof(float);
}

double bench_bytes(const struct bench_shape *s)
{
    const size_t scales = s->features.scaled ? (size_t)bench_blocks(s->k, BENCH_SCALE_BLOCK) : 0;
    const size_t row = (size_t)s->k * mm67_type_size(s->type->input) + scales * sizeof(float) +
                       (size_t)bench_cols_of_c(s) * mm67_type_size(s->output);

    return (double)row * (double)s->m * (double)bench_batch_of_c(s) +
           (s->operation == BENCH_GEMM ? bytes_of_b(s) * (double)bench_matrices_read(s) : 0);
}
