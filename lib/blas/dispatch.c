/* Where each call goes, and the state of the process that decides it: the measured speed of the
 * next library, and the GPU once it has been started. */
#include "blas/count.h"
#include "blas/policy.h"
#include "blas/settings.h"
#include "blas/thread.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static _Atomic double cpu_rate[MM67_BLAS_ROUTINE_COUNT]; /* 0 until measured */
static _Atomic double wasted_seconds; /* that a running GPU would have saved so far */

static enum { UNTRIED, RUNNING, OFF } _Atomic state;
static mm67_context *context; /* never destroyed: a call may come at any time before exit */
static mm67_device_info gpu;

/* ---- The GPU ---- */

/* The ranks of an MPI job on one machine take its GPUs in turn. */
static int choose_device(void)
{
    static const char *const local_rank[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                             "MV2_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"};
    if (mm67_blas_variable("MM67_DEVICE"))
        return MM67_DEVICE_AUTO;
    for (size_t i = 0; i < sizeof local_rank / sizeof *local_rank; i++) {
        const char *rank = mm67_blas_variable(local_rank[i]);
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
                                                  ? mm67_blas_settings.least_multiplications == 0
                                                  : mm67_device_query(mm67_context_device(context),
                                                                      &gpu, sizeof gpu) == MM67_OK);
    state = usable ? RUNNING : OFF;
}

static bool is_refusal(mm67_status status)
{
    return status == MM67_ERROR_ARGUMENT || status == MM67_ERROR_UNSUPPORTED;
}

/* A refusal concerns one call and a fork one process, and neither is the GPU's fault. */
static void note_failure(mm67_status status)
{
    static atomic_flag said_no_memory = ATOMIC_FLAG_INIT;
    if (is_refusal(status))
        return;
    if (status == MM67_ERROR_MEMORY) {
        if (!atomic_flag_test_and_set(&said_no_memory))
            fprintf(stderr, "libmm67-blas: %s; the CPU finishes such calls\n", mm67_last_error());
    } else if (atomic_exchange(&state, OFF) != OFF && status != MM67_ERROR_FORKED) {
        fprintf(stderr, "libmm67-blas: %s; the CPU finishes this call and all later ones\n",
                mm67_last_error());
    }
}

/* ---- The choice ---- */

static double gpu_seconds(const struct mm67_blas_call *call)
{
    return mm67_blas_gpu_seconds(call,
                                 mm67_blas_gpu_rate(call->type, state == RUNNING ? &gpu : NULL),
                                 mm67_blas_settings.cores);
}

static double saved_seconds(const struct mm67_blas_call *call)
{
    const double measured = cpu_rate[call->symbol.routine];
    const double rate =
        measured ? measured : mm67_blas_guess_cpu_rate(call, mm67_blas_settings.cores);
    return mm67_blas_flops(call) / rate - gpu_seconds(call);
}

static enum mm67_blas_outcome choose(const struct mm67_blas_call *call)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const bool fixed = mm67_blas_settings.fixed;
    if (state == UNTRIED &&
        (fixed || wasted_seconds + saved_seconds(call) > MM67_BLAS_START_SECONDS))
        pthread_once(&once, start);
    if (state == OFF)
        return MM67_BLAS_NO_GPU;
    if (!fixed && saved_seconds(call) <= 0)
        return MM67_BLAS_CPU_IS_QUICKER;
    return state == RUNNING ? MM67_BLAS_TAKEN : MM67_BLAS_NOT_STARTED;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* A slow call may have been disturbed, but a fast one cannot have been, so it counts at once.
 * Racing threads lose each other's samples, which does no harm. */
static void note_time(const struct mm67_blas_call *call, double seconds)
{
    if (seconds <= 0)
        return;
    _Atomic double *rate = &cpu_rate[call->symbol.routine];
    const double before = *rate, seen = mm67_blas_flops(call) / seconds;
    *rate = seen > before ? seen : 0.75 * before + 0.25 * seen;
    if (seconds > gpu_seconds(call))
        wasted_seconds = wasted_seconds + seconds - gpu_seconds(call);
}

/* A LAPACK's own calls of level 3 may be worth taking where the whole is not. */
static void decline(const struct mm67_blas_call *call, enum mm67_blas_outcome why)
{
    mm67_blas_count(call, why);
    if (mm67_blas_is_lapack(call->operation))
        mm67_blas_call_next(call);
    else
        mm67_blas_forward(call);
}

static void take(const struct mm67_blas_call *call)
{
    const mm67_status status = mm67_blas_is_lapack(call->operation)
                                   ? mm67_blas_lapack(context, call, mm67_blas_settings.precision)
                                   : mm67_blas_level3(context, call, mm67_blas_settings.precision);
    mm67_blas_count(call, status == MM67_OK             ? MM67_BLAS_TAKEN
                          : status == MM67_ERROR_MEMORY ? MM67_BLAS_NO_MEMORY
                          : status == MM67_ERROR_DEVICE ? MM67_BLAS_FAULT
                          : is_refusal(status)          ? MM67_BLAS_REFUSED
                                                        : MM67_BLAS_NO_GPU);
    if (status != MM67_OK)
        note_failure(status);
}

static void dispatch_large(const struct mm67_blas_call *call)
{
    struct mm67_blas_thread_state thread;
    mm67_blas_thread_save(&thread);
    const enum mm67_blas_outcome choice = choose(call);
    if (choice == MM67_BLAS_TAKEN) {
        take(call);
    } else {
        const double begin = now();
        mm67_blas_thread_restore(&thread);
        decline(call, choice);
        mm67_blas_thread_save(&thread);
        note_time(call, now() - begin);
    }
    mm67_blas_thread_restore(&thread);
}

void mm67_blas_dispatch(const struct mm67_blas_call *call)
{
    mm67_blas_need_settings();
    if (mm67_blas_multiplications(call) < mm67_blas_settings.least_multiplications ||
        mm67_blas_forwarding_to())
        decline(call, MM67_BLAS_TOO_SMALL);
    else if (state == OFF)
        decline(call, MM67_BLAS_NO_GPU);
    else if (!mm67_blas_thread_suits_gpu())
        decline(call, MM67_BLAS_UNSUITED_THREAD);
    else
        dispatch_large(call);
}
