/* What the BLAS takes as it lies goes straight to it. Every other product is widened to double,
 * block by block, which is exact for each type and for sums of I8. */
#include "cpu/cpu.h"

#include "base/convert.h"
#include "base/error.h"
#include "base/packed.h"
#include "base/structure.h"
#include "cpu/finish.h"
#include "cpu/system_blas.h"

#include <string.h>

static const char blas_name[] = "cpu_blas", loops_name[] = "cpu_loops";

/* Edges in elements. The BLAS needs large blocks for its threads, the loops small ones for cache.
 */
enum { BLAS_EDGE = 1024, LOOPS_EDGE = 128 };
/* A product with a progress callback goes to the BLAS in panels of this many rows. */
enum { PANEL_ROWS = 1024 };

void mm67_cpu_warmup(void)
{
    mm67_system_blas_open();
}

const char *mm67_cpu_kernel_name(int index)
{
    const int loops_index = mm67_system_blas_open();
    if (index > loops_index)
        return NULL;
    return index == loops_index ? loops_name : blas_name;
}

mm67_status mm67_cpu_choose(const char **kernel, const char *name)
{
    for (int i = 0; (*kernel = mm67_cpu_kernel_name(i)); i++)
        if (!name || strcmp(name, *kernel) == 0)
            return MM67_OK;
    return mm67_fail(MM67_ERROR_UNSUPPORTED,
                     "no CPU kernel is named \"%s\"; mm67_kernel_name() lists them", name);
}

struct widened {
    bool use_blas;
    double *a, *b, *sums, *up, *scratch; /* dense blocks, by rows; one row */
};

static void widen(double *to, const struct mm67_operand *x, struct mm67_block from)
{
    for (int64_t i = 0; i < from.rows; i++)
        mm67_load_doubles(to + i * from.cols,
                          mm67_element(x, from.first_batch, from.first_row + i, from.first_col),
                          x->type, x->col_stride, from.cols);
}

/* Applies the scales, if any, of blocks of `block_rows` x MM67_SCALE_BLOCK. That too is exact. */
static void apply_scales(double *block, const struct mm67_operand *scales, int64_t block_rows,
                         struct mm67_block at)
{
    for (int64_t i = 0; scales->data && i < at.rows; i++) {
        const float *row = mm67_element(scales, at.first_batch, (at.first_row + i) / block_rows, 0);
        for (int64_t j = 0; j < at.cols; j++)
            block[i * at.cols + j] *=
                row[(at.first_col + j) / MM67_SCALE_BLOCK * scales->col_stride];
    }
}

static void add_scaled(double *restrict y, double scale, const double *restrict x, int64_t count)
{
    for (int64_t j = 0; j < count; j++)
        y[j] += scale * x[j];
}

/* sums += a b */
static void accumulate(double *sums, const struct widened *w, int64_t m, int64_t n, int64_t k)
{
    if (w->use_blas) {
        const struct mm67_problem product = {.m = m,
                                             .n = n,
                                             .k = k,
                                             .a = {w->a, k, 1, .type = MM67_F64},
                                             .b = {w->b, n, 1, .type = MM67_F64},
                                             .c = {sums, n, 1, .type = MM67_F64},
                                             .alpha = 1,
                                             .beta = 1};
        mm67_system_blas_gemm(&product, 0, 0, m);
        return;
    }
    for (int64_t i = 0; i < m; i++)
        for (int64_t l = 0; l < k; l++)
            add_scaled(sums + i * n, w->a[i * k + l], w->b + l * n, n);
}

static int64_t edge_of(bool use_blas)
{
    return use_blas ? BLAS_EDGE : LOOPS_EDGE;
}

static void multiply_block(const struct mm67_problem *p, const struct widened *w,
                           struct mm67_block c)
{
    const int64_t edge = edge_of(w->use_blas);
    double *const halves[] = {w->sums, w->up};
    const int count = p->flags & MM67_FLAG_GATED ? 2 : 1;
    for (int half = 0; half < count; half++)
        memset(halves[half], 0, (size_t)(c.rows * c.cols) * sizeof(double));
    for (int64_t first = 0; first < p->k; first += edge) {
        const int64_t k = mm67_min(edge, p->k - first);
        const struct mm67_block a = {c.first_batch, c.first_row, first, 1, c.rows, k};
        widen(w->a, &p->a, a);
        apply_scales(w->a, &p->a_scale, 1, a);
        for (int half = 0; half < count; half++) {
            const struct mm67_block b = {c.first_batch, first, half * p->n / 2 + c.first_col, 1, k,
                                         c.cols};
            if (MM67_IS_PACKED(p->b.type))
                mm67_load_weights(w->b, p, b);
            else
                widen(w->b, &p->b, b);
            apply_scales(w->b, &p->b_scale, MM67_SCALE_BLOCK, b);
            accumulate(halves[half], w, c.rows, c.cols, k);
        }
    }
    for (int64_t i = 0; i < c.rows; i++)
        mm67_cpu_finish(p, c.first_batch, c.first_row + i, c.first_col, c.cols,
                        w->sums + i * c.cols, count == 2 ? w->up + i * c.cols : NULL, w->scratch);
}

