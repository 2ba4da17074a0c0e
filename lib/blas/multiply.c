/* A BLAS call through mm67_gemm, and what is left of it after a failure. */
#include "blas/gemm.h"

#include <stdio.h>
#include <stdlib.h>

static mm67_matrix view(const void *data, mm67_type type, int64_t rows, int64_t cols,
                        int64_t leading, bool trans)
{
    mm67_matrix x = mm67_col_major(data, type, rows, cols);
    x.row_stride = trans ? leading : 1;
    x.col_stride = trans ? 1 : leading;
    x.memory = MM67_MEMORY_HOST;
    return x;
}

mm67_status mm67_blas_multiply(mm67_context *ctx, const struct mm67_blas_gemm *call,
                               const mm67_options *options)
{
    const mm67_matrix a = view(call->a, call->type, call->m, call->k, call->lda, call->trans_a);
    const mm67_matrix b = view(call->b, call->type, call->k, call->n, call->ldb, call->trans_b);
    const mm67_matrix c = view(call->c, call->type, call->m, call->n, call->ldc, false);
    return mm67_gemm(ctx, call->alpha, &a, &b, call->beta, &c, options);
}

/* The blocks of C that have their final values. With beta they must not be computed twice. */
struct finished {
    mm67_progress *blocks;
    size_t count, capacity;
    bool incomplete; /* memory ran out */
};

static void note_block(void *user, const mm67_progress *block)
{
    struct finished *f = user;
    if (f->count == f->capacity) {
        mm67_progress *more = reallocarray(f->blocks, 2 * f->capacity + 16, sizeof *more);
        if (!more) {
            f->incomplete = true;
            return;
        }
        f->blocks = more;
        f->capacity = 2 * f->capacity + 16;
    }
    f->blocks[f->count++] = *block;
}

static int by_first_row(const void *x, const void *y)
{
    const int64_t a = ((const mm67_progress *)x)->first_row;
    const int64_t b = ((const mm67_progress *)y)->first_row;
    return (a > b) - (a < b);
}

/* Rows [top, bottom) of columns [left, right). */
static void forward_part(const struct mm67_blas_gemm *g, int64_t top, int64_t bottom, int64_t left,
                         int64_t right)
{
    if (top == bottom)
        return;
    const int64_t size = (int64_t)mm67_type_size(g->type);
    struct mm67_blas_gemm part = *g;
    part.m = bottom - top;
    part.n = right - left;
    part.given = NULL;
    part.a = (const char *)g->a + top * (g->trans_a ? g->lda : 1) * size;
    part.b = (const char *)g->b + left * (g->trans_b ? 1 : g->ldb) * size;
    part.c = (char *)g->c + (top + left * g->ldc) * size;
    mm67_blas_forward(&part);
}

/* The first column after `left` at which a block starts or ends. */
static int64_t next_edge(const struct finished *f, int64_t left, int64_t edge)
{
    for (size_t i = 0; i < f->count; i++) {
        const mm67_progress *block = &f->blocks[i];
        const int64_t side = block->first_col + (block->first_col > left ? 0 : block->cols);
        if (side > left && side < edge)
            edge = side;
    }
    return edge;
}

/* Between two such edges, the gaps between the blocks are rectangles. */
static void forward_rest(const struct mm67_blas_gemm *g, struct finished *f)
{
    if (f->count == 0) {
        mm67_blas_forward(g);
        return;
    }
    qsort(f->blocks, f->count, sizeof *f->blocks, by_first_row);
    for (int64_t left = 0, right; left < g->n; left = right) {
        right = next_edge(f, left, g->n);
        int64_t top = 0;
        for (size_t i = 0; i < f->count; i++) {
            const mm67_progress *block = &f->blocks[i];
            if (block->first_col <= left && left < block->first_col + block->cols) {
                forward_part(g, top, block->first_row, left, right);
                top = block->first_row + block->rows;
            }
        }
        forward_part(g, top, g->m, left, right);
    }
}

mm67_status mm67_blas_multiply_or_forward(mm67_context *ctx, const struct mm67_blas_gemm *call,
                                          int32_t precision)
{
    struct finished finished = {.blocks = NULL};
    mm67_options options = MM67_OPTIONS_INIT;
    options.precision = precision;
    options.progress = note_block;
    options.progress_user = &finished;
    const mm67_status status = mm67_blas_multiply(ctx, call, &options);
    if (status != MM67_OK && finished.incomplete && call->beta != 0) {
        fprintf(stderr, "libmm67-blas: %s; without host memory C cannot be completed\n",
                mm67_last_error());
        abort();
    }
    if (status != MM67_OK)
        forward_rest(call, &finished);
    free(finished.blocks);
    return status;
}
