/* --eager: plain calls whose m changes every time, as a server's do, timed by the host's clock.
 * Each shape of the list is a layer, and its m is the largest that a call may have. Nothing here
 * queries a shape, since that would let the library plan it before it is timed. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/peer.h"
#include "bench/report.h"
#include "bench/routing.h"
#include "bench/settings.h"
#include "bench/util.h"
#include "cli.h"

enum {
    WARM_UP_CALLS = 200, /* on other shapes, so that cuBLAS has loaded its kernels */
    TIMED_CALLS = 1000,
    CALLS = WARM_UP_CALLS + TIMED_CALLS,
    BURST_CALLS = 40, /* few enough for the launch queue, even with several launches each */
    BURSTS = TIMED_CALLS / BURST_CALLS,
    MAX_LAYERS = BURST_CALLS, /* so that each burst has every layer */
};

enum { OURS, PEER, LIBRARIES };
enum { HOST, WALL, CLOCKS };

struct layer {
    struct bench_rig rig; /* the session's, but with an arena of its own */
    struct bench_product product;
    struct bench_buffer ends; /* each call's own, if it has groups */
};

struct call {
    struct bench_shape shape;
    struct bench_operands operands;
    const struct bench_product *product;
};

struct session {
    const struct bench_settings *settings;
    const struct bench_rig *rig;
    const struct bench_shapes *shapes;
    const struct bench_peer *peer; /* NULL without cuBLAS, and once it has refused a call */
    struct layer layers[MAX_LAYERS];
    struct call calls[CALLS]; /* they take the layers in turn */
};

/* Microseconds a call. */
struct times {
    double us[CLOCKS][LIBRARIES];
};

static bool same_but_for_m(const struct bench_shape *x, const struct bench_shape *y)
{
    return strcmp(x->type_name, y->type_name) == 0 && x->n == y->n && x->k == y->k &&
           x->batch == y->batch && x->trans_a == y->trans_a && x->trans_b == y->trans_b;
}

static int check_layers(const struct bench_shapes *shapes)
{
    if (shapes->count > MAX_LAYERS)
        return cli_fail(CLI_EXIT_USAGE, "%zu shapes are selected, but --eager takes at most %d",
                        shapes->count, MAX_LAYERS);
    for (size_t i = 0; i < shapes->count; i++) {
        const struct bench_shape *x = &shapes->items[i];
        int calls = 0;
        for (size_t call = 0; call < CALLS; call++)
            calls += same_but_for_m(x, &shapes->items[call % shapes->count]);
        if (x->m < calls)
            return cli_fail(CLI_EXIT_USAGE,
                            "m is %" PRId64 " in %" PRId64 "x%" PRId64 "x%" PRId64
                            ", but --eager needs at least %d, to give each call another",
                            x->m, x->m, x->n, x->k, calls);
    }
    return CLI_EXIT_OK;
}

static bool repeats(const struct call *calls, size_t index)
{
    const struct bench_shape *x = &calls[index].shape;

    for (size_t i = 0; i < index; i++)
        if (calls[i].shape.m == x->m && same_but_for_m(&calls[i].shape, x))
            return true;
    return false;
}

static bool make_layer(struct layer *layer, const struct bench_shape *shape)
{
    return bench_product_make(&layer->product, &layer->rig, shape, &(struct bench_epilogue){0});
}

/* Gives the layer's call of that number a routing of its own. */
static bool route(struct layer *layer, struct call *call, size_t number, size_t calls)
{
    const size_t bytes = (size_t)call->shape.batch * sizeof(int32_t);

    if (!bench_reserve(&layer->rig, &layer->ends, calls * bytes))
        return false;
    call->shape.features.seed += (uint32_t)number;
    call->operands.group_ends = (int32_t *)(void *)(layer->ends.data + number * bytes);
    int32_t *ends = bench_route(&call->shape);
    const bool ok = bench_ok(
        mm67_copy(layer->rig.ctx, call->operands.group_ends, ends, bytes, layer->rig.stream));
    free(ends);
    return ok;
}

