/* The main mode: for each shape, the planner's kernel races any named ones and cuBLAS. */
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/peer.h"
#include "bench/report.h"
#include "bench/settings.h"
#include "bench/util.h"
#include "cli.h"

struct session {
    const struct bench_settings *settings;
    struct bench_method method;
    struct bench_rig *rig;
    struct bench_peer *peer; /* NULL without cuBLAS */
    mm67_module *module;     /* NULL without a user's epilogue */
    struct bench_report report;
    struct bench_contender *contenders; /* room for every kernel and peer */
    const struct bench_shape *shape;
    struct bench_product product;
    struct bench_buffer counter; /* for options.fallbacks */
    int code;
};

/* A contender's variant. PLAIN is the planner's choice without the epilogue or, beside a user's
 * epilogue, with the built-in one. */
enum { PLANNED, NAMED, PLAIN };

static const mm67_matrix *if_present(const mm67_matrix *vector)
{
    return vector->data ? vector : NULL;
}

static mm67_options options_for(const struct session *s, const struct bench_contender *c)
{
    mm67_options options = MM67_OPTIONS_INIT;

    options.stream = s->rig->stream;
    options.workspace = s->rig->workspace.data;
    options.workspace_size = s->rig->workspace.bytes;
    options.precision = s->shape->type->precision;
    options.flags = s->settings->flags;
    options.kernel = c->variant == NAMED ? c->name : NULL;
    if (c->variant != PLAIN || s->module) {
        options.row_scale = if_present(&s->product.row_scale);
        options.col_scale = if_present(&s->product.col_scale);
        options.bias = if_present(&s->product.bias);
    }
    if (c->variant != PLAIN || s->module || s->shape->features.gated)
        options.activation = s->product.epilogue.activation;
    if (c->variant != PLAIN && s->module) {
        options.bias = NULL;
        options.activation = MM67_ACTIVATION_NONE;
        options.epilogue = s->module;
        options.epilogue_data = s->product.bias.data;
    }
    return options;
}

static bool enqueue(const struct bench_contender *self, const struct bench_operands *x)
{
    const struct session *s = self->state;

    return bench_ok(bench_product_call(&s->product, x, options_for(s, self), NULL));
}

static mm67_status enter(const struct session *s, int variant, const char *kernel,
                         struct bench_contender *c)
{
    const struct bench_operands *x = &s->product.first;
    mm67_gemm_info info = {0};

    *c = (struct bench_contender){
        .name = kernel, .enqueue = enqueue, .state = s, .variant = variant};
    mm67_status status = bench_product_call(&s->product, x, options_for(s, c), &info);
    c->name = kernel ? kernel : info.kernel;
    c->workspace = info.workspace_size;
    return status;
}

/* The first of the user's patterns that matches, or NULL. */
static const char *pattern_for(const struct bench_words *patterns, const char *kernel)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (fnmatch(patterns->items[i], kernel, 0) == 0)
            return patterns->items[i];
    return NULL;
}

/* Returns the number of our contenders, or 0 after a failure. They are in the order of
 * their variants. */
static int enter_ours(struct session *s)
{
    struct bench_contender *all = s->contenders;
    const char *name;
    int count = 1;

    if (!bench_ok(enter(s, PLANNED, NULL, &all[0])))
        return 0;
    for (int i = 0; (name = mm67_kernel_name(s->rig->ctx, i)); i++) {
        const char *pattern = pattern_for(&s->settings->kernels, name);
        if (!pattern || strcmp(name, all[0].name) == 0)
            continue;
        if (enter(s, NAMED, name, &all[count]) == MM67_OK)
            count++;
        else if (strcmp(pattern, name) == 0)
            cli_note("%s", mm67_last_error());
    }
    for (name = s->shape->configs; *name; name += strlen(name) + 1) {
        if (bench_ok(enter(s, NAMED, name, &all[count])))
            count++;
        else
            s->code = CLI_EXIT_FAILED;
    }
    if (bench_is_fused(&s->settings->epilogue) && !bench_ok(enter(s, PLAIN, NULL, &all[count++])))
        return 0;
    for (int i = 0; i < count; i++)
        if (!bench_reserve(s->rig, &s->rig->workspace, all[i].workspace))
            return 0;
    return count;
}

static void fail_shape(struct session *s, const char *who, const char *what)
{
    const struct bench_shape *x = s->shape;

    s->code = cli_fail(CLI_EXIT_FAILED, "%s %" PRId64 "x%" PRId64 "x%" PRId64 " %s: %s %s",
                       x->type_name, x->m, x->n, x->k, bench_trans_name(x), who, what);
}

/* The share of the multiply-adds that the data sent to the native arithmetic, in one more call.
 * NaN for a precision that never does, or after a failure. */
static double share_fallen_back(struct session *s, const struct bench_contender *c)
{
    const struct bench_rig *rig = s->rig;
    mm67_options options = options_for(s, c);
    uint64_t count = 0;

    if (!bench_may_fall_back(s->shape->type))
        return NAN;
    bool ok = bench_reserve(rig, &s->counter, sizeof count) &&
              bench_ok(mm67_copy(rig->ctx, s->counter.data, &count, sizeof count, rig->stream));
    options.fallbacks = (uint64_t *)(void *)s->counter.data;
    if (ok && bench_ok(bench_product_call(&s->product, &s->product.first, options, NULL)) &&
        bench_ok(mm67_copy(rig->ctx, &count, s->counter.data, sizeof count, rig->stream)))
        return fmin(1, 2 * (double)count / bench_flops(s->shape)); /* a triangle may count whole */
    s->code = CLI_EXIT_FAILED;
    return NAN;
}

