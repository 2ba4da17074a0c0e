/* A product as the plain ones that cuBLAS is given: one for each group that has rows, or else the
 * whole. They write C, or where that is gated a matrix of twice its width, for a pass to read. */
#ifndef MM67_BENCH_PARTS_H
#define MM67_BENCH_PARTS_H

#include "bench/lt.h"

struct bench_part {
    int64_t first_row, rows, matrix;
    void *a_scale; /* a copy, in cuBLASLt's layout */
    struct bench_lt_plan plan;
};

struct bench_parts {
    const struct bench_product *product;
    struct bench_part *items;
    int count;
    struct bench_buffer wide, a_scales;
    struct bench_buffer pointers; /* for each set: to every part's A, then B, then C */
};

/* Replaces the last product's parts, whose memory it keeps. The plans start as zero. */
bool bench_parts_make(struct bench_parts *parts, const struct bench_product *product);
void bench_parts_free(struct bench_parts *parts, const struct bench_rig *rig);

/* Where all parts together put their sums, for a set. */
mm67_matrix bench_parts_sums(const struct bench_parts *parts, const struct bench_operands *x);
struct bench_operands bench_part_operands(const struct bench_parts *parts, int index,
                                          const struct bench_operands *whole);
/* Enqueues them all as one call of cublasGemmGroupedBatchedEx. */
bool bench_parts_call_grouped(const struct bench_parts *parts, void *handle,
                              const struct bench_operands *x);

#endif
