/* A call of LAPACK: its matrices go to the device, are factored or solved there, and come back.
 *
 * A copy from the device can fail anywhere, so none writes the caller's memory. A result comes back
 * in strips of columns, from the left and through a buffer. After a failure the caller thus has
 * some final columns and the rest untouched, which is a state that the CPU can go on from. */
#include "blas/factor.h"
#include "blas/policy.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { STRIPS = 8 };                  /* of a matrix, at least */
enum { MOST_STRIP_BYTES = 64 << 20 }; /* enough to repay starting the threads that copy it */
enum { UNBLOCKED_PANEL = 8 };         /* columns */
enum { LINE_ALIGNMENT = 32 };         /* elements */

struct operand {
    struct mm67_blas_view host, device;
    int64_t strip, done; /* columns: in a strip, and final on the host */
};

struct system {
    const struct mm67_blas_call *call;
    bool cholesky, factors, solves;
    /* Cholesky's upper triangle is taken as the lower one of A', whose factor is U'. */
    struct operand a, b;
    struct mm67_blas_factoring f;
};

/* ---- Setting up ---- */

static int64_t divide_up(int64_t x, int64_t y)
{
    return (x + y - 1) / y;
}

static struct operand operand_of(struct mm67_blas_view host)
{
    const int64_t column_bytes =
        mm67_blas_max(1, host.matrix.rows) * mm67_blas_element_size(host.matrix.type);
    const int64_t strip =
        mm67_blas_min(divide_up(host.matrix.cols, STRIPS), MOST_STRIP_BYTES / column_bytes);
    return (struct operand){.host = host, .strip = mm67_blas_max(1, strip)};
}

/* The getrf or potrf of the LAPACK that has the call's own routine. */
static struct mm67_blas_call panel_call(const struct mm67_blas_call *call, bool cholesky)
{
    struct mm67_blas_call panel = *call;
    panel.operation = cholesky ? MM67_BLAS_POTRF : MM67_BLAS_GETRF;
    panel.symbol.routine = mm67_blas_routine_for(panel.operation, call->type);
    panel.given = NULL;
    if (panel.operation != call->operation && call->next.function)
        panel.next = mm67_blas_next(panel.symbol, call->next.function);
    return panel;
}

static struct system system_of(const struct mm67_blas_call *call)
{
    const enum mm67_blas_operation operation = call->operation;
    struct system s = {.call = call,
                       .cholesky = operation >= MM67_BLAS_POTRF,
                       .factors = operation != MM67_BLAS_GETRS && operation != MM67_BLAS_POTRS,
                       .solves = operation != MM67_BLAS_GETRF && operation != MM67_BLAS_POTRF};
    const struct mm67_blas_view c =
        mm67_blas_view(call->c, call->type, call->m, call->n, call->ldc);
    struct mm67_blas_view a =
        s.solves ? mm67_blas_view(call->a, call->type, call->m, call->m, call->lda) : c;
    if (s.cholesky)
        a = mm67_blas_structured(call->lower ? a : mm67_blas_transposed(a, CBLAS_TRANS),
                                 MM67_LOWER);
    s.a = operand_of(a);
    s.b = operand_of(mm67_blas_columns(c, 0, s.solves ? call->n : 0));
    if (s.factors)
        s.f.panel = panel_call(call, s.cholesky);
    const int64_t widest = !s.f.panel.next.function ? UNBLOCKED_PANEL
                           : s.cholesky             ? MM67_BLAS_CHOLESKY_PANEL
                                                    : MM67_BLAS_LU_PANEL;
    /* A small matrix is cut too, or the LAPACK would do it all. */
    s.f.width =
        mm67_blas_min(widest, divide_up(mm67_blas_min(a.matrix.rows, a.matrix.cols) + 1, 4));
    return s;
}

static int64_t pivot_count(const struct system *s)
{
    return s->cholesky ? 0 : mm67_blas_min(s->a.host.matrix.rows, s->a.host.matrix.cols);
}

