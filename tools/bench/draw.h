/* Random shapes in eight classes and six types, to time products that nothing was tuned on. */
#ifndef MM67_BENCH_DRAW_H
#define MM67_BENCH_DRAW_H

#include "bench/shape.h"

/* Appends `count` shapes of each type and class, with the class as their group. A seed gives the
 * same shapes on every machine, and a larger count keeps those of a smaller one. The complex and
 * the emulated types come last, if at all. */
void bench_draw(struct bench_shapes *list, uint32_t seed, int count, bool all_types);

#endif
