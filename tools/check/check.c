/* mm67 check: does each kernel of this build give right answers on this machine? */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

#include "check/layer.h"
#include "check/trial.h"
#include "cli.h"

static const char help[] =
    "Usage: mm67 check [OPTION]...\n"
    "Run each kernel of this build on each GPU, in each type that it takes, and compare\n"
    "the result with the CPU's. That includes block scales, gating, groups and 4-bit\n"
    "weights. Unless kernels are named, also check arrays of pointers, syrk, herk, trsm\n"
    "and emulated F64. With no GPU, check the CPU path. The first mismatch or failure\n"
    "ends the run with status 1, as does a GPU that cannot run this build.\n"
    "\nOptions:\n"
    "  -n, --size=N             multiply N x N matrices (default 500, at most 4096); a\n"
    "                           kernel for thin or small products gets one of those\n"
    "  -k, --kernel=PATTERN     only kernels whose names match this shell pattern\n"
    "  -d, --device=DEVICE      only this one: cpu, or a GPU's index\n";

/* Complex products and other operations run on the same kernels, so a few tiles are enough. */
enum { RECIPE_SIZE = 138, EMULATED_SIZE = 266 };

struct run {
    int64_t size;
    const char *pattern; /* NULL: all kernels, and the other operations */
    int kernels_checked;
    bool *ran; /* by the index of the device's kernel */
    struct reference reference;
};

static int fail_kernel(const char *kernel, const char *cause)
{
    printf(" FAILED\n");
    fflush(stdout);
    return cli_fail(CLI_EXIT_FAILED, "%s: %s", kernel, cause);
}

/* One line of the report. */
struct line {
    const char *name, *kernel;
    enum trial_operation operation;
    mm67_type first, last;
    int64_t size;
    bool *ran; /* is set if it takes one of those types; may be NULL */
};

static int check_line(struct run *run, mm67_context *ctx, struct line line)
{
    struct trial trial = {.ctx = ctx, .operation = line.operation};
    struct trial shown = {0};
    const bool level3 = line.operation >= TRIAL_SYRK;
    for (mm67_type type = line.first; type <= line.last; type++) {
        if (type == MM67_I32 || (level3 && mm67_type_size(type) < sizeof(float)))
            continue;
        const mm67_status status = trial_choose(&trial, line.kernel, type, line.size);
        if (status == MM67_ERROR_UNSUPPORTED && line.kernel)
            continue;
        if (!shown.ctx)
            printf("  %-33s", line.name);
        if (status != MM67_OK)
            return fail_kernel(line.name, mm67_last_error());
        if (trial.m != shown.m || trial.n != shown.n || trial.k != shown.k)
            printf(" %" PRId64 "x%" PRId64 "x%" PRId64, trial.m, trial.n, trial.k);
        shown = trial;
        printf(" %s", mm67_type_name(type));
        fflush(stdout); /* names the culprit if it hangs */
        if (!trial_run(&trial, &run->reference))
            return fail_kernel(line.name, trial.cause);
    }
    if (shown.ctx)
        printf(" ok\n");
    if (shown.ctx && line.ran)
        *line.ran = true;
    return CLI_EXIT_OK;
}

static bool is_chosen(const struct run *run, const char *kernel)
{
    return !run->pattern || fnmatch(run->pattern, kernel, 0) == 0;
}

static int64_t recipe_size(const struct run *run)
{
    return run->size < RECIPE_SIZE ? run->size : RECIPE_SIZE;
}

static int check_kernels(struct run *run, mm67_context *ctx, bool complex)
{
    int code = CLI_EXIT_OK;
    const char *name;
    for (int i = 0; code == CLI_EXIT_OK && (name = mm67_kernel_name(ctx, i)); i++) {
        if (!is_chosen(run, name))
            continue;
        code = check_line(run, ctx,
                          complex ? (struct line){name, name, TRIAL_GEMM, MM67_CF32, MM67_CF64,
                                                  recipe_size(run), NULL}
                                  : (struct line){name, name, TRIAL_GEMM, MM67_F32, MM67_I8,
                                                  run->size, &run->ran[i]});
        run->kernels_checked += !complex;
    }
    return code;
}

static int check_operations(struct run *run, mm67_context *ctx)
{
    static const char *const names[TRIAL_OPERATIONS] = {"gemm", "arrays of pointers", "syrk",
                                                        "herk", "trsm"};
    const int64_t even = (recipe_size(run) + 1) / 2 * 2;
    int code = CLI_EXIT_OK;
    for (enum trial_operation i = 0; code == CLI_EXIT_OK && i < TRIAL_OPERATIONS; i++)
        code =
            check_line(run, ctx, (struct line){names[i], NULL, i, MM67_F32, MM67_CF64, even, NULL});
    for (int complex = 0; code == CLI_EXIT_OK && complex < 2; complex++) {
        const mm67_type type = complex ? MM67_CF64 : MM67_F64;
        const char *kernel = trial_emulating_kernel(ctx, type);
        if (kernel)
            code = check_line(
                run, ctx,
                (struct line){"emulated", kernel, TRIAL_GEMM, type, type, EMULATED_SIZE, NULL});
    }
    return code;
}

