/* What a cost model expects of groups whose ends only the device knows: rows dealt out at random.
 */
#ifndef MM67_KERNELS_COMMON_ROUTING_H
#define MM67_KERNELS_COMMON_ROUTING_H

#include "base/transform.h"

#include <math.h>

/* The matrices of the batch that have rows. */
static inline double mm67_expected_matrices(const struct mm67_problem *p)
{
    const double m = (double)p->m, groups = (double)p->batch;
    return p->group_ends ? fmin(groups * -expm1(-m / groups) + 0.5, fmin(m, groups)) : groups;
}

/* The rows of tiles in all of them. */
static inline double mm67_expected_tile_rows(const struct mm67_problem *p, int32_t tile_m)
{
    const double matrices = mm67_expected_matrices(p), share = (double)p->m / matrices / tile_m;
    return matrices * (p->group_ends ? share + 0.5 + 0.5 * exp(-2 * share)
                                     : (double)mm67_ceil_div(p->m, tile_m));
}

#endif