static void report_one(struct session *s, const struct bench_contender *ours,
                       const struct bench_contender *peer, const struct bench_contender *plain)
{
    struct bench_row row = {s->shape, ours, peer, plain, .planned = ours->variant == PLANNED};
    mm67_kernel_info info = {0};

    if (ours->out) {
        fail_shape(s, ours->name, "did not run");
        return;
    }
    if (s->report.resources) {
        char kernel[BENCH_CONFIGS_BYTES]; /* without a config */
        snprintf(kernel, sizeof kernel, "%.*s", (int)strcspn(ours->name, ","), ours->name);
        if (!bench_ok(mm67_kernel_query(s->rig->ctx, kernel, &info, sizeof info)))
            s->code = CLI_EXIT_FAILED;
        row.resources = &info;
    }
    row.fell_back = share_fallen_back(s, ours);
    bench_report_row(&s->report, &row);
    if (!ours->verdict.correct)
        fail_shape(s, ours->name, "gave a wrong result");
}

/* False if the device has failed, so that no later shape can run. */
static bool time_shape(struct session *s)
{
    bool made = bench_product_make(&s->product, s->rig, s->shape, &s->settings->epilogue);
    int ours = made ? enter_ours(s) : 0;

    if (ours == 0) {
        fail_shape(s, "this shape", "was not timed");
        return true;
    }
    int count = ours + (s->peer ? bench_peer_enter(s->peer, &s->product, s->contenders + ours) : 0);
    if (!bench_race(&s->product, &s->method, s->contenders, count)) {
        fail_shape(s, "the run", "ends here");
        return false;
    }
    const struct bench_contender *plain =
        s->contenders[ours - 1].variant == PLAIN ? &s->contenders[--ours] : NULL;
    for (int i = 0; i < ours; i++)
        report_one(s, &s->contenders[i], bench_best_peer(s->contenders, count),
                   plain && !plain->out ? plain : NULL);
    return true;
}

static int check_patterns(const struct bench_words *patterns, const mm67_context *ctx)
{
    for (size_t i = 0; i < patterns->count; i++) {
        const char *name;
        int index = 0;
        while ((name = mm67_kernel_name(ctx, index)) && fnmatch(patterns->items[i], name, 0) != 0)
            index++;
        if (!name)
            return cli_fail(CLI_EXIT_USAGE,
                            "no kernel of this device matches '%s'; --list-kernels names them",
                            patterns->items[i]);
    }
    return CLI_EXIT_OK;
}

static void run(struct session *s, const struct bench_shapes *shapes)
{
    const char *name;
    int kernels = 0;

    s->report = (struct bench_report){.json = s->settings->json,
                                      .epilogue = &s->settings->epilogue,
                                      .flags = s->settings->flags,
                                      .seed = s->settings->draw_count ? &s->settings->seed : NULL,
                                      .resources = s->settings->ladder,
                                      .rivals = s->settings->kernels.count > 0,
                                      .type_width = (int)strlen("type"),
                                      .kernel_width = (int)strlen("kernel")};
    for (; (name = mm67_kernel_name(s->rig->ctx, kernels)); kernels++)
        if ((int)strlen(name) > s->report.kernel_width)
            s->report.kernel_width = (int)strlen(name);
    s->contenders =
        bench_resize(NULL, (size_t)kernels + 2 + BENCH_CONFIGS_BYTES / 2 + BENCH_MAX_PEERS,
                     sizeof *s->contenders);

    bench_report_choose_columns(&s->report, shapes);
    bench_report_begin(&s->report, s->rig, &s->method, s->peer ? s->peer->version : 0);
    for (size_t i = 0; i < shapes->count; i++) {
        s->shape = &shapes->items[i];
        if (!time_shape(s))
            break;
    }
    bench_report_end(&s->report);
    free(s->contenders);
}

int bench_products(const struct bench_settings *settings, struct bench_rig *rig,
                   const struct bench_shapes *shapes, bool with_cublas)
{
    struct bench_peer peer;
    struct session s = {.settings = settings,
                        .method = settings->method,
                        .rig = rig,
                        .peer = with_cublas ? &peer : NULL};

    if (!settings->ladder) /* a build may lack a rung */
        s.code = check_patterns(&settings->kernels, rig->ctx);
    if (s.code != CLI_EXIT_OK)
        return s.code;
    if (!settings->back_to_back && !bench_separate_products(&s.method, rig))
        return CLI_EXIT_FAILED;
    const char *module = settings->epilogue.module;
    if (module && !bench_ok(mm67_module_load(rig->ctx, &s.module, module, NULL)))
        return CLI_EXIT_USAGE;
    if (!s.peer || bench_peer_open(s.peer, rig))
        run(&s, shapes);
    else
        s.code = CLI_EXIT_FAILED;
    if (s.peer)
        bench_peer_close(s.peer);
    mm67_module_unload(s.module);
    mm67_free(rig->ctx, s.counter.data);
    return s.code;
}
