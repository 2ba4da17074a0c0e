/* Gathers the timings to which fit.py fits the planner's models; see doc/architecture.md.
 *
 * A line of timings is a row of a list of shapes, and then CONFIG=MICROSECONDS in further columns.
 */
#include "api/context.h"
#include "bench/race.h"
#include "bench/util.h"
#include "cli.h"
#include "device/gpu.h"
#include "support/h100.h"
#include "tune/configs.h"
#include "tune/predict.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const char usage[] =
    "tune draw COUNT [SEED]  print a list of random shapes, as networks have them\n"
    "tune list SHAPES        print the likeliest configs of each, with the models' times\n"
    "tune time SHAPES        print them with their times on the GPU\n"
    "tune predict TIMINGS    answer fit.py\n";

/* For the modes without a GPU. */
static const struct mm67_target h100 = TARGET_H100;

/* A multiple of 8, 64 or 256 that is spread evenly over its logarithm, or a number below 8. */
static int64_t draw_size(uint64_t *state, double least, double most)
{
    static const int64_t units[] = {8, 64, 64, 256};
    const double share = (double)(bench_random(state) >> 11) * 0x1p-53;
    const int64_t size = (int64_t)(least * pow(most / least, share));
    const int64_t unit = units[bench_random(state) % CLI_COUNT(units)];
    return size < units[0] ? size : mm67_round_up(size, size < unit ? units[0] : unit);
}

/* Products as networks have them: any m, and a sixth in batches. A fifth have another type than
 * BF16; of the rest, a tenth have an odd n and a tenth an odd k. */
static int draw_shapes(int64_t count, uint64_t state)
{
    static const char *const layouts[] = {"nt", "nt", "nn", "tn"};
    static const char *const others[] = {"e4m3", "i8", "tf32", "split"};
    while (count > 0) {
        const bool bf16 = bench_random(&state) % 5 != 0;
        const char *type = bf16 ? "bf16" : others[bench_random(&state) % CLI_COUNT(others)];
        const char *layout = type[0] != 'e' && type[0] != 'i'
                                 ? layouts[bench_random(&state) % CLI_COUNT(layouts)]
                                 : "nt";
        const int64_t batch = bench_random(&state) % 6 ? 1 : draw_size(&state, 2, 512);
        const int64_t m = draw_size(&state, layout[0] == 't' ? 64 : 1, 16384);
        const bool odd_n = bf16 && bench_random(&state) % 10 == 0;
        const bool odd_k = bf16 && bench_random(&state) % 10 == 0;
        const int64_t n = draw_size(&state, 64, 16384) + odd_n;
        const int64_t k = draw_size(&state, 64, 16384) + odd_k;
        if (batch * m * n * k > INT64_C(1) << 37 || batch * (m * k + k * n + m * n) > 1 << 28)
            continue; /* it would take long to time */
        const char *group = odd_n || odd_k ? "odd" : "aligned";
        printf("%s\t%s\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%s\t%" PRId64 "\n",
               bf16 ? group : "other", type, m, n, k, layout, batch);
        count--;
    }
    return cli_flush_stdout() == 0 ? CLI_EXIT_OK : CLI_EXIT_FAILED;
}

struct entrant {
    const struct bench_product *product;
    char text[MM67_CONFIG_TEXT];
};

static mm67_options options_of(const struct entrant *e)
{
    mm67_options options = MM67_OPTIONS_INIT;

    options.kernel = e->text;
    options.precision = e->product->shape->type->precision;
    options.stream = e->product->rig->stream;
    options.workspace = e->product->rig->workspace.data;
    options.workspace_size = e->product->rig->workspace.bytes;
    return options;
}

static bool enqueue(const struct bench_contender *self, const struct bench_operands *x)
{
    const struct entrant *e = self->state;

    return bench_ok(bench_product_call(e->product, x, options_of(e), NULL));
}

