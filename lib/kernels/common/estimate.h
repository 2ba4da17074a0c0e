/* Pieces of cost models. Of groups whose ends only the device knows, they expect rows to be dealt
 * out at random. */
#ifndef MM67_KERNELS_COMMON_ESTIMATE_H
#define MM67_KERNELS_COMMON_ESTIMATE_H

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

/* Of limits that hold at once: a little more than the greatest, and more if others are near it. */
static inline double mm67_soft_maximum(const double *limits, int count, double hardness)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += pow(limits[i], hardness);
    return pow(sum, 1 / hardness);
}

#endif
