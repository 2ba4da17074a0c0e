/* The options of mm67 bench. */
#include <stdlib.h>
#include <string.h>

#include "bench/request.h"
#include "bench/util.h"
#include "cli.h"

static const char help[] =
    "Usage: mm67 bench [OPTION]... [MxNxK | N]...\n"
    "Time matrix products beside cuBLAS, and check each result against FP64.\n"
    "With no sizes and no --shapes, time the built-in list (on the CPU, three cubes).\n"
    "\nShapes:\n"
    "  -f, --shapes=FILE       read rows of 'group type m n k trans batch',\n"
    "                          each with any kernel=CONFIG (- is standard input)\n"
    "      --draw=SEED         draw random shapes of eight classes (groups) in six\n"
    "                          types, and sum up the ratios by class and type\n"
    "      --draw-count=N      draw N shapes of each class and type (default: 5)\n"
    "  -g, --group=LIST        keep only these groups\n"
    "  -t, --type=LIST         keep only these types, and time sizes in each: bf16\n"
    "                          (default), f16, f32, split, tf32, f64, emulated, e4m3,\n"
    "                          e5m2, i8, or the complex cf32, csplit, ctf32, cf64,\n"
    "                          cemulated; a type may go on, as in bf16+u4:64+gated,\n"
    "                          with +scaled[:t], +gated, +grouped[:SEED], +mxfp4,\n"
    "                          +u4[:32|64|128|k] and +zeros\n"
    "      --trans=LIST        likewise for layouts: nn (default), nt, tn, tt\n"
    "      --batch=N           the batch of the sizes given (default: 1)\n"
    "      --pointers          give batches as arrays of pointers\n"
    "      --operation=LIST    time each of gemm (default), syrk, herk, trsm\n"
    "      --data=LIST         time on each of normal (default), relu, softmax,\n"
    "                          outliers, triangular, sparse, awkward, graded; or on\n"
    "                          one kind in A and another in B, as in relu:normal\n"
    "      --out-type=TYPE     C's type (default: the inputs'; bf16 for 8-bit floats,\n"
    "                          i32 for i8)\n"
    "      --sweep=LIST        move m, n or k of each shape across tile edges\n"
    "      --list-shapes       print the shapes as a file for --shapes, and exit\n"
    "\nContenders:\n"
    "  -k, --kernel=LIST       also time the kernels that match these shell patterns\n"
    "      --list-kernels      print the device's kernels and exit\n"
    "      --ladder            time the teaching kernels, with their resources\n"
    "      --batch-invariant   set MM67_FLAG_BATCH_INVARIANT\n"
    "      --no-peer           leave cuBLAS out\n"
    "      --cublas=FILE       load this libcublas.so\n"
    "\nEpilogue:\n"
    "      --bias[=KIND]       add a row (default) or a column\n"
    "      --scales            multiply by a factor for each row and each column\n"
    "      --activation=NAME   none, relu, gelu, gelu-tanh or silu\n"
    "      --module=FILE       get the bias and activation from this user's epilogue\n"
    "\nOther measurements:\n"
    "      --eager             host and wall time of calls whose m keeps changing\n"
    "      --footprint         load time, call time, memory and size of each library\n"
    "      --host              products on pageable host memory, beside cublasXt\n"
    "      --memory=SIZE       with --host: use at most this much GPU memory\n"
    "      --xt-block=N        with --host: cublasXt's block size (default: its best)\n"
    "      --with-cpu          with --host: time the CPU's BLAS too\n"
    "\nOptions:\n"
    "  -d, --device=DEVICE     auto (the default), cpu or a GPU's index\n"
    "      --rounds=N          take the median of N rounds (default: 15; 5 with\n"
    "                          --draw; 3 with --eager, --footprint or --host)\n"
    "      --graph-ms=MS       run each contender this long in a round (default: 8;\n"
    "                          1 with --draw)\n"
    "      --back-to-back      put no empty kernel between products\n"
    "      --json              print one JSON object in place of the table\n";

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
    OUT_TYPE,
    SWEEP,
    BIAS,
    SCALES,
    ACTIVATION,
    MODULE,
    FOOTPRINT,
    HOST,
    MEMORY,
    XT_BLOCK,
    WITH_CPU,
    DRAW,
    DRAW_COUNT,
    LIST_SHAPES,
    EAGER,
    BACK_TO_BACK,
    OPERATION,
    DATA,
    POINTERS,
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
    {"out-type", required_argument, NULL, OUT_TYPE},
    {"sweep", required_argument, NULL, SWEEP},
    {"bias", optional_argument, NULL, BIAS},
    {"scales", no_argument, NULL, SCALES},
    {"activation", required_argument, NULL, ACTIVATION},
    {"module", required_argument, NULL, MODULE},
    {"footprint", no_argument, NULL, FOOTPRINT},
    {"host", no_argument, NULL, HOST},
    {"memory", required_argument, NULL, MEMORY},
    {"xt-block", required_argument, NULL, XT_BLOCK},
    {"with-cpu", no_argument, NULL, WITH_CPU},
    {"draw", required_argument, NULL, DRAW},
    {"draw-count", required_argument, NULL, DRAW_COUNT},
    {"list-shapes", no_argument, NULL, LIST_SHAPES},
    {"eager", no_argument, NULL, EAGER},
    {"back-to-back", no_argument, NULL, BACK_TO_BACK},
    {"operation", required_argument, NULL, OPERATION},
    {"data", required_argument, NULL, DATA},
    {"pointers", no_argument, NULL, POINTERS},
    CLI_OPTIONS_END,
};

