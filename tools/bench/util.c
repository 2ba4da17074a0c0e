#include "bench/util.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

void *bench_resize(void *data, size_t count, size_t size)
{
    data = reallocarray(data, count ? count : 1, size);
    if (!data)
        exit(cli_fail(CLI_EXIT_FAILED, "out of memory"));
    return data;
}

bool bench_ok(mm67_status status)
{
    if (status != MM67_OK)
        cli_fail_status(status);
    return status == MM67_OK;
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double bench_median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* SplitMix64. */
uint64_t bench_random(uint64_t *state)
{
    uint64_t z = *state += 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31);
}

double bench_normal_random(uint64_t *state)
{
    double radius = (double)((bench_random(state) >> 11) + 1) * 0x1p-53;
    double angle = (double)(bench_random(state) >> 11) * 0x1p-53;
    return sqrt(-2 * log(radius)) * cos(2 * M_PI * angle);
}

const char *bench_bind_in(void *library, const struct bench_symbol *symbols, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function)
            return dlerror();
        memcpy(symbols[i].pointer, (const void *)&function, sizeof function);
    }
    return NULL;
}

const char *bench_bind(const char *const *sonames, const struct bench_symbol *symbols, size_t count)
{
    void *library = NULL;

    while (!library && *sonames)
        library = dlopen(*sonames++, RTLD_NOW | RTLD_LOCAL);
    return library ? bench_bind_in(library, symbols, count) : dlerror();
}
