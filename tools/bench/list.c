/* Lists of shapes, and their text. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "bench/shape.h"
#include "bench/util.h"
#include "cli.h"

static const char built_in_list[] =
#include "tools/bench/shapes.inc"
    ;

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
static const char config_prefix[] = "kernel=";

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
        return bench_parse_size(text, &shape->m);
    case N:
        return bench_parse_size(text, &shape->n);
    case K:
        return bench_parse_size(text, &shape->k);
    case TRANS:
        return bench_parse_trans(text, shape);
    default:
        return bench_parse_size(text, &shape->batch);
    }
}

/* Splits at tabs where the line has a full set of them, so that a group's name may hold spaces, and
 * else at any white space. *rest is what follows the last column. */
static int split_fields(char *line, char *fields[COLUMNS], char **rest)
{
    int tabs = 0, count = 0;

    for (const char *c = line; *c; c++)
        tabs += *c == '\t';
    const char *separators = tabs >= COLUMNS - 1 ? "\t\r\n" : " \t\r\n";
    for (char *field; count < COLUMNS && (field = strtok_r(line, separators, rest)); line = NULL) {
        field += strspn(field, " ");
        for (size_t end = strlen(field); end > 0 && field[end - 1] == ' '; end--)
            field[end - 1] = '\0';
        if (*field)
            fields[count++] = field;
    }
    return count;
}

/* Other words are ignored, and so is a comment. False if there is no room. */
static bool take_configs(char *rest, struct bench_shape *shape)
{
    size_t used = 0;

    for (char *word; (word = strtok_r(NULL, " \t\r\n", &rest)) && *word != '#';) {
        if (strncmp(word, config_prefix, strlen(config_prefix)) != 0)
            continue;
        const char *config = word + strlen(config_prefix);
        const size_t bytes = strlen(config) + (*config != '\0');
        if (used + bytes >= sizeof shape->configs)
            return false;
        memcpy(shape->configs + used, config, bytes);
        used += bytes;
    }
    return true;
}

static int parse_line(struct bench_shapes *list, char *line, const char *path, long number)
{
    char *fields[COLUMNS], *rest;
    struct bench_shape shape = {0};
    int count = split_fields(line, fields, &rest);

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
    if (!take_configs(rest, &shape))
        return cli_fail(CLI_EXIT_USAGE, "%s:%ld: the kernels take over %zu bytes; use two lines",
                        path, number, sizeof shape.configs - 1);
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
        char *rest = line + (strncmp(line, byte_order_mark, 3) == 0 ? 3 : 0);
        while (rest) { /* a carriage return alone ends a row too */
            int code = parse_line(list, strsep(&rest, "\r"), path, number);
            if (code != CLI_EXIT_OK)
                return code;
        }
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
        printf("%s\t%s\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%s\t%" PRId64, s->group,
               s->type_name, s->m, s->n, s->k, bench_trans_name(s), s->batch);
        for (const char *config = s->configs; *config; config += strlen(config) + 1)
            printf("\t%s%s", config_prefix, config);
        putchar('\n');
    }
}
