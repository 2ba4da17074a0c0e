/* A run's ratios of cuBLAS's time over ours, summed up by group and type. */
#ifndef MM67_BENCH_RATIOS_H
#define MM67_BENCH_RATIOS_H

#include <stdio.h>

#include "bench/shape.h"

struct bench_ratio {
    const char *group, *type;
    double value;
};

struct bench_ratios {
    struct bench_ratio *items;
    size_t count;
};

struct bench_summary {
    int count, slow;    /* ratios, and those under 0.90 */
    double mean, least; /* the mean is geometric; both are NaN without a ratio */
};

/* The shape must outlive the list. */
void bench_ratios_add(struct bench_ratios *list, const struct bench_shape *shape, double value);
/* NULL stands for every group, or every type. */
struct bench_summary bench_ratios_summary(const struct bench_ratios *list, const char *group,
                                          const char *type);
/* Groups down and types across, each followed by "all". An empty list prints nothing. */
void bench_ratios_print_table(FILE *out, const struct bench_ratios *list);
/* An array of that table's cells, without the empty ones, and with null for "all". */
void bench_ratios_print_json(FILE *out, const struct bench_ratios *list);

#endif
