/* mm67 mul: reads the files, calls mm67_gemm() on host memory, checks the result and writes it.
 * Whatever can be refused is refused before the device is started. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "layer.h"
#include "output.h"
#include "product.h"
#include "verify.h"

enum { MAX_PRINTED_ELEMENTS = 10000 };

struct run {
    const struct mul_request *request;
    struct mul_product product;
    struct output output;
    enum array_format format;
    void *result; /* the result's elements: in the mapped output, or else in memory */

    mm67_context *ctx;
    const char *kernel;
    double start, seconds;
    int shown_percent; /* 0 while there is no progress line */
};

static int fail_output(const struct run *run, int code)
{
    return cli_fail(code, "%s: %s", run->request->output, run->product.job.error);
}

/* ---- The result's place ---- */

static int choose_destination(struct run *run)
{
    const struct array *result = &run->product.result;
    const char *output = run->request->output;
    run->format = run->request->format_chosen ? run->request->format
                                              : run->product.inputs[MUL_A].array.format;
    run->product.result.format = run->format;
    if (!output && array_count(result) > MAX_PRINTED_ELEMENTS)
        return cli_fail(CLI_EXIT_USAGE, "the result is %s, too large to print; give -o FILE",
                        array_shape_text(result).text);
    if (output && run->format == ARRAY_MTX && result->rank == 3)
        return cli_fail(CLI_EXIT_USAGE,
                        "the result is %s, but Matrix Market holds no batch; write a .npy file",
                        array_shape_text(result).text);
    if (output && run->format == ARRAY_NPY && strcmp(output, "-") == 0 && isatty(STDOUT_FILENO))
        return cli_fail(CLI_EXIT_USAGE, "will not write .npy to a terminal; give --format=mtx");
    return CLI_EXIT_OK;
}

static int place_result(struct run *run)
{
    struct array *result = &run->product.result;
    struct array_job *job = &run->product.job;
    if (run->request->output && !output_open(&run->output, run->request->output, job))
        return fail_output(run, CLI_EXIT_USAGE);

    /* A .npy file can be the result's memory, which then may exceed the machine's. */
    if (run->output.staged && run->format == ARRAY_NPY &&
        npy_stored_type(result->type) == result->type) {
        size_t size = NPY_HEADER_SIZE + array_bytes(result);
        if (!output_has_room(&run->output, size, job))
            return fail_output(run, CLI_EXIT_USAGE);
        char *file = output_map(&run->output, size, job);
        if (!file)
            return fail_output(run, CLI_EXIT_FAILED);
        npy_format_header(file, result);
        result->data = run->result = file + NPY_HEADER_SIZE;
        return CLI_EXIT_OK;
    }
    if (!array_allocate(result, job))
        return cli_fail(CLI_EXIT_USAGE, "the result: %s", job->error);
    run->result = result->owned;
    return CLI_EXIT_OK;
}

static int write_result(struct run *run)
{
    const struct array *result = &run->product.result;
    if (!run->request->output)
        array_print(stdout, result);
    else if (run->format == ARRAY_MTX)
        mtx_write(run->output.stream, result);
    else if (!run->output.map)
        npy_write(run->output.stream, result);

    if (!run->request->output || run->output.stream == stdout) /* main() reports the cause */
        return cli_flush_stdout() == 0 ? CLI_EXIT_OK : CLI_EXIT_FAILED;
    return output_commit(&run->output, &run->product.job) ? CLI_EXIT_OK
                                                          : fail_output(run, CLI_EXIT_FAILED);
}

/* ---- The device ---- */

static void show_log(void *user, int level, const char *message)
{
    (void)user;
    if (level != MM67_LOG_ERROR) /* errors are shown in any case */
        cli_note("%s", message);
}

static bool passed_over_gpu(const struct run *run)
{
    const char *steered = getenv("MM67_DEVICE");
    mm67_driver_info driver; /* it counts GPUs that the runtime cannot reach, too */
    return run->request->device == MM67_DEVICE_AUTO &&
           mm67_context_device(run->ctx) == MM67_DEVICE_CPU && !(steered && *steered) &&
           mm67_driver_query(&driver, sizeof driver) == MM67_OK && driver.gpu_count > 0;
}

static int open_device(struct run *run)
{
    mm67_status status = mm67_context_create(&run->ctx, run->request->device);
    if (status != MM67_OK)
        return cli_fail_status(status);
    if (run->request->verbose)
        mm67_context_set_log(run->ctx, MM67_LOG_DEBUG, show_log, NULL);
    if (passed_over_gpu(run))
        cli_note("warning: this machine has a GPU, but the CPU is doing the work: %s",
                 mm67_context_reason(run->ctx));
    else if (!run->request->quiet && run->request->device == MM67_DEVICE_AUTO &&
             mm67_context_device(run->ctx) == MM67_DEVICE_CPU)
        cli_note("using the CPU: %s", mm67_context_reason(run->ctx));
    return CLI_EXIT_OK;
}

