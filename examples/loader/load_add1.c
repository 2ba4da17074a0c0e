/* Loads the kernel add1 in each of three ways, runs it, and times the loads.
 *
 *     make ptx cubin
 *     cc load_add1.c $(pkg-config --cflags --libs mm67) -o load_add1
 *     CUDA_CACHE_DISABLE=1 ./load_add1 examples/add1
 *
 * The variable turns off the driver's own cache, which would hide the cost of compiling. */
#include <mm67.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 15 };

static void check(mm67_status status)
{
    if (status != MM67_OK) {
        fprintf(stderr, "load_add1: %s\n", mm67_last_error());
        exit(1);
    }
}

static double microseconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double add(mm67_context *ctx, mm67_module *module, mm67_function *add1, double x, double y)
{
    void *on_gpu;
    check(mm67_alloc(ctx, &on_gpu, sizeof x));
    check(mm67_copy(ctx, on_gpu, &x, sizeof x, NULL));
    void *arguments[] = {&on_gpu, &y};
    check(mm67_module_launch(module, add1, arguments, NULL));
    check(mm67_copy(ctx, &x, on_gpu, sizeof x, NULL));
    check(mm67_free(ctx, on_gpu));
    return x;
}

/* Returns whether the sum is right. */
static int show(mm67_context *ctx, const char *path, uint32_t flags)
{
    static const char *const sources[] = {
        [MM67_SOURCE_CUBIN] = "cubin", [MM67_SOURCE_CACHE] = "cache", [MM67_SOURCE_PTX] = "PTX"};
    const mm67_module_options options = {.size = sizeof options, .flags = flags};
    mm67_module *module = NULL;
    mm67_function *add1;
    mm67_module_info info;
    double times[ROUNDS];

    for (int i = 0; i < ROUNDS; i++) {
        mm67_module_unload(module);
        double start = microseconds();
        check(mm67_module_load(ctx, &module, path, &options));
        check(mm67_module_function(module, "add1", &add1));
        times[i] = microseconds() - start;
    }
    qsort(times, ROUNDS, sizeof *times, ascending);

    double sum = add(ctx, module, add1, 41, 1);
    check(mm67_module_query(module, &info, sizeof info));
    printf("%-5s %8.0f us  41 + 1 = %g  %s: %s\n", sources[info.source], times[ROUNDS / 2], sum,
           info.path, info.reason);
    mm67_module_unload(module);
    return sum == 42;
}

int main(int argc, char **argv)
{
    const char *path = argc > 1 ? argv[1] : "add1";
    mm67_context *ctx;
    check(mm67_context_create(&ctx, MM67_DEVICE_AUTO));

    int right = show(ctx, path, 0);
    right &= show(ctx, path, MM67_MODULE_NO_CUBIN);
    right &= show(ctx, path, MM67_MODULE_NO_CUBIN | MM67_MODULE_NO_CACHE);
    mm67_context_destroy(ctx);
    return right ? 0 : 1;
}
