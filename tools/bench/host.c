/* --host: whole products from pageable memory, by the wall clock. libmm67 races cublasXt at its
 * best settings and, if asked, the CPU's BLAS, and is set against the limits of the machine. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "bench/arithmetic.h"
#include "bench/bounds.h"
#include "bench/peer.h"
#include "bench/report.h"
#include "bench/settings.h"
#include "bench/util.h"
#include "cli.h"

enum { OURS, XT, CPU, SIDES };
static const char *const side_names[SIDES] = {"libmm67", "cublasXt", "CPU"};

/* The search for cublasXt's block size starts at the best on an H100. */
enum { XT_FIRST_BLOCK = 8192, XT_MIN_BLOCK = 512 };

struct xt_settings {
    int block;
    bool pinning;
};

struct session {
    const struct bench_settings *settings;
    struct bench_rig *gpu, cpu;
    void *xt; /* NULL without cuBLAS */

    struct bench_product product;
    struct xt_settings xt_settings;
    struct bench_bounds bounds;
    bool entered[SIDES];
    double seconds[SIDES];
    struct bench_verdict verdicts[SIDES];
};

/* cuBLAS is column-major, so our B is its first operand. */
static bool multiply_xt(const struct session *s)
{
    const struct bench_shape *shape = s->product.shape;
    const struct bench_operands *x = &s->product.first;
    struct bench_arithmetic math = bench_arithmetic_of(shape->type);
    bench_xt_gemm *gemm = x->c.type == MM67_F64 ? bench_cublas.xt_dgemm : bench_cublas.xt_sgemm;
    size_t m = (size_t)shape->m, n = (size_t)shape->n, k = (size_t)shape->k;

    return gemm(s->xt, bench_cublas_operation(shape->trans_b),
                bench_cublas_operation(shape->trans_a), n, m, k, math.one, x->b.data,
                shape->trans_b ? k : n, x->a.data, shape->trans_a ? m : k, math.zero, x->c.data,
                n) == 0;
}

static bool multiply_ours(const struct session *s, mm67_context *ctx)
{
    const struct bench_operands *x = &s->product.first;
    mm67_options options = MM67_OPTIONS_INIT;

    options.precision = s->product.shape->type->precision;
    options.flags = s->settings->flags;
    options.memory_budget = s->settings->memory_budget;
    return bench_ok(mm67_gemm(ctx, 1, &x->a, &x->b, 0, &x->c, &options));
}

/* INFINITY after a failure. */
static double time_once(const struct session *s, int side)
{
    double start = cli_seconds();
    bool ok =
        side == XT ? multiply_xt(s) : multiply_ours(s, side == OURS ? s->gpu->ctx : s->cpu.ctx);
    return ok ? cli_seconds() - start : INFINITY;
}

static void set_xt(struct session *s, struct xt_settings settings)
{
    if (bench_cublas.xt_set_block(s->xt, settings.block) == 0)
        s->xt_settings.block = settings.block;
    if (bench_cublas.xt_set_pinning(s->xt, settings.pinning) == 0)
        s->xt_settings.pinning = settings.pinning;
}

/* Keeps the settings if they beat *best. */
static bool try_xt(struct session *s, struct xt_settings settings, double *best)
{
    struct xt_settings before = s->xt_settings;

    set_xt(s, settings);
    double seconds = time_once(s, XT);
    cli_note("cublasXt with blocks of %d, pinning %s: %.4f s", settings.block,
             settings.pinning ? "on" : "off", seconds);
    if (seconds >= *best) {
        set_xt(s, before);
        return false;
    }
    *best = seconds;
    return true;
}

