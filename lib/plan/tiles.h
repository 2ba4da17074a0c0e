#ifndef MM67_PLAN_TILES_H
#define MM67_PLAN_TILES_H

#include "plan/kernel.h"

/* The kernel's tiles in all of C. No more than C has elements, so it cannot overflow. */
static inline int64_t mm67_count_tiles(const struct mm67_kernel *kernel,
                                       const struct mm67_problem *p)
{
    return mm67_ceil_div(p->m, kernel->tile_m) * mm67_ceil_div(p->n, kernel->tile_n) * p->batch;
}

#endif
