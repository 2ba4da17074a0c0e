/* Batches of small F16 and BF16 matrices, which a block takes whole (lib/kernels/mma/whole.cu). */
#include "kernels/mma/whole.h"

#include "gpu/launch.h"
#include "plan/repack.h"

#include <math.h>

extern struct mm67_entry mm67_mma_f16_whole_entry, mm67_mma_bf16_whole_entry;

struct variant { int threads, least, most; };
#define ROW(id, type, arch, ...)                                                                        \
    {                                                                                              \
        .name = #id __VA_ARGS__, .types = MM67_TYPE_BIT(type), .min_arch = (arch), .tile_m = MM67_WHOLE_TILE,  \
        .tile_n = MM67_WHOLE_TILE, .tile_k = MM67_WHOLE_STEP,                                      \
        .entry = MM67_IF_CUDA(&mm67_##id##_entry)                                                  \
    }
static const struct mm67_kernel kernels[] = {ROW(mma_f16_whole, MM67_F16, 75),
                                             ROW(mma_bf16_whole, MM67_BF16, 80),
ROW(mma_bf16_whole, MM67_BF16, 80, "1"),ROW(mma_bf16_whole, MM67_BF16, 80, "2"),ROW(mma_bf16_whole, MM67_BF16, 80, "3"),ROW(mma_bf16_whole, MM67_BF16, 80, "4")};
static const struct variant variants[] = {{128,8<<10,36<<10},{128,8<<10,36<<10},{128,24<<10,36<<10},{256,32<<10,74<<10},{64,4<<10,18<<10},{32,2<<10,8<<10}};

enum { ELEMENT = 2, CHUNK = MM67_WHOLE_CHUNK, WARP = 32, MOST_EXTENT = 1 << 16 };

/* A matrix as lines of contiguous elements. Strides are in elements. */
struct lines {
    void *data;
    int64_t count, length, stride, batch_stride;
};

static bool runs_along_k(const struct mm67_input *x)
{
    return x->k_stride == 1 || (x->k == 1 && x->line_stride != 1);
}

static bool has_lines(struct mm67_input x)
{
    return runs_along_k(&x) || x.line_stride == 1 || x.lines == 1;
}

/* The least pitch that holds so many bytes, and keeps what lies `stride` apart at its place within
 * a chunk. */
static int64_t pitch_for(int64_t bytes, int64_t stride)
{
    return bytes + ((stride - bytes) & (CHUNK - 1));
}

/* Lines whose pitch is an even number of chunks would meet in a few banks. */
static struct mm67_whole_operand operand_of(struct lines x)
{
    const int64_t length = x.length * ELEMENT, stride = x.stride * ELEMENT;
    int64_t pitch = pitch_for(length, stride);
    pitch += pitch % (2 * CHUNK) ? 0 : CHUNK;
    const bool one_run = pitch == length && stride == length;
    struct mm67_whole_operand o = {.data = x.data,
                                   .batch_stride = x.batch_stride * ELEMENT,
                                   .run_stride = stride,
                                   .run_bytes = (uint32_t)(one_run ? x.count * length : length),
                                   .runs = (uint32_t)(one_run ? 1 : x.count),
                                   .run_pitch = (uint32_t)pitch,
                                   .line_pitch = (uint32_t)pitch,
                                   .element_pitch = ELEMENT};
    o.matrix_pitch = (uint32_t)pitch_for(x.count * pitch, o.batch_stride);
    o.by_runs = mm67_divider_of(o.runs);
    o.ragged = ((uintptr_t)o.data | o.batch_stride | o.run_bytes | (one_run ? 0 : stride)) % CHUNK;
    return o;
}

static struct mm67_whole_operand input_of(struct mm67_input x)
{
    void *const data = (void *)x.data;
    if (runs_along_k(&x))
        return operand_of((struct lines){data, x.lines, x.k, x.line_stride, x.batch_stride});
    struct mm67_whole_operand o =
        operand_of((struct lines){data, x.k, x.lines, x.k_stride, x.batch_stride});
    o.element_pitch = o.line_pitch;
    o.line_pitch = ELEMENT;
    return o;
}

static bool is_plain(const struct mm67_problem *p)
{
    return p->c.type == p->a.type && p->c.col_stride <= 1 && p->beta == 0 && !MM67_IS_FUSED(p);
}

static struct mm67_whole_operand output_of(const struct mm67_problem *p)
{
    if (is_plain(p))
        return operand_of(
            (struct lines){p->c.data, p->m, p->n, p->c.row_stride, p->c.batch_stride});
    return (struct mm67_whole_operand){.matrix_pitch = (uint32_t)(p->m * p->n * sizeof(float)),
                                       .line_pitch = (uint32_t)(p->n * sizeof(float)),
                                       .element_pitch = sizeof(float)};
}

/* Places an operand's matrices at `start`, and returns their end. */
static uint32_t place(struct mm67_whole_operand *x, uint32_t start, uint32_t matrices, bool shared)
{
    const uint32_t bytes = x->matrix_pitch * (shared ? 1 : matrices) + CHUNK - ELEMENT;
    x->start = start;
    x->matrix_pitch *= !shared;
    return start + (uint32_t)mm67_round_up(bytes, CHUNK);
}

/* Enough threads take a run to cover a line of the cache, and to leave few idle. */
static void share_out(struct mm67_whole_operand *x, uint32_t matrices, uint32_t threads)
{
    const uint32_t runs = x->runs * (x->batch_stride ? matrices : 1);
    for (uint32_t lanes = 1; (lanes + 1) * CHUNK <= x->run_bytes && (lanes < 8 || 2 * lanes * runs <= threads); lanes *= 2)
        x->lanes_log2++;
}

struct cut {
    struct mm67_whole_params params;
    struct mm67_geometry geometry;
};

static struct cut cut_of(const struct mm67_kernel *kernel, const struct mm67_problem *p, const struct mm67_target *t)
{
    const struct variant *v = &variants[kernel - kernels];
    struct mm67_whole_params w = {.problem = *p,
                                  .a = input_of(mm67_input_a(p)),
                                  .b = input_of(mm67_input_b(p)),
                                  .c = output_of(p),
                                  .plain = is_plain(p),
                                  .tiles_n = (uint32_t)mm67_ceil_div(p->n, MM67_WHOLE_TILE),
                                  .by_m = mm67_divider_of((uint32_t)p->m),
                                  .by_n = mm67_divider_of((uint32_t)p->n)};
    w.tiles = w.tiles_n * (uint32_t)mm67_ceil_div(p->m, MM67_WHOLE_TILE);
    w.by_tiles = mm67_divider_of(w.tiles);
    w.by_tiles_n = mm67_divider_of(w.tiles_n);

    const int64_t bytes = w.a.matrix_pitch + w.b.matrix_pitch + w.c.matrix_pitch, warps = v->threads / WARP;
    const int64_t turn = mm67_max(warps / w.tiles, 1);
    const int64_t wanted = mm67_round_up(mm67_max(v->least / bytes, 1), turn);
    w.matrices = (uint32_t)mm67_max(mm67_min(mm67_min(wanted, v->most / bytes), p->batch / (2 * t->sm_count)), 1);
    uint32_t end = place(&w.a, 0, w.matrices, !w.a.batch_stride);
    end = place(&w.b, end, w.matrices, !w.b.batch_stride);
    end = place(&w.c, end, w.matrices, false);
    const int64_t blocks = mm67_ceil_div(p->batch, w.matrices);
    int64_t threads = v->threads * mm67_ceil_div(end, v->most + 64);
    if (blocks <= MM67_WHOLE_LEAST_BLOCKS * t->sm_count && v->threads == 128 && v->least < 9000) threads = 256;
    threads = threads > 128 ? 256 : threads > 64 ? 128 : threads;
    share_out(&w.a, w.matrices, threads); share_out(&w.b, w.matrices, threads); share_out(&w.c, w.matrices, threads);
    return (struct cut){w, {.grid = {(uint32_t)blocks}, .block = {(uint32_t)mm67_min(threads, MM67_WHOLE_MOST_THREADS)}, .shared_bytes = end, .overlap = true}};
}

static const char *refusal(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                           const struct mm67_target *t)
{
    const double m = (double)p->m, n = (double)p->n, k = (double)p->k;
    if (!has_lines(mm67_input_a(p)) || !has_lines(mm67_input_b(p)))
        return "needs A and B to have contiguous rows or columns";
    if ((m * k + k * n + m * n) * ELEMENT > t->shared_per_block ||
        cut_of(kernel, p, t).geometry.shared_bytes > (uint32_t)t->shared_per_block)
        return "needs a matrix each of A, B and C to fit into shared memory together";
    return p->batch > INT32_MAX ? "needs a batch below 2^31" : NULL;
}

static struct mm67_estimate estimate(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                                     const struct mm67_target *t)
{
    (void)kernel, (void)p, (void)t;
    return (struct mm67_estimate){1e4, 0};
}

static mm67_status launch(const struct mm67_kernel *kernel, const struct mm67_call *call)
{
    const struct cut cut = cut_of(kernel, call->problem, call->target);
    return mm67_launch(call, kernel->entry, &cut.geometry, &cut.params);
}

const struct mm67_family mm67_whole_family = {
    .kernels = kernels,
    .count = sizeof kernels / sizeof *kernels,
    .refusal = refusal,
    .estimate = estimate,
    .launch = launch,
};