/* Replaces the race's times by measured ones. */
static bool run(struct tune_race *race, struct bench_rig *rig, struct bench_method method,
                const struct bench_shape *shape)
{
    /* A large product runs until the power limit lowers the clock, as it would in a program. L2
     * keeps its pace, so other configs win then. */
    const double size =
        (double)shape->m * (double)shape->n * (double)shape->k * (double)shape->batch;
    method.graph_us *= size >= 0x1p34 ? 5 : 1;

    struct bench_product product;
    struct entrant entrants[TUNE_MOST_CONFIGS];
    struct bench_contender all[TUNE_MOST_CONFIGS];

    /* A slow shape gets fewer, so that none takes much longer than others. */
    const double round_us = 2 * TUNE_MOST_CONFIGS * method.graph_us;
    race->count = (int)fmin(race->count, fmax(round_us / race->us[0], 4));
    if (!bench_product_make(&product, rig, shape, &(struct bench_epilogue){0}))
        return false;
    for (int i = 0; i < race->count; i++) {
        entrants[i].product = &product;
        mm67_config_print(entrants[i].text, &race->configs[i]);
        all[i] = (struct bench_contender){
            .name = entrants[i].text, .enqueue = enqueue, .state = &entrants[i]};
        mm67_gemm_info info;
        if (!bench_ok(
                bench_product_call(&product, &product.first, options_of(&entrants[i]), &info)) ||
            !bench_reserve(rig, &rig->workspace, info.workspace_size))
            return false;
    }
    if (!bench_race(&product, &method, all, race->count))
        return false;
    for (int i = 0; i < race->count; i++) {
        if (all[i].out || !all[i].verdict.correct) {
            cli_note("%s failed, or gave a wrong result", all[i].name);
            return false;
        }
        race->us[i] = all[i].us;
    }
    return true;
}

static bool print_race(const struct tune_race *race, const struct bench_shape *s)
{
    printf("%s\t%s\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%s\t%" PRId64, s->group, s->type_name,
           s->m, s->n, s->k, bench_trans_name(s), s->batch);
    for (int i = 0; i < race->count; i++) {
        char text[MM67_CONFIG_TEXT];
        mm67_config_print(text, &race->configs[i]);
        printf("\t%s=%.4g", text, race->us[i]);
    }
    putchar('\n');
    return cli_flush_stdout() == 0;
}

/* Without a rig the times are the models'. */
static int print_races(const struct bench_shapes *shapes, struct bench_rig *rig)
{
    const struct mm67_target *target = rig ? mm67_gpu_target(rig->ctx->gpu) : &h100;
    struct bench_method method = {.rounds = 7, .graph_us = 250, .levelled = true};

    if (rig && !bench_separate_products(&method, rig))
        return CLI_EXIT_FAILED;
    for (size_t i = 0; i < shapes->count; i++) {
        const struct bench_shape *s = &shapes->items[i];
        struct tune_race race;
        if (!tune_is_fitted(s)) {
            cli_note("passed over shape %zu, %s: of features, only block scales are fitted", i + 1,
                     s->type_name);
            continue;
        }
        if (!tune_race_init(&race, s) || !tune_race_enter(&race, target, i) ||
            (rig && !run(&race, rig, method, s)) || !print_race(&race, s))
            return cli_fail(CLI_EXIT_FAILED, "stopped at shape %zu", i + 1);
    }
    return CLI_EXIT_OK;
}

static int time_races(const struct bench_shapes *shapes)
{
    struct bench_rig rig;
    int code = bench_rig_open(&rig, 0);

    if (code == CLI_EXIT_OK)
        code = print_races(shapes, &rig);
    bench_rig_close(&rig);
    return code;
}

int main(int argc, char **argv)
{
    enum { DRAW, LIST, TIME, PREDICT };
    static const char *const modes[] = {"draw", "list", "time", "predict"};
    struct bench_shapes shapes = {0};

    cli_set_name("tune");
    const int mode = argc > 2 ? cli_parse_choice("the mode", argv[1], modes, CLI_COUNT(modes)) : -1;
    if (mode < 0 || argc > 3 + (mode == DRAW)) {
        fputs(usage, stderr);
        return CLI_EXIT_USAGE;
    }
    if (mode == DRAW)
        return draw_shapes(cli_parse_integer("COUNT", argv[2], 1, INT32_MAX),
                           argc > 3 ? cli_parse_integer("SEED", argv[3], 0, INT64_MAX) : 0);
    int code = bench_shapes_read(&shapes, argv[2]);
    if (code == CLI_EXIT_OK)
        code = mode == LIST   ? print_races(&shapes, NULL)
               : mode == TIME ? time_races(&shapes)
                              : tune_predict(&shapes, argv[2], &h100);
    free(shapes.items);
    return code;
}