/* Halves the block while that helps, or else doubles it, and then tries it without pinning. */
static void tune_xt(struct session *s)
{
    const struct bench_shape *shape = s->product.shape;
    const double longest = fmax((double)shape->k, fmax((double)shape->m, (double)shape->n));
    const struct xt_settings *now = &s->xt_settings;
    int first = XT_FIRST_BLOCK;

    while (first > XT_MIN_BLOCK && first >= 2 * longest)
        first /= 2;
    set_xt(s, (struct xt_settings){first, true});
    time_once(s, XT); /* loads its kernels */

    /* A block too large for the GPU's memory fails, so go on down until one works. */
    double best = INFINITY;
    for (int block = first; block >= XT_MIN_BLOCK; block /= 2)
        if (!try_xt(s, (struct xt_settings){block, true}, &best) && isfinite(best))
            break;
    if (now->block == first && first < longest)
        try_xt(s, (struct xt_settings){2 * first, true}, &best);
    try_xt(s, (struct xt_settings){now->block, false}, &best);
}

/* The first call of a side loads its code, and is the one that is checked. */
static bool warm_up(struct session *s, int side)
{
    if (!bench_poison(&s->cpu, s->product.first.c.data, s->product.c_step))
        return false;
    s->seconds[side] = time_once(s, side);
    return isfinite(s->seconds[side]) && bench_product_check(&s->product, &s->verdicts[side]);
}

/* The CPU is slow enough for its one call to stand. */
static bool race(struct session *s)
{
    const int rounds = s->settings->method.rounds;
    double *times = bench_resize(NULL, (size_t)rounds * CPU, sizeof *times);
    bool ok = true;

    for (int side = 0; ok && side < SIDES; side++) {
        ok = !s->entered[side] || warm_up(s, side);
        if (!ok)
            cli_note("%s could not compute the product", side_names[side]);
    }
    for (int round = 0; ok && round < rounds; round++) {
        for (int side = 0; side < CPU; side++) {
            double seconds = s->entered[side] ? time_once(s, side) : 0;
            times[side * rounds + round] = seconds;
            ok &= isfinite(seconds);
        }
    }
    for (int side = 0; ok && side < CPU; side++)
        s->seconds[side] = bench_median(times + (size_t)side * (size_t)rounds, rounds);
    free(times);
    return ok;
}

static double slowest(const struct bench_bounds *b)
{
    return fmax(b->host_copy, fmax(b->transfer, b->compute));
}

static void print_json(const struct session *s, bool first)
{
    static const char *const keys[SIDES][2] = {
        {"seconds", "error"}, {"peer_seconds", "peer_error"}, {"cpu_seconds", "cpu_error"}};

    printf("%s\n  ", first ? "" : ",");
    bench_json_shape(s->product.shape);
    for (int side = 0; side < SIDES; side++) {
        bench_json_real(keys[side][0], s->entered[side] ? s->seconds[side] : NAN);
        bench_json_real(keys[side][1], s->entered[side] ? s->verdicts[side].error : NAN);
    }
    bench_json_flag("correct", s->verdicts[OURS].correct);
    bench_json_real("ratio", s->entered[XT] ? s->seconds[XT] / s->seconds[OURS] : NAN);
    if (s->entered[XT]) {
        bench_json_real("peer_block", s->xt_settings.block);
        bench_json_flag("peer_pinning", s->xt_settings.pinning);
    }
    bench_json_real("host_copy_seconds", s->bounds.host_copy);
    bench_json_real("transfer_seconds", s->bounds.transfer);
    bench_json_real("compute_seconds", s->bounds.compute);
    putchar('}');
}

