/* Gathers the timings to which fit.py fits the Hopper cost model; see doc/architecture.md.
 *
 * A timing is a line of a list of shapes, with the name of a way as its group and the microseconds
 * in a further column. */
#include "api/context.h"
#include "bench/race.h"
#include "bench/util.h"
#include "cli.h"
#include "device/gpu.h"
#include "support/h100.h"
#include "tune/model.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "tune draw COUNT [SEED]  print a list of random shapes\n"
    "tune list SHAPES        print the likeliest ways to run each, with the model's times\n"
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

/* Products as networks have them: any m, and a sixth in batches. A tenth have another type than
 * BF16; of the rest, a tenth have an odd n and a tenth an odd k. */
static int draw_shapes(int64_t count, uint64_t state)
{
    static const char *const layouts[] = {"nt", "nt", "nn", "tn"};
    static const char *const others[] = {"e4m3", "i8", "tf32"};
    while (count > 0) {
        const bool bf16 = bench_random(&state) % 10 != 0;
        const char *type = bf16 ? "bf16" : others[bench_random(&state) % CLI_COUNT(others)];
        const char *layout = bf16 ? layouts[bench_random(&state) % CLI_COUNT(layouts)] : "nt";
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

/* The model's favourites, and a draw from those that it may have misjudged. */
enum { FAVOURITES = 10, ENTRANTS = 16 };
static const double hopeless = 1.5; /* times the best */
static const struct bench_method method = {.rounds = 15, .graph_us = 400, .levelled = true};

static void keep_entrants(struct tune_ways *ways, uint64_t seed)
{
    while (ways->count > FAVOURITES && ways->items[ways->count - 1].us > hopeless * ways->items->us)
        ways->count--;
    if (ways->count <= ENTRANTS)
        return;
    for (size_t i = FAVOURITES; i < ENTRANTS; i++) {
        const size_t drawn = i + bench_random(&seed) % (ways->count - i);
        const struct tune_way passed = ways->items[i];
        ways->items[i] = ways->items[drawn];
        ways->items[drawn] = passed;
    }
    ways->count = ENTRANTS;
}

struct entrant {
    const struct bench_product *product;
    const struct tune_way *way;
};

static mm67_options impose(const struct entrant *e)
{
    mm67_options options = MM67_OPTIONS_INIT;

    tune_impose(e->way);
    options.kernel = e->way->kernel->name;
    options.precision = e->product->shape->type->precision;
    options.stream = e->product->rig->stream;
    options.workspace = e->product->rig->workspace.data;
    options.workspace_size = e->product->rig->workspace.bytes;
    return options;
}

static bool enqueue(const struct bench_contender *self, const struct bench_operands *x)
{
    const struct entrant *e = self->state;
    const mm67_options options = impose(e);

    return bench_ok(mm67_gemm(e->product->rig->ctx, 1, &x->a, &x->b, 0, &x->c, &options));
}

/* Replaces the ways' times by measured ones. */
static bool race(struct bench_rig *rig, const struct bench_shape *shape, struct tune_ways *ways)
{
    struct bench_product product;
    struct entrant entrants[ENTRANTS];
    struct bench_contender all[ENTRANTS];
    const struct bench_operands *x = &product.first;

    if (!bench_product_make(&product, rig, shape, &(struct bench_epilogue){0}))
        return false;
    for (size_t i = 0; i < ways->count; i++) {
        entrants[i] = (struct entrant){&product, &ways->items[i]};
        all[i] = (struct bench_contender){
            .name = ways->items[i].name, .enqueue = enqueue, .state = &entrants[i]};
        const mm67_options options = impose(&entrants[i]);
        mm67_gemm_info info;
        if (!bench_ok(mm67_gemm_query(rig->ctx, 1, &x->a, &x->b, 0, &x->c, &options, &info,
                                      sizeof info)) ||
            !bench_reserve(rig, &rig->workspace, info.workspace_size))
            return false;
    }
    if (!bench_race(&product, &method, all, (int)ways->count))
        return false;
    for (size_t i = 0; i < ways->count; i++) {
        if (all[i].out || !all[i].verdict.correct) {
            cli_note("%s failed, or gave a wrong result", all[i].name);
            return false;
        }
        ways->items[i].us = all[i].us;
    }
    return true;
}

/* Without a rig the times are the model's. */
static int print_ways(const struct bench_shapes *shapes, struct bench_rig *rig)
{
    const struct mm67_target *target = rig ? mm67_gpu_target(rig->ctx->gpu) : &h100;
    struct tune_ways ways = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < shapes->count; i++) {
        const struct bench_shape *s = &shapes->items[i];
        ok = tune_find_ways(&ways, s, target);
        keep_entrants(&ways, i);
        ok = ok && (!rig || ways.count == 0 || race(rig, s, &ways));
        for (size_t j = 0; ok && j < ways.count; j++)
            printf("%s\t%s\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%s\t%" PRId64 "\t%.5g\n",
                   ways.items[j].name, s->type->name, s->m, s->n, s->k, bench_trans_name(s),
                   s->batch, ways.items[j].us);
        ok = ok && cli_flush_stdout() == 0;
        if (!ok)
            cli_note("stopped at shape %zu", i + 1);
    }
    free(ways.items);
    return ok ? CLI_EXIT_OK : CLI_EXIT_FAILED;
}

static int time_ways(const struct bench_shapes *shapes)
{
    struct bench_rig rig;
    int code = bench_rig_open(&rig, 0);

    if (code == CLI_EXIT_OK)
        code = mm67_gpu_target(rig.ctx->gpu)->sm90a
                   ? print_ways(shapes, &rig)
                   : cli_fail(CLI_EXIT_FAILED, "it needs a Hopper GPU, and a build for 90");
    bench_rig_close(&rig);
    return code;
}

static bool is_same_shape(const struct bench_shape *a, const struct bench_shape *b)
{
    return a->type == b->type && a->m == b->m && a->n == b->n && a->k == b->k &&
           a->batch == b->batch && a->trans_a == b->trans_a && a->trans_b == b->trans_b;
}

/* A way that is not on offer has no kernel. */
static bool look_up(struct tune_way *named, const struct bench_shapes *lines)
{
    struct tune_ways ways = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < lines->count; i++) {
        const struct bench_shape *line = &lines->items[i];
        if (i == 0 || !is_same_shape(line, line - 1))
            ok = tune_find_ways(&ways, line, &h100);
        named[i].kernel = NULL;
        for (size_t j = 0; j < ways.count; j++)
            if (strcmp(ways.items[j].name, line->group) == 0)
                named[i] = ways.items[j];
    }
    free(ways.items);
    return ok;
}

static bool answer(const double *values, size_t count)
{
    printf("%zu\n", count);
    fwrite(values, sizeof *values, count, stdout);
    return cli_flush_stdout() == 0;
}

/* Answers first with the constants, and then, for each set of them that it reads, with the time of
 * each line: NaN if its way is not on offer. */
static int predict(const struct bench_shapes *lines)
{
    struct tune_way *named = bench_resize(NULL, lines->count + 1, sizeof *named);
    double *times = bench_resize(NULL, lines->count + 1, sizeof *times);
    size_t count;
    double *constants = tune_constants(&count);
    bool ok = look_up(named, lines) && answer(constants, count);

    while (ok && fread(constants, sizeof *constants, count, stdin) == count) {
        for (size_t i = 0; i < lines->count; i++)
            times[i] = named[i].kernel ? tune_predict(&named[i], &h100) : NAN;
        ok = answer(times, lines->count);
    }
    free(times);
    free(named);
    return ok ? CLI_EXIT_OK : CLI_EXIT_FAILED;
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
        code = mode == LIST   ? print_ways(&shapes, NULL)
               : mode == TIME ? time_ways(&shapes)
                              : predict(&shapes);
    free(shapes.items);
    return code;
}
