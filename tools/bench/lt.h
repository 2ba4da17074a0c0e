/* One product described to cuBLASLt, and its first heuristics. */
#ifndef MM67_BENCH_LT_H
#define MM67_BENCH_LT_H

#include "bench/cublas.h"
#include "bench/product.h"

enum { BENCH_HEURISTICS = 8 };

struct bench_lt_plan {
    void *operation, *a_layout, *b_layout, *c_layout;
    int count;
    struct bench_heuristic heuristics[BENCH_HEURISTICS];
};

/* cuBLASLt's handle, and where its products run. */
struct bench_lt {
    void *handle, *stream;
    struct bench_buffer workspace;
};

/* Fills a plan that was zero, for operands of those extents. `fused` is NULL, or the product whose
 * epilogue is to be part of it. The count stays 0 if cuBLASLt does not offer that. */
void bench_lt_plan(const struct bench_lt *lt, struct bench_lt_plan *plan,
                   const struct bench_shape *shape, const struct bench_operands *x,
                   const struct bench_product *fused);
bool bench_lt_run(const struct bench_lt *lt, const struct bench_lt_plan *plan, int heuristic,
                  const struct bench_shape *shape, const struct bench_operands *x);
/* Makes it zero again. */
void bench_lt_forget(struct bench_lt_plan *plan);

#endif
