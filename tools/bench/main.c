/* mm67 bench: opens the device and starts the mode that was asked for. */
#include <stdlib.h>

#include "bench/cublas.h"
#include "bench/request.h"
#include "cli.h"

static int start(const struct bench_request *r, struct bench_rig *rig, struct bench_shapes *shapes)
{
    const struct bench_settings *s = &r->settings;

    if (r->list_kernels) {
        for (int i = 0; mm67_kernel_name(rig->ctx, i); i++)
            puts(mm67_kernel_name(rig->ctx, i));
        return CLI_EXIT_OK;
    }
    if (!rig->gpu && (s->ladder || r->host))
        return cli_fail(CLI_EXIT_FAILED, "%s needs a GPU", r->host ? "--host" : "--ladder");

    int code = bench_select_finish(shapes, r, rig->gpu);
    if (code != CLI_EXIT_OK)
        return code;
    bool wanted = rig->gpu && !s->no_peer, with_cublas = wanted && bench_cublas_open(s->cublas);
    if (wanted && !with_cublas && s->cublas)
        return CLI_EXIT_USAGE;
    if (r->eager)
        return bench_eager(s, rig, shapes, with_cublas);
    return (r->host ? bench_host : bench_products)(s, rig, shapes, with_cublas);
}

static int time_shapes(const struct bench_request *r)
{
    struct bench_shapes shapes = {0};
    struct bench_rig rig = {0};
    int code = bench_select_named(&shapes, r);

    if (code == CLI_EXIT_OK)
        code = bench_rig_open(&rig, r->settings.device);
    if (code == CLI_EXIT_OK)
        code = start(r, &rig, &shapes);
    bench_rig_close(&rig);
    free(shapes.items);
    return code;
}

/* Starts no device, so it takes any but the CPU for a GPU. */
static int list_shapes(const struct bench_request *r)
{
    struct bench_shapes shapes = {0};
    int code = bench_select_named(&shapes, r);

    if (code == CLI_EXIT_OK)
        code = bench_select_finish(&shapes, r, r->settings.device != MM67_DEVICE_CPU);
    if (code == CLI_EXIT_OK)
        bench_shapes_print(&shapes);
    free(shapes.items);
    return code;
}

int bench_main(int argc, char **argv)
{
    struct bench_request request;

    bench_request_parse(&request, argc, argv);
    int code = request.footprint     ? bench_footprint(&request.settings)
               : request.list_shapes ? list_shapes(&request)
                                     : time_shapes(&request);
    bench_request_free(&request);
    return code;
}