/* Touching small pages for the first time would take longer than the copies through them. */
static void *allocate_buffer(size_t bytes)
{
    enum { HUGE_PAGE = 2 << 20 };
    if (bytes < HUGE_PAGE)
        return malloc(bytes + 1);
    bytes = (bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    void *buffer = aligned_alloc(HUGE_PAGE, bytes);
    if (buffer)
        madvise(buffer, bytes, MADV_HUGEPAGE);
    return buffer;
}

static bool allocate_on_host(struct system *s)
{
    const int64_t columns = mm67_blas_max(s->f.width, mm67_blas_max(s->a.strip, s->b.strip));
    const int64_t bytes = s->call->m * columns * mm67_blas_element_size(s->call->type);
    s->f.buffer = allocate_buffer((size_t)bytes);
    s->f.pivots = malloc((size_t)(s->call->m + 1) * sizeof *s->f.pivots);
    return s->f.buffer && s->f.pivots;
}

static void free_on_host(const struct system *s)
{
    free(s->f.buffer);
    free(s->f.pivots);
}

/* ---- To the device and back ---- */

/* Those columns, from the diagonal down if it is a triangle. */
static struct mm67_blas_view strip_of(const struct operand *x, struct mm67_blas_view side,
                                      int64_t left, int64_t columns)
{
    const mm67_matrix *whole = &x->host.matrix;
    return mm67_blas_block(side, x->host.structure ? left : 0, whole->rows, left,
                           mm67_blas_min(left + columns, whole->cols));
}

static mm67_status upload(mm67_context *ctx, struct operand *x)
{
    const bool on_gpu = mm67_context_device(ctx) != MM67_DEVICE_CPU;
    x->device = mm67_blas_like(x->host, NULL, on_gpu ? MM67_MEMORY_DEVICE : MM67_MEMORY_HOST,
                               LINE_ALIGNMENT);
    MM67_BLAS_TRY(mm67_alloc(ctx, &x->device.matrix.data, mm67_blas_bytes(x->device)));
    const int64_t cols = x->host.matrix.cols;
    const int64_t columns = x->host.structure ? divide_up(cols, STRIPS) : cols;
    for (int64_t left = 0; left < cols; left += columns) {
        const struct mm67_blas_view to = strip_of(x, x->device, left, columns);
        const struct mm67_blas_view from = strip_of(x, x->host, left, columns);
        MM67_BLAS_TRY(mm67_copy_matrix(ctx, &to.matrix, &from.matrix, NULL));
    }
    return MM67_OK;
}

static mm67_status download(const struct mm67_blas_factoring *f, struct operand *x)
{
    while (x->done < x->host.matrix.cols) {
        const struct mm67_blas_view from = strip_of(x, x->device, x->done, x->strip);
        const struct mm67_blas_view buffer = mm67_blas_like(from, f->buffer, MM67_MEMORY_HOST, 1);
        MM67_BLAS_TRY(mm67_copy_matrix(f->ctx, &buffer.matrix, &from.matrix, NULL));
        mm67_blas_copy_on_host(strip_of(x, x->host, x->done, x->strip), buffer, x->host.structure,
                               0);
        x->done += from.matrix.cols;
    }
    return MM67_OK;
}

/* ---- The work, on either side ---- */

static mm67_status factor(struct system *s, struct mm67_blas_view a)
{
    return (s->cholesky ? mm67_blas_cholesky : mm67_blas_lu)(&s->f, a, s->a.done);
}

static mm67_status solve(const struct system *s, struct mm67_blas_view a, struct mm67_blas_view b)
{
    if (!s->cholesky)
        return mm67_blas_lu_solve(&s->f, a, s->call->trans_a, b);
    const uint32_t structure = s->call->lower ? MM67_LOWER : MM67_LOWER | MM67_CONJUGATE;
    return mm67_blas_cholesky_solve(&s->f, mm67_blas_structured(a, structure), b);
}

static bool has_solution(const struct system *s)
{
    return s->b.host.matrix.cols > 0 && !s->f.info;
}

static mm67_status run_on_device(struct system *s)
{
    MM67_BLAS_TRY(upload(s->f.ctx, &s->a));
    if (s->factors)
        MM67_BLAS_TRY(factor(s, s->a.device));
    /* Cholesky stops at the first minor that is not positive, and only that has a meaning. */
    if (s->cholesky && s->f.info)
        s->a.host.matrix.rows = s->a.host.matrix.cols = s->f.info;
    if (has_solution(s)) {
        MM67_BLAS_TRY(upload(s->f.ctx, &s->b));
        MM67_BLAS_TRY(solve(s, s->a.device, s->b.device));
    }
    if (s->factors)
        MM67_BLAS_TRY(download(&s->f, &s->a));
    return has_solution(s) ? download(&s->f, &s->b) : MM67_OK;
}

/* No routine of LAPACK goes on from the middle, so libmm67's CPU path does. */
static void finish_on_cpu(struct system *s)
{
    s->f.ctx = mm67_blas_cpu();
    const int64_t failed_minor = s->cholesky ? s->f.info : 0;
    if (failed_minor)
        s->f.info = 0;
    if (s->factors)
        mm67_blas_insist(factor(s, s->a.host));
    if (!s->f.info)
        s->f.info = failed_minor;
    if (has_solution(s))
        mm67_blas_insist(
            solve(s, s->a.host, mm67_blas_columns(s->b.host, s->b.done, s->b.host.matrix.cols)));
}

static bool is_untouched(const struct system *s)
{
    return !s->a.done && !s->b.done;
}

/* With no context, the CPU path works in place. */
static mm67_status run(struct system *s)
{
    const struct mm67_blas_call *call = s->call;
    const int bits = call->next.integer_bits;
    for (int64_t i = 0; !s->factors && i < pivot_count(s); i++)
        s->f.pivots[i] = mm67_blas_load(call->pivots, i, bits) - 1;
    const mm67_status status = call->m == 0 || !s->f.ctx ? MM67_OK : run_on_device(s);
    if (status != MM67_OK && is_untouched(s))
        return status;
    if (status != MM67_OK || !s->f.ctx)
        finish_on_cpu(s);
    for (int64_t i = 0; s->factors && i < pivot_count(s); i++)
        mm67_blas_store(call->pivots, i, bits, s->f.pivots[i] + 1);
    mm67_blas_store(call->info, 0, bits, s->f.info);
    return status;
}

mm67_status mm67_blas_lapack(mm67_context *ctx, const struct mm67_blas_call *call,
                             int32_t precision)
{
    struct system s = system_of(call);
    s.f.ctx = ctx;
    s.f.precision = mm67_blas_solving_precision(precision);
    const bool has_panels = !s.factors || s.f.panel.next.integer_bits;
    const mm67_status status =
        has_panels && allocate_on_host(&s) ? run(&s) : MM67_ERROR_UNSUPPORTED;
    mm67_free(ctx, s.a.device.matrix.data);
    mm67_free(ctx, s.b.device.matrix.data);
    free_on_host(&s);
    if (status != MM67_OK && is_untouched(&s))
        mm67_blas_call_next(call);
    return status;
}

void mm67_blas_lapack_on_cpu(const struct mm67_blas_call *call)
{
    struct system s = system_of(call);
    if (!allocate_on_host(&s))
        mm67_blas_abort("host memory ran out", "there is no other LAPACK to try");
    run(&s);
    free_on_host(&s);
}
