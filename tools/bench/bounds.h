/* The three limits on a product from pageable memory, each measured alone. */
#ifndef MM67_BENCH_BOUNDS_H
#define MM67_BENCH_BOUNDS_H

#include "bench/product.h"

/* In seconds. */
struct bench_bounds {
    double host_copy; /* A and B into pinned memory, and C out of it, by threads */
    double transfer;  /* A and B up the bus, while C comes down */
    double compute;   /* libmm67's product on device operands */
};

/* `product` lies on the host, and its C is overwritten. */
bool bench_measure_bounds(struct bench_rig *gpu, const struct bench_product *product,
                          struct bench_bounds *bounds);

#endif
