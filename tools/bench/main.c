/* mm67 bench: reads the options, gathers the shapes and starts a mode. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "bench/cublas.h"
#include "bench/settings.h"
#include "bench/util.h"
#include "cli.h"

static const char help[] =
    "Usage: mm67 bench [OPTION]... [MxNxK | N]...\n"
    "Time matrix products beside cuBLAS, and check each result against FP64.\n"
    "With no sizes and no --shapes, time the built-in list (on the CPU, three cubes).\n"
    "\nShapes:\n"
    "  -f, --shapes=FILE        read rows of 'group type m n k trans batch'; - is stdin\n"
    "  -g, --group=LIST         keep only these groups of the list\n"
    "  -t, --type=LIST          keep only these types, and time sizes in each of them:\n"
    "                             bf16 (the default for sizes), f16, f32, split, tf32,\n"
    "                             f64, e4m3, e5m2, i8\n"
    "      --trans=LIST         likewise for layouts: nn (the default), nt, tn, tt\n"
    "      --batch=N            the batch of the sizes given (default 1)\n"
    "\nContenders:\n"
    "  -k, --kernel=LIST        also time the kernels that match these shell patterns\n"
    "      --list-kernels       print the device's kernels and exit\n"
    "      --ladder             time the teaching kernels in F32, with their resources\n"
    "      --batch-invariant    set MM67_FLAG_BATCH_INVARIANT\n"
    "      --no-peer            leave cuBLAS out\n"
    "      --cublas=FILE        load this libcublas.so\n"
    "\nOptions:\n"
    "  -d, --device=DEVICE      auto (the default), cpu or a GPU's index\n"
    "      --rounds=N           take the median of N rounds (default 15)\n"
    "      --graph-ms=MS        run each contender this long in a round (default 8)\n"
    "      --json               print one JSON object in place of the table\n";

struct request {
    struct bench_settings settings;
    struct bench_words files, groups, types, layouts;
    int64_t batch; /* 0 if not given */
    bool list_kernels;
};

static void add_word(struct bench_words *words, const char *text, size_t length)
{
    char *word = bench_resize(NULL, length + 1, 1);

    memcpy(word, text, length);
    word[length] = '\0';
    words->items = bench_resize(words->items, words->count + 1, sizeof *words->items);
    words->items[words->count++] = word;
}

static void add_words(struct bench_words *words, const char *list)
{
    do {
        size_t length = strcspn(list, ",");
        add_word(words, list, length);
        list += length;
    } while (*list++);
}

static void free_words(struct bench_words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
}

/* An empty list admits every word. */
static bool admits(const struct bench_words *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++)
        if (strcasecmp(words->items[i], word) == 0)
            return true;
    return words->count == 0;
}

static void require(const char *what, const char *text, const char *expected)
{
    if (expected)
        cli_usage_error("%s is '%s', but must be %s", what, text, expected);
}

enum {
    TRANS = 256,
    BATCH,
    LIST_KERNELS,
    LADDER,
    BATCH_INVARIANT,
    NO_PEER,
    CUBLAS,
    ROUNDS,
    GRAPH_MS,
    JSON,
};

static const struct option options[] = {
    {"shapes", required_argument, NULL, 'f'},
    {"group", required_argument, NULL, 'g'},
    {"type", required_argument, NULL, 't'},
    {"trans", required_argument, NULL, TRANS},
    {"batch", required_argument, NULL, BATCH},
    {"kernel", required_argument, NULL, 'k'},
    {"list-kernels", no_argument, NULL, LIST_KERNELS},
    {"ladder", no_argument, NULL, LADDER},
    {"batch-invariant", no_argument, NULL, BATCH_INVARIANT},
    {"no-peer", no_argument, NULL, NO_PEER},
    {"cublas", required_argument, NULL, CUBLAS},
    {"device", required_argument, NULL, 'd'},
    {"rounds", required_argument, NULL, ROUNDS},
    {"graph-ms", required_argument, NULL, GRAPH_MS},
    {"json", no_argument, NULL, JSON},
    CLI_OPTIONS_END,
};

static void take_option(struct request *r, int option, const char *text)
{
    struct bench_settings *s = &r->settings;

    switch (option) {
    case 'f':
        add_word(&r->files, text, strlen(text));
        break;
    case 'g':
        add_words(&r->groups, text);
        break;
    case 't':
        add_words(&r->types, text);
        break;
    case TRANS:
        add_words(&r->layouts, text);
        break;
    case BATCH:
        r->batch = cli_parse_integer("--batch", text, 1, INT32_MAX);
        break;
    case 'k':
        add_words(&s->kernels, text);
        break;
    case LIST_KERNELS:
        r->list_kernels = true;
        break;
    case LADDER:
        s->ladder = true;
        add_words(&s->kernels, "naive,coalesced,tiled,tiled-extern-fma,registers");
        break;
    case BATCH_INVARIANT:
        s->flags |= MM67_FLAG_BATCH_INVARIANT;
        break;
    case NO_PEER:
        s->no_peer = true;
        break;
    case CUBLAS:
        s->cublas = text;
        break;
    case 'd':
        s->device = cli_parse_device("--device", text);
        break;
    case ROUNDS:
        s->method.rounds = (int)cli_parse_integer("--rounds", text, 1, 1000);
        break;
    case GRAPH_MS:
        s->method.graph_us = cli_parse_real("--graph-ms", text) * 1e3;
        if (s->method.graph_us <= 0 || s->method.graph_us > 1e6)
            require("--graph-ms", text, "above 0 and at most 1000");
        break;
    case JSON:
        s->json = true;
        break;
    default:
        break;
    }
}

