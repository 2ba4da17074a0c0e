/* How long the tiled rows take that read F16 and BF16 lines of any alignment as they lie. */
#ifndef MM67_PLAN_ODD_COST_H
#define MM67_PLAN_ODD_COST_H

#include "plan/tiled.h"

/* What a block costs that makes so many elements of C, which is exchanged with its transpose or
 * not. */
struct mm67_tiled_cost mm67_odd_block_cost(const struct mm67_kernel *, double elements,
                                           bool exchanged);

/* The whole, from the time of the blocks, and that of the product's traffic at memory's rate. */
double mm67_odd_time(const struct mm67_kernel *, const struct mm67_problem *, double blocks,
                     double memory);

#endif