static mm67_type parse_output(const char *text)
{
    mm67_type type = cli_parse_type("--out-type", text);

    if (mm67_type_size(type) == 1 || element_parts(type) == 2)
        require("--out-type", text, "f64, f32, f16, bf16 or i32");
    return type;
}

static enum bench_bias parse_bias(const char *text)
{
    static const char *const kinds[] = {"row", "column"};

    if (text && cli_parse_choice("--bias", text, kinds, CLI_COUNT(kinds)) == 1)
        return BENCH_BIAS_COLUMN;
    return BENCH_BIAS_ROW;
}

static void take_option(struct bench_request *r, int option, const char *text)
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
    case OUT_TYPE:
        r->output = parse_output(text);
        break;
    case SWEEP:
        add_words(&r->axes, text);
        break;
    case BIAS:
        s->epilogue.bias = parse_bias(text);
        break;
    case SCALES:
        s->epilogue.scales = true;
        break;
    case ACTIVATION:
        s->epilogue.activation = cli_parse_activation("--activation", text);
        break;
    case MODULE:
        s->epilogue.module = text;
        break;
    case FOOTPRINT:
        r->footprint = true;
        break;
    case HOST:
        r->host = true;
        break;
    case MEMORY:
        s->memory_budget = cli_parse_bytes("--memory", text);
        break;
    case XT_BLOCK:
        s->xt_block = (int)cli_parse_integer("--xt-block", text, 64, 65536);
        break;
    case WITH_CPU:
        s->with_cpu = true;
        break;
    case DRAW:
        r->draw = true;
        s->seed = (uint32_t)cli_parse_integer("--draw", text, 0, UINT32_MAX);
        break;
    case DRAW_COUNT:
        s->draw_count = (int)cli_parse_integer("--draw-count", text, 1, 1000);
        break;
    case LIST_SHAPES:
        r->list_shapes = true;
        break;
    case EAGER:
        r->eager = true;
        break;
    case BACK_TO_BACK:
        s->back_to_back = true;
        break;
    case OPERATION:
        add_words(&r->operations, text);
        break;
    case DATA:
        add_words(&r->data, text);
        break;
    case POINTERS:
        r->pointers = true;
        break;
    case JSON:
        s->json = true;
        break;
    default:
        break;
    }
}

