/* Times several ways to compute one product, under the same conditions. */
#ifndef MM67_BENCH_RACE_H
#define MM67_BENCH_RACE_H

#include "bench/product.h"

struct bench_method {
    int rounds;
    double graph_us; /* how long a contender runs in each round */
    /* For many contenders of like speed, to tell them apart while the clock swings under the power
     * limit: all make as many launches, and each round's times are scaled to a common pace. */
    bool levelled;
    /* From bench_separate_products(). Without them, products run back to back. */
    void *empty_kernel;
    double empty_us;
};

struct bench_contender {
    const char *name;
    /* Enqueues one product on the rig's stream. */
    bool (*enqueue)(const struct bench_contender *self, const struct bench_operands *operands);
    const void *state;  /* enqueue's own, as is variant */
    uint64_t workspace; /* bytes */
    int variant;
    bool peer; /* only the fastest of the peers matters */

    /* The race's results. */
    bool out;  /* its call failed, or it is a peer that lost the trial */
    double us; /* for each product: the median over the rounds */
    struct bench_verdict verdict;

    /* The race's own. */
    void *graph;
    int launches;
    void *empty_kernel;
};

/* Makes the method follow each product with an empty kernel, whose own time is measured here and
 * taken off. A program has other kernels between its products, so these cannot overlap each other
 * as they do back to back. Does nothing on the CPU. False after a failure, which it reports. */
bool bench_separate_products(struct bench_method *method, const struct bench_rig *rig);

/* False after a failure of the device, which it reports. */
bool bench_race(const struct bench_product *product, const struct bench_method *method,
                struct bench_contender *all, int count);
/* The fastest peer that is not out, or NULL. */
const struct bench_contender *bench_best_peer(const struct bench_contender *all, int count);

#endif
