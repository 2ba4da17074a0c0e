/* From a request to the list of shapes. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "bench/draw.h"
#include "bench/request.h"
#include "cli.h"

/* An empty list admits every word. */
static bool admits(const struct bench_words *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++)
        if (strcasecmp(words->items[i], word) == 0)
            return true;
    return words->count == 0;
}

/* Adds the sizes in each type and layout that was asked for. */
static void add_sizes(struct bench_shapes *list, const struct bench_request *r, const char *sizes)
{
    const char *default_type = r->host || r->operations.count ? "f64"
                               : r->data.count                ? "split"
                               : r->settings.ladder           ? "f32"
                                                              : "bf16";
    struct bench_shape shape = {.group = "sizes", .batch = r->batch ? r->batch : 1};

    bench_parse_sizes(sizes, &shape);
    for (size_t t = 0; t == 0 || t < r->types.count; t++) {
        bench_parse_type(r->types.count ? r->types.items[t] : default_type, &shape);
        const char *default_layout = r->eager || bench_has_features(&shape.features) ? "nt" : "nn";
        for (size_t l = 0; l == 0 || l < r->layouts.count; l++) {
            bench_parse_trans(r->layouts.count ? r->layouts.items[l] : default_layout, &shape);
            bench_shapes_add(list, &shape);
        }
    }
}

/* Applies the filters to all but the first `kept` shapes. */
static void filter(struct bench_shapes *list, const struct bench_request *r, size_t kept)
{
    for (size_t i = kept; i < list->count; i++) {
        const struct bench_shape *s = &list->items[i];
        if (admits(&r->groups, s->group) && admits(&r->types, s->type_name) &&
            admits(&r->layouts, bench_trans_name(s)))
            list->items[kept++] = *s;
    }
    list->count = kept;
}

static int add_file(struct bench_shapes *list, const struct bench_request *r, const char *path)
{
    size_t before = list->count;
    int code = bench_shapes_read(list, path);

    filter(list, r, before);
    return code;
}

static int check_selection(const struct bench_shapes *list, const struct bench_request *r)
{
    for (size_t g = 0; g < r->groups.count; g++) {
        size_t i = 0;
        while (i < list->count && strcasecmp(list->items[i].group, r->groups.items[g]) != 0)
            i++;
        if (i == list->count)
            return cli_fail(CLI_EXIT_USAGE, "no shape of group '%s' is selected",
                            r->groups.items[g]);
    }
    return list->count ? CLI_EXIT_OK : cli_fail(CLI_EXIT_USAGE, "no shape is selected");
}

static void add_defaults(struct bench_shapes *list, const struct bench_request *r, bool gpu)
{
    if (r->host) {
        add_sizes(list, r, "8192");
        add_sizes(list, r, "16384");
    } else if (r->eager && gpu) { /* the layers of Llama 3 8B */
        add_sizes(list, r, "1024x6144x4096");
        add_sizes(list, r, "1024x4096x4096");
        add_sizes(list, r, "1024x28672x4096");
        add_sizes(list, r, "1024x4096x14336");
    } else if (r->eager) {
        add_sizes(list, r, "1024x192x64");
        add_sizes(list, r, "1024x64x192");
    } else if (r->settings.ladder) {
        add_sizes(list, r, "2048");
    } else if (r->axes.count + r->operations.count + r->data.count > 0) {
        add_sizes(list, r, gpu ? "4096" : "512");
    } else if (gpu) {
        add_file(list, r, NULL);
    } else { /* the built-in list would take hours */
        add_sizes(list, r, "256");
        add_sizes(list, r, "512");
        add_sizes(list, r, "1024");
    }
}

/* Visits five multiples of 128, which is an edge of most tiles, around one of the shape's sizes. At
 * each it takes the edge, its two odd neighbours, and the next size that keeps rows aligned. */
