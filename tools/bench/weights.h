/* 4-bit weights. Their columns repeat, so that the device can fill gigabytes from a few of them. */
#ifndef MM67_BENCH_WEIGHTS_H
#define MM67_BENCH_WEIGHTS_H

#include "bench/input.h"

/* Packs so many copies of the shape's B into rig->packed. `decoded` gets the same weights, stored
 * by columns: exact in its values, and rounded to A's type for the peer. */
bool bench_weights_make(struct bench_input *decoded, struct bench_rig *rig,
                        const struct bench_shape *shape, int copies);

#endif