/* Runs the planner's choice, and then each kernel that takes the layer. Adds to their count. */
static int check_layer(struct run *run, struct layer *layer, int *count)
{
    for (int i = run->pattern ? 0 : -1;; i++) {
        const char *kernel = i < 0 ? NULL : mm67_kernel_name(layer->ctx, i);
        if (i >= 0 && !kernel)
            return CLI_EXIT_OK;
        if (kernel && (!is_chosen(run, kernel) || !layer_suits(layer, kernel)))
            continue;
        if (++*count == 1)
            printf("  %-33s", layer->name);
        fflush(stdout);
        if (!layer_run(layer, kernel))
            return fail_kernel(kernel ? kernel : "the planner's choice", layer->cause);
        if (kernel)
            run->ran[i] = true;
    }
}

/* One line for each combination of features. */
static int check_layers(struct run *run, mm67_context *ctx)
{
    int code = CLI_EXIT_OK;
    for (unsigned features = 1; code == CLI_EXIT_OK && features < LAYER_COMBINATIONS; features++) {
        int count = 0;
        for (int form = 0; code == CLI_EXIT_OK && form < LAYER_FORMS; form++) {
            struct layer layer;
            if (!layer_choose(&layer, ctx, features, form, run->size))
                continue;
            code = layer_make(&layer) ? check_layer(run, &layer, &count)
                                      : fail_kernel(layer.name, layer.cause);
            layer_release(&layer);
        }
        if (code == CLI_EXIT_OK && count > 0)
            printf(" %d products ok\n", count);
    }
    return code;
}

static int check_that_all_ran(const struct run *run, const mm67_context *ctx)
{
    const char *name;
    for (int i = 0; (name = mm67_kernel_name(ctx, i)); i++) {
        if (run->ran[i] || !is_chosen(run, name))
            continue;
        printf("  %-33s", name);
        return fail_kernel(name, "it accepts none of the test products; try another --size");
    }
    return CLI_EXIT_OK;
}

static void print_device(int device)
{
    mm67_device_info info;
    if (device == MM67_DEVICE_CPU)
        printf("CPU\n");
    else if (mm67_device_query(device, &info, sizeof info) == MM67_OK)
        printf("GPU %d: %s, sm_%d, running %s for %d\n", device, info.name, info.capability,
               info.code_from_ptx ? "PTX" : "native code", info.code_arch);
}

static int check_device(struct run *run, int device)
{
    mm67_context *ctx = NULL;
    if (mm67_context_create(&ctx, device) != MM67_OK) {
        fflush(stdout);
        return cli_fail(CLI_EXIT_FAILED, "%s", mm67_last_error());
    }
    print_device(device);
    int kernels = 0;
    while (mm67_kernel_name(ctx, kernels))
        kernels++;
    run->ran = calloc((size_t)kernels + 1, sizeof *run->ran);
    int code =
        run->ran ? check_kernels(run, ctx, false) : cli_fail(CLI_EXIT_FAILED, "out of memory");
    if (code == CLI_EXIT_OK)
        code = check_kernels(run, ctx, true);
    if (code == CLI_EXIT_OK && !run->pattern)
        code = check_operations(run, ctx);
    if (code == CLI_EXIT_OK)
        code = check_layers(run, ctx);
    if (code == CLI_EXIT_OK)
        code = check_that_all_ran(run, ctx);
    free(run->ran);
    mm67_context_destroy(ctx);
    return code;
}

static int check_every_gpu(struct run *run)
{
    int count = 0;
    const mm67_status status = mm67_device_count(&count);
    if (status == MM67_ERROR_NO_DEVICE) {
        printf("Only the CPU path is checked, as there is no GPU: %s\n", mm67_last_error());
        return check_device(run, MM67_DEVICE_CPU);
    }
    if (status != MM67_OK)
        return cli_fail(CLI_EXIT_FAILED, "%s", mm67_last_error());
    int code = CLI_EXIT_OK;
    for (int device = 0; code == CLI_EXIT_OK && device < count; device++)
        code = check_device(run, device);
    return code;
}

int check_main(int argc, char **argv)
{
    static const struct option options[] = {{"size", required_argument, NULL, 'n'},
                                            {"kernel", required_argument, NULL, 'k'},
                                            {"device", required_argument, NULL, 'd'},
                                            CLI_OPTIONS_END};
    struct run run = {.size = 500};
    int device = MM67_DEVICE_AUTO;
    for (int option; (option = cli_next_option(argc, argv, "n:k:d:", options, help)) != -1;) {
        if (option == 'n')
            run.size = cli_parse_integer("--size", optarg, 1, TRIAL_LARGEST_SIZE);
        else if (option == 'k')
            run.pattern = optarg;
        else
            device = cli_parse_device("--device", optarg);
    }
    if (optind < argc)
        cli_usage_error("unexpected argument '%s'", argv[optind]);

    const int code =
        device == MM67_DEVICE_AUTO ? check_every_gpu(&run) : check_device(&run, device);
    reference_release(&run.reference);
    if (code != CLI_EXIT_OK)
        return code;
    if (run.kernels_checked == 0)
        return cli_fail(CLI_EXIT_USAGE, "--kernel is '%s', which matches no kernel", run.pattern);
    printf("%d kernel%s passed\n", run.kernels_checked, run.kernels_checked == 1 ? "" : "s");
    return CLI_EXIT_OK;
}