static bool prepare_calls(struct session *s)
{
    const size_t count = s->shapes->count;
    uint64_t state = 67;

    for (size_t i = 0; i < CALLS; i++) {
        const struct bench_shape *largest = &s->shapes->items[i % count];
        struct layer *layer = &s->layers[i % count];
        const struct bench_product *p = &layer->product;
        struct call *call = &s->calls[i];

        if (i < count) {
            layer->rig = *s->rig;
            layer->rig.arena = (struct bench_buffer){0};
            if (!make_layer(layer, largest))
                return false;
        }
        *call = (struct call){*largest, bench_product_set(p, (int)(i / count) % p->sets), p};
        do
            call->shape.m = 1 + (int64_t)(bench_random(&state) % (uint64_t)largest->m);
        while (repeats(s->calls, i));
        bench_operands_shape(&call->operands, &call->shape);
        if (largest->features.grouped && !route(layer, call, i / count, CALLS / count + 1))
            return false;
    }
    return true;
}

static bool call_ours(const struct session *s, const struct bench_product *p,
                      const struct bench_operands *x)
{
    mm67_options options = MM67_OPTIONS_INIT;

    options.stream = s->rig->stream;
    options.precision = p->shape->type->precision;
    options.activation = p->epilogue.activation;
    options.flags = s->settings->flags;
    return bench_ok(bench_product_call(p, x, options, NULL));
}

static void call_peer(struct session *s, const struct call *call)
{
    const struct bench_shape *x = &call->shape;

    if (!s->peer || bench_peer_gemm(s->peer, x, &call->operands))
        return;
    cli_note("measuring libmm67 alone, as cublasGemmEx refuses %s %" PRId64 "x%" PRId64 "x%" PRId64
             " %s",
             x->type_name, x->m, x->n, x->k, bench_trans_name(x));
    s->peer = NULL;
}

/* Starts and ends with an idle device. */
static bool time_burst(struct session *s, int library, const struct call *calls, struct times *t)
{
    const double start = cli_seconds();

    for (const struct call *call = calls; call < calls + BURST_CALLS; call++) {
        if (library == PEER)
            call_peer(s, call);
        else if (!call_ours(s, call->product, &call->operands))
            return false;
    }
    t->us[HOST][library] = (cli_seconds() - start) * 1e6 / BURST_CALLS;
    const bool ok = bench_ok(mm67_wait(s->rig->ctx, s->rig->stream));
    t->us[WALL][library] = (cli_seconds() - start) * 1e6 / BURST_CALLS;
    return ok;
}

/* Returns to the first call after every BURSTS. The libraries take turns to go first. */
static bool time_bursts(struct session *s, const struct call *calls, int bursts,
                        struct times *medians)
{
    struct times *all = bench_resize(NULL, (size_t)bursts, sizeof *all);
    double *us = bench_resize(NULL, (size_t)bursts, sizeof *us);
    bool ok = true;

    for (int i = 0; ok && i < bursts; i++) {
        const struct call *first = calls + (ptrdiff_t)(i % BURSTS) * BURST_CALLS;
        for (int turn = 0; ok && turn < LIBRARIES; turn++)
            ok = time_burst(s, (i + turn) % LIBRARIES, first, &all[i]);
    }
    for (int clock = 0; ok && clock < CLOCKS; clock++) {
        for (int library = 0; library < LIBRARIES; library++) {
            for (int i = 0; i < bursts; i++)
                us[i] = all[i].us[clock][library];
            medians->us[clock][library] =
                library == OURS || s->peer ? bench_median(us, bursts) : NAN;
        }
    }
    free(us);
    free(all);
    return ok;
}

/* Repeats each layer's last call on new operands, for which the reference is known. */
static bool check_results(struct session *s, bool *correct)
{
    *correct = true;
    for (size_t i = CALLS - s->shapes->count; i < CALLS; i++) {
        struct layer *layer = &s->layers[i % s->shapes->count];
        const struct bench_product *p = &layer->product;
        struct bench_verdict verdict;

        if (!make_layer(layer, &s->calls[i].shape) ||
            !bench_poison(s->rig, p->first.c.data, p->c_step) || !call_ours(s, p, &p->first) ||
            !bench_product_check(p, &verdict))
            return false;
        *correct &= verdict.correct;
    }
    return true;
}

