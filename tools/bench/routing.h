/* How the rows of a grouped product fall to its matrices, as tokens do to experts. */
#ifndef MM67_BENCH_ROUTING_H
#define MM67_BENCH_ROUTING_H

#include "bench/shape.h"

/* The ends of the shape's groups, of which the last is m. The caller frees them. */
int32_t *bench_route(const struct bench_shape *shape);

static inline int32_t bench_group_start(const int32_t *ends, int64_t group)
{
    return group > 0 ? ends[group - 1] : 0;
}

/* The group that has a row. */
int64_t bench_group_of(const int32_t *ends, int64_t groups, int64_t row);
/* The matrices of B that the product reads. */
int64_t bench_matrices_read(const struct bench_shape *shape);

#endif
