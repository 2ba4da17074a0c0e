#include "bench/bounds.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "base/stream_copy.h"
#include "bench/driver.h"
#include "bench/util.h"
#include "cli.h"

enum {
    CHUNK = 4 << 20, /* a thread's share of the pinned buffer */
    MAX_THREADS = 32,
    ATTEMPTS = 3, /* a limit is the best that the machine can do */
    PINNED_BYTES = MAX_THREADS * CHUNK,
    CACHED_BYTES = 8 << 20,
    MAX_SIDE = 8192, /* the compute rate has levelled off by here, and the operands fit a GPU */
};

/* Threads take the chunks of one matrix in turn. */
struct copy {
    char *matrix, *pinned;
    size_t bytes;
    bool inward, streaming;
    atomic_size_t threads, next;
};

static void *copy_chunks(void *argument)
{
    struct copy *job = argument;
    char *pinned = job->pinned + atomic_fetch_add(&job->threads, 1) * CHUNK;

    for (size_t at; (at = atomic_fetch_add(&job->next, CHUNK)) < job->bytes;) {
        size_t bytes = job->bytes - at < CHUNK ? job->bytes - at : CHUNK;
        char *to = job->inward ? pinned : job->matrix + at;
        const char *from = job->inward ? job->matrix + at : pinned;
        if (job->streaming)
            mm67_stream_copy(to, from, bytes);
        else
            memcpy(to, from, bytes);
    }
    mm67_stream_fence();
    return NULL;
}

static void copy_matrix(struct copy *job, int threads)
{
    pthread_t helpers[MAX_THREADS];
    int started = 0;

    while (started < threads - 1 && pthread_create(&helpers[started], NULL, copy_chunks, job) == 0)
        started++;
    copy_chunks(job);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}

/* The best of all CPUs and half of them, as two threads of a core may only contend, and of memcpy
 * and the library's own way to copy, for each matrix. */
static double time_host_copy(const struct bench_product *p, char *pinned)
{
    cpu_set_t set;
    int cpus = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : MAX_THREADS;
    int threads = cpus < MAX_THREADS ? cpus : MAX_THREADS;
    double best[] = {INFINITY, INFINITY, INFINITY};

    for (int attempt = 0; attempt < 4; attempt++) {
        struct copy jobs[] = {
            {p->first.a.data, pinned, p->a_step, .inward = true},
            {p->first.b.data, pinned, p->b_step, .inward = true},
            {p->first.c.data, pinned, p->c_step, .inward = false},
        };
        for (size_t i = 0; i < CLI_COUNT(jobs); i++) {
            double start = cli_seconds();
            jobs[i].streaming = attempt % 2;
            copy_matrix(&jobs[i], attempt < 2 ? threads : (threads + 1) / 2);
            best[i] = fmin(best[i], cli_seconds() - start);
        }
    }
    return best[0] + best[1] + best[2];
}

/* Moves `bytes` through buffers of `most`. */
static bool enqueue_transfer(char *to, const char *from, size_t bytes, size_t most, void *stream)
{
    while (bytes > 0) {
        size_t part = bytes < most ? bytes : most;
        if (!bench_cu_ok(bench_cu.copy_async(to, from, part, stream), "copy memory"))
            return false;
        bytes -= part;
    }
    return true;
}

/* The better of large buffers, and of ones that the CPU has just written and still has in cache. */
static bool time_transfer(struct bench_rig *gpu, const struct bench_product *p, char *pinned,
                          double *seconds)
{
    const size_t half = PINNED_BYTES / 2;
    void *down;

    if (!bench_reserve(gpu, &gpu->arena, PINNED_BYTES) ||
        !bench_cu_ok(bench_cu.stream_create(&down, BENCH_CU_STREAM_NON_BLOCKING),
                     "create a stream"))
        return false;

    bool ok = true;
    *seconds = INFINITY;
    for (int attempt = 0; ok && attempt < 2 * ATTEMPTS; attempt++) {
        const size_t part = attempt % 2 ? CACHED_BYTES : half;
        memset(pinned, 0, part);
        double start = cli_seconds();
        ok = enqueue_transfer(gpu->arena.data, pinned, p->a_step + p->b_step, part, gpu->stream) &&
             enqueue_transfer(pinned + half, gpu->arena.data + half, p->c_step, part, down);
        ok &= bench_ok(mm67_wait(gpu->ctx, gpu->stream)) && bench_ok(mm67_wait(gpu->ctx, down));
        *seconds = fmin(*seconds, cli_seconds() - start);
    }
    bench_cu.stream_destroy(down);
    return ok;
}

static int64_t clip(int64_t size)
{
    return size < MAX_SIDE ? size : MAX_SIDE;
}

/* Times a corner of the product, and scales that to the whole. */
static bool time_compute(struct bench_rig *gpu, const struct bench_product *whole, double *seconds)
{
    struct bench_shape shape = *whole->shape;
    struct bench_product corner;
    const struct bench_operands *x = &corner.first;
    mm67_options options = MM67_OPTIONS_INIT;

    shape.m = clip(shape.m);
    shape.n = clip(shape.n);
    shape.k = clip(shape.k);
    options.stream = gpu->stream;
    options.precision = shape.type->precision;
    if (!bench_product_make(&corner, gpu, &shape, &whole->epilogue))
        return false;
    *seconds = INFINITY;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        double start = cli_seconds();
        if (!bench_ok(mm67_gemm(gpu->ctx, 1, &x->a, &x->b, 0, &x->c, &options)) ||
            !bench_ok(mm67_wait(gpu->ctx, gpu->stream)))
            return false;
        *seconds = fmin(*seconds, cli_seconds() - start);
    }
    *seconds *= bench_flops(whole->shape) / bench_flops(&shape);
    return true;
}

bool bench_measure_bounds(struct bench_rig *gpu, const struct bench_product *product,
                          struct bench_bounds *bounds)
{
    void *pinned;

    if (!bench_cu_ok(bench_cu.alloc_pinned(&pinned, PINNED_BYTES), "pin memory"))
        return false;
    memset(pinned, 0, PINNED_BYTES);
    bounds->host_copy = time_host_copy(product, pinned);
    bool ok = time_transfer(gpu, product, pinned, &bounds->transfer) &&
              time_compute(gpu, product, &bounds->compute);
    bench_cu.free_pinned(pinned);
    return ok;
}
