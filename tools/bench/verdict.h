/* The check of a result, on samples, against sums that the host computes. */
#ifndef MM67_BENCH_VERDICT_H
#define MM67_BENCH_VERDICT_H

#include "bench/product.h"

/* Chooses the samples, and computes them from the inputs. `ends` is NULL without groups. */
void bench_take_samples(struct bench_product *product, const int32_t *ends);

#endif
