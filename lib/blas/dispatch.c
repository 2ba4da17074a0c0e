/* Where each call goes, and the state of the process that decides it: the environment, the measured
 * speed of the next BLAS, and the GPU once it has been started. */
#include "blas/policy.h"
#include "blas/thread.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

static struct {
    double least_flops; /* of a call that is considered at all */
    bool fixed;         /* MM67_BLAS_THRESHOLD has replaced the model */
    bool stats;
    int32_t precision;
    int cores;
    atomic_bool ready;
} settings = {.least_flops = MM67_BLAS_LEAST_FLOPS};

static atomic_ullong multiplied, forwarded;

static _Atomic double cpu_rate[2];    /* F32, F64; 0 until measured */
static _Atomic double wasted_seconds; /* that a running GPU would have saved so far */

static enum { UNTRIED, RUNNING, OFF } _Atomic state;
static mm67_context *context; /* never destroyed: a call may come at any time before exit */
static mm67_device_info gpu;

/* ---- The environment ---- */

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static void read_threshold(const char *value)
{
    char *end;
    const double edge = strtod(value, &end);
    settings.fixed = *end == '\0' && edge >= 0;
    if (settings.fixed)
        settings.least_flops = 2 * edge * edge * edge;
    else
        fprintf(stderr, "libmm67-blas: ignoring MM67_BLAS_THRESHOLD=%s; give a size, as in 512\n",
                value);
}

static void read_precision(const char *value)
{
    if (strcasecmp(value, "split") == 0)
        settings.precision = MM67_PRECISION_SPLIT;
    else if (strcasecmp(value, "tf32") == 0)
        settings.precision = MM67_PRECISION_TF32;
    else if (strcasecmp(value, "default") != 0)
        fprintf(stderr,
                "libmm67-blas: ignoring MM67_BLAS_PRECISION=%s; give default, split or tf32\n",
                value);
}

static void forget_counts(void)
{
    multiplied = forwarded = 0;
}

static bool wants_stats(void)
{
    const char *value = variable("MM67_BLAS_STATS");
    return value && strcmp(value, "0") != 0;
}

static void read_environment(void)
{
    struct mm67_blas_thread_state thread;
    mm67_blas_thread_save(&thread);
    const char *value;
    if ((value = variable("MM67_BLAS_THRESHOLD")))
        read_threshold(value);
    if ((value = variable("MM67_BLAS_PRECISION")))
        read_precision(value);
    settings.stats = wants_stats();
    cpu_set_t allowed;
    settings.cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
    pthread_atfork(NULL, NULL, forget_counts);
    mm67_blas_thread_restore(&thread);
    settings.ready = true;
}

static void need_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!settings.ready)
        pthread_once(&once, read_environment);
}

static void count(atomic_ullong *counter)
{
    if (settings.stats)
        ++*counter;
}

__attribute__((destructor)) static void print_stats(void)
{
    if (settings.ready ? settings.stats : wants_stats())
        fprintf(stderr, "mm67=%llu forwarded=%llu\n", multiplied, forwarded);
}

/* ---- The GPU ---- */

/* The ranks of an MPI job on one machine take its GPUs in turn. */
static int choose_device(void)
{
    static const char *const local_rank[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                             "MV2_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"};
    if (variable("MM67_DEVICE"))
        return MM67_DEVICE_AUTO;
    for (size_t i = 0; i < sizeof local_rank / sizeof *local_rank; i++) {
        const char *rank = variable(local_rank[i]);
        int gpus;
        if (rank && mm67_device_count(&gpus) == MM67_OK)
            return (int)(strtoul(rank, NULL, 10) % (unsigned)gpus);
    }
    return MM67_DEVICE_AUTO;
}