static void add_sweep(struct bench_shapes *list, struct bench_shape shape, int axis)
{
    static const int64_t step = 128, offsets[] = {-1, 0, 1, 16};
    int64_t *size = axis == 'm' ? &shape.m : axis == 'n' ? &shape.n : &shape.k;
    int64_t middle = (*size + step / 2) / step * step;

    snprintf(shape.group, sizeof shape.group, "sweep-%c", axis);
    for (int64_t edge = middle - 2 * step; edge <= middle + 2 * step; edge += step) {
        for (size_t i = 0; i < CLI_COUNT(offsets); i++) {
            *size = edge + offsets[i];
            if (*size >= 1 && *size <= INT32_MAX)
                bench_shapes_add(list, &shape);
        }
    }
}

static void sweep(struct bench_shapes *list, const struct bench_words *axes)
{
    struct bench_shapes swept = {0};

    for (size_t i = 0; i < list->count; i++)
        for (size_t axis = 0; axis < axes->count; axis++)
            add_sweep(&swept, list->items[i], tolower((unsigned char)axes->items[axis][0]));
    free(list->items);
    *list = swept;
}

/* Replaces each shape with one for each of the words, if there are any. */
static void vary(struct bench_shapes *list, const struct bench_words *words,
                 const char *(*parse)(const char *, struct bench_shape *))
{
    struct bench_shapes varied = {0};

    if (words->count == 0)
        return;
    for (size_t i = 0; i < list->count; i++) {
        for (size_t word = 0; word < words->count; word++) {
            struct bench_shape shape = list->items[i];
            parse(words->items[word], &shape);
            bench_shapes_add(&varied, &shape);
        }
    }
    free(list->items);
    *list = varied;
}

static const char *misfit_of_features(const struct bench_shape *s, const struct bench_request *r)
{
    if (r->host || r->pointers || s->operation != BENCH_GEMM || r->settings.epilogue.module)
        return "--host, --pointers, --operation and --module need a plain type";
    if (s->features.gated && s->n % 2)
        return "gating needs an even n";
    if (s->features.packed && !s->trans_b)
        return "4-bit weights need nt or tt";
    return NULL;
}

/* Returns NULL, or why the options do not go with the shape's type. */
static const char *misfit(const struct bench_shape *s, const struct bench_request *r)
{
    const bool wide = mm67_type_size(s->type->input) >= sizeof(float);

    if (!wide && r->data.count > 0)
        return "--data needs a type of 32 bits or more";
    if (!wide && s->operation != BENCH_GEMM)
        return "--operation needs a type of 32 bits or more";
    if (element_parts(s->type->input) == 2 && (r->output || bench_is_fused(&r->settings.epilogue)))
        return "--out-type and epilogues need a real type";
    return bench_has_features(&s->features) ? misfit_of_features(s, r) : NULL;
}

int bench_select_named(struct bench_shapes *list, const struct bench_request *r)
{
    int code = CLI_EXIT_OK;

    if (r->draw) {
        bench_draw(list, r->settings.seed, r->settings.draw_count, r->types.count > 0);
        filter(list, r, 0);
        return check_selection(list, r);
    }
    for (int i = 0; i < r->size_count; i++)
        add_sizes(list, r, r->sizes[i]);
    for (size_t i = 0; i < r->files.count && code == CLI_EXIT_OK; i++)
        code = add_file(list, r, r->files.items[i]);
    if (r->files.count == 0 && r->groups.count > 0)
        code = add_file(list, r, NULL);
    if (code == CLI_EXIT_OK && r->files.count + r->groups.count > 0)
        code = check_selection(list, r);
    return code;
}

int bench_select_finish(struct bench_shapes *list, const struct bench_request *r, bool gpu)
{
    if (list->count == 0)
        add_defaults(list, r, gpu);
    int code = check_selection(list, r);
    if (r->axes.count > 0)
        sweep(list, &r->axes);
    vary(list, &r->operations, bench_parse_operation);
    vary(list, &r->data, bench_parse_data);
    for (size_t i = 0; code == CLI_EXIT_OK && i < list->count; i++) {
        struct bench_shape *s = &list->items[i];
        const char *why = misfit(s, r);
        s->output = r->output ? r->output : s->output;
        s->pointers = r->pointers;
        if (why)
            code = cli_fail(CLI_EXIT_USAGE, "%s, but %s is selected; --type selects others", why,
                            s->type_name);
    }
    return code;
}
