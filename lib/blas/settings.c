#include "blas/settings.h"

#include "blas/policy.h"
#include "blas/thread.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct mm67_blas_settings mm67_blas_settings = {.least_multiplications =
                                                    MM67_BLAS_LEAST_MULTIPLICATIONS};

const char *mm67_blas_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static void read_threshold(const char *value)
{
    char *end;
    const double edge = strtod(value, &end);
    mm67_blas_settings.fixed = *end == '\0' && edge >= 0;
    if (mm67_blas_settings.fixed)
        mm67_blas_settings.least_multiplications = edge * edge * edge;
    else
        fprintf(stderr, "libmm67-blas: ignoring MM67_BLAS_THRESHOLD=%s; give a size, as in 512\n",
                value);
}

static void read_precision(const char *value)
{
    if (strcasecmp(value, "split") == 0)
        mm67_blas_settings.precision = MM67_PRECISION_SPLIT;
    else if (strcasecmp(value, "tf32") == 0)
        mm67_blas_settings.precision = MM67_PRECISION_TF32;
    else if (strcasecmp(value, "emulated") == 0)
        mm67_blas_settings.precision = MM67_PRECISION_EMULATED;
    else if (strcasecmp(value, "default") != 0)
        fprintf(stderr,
                "libmm67-blas: ignoring MM67_BLAS_PRECISION=%s; give default, split, tf32 or "
                "emulated\n",
                value);
}

bool mm67_blas_wants_stats(void)
{
    const char *value = mm67_blas_variable("MM67_BLAS_STATS");
    return value && strcmp(value, "0") != 0;
}

static void read_environment(void)
{
    struct mm67_blas_thread_state thread;
    mm67_blas_thread_save(&thread);
    const char *value;
    if ((value = mm67_blas_variable("MM67_BLAS_THRESHOLD")))
        read_threshold(value);
    if ((value = mm67_blas_variable("MM67_BLAS_PRECISION")))
        read_precision(value);
    mm67_blas_settings.stats = mm67_blas_wants_stats();
    cpu_set_t allowed;
    mm67_blas_settings.cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
    mm67_blas_thread_restore(&thread);
    mm67_blas_settings.ready = true;
}

void mm67_blas_read_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
}