static void start(void)
{
    const mm67_status status = mm67_context_create(&context, choose_device());
    if (status != MM67_OK && status != MM67_ERROR_FORKED)
        fprintf(stderr, "libmm67-blas: %s; using the next BLAS\n", mm67_last_error());
    const bool usable = status == MM67_OK && (mm67_context_device(context) == MM67_DEVICE_CPU
                                                  ? settings.least_flops == 0
                                                  : mm67_device_query(mm67_context_device(context),
                                                                      &gpu, sizeof gpu) == MM67_OK);
    state = usable ? RUNNING : OFF;
}

/* A refusal concerns one call and a fork one process, and neither is the GPU's fault. */
static void note_failure(mm67_status status)
{
    static atomic_flag said_no_memory = ATOMIC_FLAG_INIT;
    if (status == MM67_ERROR_ARGUMENT || status == MM67_ERROR_UNSUPPORTED)
        return;
    if (status == MM67_ERROR_MEMORY) {
        if (!atomic_flag_test_and_set(&said_no_memory))
            fprintf(stderr, "libmm67-blas: %s; the next BLAS finishes such calls\n",
                    mm67_last_error());
    } else if (atomic_exchange(&state, OFF) != OFF && status != MM67_ERROR_FORKED) {
        fprintf(stderr, "libmm67-blas: %s; the next BLAS finishes this call and all later ones\n",
                mm67_last_error());
    }
}

/* ---- The choice ---- */

static double gpu_seconds(const struct mm67_blas_gemm *g)
{
    return mm67_blas_gpu_seconds(g, mm67_blas_gpu_rate(g->type, state == RUNNING ? &gpu : NULL),
                                 settings.cores);
}

static double saved_seconds(const struct mm67_blas_gemm *g)
{
    const double measured = cpu_rate[g->type == MM67_F64];
    const double rate = measured ? measured : mm67_blas_guess_cpu_rate(g->type, settings.cores);
    return mm67_blas_flops(g) / rate - gpu_seconds(g);
}

static bool goes_to_mm67(const struct mm67_blas_gemm *g)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (state == UNTRIED &&
        (settings.fixed || wasted_seconds + saved_seconds(g) > MM67_BLAS_START_SECONDS))
        pthread_once(&once, start);
    return state == RUNNING && (settings.fixed || saved_seconds(g) > 0);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* A slow call may have been disturbed, but a fast one cannot have been, so it counts at once.
 * Racing threads lose each other's samples, which does no harm. */
static void note_time(const struct mm67_blas_gemm *g, double seconds)
{
    if (seconds <= 0)
        return;
    _Atomic double *rate = &cpu_rate[g->type == MM67_F64];
    const double before = *rate, seen = mm67_blas_flops(g) / seconds;
    *rate = seen > before ? seen : 0.75 * before + 0.25 * seen;
    if (seconds > gpu_seconds(g))
        wasted_seconds = wasted_seconds + seconds - gpu_seconds(g);
}

static void dispatch_large(const struct mm67_blas_gemm *g)
{
    struct mm67_blas_thread_state thread;
    mm67_blas_thread_save(&thread);
    if (goes_to_mm67(g)) {
        const mm67_status status = mm67_blas_multiply_or_forward(context, g, settings.precision);
        count(status == MM67_OK ? &multiplied : &forwarded);
        if (status != MM67_OK)
            note_failure(status);
    } else {
        const double begin = now();
        mm67_blas_thread_restore(&thread);
        mm67_blas_decline(g);
        mm67_blas_thread_save(&thread);
        note_time(g, now() - begin);
    }
    mm67_blas_thread_restore(&thread);
}

void mm67_blas_decline(const struct mm67_blas_gemm *call)
{
    need_settings();
    if (!mm67_blas_forwarding_to())
        count(&forwarded);
    mm67_blas_forward(call);
}

void mm67_blas_dispatch(const struct mm67_blas_gemm *call)
{
    need_settings();
    if (mm67_blas_flops(call) < settings.least_flops || state == OFF || mm67_blas_forwarding_to() ||
        !mm67_blas_thread_suits_gpu())
        mm67_blas_decline(call);
    else
        dispatch_large(call);
}