static void print_heading(const struct session *s, bool correct)
{
    const bool json = s->settings->json;

    bench_print_machine(json, s->rig, s->peer ? s->peer->version : 0);
    if (json) {
        bench_json_flag("batch_invariant", s->settings->flags & MM67_FLAG_BATCH_INVARIANT);
        bench_json_real("rounds", s->settings->method.rounds);
        bench_json_flag("correct", correct);
        printf(", \"layers\": [");
        for (size_t i = 0; i < s->shapes->count; i++) {
            printf("%s\n  ", i ? "," : "");
            bench_json_shape(&s->shapes->items[i]);
            putchar('}');
        }
        printf("\n], \"results\": [");
        return;
    }
    for (size_t i = 0; i < s->shapes->count; i++) {
        const struct bench_shape *x = &s->shapes->items[i];
        printf("# %s %s, m from 1 to %" PRId64 ", n %" PRId64 ", k %" PRId64 ", batch %" PRId64
               "\n",
               x->type_name, bench_trans_name(x), x->m, x->n, x->k, x->batch);
    }
    printf("# %d shapes; us a call, as medians over bursts of %d%s\n%-6s", TIMED_CALLS, BURST_CALLS,
           s->peer ? "; ratio = cuBLAS time / ours" : "", "shapes");
    for (int clock = 0; clock < CLOCKS; clock++)
        printf(" %10s%s", clock == HOST ? "host" : "wall", s->peer ? "   cuBLAS  ratio" : "");
    putchar('\n');
}

static void print_row(const struct session *s, const char *name, const struct times *t, bool last)
{
    static const char *const keys[CLOCKS][3] = {{"host_us", "peer_host_us", "host_ratio"},
                                                {"wall_us", "peer_wall_us", "wall_ratio"}};
    const bool json = s->settings->json;

    printf(json ? "\n  {\"shapes\": \"%s\"" : "%-6s", name);
    for (int clock = 0; clock < CLOCKS; clock++) {
        const double ours = t->us[clock][OURS], theirs = t->us[clock][PEER];
        if (json) {
            bench_json_real(keys[clock][0], ours);
            bench_json_real(keys[clock][1], theirs);
            bench_json_real(keys[clock][2], theirs / ours);
            continue;
        }
        printf(" %10.2f", ours);
        if (s->peer)
            printf(" %8.2f %6.3f", theirs, theirs / ours);
    }
    fputs(!json ? "\n" : last ? "}\n]}\n" : "},", stdout);
}

static int run(struct session *s)
{
    const struct call *timed = s->calls + WARM_UP_CALLS;
    struct times unused, fresh, seen;
    bool correct;

    if (!prepare_calls(s) || !bench_ok(mm67_context_warmup(s->rig->ctx)) ||
        !time_bursts(s, s->calls, WARM_UP_CALLS / BURST_CALLS, &unused) ||
        !time_bursts(s, timed, BURSTS, &fresh) ||
        !time_bursts(s, timed, BURSTS * s->settings->method.rounds, &seen) ||
        !check_results(s, &correct))
        return CLI_EXIT_FAILED;
    print_heading(s, correct);
    print_row(s, "new", &fresh, false);
    print_row(s, "seen", &seen, true);
    return correct ? CLI_EXIT_OK : cli_fail(CLI_EXIT_FAILED, "libmm67 gave a wrong result");
}

int bench_eager(const struct bench_settings *settings, struct bench_rig *rig,
                const struct bench_shapes *shapes, bool with_cublas)
{
    int code = check_layers(shapes);
    if (code != CLI_EXIT_OK)
        return code;

    for (size_t i = 0; with_cublas && i < shapes->count; i++) {
        const struct bench_features *f = &shapes->items[i].features;
        with_cublas = !f->scaled && !f->gated && !f->grouped;
        if (!with_cublas)
            cli_note("measuring libmm67 alone, as cublasGemmEx does not compute %s",
                     shapes->items[i].type_name);
    }

    struct bench_peer peer;
    struct session *s = bench_resize(NULL, 1, sizeof *s);

    *s = (struct session){
        .settings = settings, .rig = rig, .shapes = shapes, .peer = with_cublas ? &peer : NULL};
    code = !with_cublas || bench_peer_open(&peer, rig) ? run(s) : CLI_EXIT_FAILED;
    if (with_cublas)
        bench_peer_close(&peer);
    for (size_t i = 0; i < shapes->count; i++) {
        bench_rig_free_operands(&s->layers[i].rig);
        mm67_free(rig->ctx, s->layers[i].ends.data);
    }
    free(s);
    return code;
}
