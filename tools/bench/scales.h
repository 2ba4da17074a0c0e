/* The block scales of FP8 operands. Each is a function of its place, so the check and the peer know
 * it without reading it back. */
#ifndef MM67_BENCH_SCALES_H
#define MM67_BENCH_SCALES_H

#include "bench/rig.h"
#include "bench/shape.h"

/* Of a row of A (`side` 0) or a block of B's columns (1), in a block of k. */
float bench_block_scale(int side, int64_t matrix, int64_t line, int64_t block);

/* Views without data. B's are as cuBLASLt demands them: along k, in lines padded to 16 bytes. */
mm67_matrix bench_a_scale_view(const struct bench_shape *shape);
mm67_matrix bench_b_scale_view(const struct bench_shape *shape);

/* Fills so many sets of a side's scales, `step` bytes apart, from that line on. */
bool bench_scales_fill(const struct bench_rig *rig, const mm67_matrix *x, int side,
                       int64_t first_line, size_t step, int sets);

#endif