static void print_table(const struct session *s)
{
    const struct bench_shape *x = s->product.shape;

    printf("\n%s %" PRId64 "x%" PRId64 "x%" PRId64 " %s, %.3g GB\n", x->type_name, x->m, x->n, x->k,
           bench_trans_name(x), bench_bytes(x) / 1e9);
    printf("  %-9s %8s %8s %7s %7s\n", "", "seconds", "TFLOP/s", "error", "ratio");
    for (int side = 0; side < SIDES; side++) {
        if (!s->entered[side])
            continue;
        printf("  %-9s %8.4f %8.2f %7.1e %7.2f", side_names[side], s->seconds[side],
               bench_flops(x) / s->seconds[side] / 1e12, s->verdicts[side].error,
               s->seconds[side] / s->seconds[OURS]);
        if (side == XT)
            printf("  blocks of %d, pinning %s", s->xt_settings.block,
                   s->xt_settings.pinning ? "on" : "off");
        puts(s->verdicts[side].correct ? "" : "  WRONG");
    }
    printf("  limits in seconds: host copy %.4f, transfer %.4f, compute %.4f\n"
           "  libmm67 takes %.2f times the slowest\n",
           s->bounds.host_copy, s->bounds.transfer, s->bounds.compute,
           s->seconds[OURS] / slowest(&s->bounds));
}

static bool time_shape(struct session *s, const struct bench_shape *shape)
{
    if (!bench_product_make(&s->product, &s->cpu, shape, &s->settings->epilogue))
        return false;
    s->entered[OURS] = true;
    /* cublasXt has neither batches, TF32 nor narrower types. */
    s->entered[XT] = s->xt && shape->batch == 1 && shape->type->precision != MM67_PRECISION_TF32 &&
                     (shape->type->input == MM67_F64 || shape->type->input == MM67_F32);
    s->entered[CPU] = s->settings->with_cpu;
    if (s->entered[XT] && s->settings->xt_block)
        set_xt(s, (struct xt_settings){s->settings->xt_block, true});
    else if (s->entered[XT])
        tune_xt(s);
    return race(s) && bench_measure_bounds(s->gpu, &s->product, &s->bounds);
}

static int run(struct session *s, const struct bench_shapes *shapes, int cublas_version)
{
    const struct bench_settings *settings = s->settings;
    int code = CLI_EXIT_OK;
    bool first = true;

    bench_print_machine(settings->json, s->gpu, cublas_version);
    if (settings->json) {
        bench_json_real("rounds", settings->method.rounds);
        printf(", \"memory_budget\": %" PRIu64 ", \"results\": [", settings->memory_budget);
    } else {
        printf("# pageable host memory; medians of %d calls; ratio = time / libmm67's\n",
               settings->method.rounds);
        if (settings->memory_budget)
            printf("# libmm67 may use %.3g GB of the GPU\n", (double)settings->memory_budget / 1e9);
    }
    fflush(stdout);
    for (size_t i = 0; i < shapes->count; i++) {
        if (!time_shape(s, &shapes->items[i])) {
            code = CLI_EXIT_FAILED;
            continue;
        }
        if (settings->json)
            print_json(s, first);
        else
            print_table(s);
        fflush(stdout);
        first = false;
        if (!s->verdicts[OURS].correct)
            code = cli_fail(CLI_EXIT_FAILED, "libmm67 gave a wrong result");
    }
    if (settings->json)
        puts("\n]}");
    return code;
}

static bool open_xt(struct session *s, int *version)
{
    int device = mm67_context_device(s->gpu->ctx);

    /* The version needs no handle. */
    return bench_cublas.version(NULL, version) == 0 && bench_cublas.xt_create(&s->xt) == 0 &&
           bench_cublas.xt_select(s->xt, 1, &device) == 0;
}

int bench_host(const struct bench_settings *settings, struct bench_rig *rig,
               const struct bench_shapes *shapes, bool with_cublas)
{
    struct session s = {.settings = settings, .gpu = rig};
    int version = 0, code = bench_rig_open(&s.cpu, MM67_DEVICE_CPU);

    if (code == CLI_EXIT_OK && with_cublas && !open_xt(&s, &version))
        code = cli_fail(CLI_EXIT_FAILED, "cannot start cublasXt; --no-peer times libmm67 alone");
    if (code == CLI_EXIT_OK)
        code = run(&s, shapes, version);
    if (s.xt)
        bench_cublas.xt_destroy(s.xt);
    bench_rig_close(&s.cpu);
    return code;
}
