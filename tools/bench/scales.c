#include "bench/scales.h"

#include <stdlib.h>
#include <string.h>

#include "bench/input.h"
#include "bench/util.h"

/* Near 1/8, so that a pair of them brings a sum over 4,096 terms near 1. */
float bench_block_scale(int side, int64_t matrix, int64_t line, int64_t block)
{
    uint64_t state =
        (uint64_t)side + ((uint64_t)line << 1) + ((uint64_t)block << 32) + ((uint64_t)matrix << 48);

    return (0.5F + (float)(bench_random(&state) >> 41) * 0x1p-23F) / 8;
}

mm67_matrix bench_a_scale_view(const struct bench_shape *s)
{
    const int64_t blocks = bench_blocks(s->k, BENCH_SCALE_BLOCK);
    const mm67_matrix x = s->features.scales_transposed
                              ? mm67_col_major(NULL, MM67_F32, s->m, blocks)
                              : mm67_row_major(NULL, MM67_F32, s->m, blocks);

    return mm67_batched(x, bench_batch_of_c(s), s->m * blocks);
}

mm67_matrix bench_b_scale_view(const struct bench_shape *s)
{
    mm67_matrix x = mm67_col_major(NULL, MM67_F32, bench_blocks(s->k, BENCH_SCALE_BLOCK),
                                   bench_blocks(s->n, BENCH_SCALE_BLOCK));

    x.col_stride = bench_blocks(x.rows, 4) * 4;
    return mm67_batched(x, s->batch, x.cols * x.col_stride);
}

bool bench_scales_fill(const struct bench_rig *rig, const mm67_matrix *x, int side,
                       int64_t first_line, size_t step, int sets)
{
    const mm67_matrix lines = side ? mm67_transposed(*x) : *x;
    const size_t count = (size_t)(x->batch * x->batch_stride);
    float *stored = memset(bench_resize(NULL, count, sizeof *stored), 0, count * sizeof *stored);
    const struct bench_input input = {
        .stored = (const char *)stored, .period = (int64_t)count, .type = MM67_F32};

    for (int64_t matrix = 0; matrix < lines.batch; matrix++)
        for (int64_t line = 0; line < lines.rows; line++)
            for (int64_t block = 0; block < lines.cols; block++)
                stored[matrix * lines.batch_stride + line * lines.row_stride +
                       block * lines.col_stride] =
                    bench_block_scale(side, matrix, first_line + line, block);
    const bool ok = bench_input_fill(&input, rig, x->data, step, sets);
    free(stored);
    return ok;
}