/* Adds the sizes in each type and layout that was asked for. */
static void add_sizes(struct bench_shapes *list, const struct request *r, const char *sizes,
                      const char *default_type)
{
    struct bench_shape shape = {.group = "sizes", .batch = r->batch ? r->batch : 1};

    require("a shape", sizes, bench_parse_sizes(sizes, &shape));
    for (size_t t = 0; t == 0 || t < r->types.count; t++) {
        bench_parse_type(r->types.count ? r->types.items[t] : default_type, &shape.type);
        for (size_t l = 0; l == 0 || l < r->layouts.count; l++) {
            bench_parse_trans(r->layouts.count ? r->layouts.items[l] : "nn", &shape);
            bench_shapes_add(list, &shape);
        }
    }
}

/* Adds the rows of a file that pass the filters. */
static int add_file(struct bench_shapes *list, const struct request *r, const char *path)
{
    size_t kept = list->count;
    int code = bench_shapes_read(list, path);

    for (size_t i = kept; i < list->count; i++) {
        const struct bench_shape *s = &list->items[i];
        if (admits(&r->groups, s->group) && admits(&r->types, s->type->name) &&
            admits(&r->layouts, bench_trans_name(s)))
            list->items[kept++] = *s;
    }
    list->count = kept;
    return code;
}

static void check_words(const struct request *r)
{
    struct bench_shape shape;

    for (size_t i = 0; i < r->types.count; i++)
        require("--type", r->types.items[i], bench_parse_type(r->types.items[i], &shape.type));
    for (size_t i = 0; i < r->layouts.count; i++)
        require("--trans", r->layouts.items[i], bench_parse_trans(r->layouts.items[i], &shape));
}

static int check_selection(const struct bench_shapes *list, const struct request *r)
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

/* Leaves the list empty if the user named no shapes: the default depends on the device. */
static int gather(struct bench_shapes *list, const struct request *r, char **sizes, int count)
{
    int code = CLI_EXIT_OK;

    check_words(r);
    if (r->batch && count == 0)
        cli_usage_error("--batch goes with sizes, such as 128x128x128");
    for (int i = 0; i < count; i++)
        add_sizes(list, r, sizes[i], r->settings.ladder ? "f32" : "bf16");
    for (size_t i = 0; i < r->files.count && code == CLI_EXIT_OK; i++)
        code = add_file(list, r, r->files.items[i]);
    if (r->files.count == 0 && r->groups.count > 0)
        code = add_file(list, r, NULL);
    if (code == CLI_EXIT_OK && r->files.count + r->groups.count > 0)
        code = check_selection(list, r);
    return code;
}

static int add_defaults(struct bench_shapes *list, const struct request *r, bool gpu)
{
    if (r->settings.ladder) {
        add_sizes(list, r, "2048", "f32");
    } else if (gpu) {
        add_file(list, r, NULL);
    } else { /* the built-in list would take hours */
        add_sizes(list, r, "256", "f32");
        add_sizes(list, r, "512", "f32");
        add_sizes(list, r, "1024", "f32");
    }
    return check_selection(list, r);
}

static int start(const struct request *r, struct bench_rig *rig, struct bench_shapes *shapes)
{
    const struct bench_settings *s = &r->settings;
    bool with_cublas = rig->gpu && !s->no_peer;

    if (r->list_kernels) {
        for (int i = 0; mm67_kernel_name(rig->ctx, i); i++)
            puts(mm67_kernel_name(rig->ctx, i));
        return CLI_EXIT_OK;
    }
    if (s->ladder && !rig->gpu)
        return cli_fail(CLI_EXIT_FAILED, "--ladder needs a GPU");
    if (shapes->count == 0 && add_defaults(shapes, r, rig->gpu) != CLI_EXIT_OK)
        return CLI_EXIT_USAGE;

    const char *reason = with_cublas ? bench_cublas_open(s->cublas) : NULL;
    if (reason && s->cublas)
        return cli_fail(CLI_EXIT_USAGE, "cannot load cuBLAS: %s", reason);
    if (reason)
        cli_note("timing libmm67 alone, as cuBLAS is missing (%s); --cublas names its file",
                 reason);
    return bench_products(s, rig, shapes, with_cublas && !reason);
}

int bench_main(int argc, char **argv)
{
    struct request r = {.settings = {.device = MM67_DEVICE_AUTO, .method = {15, 8000}}};
    struct bench_shapes shapes = {0};
    struct bench_rig rig = {0};

    for (int option; (option = cli_next_option(argc, argv, "f:g:t:k:d:", options, help)) != -1;)
        take_option(&r, option, optarg);

    int code = gather(&shapes, &r, argv + optind, argc - optind);
    if (code == CLI_EXIT_OK)
        code = bench_rig_open(&rig, r.settings.device);
    if (code == CLI_EXIT_OK)
        code = start(&r, &rig, &shapes);

    bench_rig_close(&rig);
    free(shapes.items);
    free_words(&r.files);
    free_words(&r.groups);
    free_words(&r.types);
    free_words(&r.layouts);
    free_words(&r.settings.kernels);
    return code;
}
