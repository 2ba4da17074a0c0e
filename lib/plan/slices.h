/* Split k with fixed bits. A kernel computes each slice of k as a product of its own, into scratch,
 * and a second pass adds the slices in order and finishes C. */
#ifndef MM67_PLAN_SLICES_H
#define MM67_PLAN_SLICES_H

#include "plan/kernel.h"

/* What the second pass costs. The workspace is a multiple of MM67_WORKSPACE_ALIGN. */
struct mm67_estimate mm67_slices_estimate(const struct mm67_problem *problem, int32_t slices);

/* The problem as the first kernel should finish it: alpha 1, no epilogue, and a C in `scratch` of
 * the sums' type (F32, F64 or I32) with 16-byte aligned rows. Slice s of product b goes to matrix
 * b * slices + s of that C. */
struct mm67_problem mm67_slices_problem(const struct mm67_problem *problem, void *scratch);

/* Enqueues the second pass of `problem`. */
mm67_status mm67_slices_launch(const struct mm67_call *call, const struct mm67_problem *problem,
                               int32_t slices, void *scratch);

#endif