static void check_words(const struct bench_request *r)
{
    static const char *const axes[] = {"m", "n", "k"};
    struct bench_shape shape = {0};

    for (size_t i = 0; i < r->types.count; i++)
        require("--type", r->types.items[i], bench_parse_type(r->types.items[i], &shape));
    for (size_t i = 0; i < r->layouts.count; i++)
        require("--trans", r->layouts.items[i], bench_parse_trans(r->layouts.items[i], &shape));
    for (size_t i = 0; i < r->axes.count; i++)
        cli_parse_choice("--sweep", r->axes.items[i], axes, CLI_COUNT(axes));
    for (size_t i = 0; i < r->data.count; i++)
        require("--data", r->data.items[i], bench_parse_data(r->data.items[i], &shape));
    for (size_t i = 0; i < r->operations.count; i++) {
        const char *word = r->operations.items[i];
        require("--operation", word, bench_parse_operation(word, &shape));
        if (shape.operation != BENCH_GEMM &&
            (r->data.count || r->pointers || r->output || bench_is_fused(&r->settings.epilogue)))
            cli_usage_error("--operation=%s takes no --data, --pointers, --out-type or epilogue",
                            word);
    }
    for (int i = 0; i < r->size_count; i++)
        require("a shape", r->sizes[i], bench_parse_sizes(r->sizes[i], &shape));
}

/* An option that the mode would ignore is refused. */
static void check_mode(const struct bench_request *r)
{
    const struct bench_settings *s = &r->settings;
    bool device_only = s->kernels.count || bench_is_fused(&s->epilogue) || s->method.graph_us > 0 ||
                       s->back_to_back;
    bool shapes = r->size_count || r->files.count || r->groups.count || r->types.count ||
                  r->layouts.count || r->axes.count || r->output || r->draw || r->list_shapes;

    if (r->footprint && (r->host || r->eager || device_only || shapes || s->flags))
        cli_usage_error(
            "--footprint takes only --device, --rounds, --no-peer, --cublas and --json");
    if ((r->host || r->eager) && (device_only || r->draw))
        cli_usage_error(
            "%s takes no --kernel, --ladder, --graph-ms, --back-to-back, --draw or epilogue",
            r->host ? "--host" : "--eager");
    if ((r->operations.count || r->data.count || r->pointers) &&
        (r->footprint || r->host || r->eager || r->list_shapes))
        cli_usage_error("--operation, --data and --pointers go with none of --footprint, --host, "
                        "--eager and --list-shapes");
    if (r->eager && (r->host || r->axes.count))
        cli_usage_error("--eager takes no --host or --sweep");
    if (r->draw && (r->size_count || r->files.count))
        cli_usage_error("--draw takes no sizes and no --shapes");
    if (s->draw_count && !r->draw)
        cli_usage_error("--draw-count goes with --draw");
    if (r->list_shapes && (s->json || r->output || r->list_kernels))
        cli_usage_error("--list-shapes takes no --json, --out-type or --list-kernels");
    if (!r->host && (s->memory_budget || s->xt_block || s->with_cpu))
        cli_usage_error("--memory, --xt-block and --with-cpu go with --host");
    if (s->epilogue.module && !s->epilogue.bias && !s->epilogue.activation)
        cli_usage_error("--module needs --bias or --activation, to say what it computes");
    if (r->batch && r->size_count == 0)
        cli_usage_error("--batch goes with sizes, such as 128x128x128");
}

void bench_request_parse(struct bench_request *r, int argc, char **argv)
{
    struct bench_method *method = &r->settings.method;

    *r = (struct bench_request){.settings.device = MM67_DEVICE_AUTO};
    for (int option; (option = cli_next_option(argc, argv, "f:g:t:k:d:", options, help)) != -1;)
        take_option(r, option, optarg);
    r->sizes = argv + optind;
    r->size_count = argc - optind;
    check_words(r);
    check_mode(r);
    if (r->draw && r->settings.draw_count == 0)
        r->settings.draw_count = 5;
    /* A draw is read by its means, in which the noise of shorter timings cancels. */
    if (method->rounds == 0)
        method->rounds = r->footprint || r->host || r->eager ? 3 : r->draw ? 5 : 15;
    if (method->graph_us == 0)
        method->graph_us = r->draw ? 1000 : 8000;
}

void bench_request_free(struct bench_request *r)
{
    free_words(&r->files);
    free_words(&r->groups);
    free_words(&r->types);
    free_words(&r->layouts);
    free_words(&r->axes);
    free_words(&r->operations);
    free_words(&r->data);
    free_words(&r->settings.kernels);
}