/* ---- The product ---- */

static void show_progress(void *user, const mm67_progress *progress)
{
    struct run *run = user;
    int percent = (int)(100 * progress->fraction);
    double elapsed = cli_seconds() - run->start;
    if (percent == run->shown_percent || elapsed < 0.25) /* a quick product needs no line */
        return;
    run->shown_percent = percent;
    fprintf(stderr, "\rmm67 mul: %3d%%, %4.0f s left ", percent,
            elapsed / progress->fraction - elapsed);
}

static int multiply(struct run *run)
{
    const struct mul_request *request = run->request;
    if (array_count(&run->product.result) == 0) /* the library takes no empty batch */
        return CLI_EXIT_OK;

    mm67_status status = mul_send_ends(&run->product, run->ctx);
    if (status != MM67_OK)
        return cli_fail_status(status);

    struct mul_call call;
    mul_product_call(&run->product, &call);
    const mm67_matrix *a = &call.views[MUL_A];
    const mm67_matrix *b = &call.views[MUL_B];
    mm67_options options = call.options;
    if (!request->quiet && isatty(STDERR_FILENO)) {
        options.progress = show_progress;
        options.progress_user = run;
    }

    mm67_gemm_info info;
    status = mm67_gemm_query(run->ctx, request->alpha, a, b, request->beta, &call.c, &options,
                             &info, sizeof info);
    if (status != MM67_OK) {
        int code = cli_fail_status(status);
        if (options.kernel)
            cli_note("'mm67 bench --list-kernels' lists the device's kernels");
        return code;
    }
    run->kernel = info.kernel;

    run->start = cli_seconds();
    status = mm67_gemm(run->ctx, request->alpha, a, b, request->beta, &call.c, &options);
    run->seconds = cli_seconds() - run->start;
    if (run->shown_percent > 0)
        fprintf(stderr, "\r%40s\r", "");
    return status == MM67_OK ? mul_verify(&run->product, run->ctx) : cli_fail_status(status);
}

static int summarise(struct run *run)
{
    const struct mul_product *product = &run->product;
    if (run->request->quiet)
        return CLI_EXIT_OK;

    mm67_device_info gpu;
    char device[sizeof gpu.name + 32] = "the CPU";
    int index = mm67_context_device(run->ctx);
    if (index != MM67_DEVICE_CPU) {
        bool named = mm67_device_query(index, &gpu, sizeof gpu) == MM67_OK;
        snprintf(device, sizeof device, "GPU %d (%s)", index, named ? gpu.name : "unnamed");
    }

    int64_t k = mul_operand_view(product, MUL_A).cols;
    double per_term = element_is_complex(product->type) ? 8 : mul_is_gated(run->request) ? 4 : 2;
    double flops = per_term * (double)array_count(&product->result) * (double)k;
    double giga = run->seconds > 0 ? flops / run->seconds / 1e9 : 0;
    cli_note("%s %s from %s, k = %" PRId64 ", on %s, kernel %s: %.3g %s, %.3g %cFLOP/s%s",
             array_shape_text(&product->result).text, mm67_type_name(product->result.type),
             mm67_type_name(product->type), k, device, run->kernel,
             run->seconds < 1 ? run->seconds * 1e3 : run->seconds, run->seconds < 1 ? "ms" : "s",
             giga < 999.5 ? giga : giga / 1e3, giga < 999.5 ? 'G' : 'T',
             index == MM67_DEVICE_CPU ? "" : " with the copies");
    return CLI_EXIT_OK;
}

static int convert_inputs(struct run *run)
{
    return mul_product_convert(&run->product, run->result);
}

int mul_main(int argc, char **argv)
{
    struct mul_request request = mul_parse_request(argc, argv);
    struct run run = {.request = &request, .kernel = "none"};

    int code = mul_product_open(&run.product, &request);
    static int (*const steps[])(struct run *) = {
        choose_destination, place_result, convert_inputs, open_device,
        multiply,           write_result, summarise,
    };
    for (size_t i = 0; i < CLI_COUNT(steps) && code == CLI_EXIT_OK; i++)
        code = steps[i](&run);

    if (run.product.device_ends)
        mm67_free(run.ctx, run.product.device_ends);
    mm67_context_destroy(run.ctx);
    output_close(&run.output);
    mul_product_close(&run.product);
    return code;
}
