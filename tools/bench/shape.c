#include "bench/shape.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "bench/util.h"
#include "cli.h"

static const char built_in_list[] =
#include "tools/bench/shapes.inc"
    ;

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
    for (size_t i = 0; i < CLI_COUNT(types); i++) {
        if (strcasecmp(text, types[i].name) == 0) {
            shape->type = &types[i];
            shape->output = types[i].output;
            return NULL;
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

static const char *parse_size(const char *text, int64_t *size)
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

    return each * (double)s->m * (double)s->n * (double)s->k * (double)s->batch;
}

double bench_bytes(const struct bench_shape *s)
{
    double lines = (double)(s->operation == BENCH_GEMM ? s->m + s->n : s->m);
    double inputs = lines * (double)s->k * (double)mm67_type_size(s->type->input);
    double output = (double)s->m * (double)s->n * (double)mm67_type_size(s->output);
    return (inputs + output) * (double)s->batch;
}

void bench_shapes_add(struct bench_shapes *list, const struct bench_shape *shape)
{
    if (list->count == list->capacity) {
        list->capacity = list->capacity ? 2 * list->capacity : 64;
        list->items = bench_resize(list->items, list->capacity, sizeof *list->items);
    }
    list->items[list->count++] = *shape;
}

enum { GROUP, TYPE, M, N, K, TRANS, BATCH, COLUMNS };
static const char *const column_names[COLUMNS] = {"group", "type", "m", "n", "k", "trans", "batch"};

static const char *parse_field(int column, const char *text, struct bench_shape *shape)
{
    switch (column) {
    case GROUP:
        if (snprintf(shape->group, sizeof shape->group, "%s", text) >= (int)sizeof shape->group)
            return "a name of at most 63 bytes";
        return NULL;
    case TYPE:
        return bench_parse_type(text, shape);
    case M:
        return parse_size(text, &shape->m);
    case N:
        return parse_size(text, &shape->n);
    case K:
        return parse_size(text, &shape->k);
    case TRANS:
        return bench_parse_trans(text, shape);
    default:
        return parse_size(text, &shape->batch);
    }
}

/* Splits at tabs where the line has a full set of them, so that a group's name may hold spaces, and
 * else at any white space. Columns past the last are ignored. */
static int split_fields(char *line, char *fields[COLUMNS])
{
    int tabs = 0, count = 0;
    char *rest;

    for (const char *c = line; *c; c++)
        tabs += *c == '\t';
    const char *separators = tabs >= COLUMNS - 1 ? "\t\r\n" : " \t\r\n";
    for (char *field = strtok_r(line, separators, &rest); field && count < COLUMNS;
         field = strtok_r(NULL, separators, &rest)) {
        field += strspn(field, " ");
        for (size_t end = strlen(field); end > 0 && field[end - 1] == ' '; end--)
            field[end - 1] = '\0';
        if (*field)
            fields[count++] = field;
    }
    return count;
}

static int parse_line(struct bench_shapes *list, char *line, const char *path, long number)
{
    char *fields[COLUMNS];
    struct bench_shape shape = {0};
    int count = split_fields(line, fields);

    if (count == 0 || fields[0][0] == '#')
        return CLI_EXIT_OK;
    if (count < COLUMNS)
        return cli_fail(CLI_EXIT_USAGE, "%s:%ld: %d of the 7 columns: group type m n k trans batch",
                        path, number, count);
    if (strcasecmp(fields[TYPE], column_names[TYPE]) == 0)
        return CLI_EXIT_OK; /* a heading */
    for (int column = 0; column < COLUMNS; column++) {
        const char *expected = parse_field(column, fields[column], &shape);
        if (expected)
            return cli_fail(CLI_EXIT_USAGE, "%s:%ld: %s is '%.80s', but must be %s", path, number,
                            column_names[column], fields[column], expected);
    }
    bench_shapes_add(list, &shape);
    return CLI_EXIT_OK;
}

static int parse_lines(struct bench_shapes *list, FILE *file, const char *path)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    char line[4096];

    for (long number = 1; fgets(line, sizeof line, file); number++) {
        if (!strchr(line, '\n') && !feof(file))
            return cli_fail(CLI_EXIT_USAGE, "%s:%ld: not a line of UTF-8 text under %zu bytes",
                            path, number, sizeof line);
        size_t skip = strncmp(line, byte_order_mark, 3) == 0 ? 3 : 0;
        int code = parse_line(list, line + skip, path, number);
        if (code != CLI_EXIT_OK)
            return code;
    }
    if (ferror(file))
        return cli_fail(CLI_EXIT_USAGE, "cannot read %s: %s", path, strerror(errno));
    return CLI_EXIT_OK;
}

int bench_shapes_read(struct bench_shapes *list, const char *path)
{
    if (path && strcmp(path, "-") == 0)
        return parse_lines(list, stdin, "standard input");

    const char *name = path ? path : "the built-in list";
    FILE *file =
        path ? fopen(path, "r") : fmemopen((void *)built_in_list, sizeof built_in_list - 1, "r");
    if (!file)
        return cli_fail(CLI_EXIT_USAGE, "cannot open %s: %s", name, strerror(errno));
    int code = parse_lines(list, file, name);
    fclose(file);
    return code;
}

void bench_shapes_print(const struct bench_shapes *list)
{
    for (int column = 0; column < COLUMNS; column++)
        printf("%s%s", column ? "\t" : "# ", column_names[column]);
    putchar('\n');
    for (size_t i = 0; i < list->count; i++) {
        const struct bench_shape *s = &list->items[i];
        printf("%s\t%s\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%s\t%" PRId64 "\n", s->group,
               s->type->name, s->m, s->n, s->k, bench_trans_name(s), s->batch);
    }
}