static bool goes_straight(const struct mm67_problem *p, const char *kernel)
{
    return kernel == blas_name && mm67_system_blas_takes(p);
}

/* Where each block starts in the scratch, in elements. A's comes first. */
struct places {
    int64_t b, sums, row, up, end;
};

static struct places places_of(const struct mm67_problem *p, const char *kernel)
{
    const int64_t edge = edge_of(kernel == blas_name);
    const int64_t m = mm67_min(edge, p->m), n = mm67_min(edge, mm67_c_cols(p)),
                  k = mm67_min(edge, p->k);
    struct places at = {.b = m * k};
    at.sums = at.b + k * n;
    at.row = at.sums + m * n;
    at.up = at.row + n;
    at.end = at.up + (p->flags & MM67_FLAG_GATED ? m * n : 0);
    return at;
}

static struct widened widened_in(double *scratch, const struct mm67_problem *p, const char *kernel)
{
    const struct places at = places_of(p, kernel);
    return (struct widened){kernel == blas_name, scratch,         scratch + at.b,
                            scratch + at.sums,   scratch + at.up, scratch + at.row};
}

static void read_scalar(const void **device, mm67_type c_type, double *real, double *imag)
{
    double parts[2] = {*real, *imag};
    if (*device)
        mm67_load_doubles(parts, *device, mm67_real_type(c_type) == MM67_F64 ? MM67_F64 : MM67_F32,
                          1, 1 + mm67_is_complex(c_type));
    *real = parts[0];
    *imag = parts[1];
    *device = NULL;
}

void mm67_cpu_read_scalars(struct mm67_problem *p)
{
    read_scalar(&p->device_alpha, p->c.type, &p->alpha, &p->alpha_imag);
    read_scalar(&p->device_beta, p->c.type, &p->beta, &p->beta_imag);
    if (p->alpha == 0 && p->alpha_imag == 0 && p->k > 0)
        mm67_drop_product(p);
}

uint64_t mm67_cpu_scratch(const struct mm67_problem *p, const char *kernel)
{
    return goes_straight(p, kernel)
               ? 0
               : mm67_scratch_bytes(places_of(p, kernel).end, sizeof(double), 1, 1);
}

void mm67_cpu_gemm(const struct mm67_problem *p, const mm67_options *options, const char *kernel,
                   void *scratch)
{
    const bool straight = goes_straight(p, kernel);
    const struct widened w =
        straight ? (struct widened){.use_blas = true} : widened_in(scratch, p, kernel);
    const int64_t n = mm67_c_cols(p);
    const int64_t rows = !straight ? edge_of(w.use_blas) : options->progress ? PANEL_ROWS : p->m;
    const int64_t cols = straight ? n : rows;
    int64_t done = 0, end = 0;
    for (int64_t batch = 0; batch < p->batch; batch++) {
        const int64_t begin = p->group_ends ? end : 0;
        end = p->group_ends ? mm67_min(mm67_max(p->group_ends[batch], begin), p->m) : p->m;
        for (int64_t row = begin; row < end; row += rows)
            for (int64_t col = 0; col < n; col += cols) {
                struct mm67_block block = {
                    batch, row, col, 1, mm67_min(rows, end - row), mm67_min(cols, n - col)};
                if (straight)
                    mm67_system_blas_gemm(p, batch, row, block.rows);
                else
                    multiply_block(p, &w, block);
                block.first_batch = p->group_ends ? 0 : batch;
                mm67_report_progress(p, options, block, &done);
            }
    }
    if (end < p->m) /* the rows past the last group are final too */
        mm67_report_progress(p, options, (struct mm67_block){0, end, 0, 1, p->m - end, n}, &done);
}
