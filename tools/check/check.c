/* mm67 check: does each kernel of this build give right answers on this machine? */
#include <fnmatch.h>
#include <inttypes.h>

#include "check/trial.h"
#include "cli.h"

static const char help[] =
    "Usage: mm67 check [OPTION]...\n"
    "Run each kernel of this build on each GPU, in each type that it takes, and compare\n"
    "the result with the CPU's. With no GPU, check the CPU path. The first mismatch or\n"
    "failure ends the run with status 1, as does a GPU that cannot run this build.\n"
    "\nOptions:\n"
    "  -n, --size=N             multiply N x N matrices (default 500, at most 4096); a\n"
    "                           kernel for thin or small products gets one of those\n"
    "  -k, --kernel=PATTERN     only kernels whose names match this shell pattern\n"
    "  -d, --device=DEVICE      only this one: cpu, or a GPU's index\n";

struct run {
    int64_t size;
    const char *pattern;
    int kernels_checked;
    struct reference reference;
};

static int fail_kernel(const char *kernel, const char *cause)
{
    printf(" FAILED\n");
    fflush(stdout);
    return cli_fail(CLI_EXIT_FAILED, "%s: %s", kernel, cause);
}

static int check_kernel(struct run *run, mm67_context *ctx, const char *kernel)
{
    struct trial trial = {.ctx = ctx};
    struct trial shown = {0};
    printf("  %-33s", kernel);
    for (mm67_type type = MM67_F32; type <= MM67_I8; type++) {
        const mm67_status status = trial_choose(&trial, kernel, type, run->size);
        if (status == MM67_ERROR_UNSUPPORTED)
            continue;
        if (status != MM67_OK)
            return fail_kernel(kernel, mm67_last_error());
        if (trial.m != shown.m || trial.n != shown.n || trial.k != shown.k)
            printf(" %" PRId64 "x%" PRId64 "x%" PRId64, trial.m, trial.n, trial.k);
        shown = trial;
        printf(" %s", mm67_type_name(type));
        fflush(stdout); /* names the culprit if it hangs */
        if (!trial_run(&trial, &run->reference))
            return fail_kernel(kernel, trial.cause);
    }
    if (!shown.ctx)
        return fail_kernel(kernel, "it accepts none of the test products; try another --size");
    printf(" ok\n");
    run->kernels_checked++;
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
    int code = CLI_EXIT_OK;
    for (int i = 0; code == CLI_EXIT_OK && mm67_kernel_name(ctx, i); i++)
        if (fnmatch(run->pattern, mm67_kernel_name(ctx, i), 0) == 0)
            code = check_kernel(run, ctx, mm67_kernel_name(ctx, i));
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
    struct run run = {.size = 500, .pattern = "*"};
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
