/* The Hopper family for 4-bit weights. A row's tile_m counts rows of A and its tile_n columns of B,
 * as in a work tile, so that ../setup.c and ../bind.c serve it with these two in their midst. */
#ifndef MM67_KERNELS_SM90_PACKED_POLICY_H
#define MM67_KERNELS_SM90_PACKED_POLICY_H

#include "kernels/sm90/packed/params.h"
#include "kernels/sm90/policy.h"

extern const struct mm67_family mm67_sm90_packed_family;

/* Sets the shared memory. False if too few stages fit, or the cluster cannot share A's tile. */
bool mm67_sm90_lay_out_packed(struct mm67_sm90_setup *u);

/* Completes params that have their schedule and A. */
void mm67_sm90_bind_packed(struct mm67_launch *launch, const struct mm67_sm90_setup *u);

/* The time of a kernel if its work fell evenly on all SMs, and nothing else limited it. */
double mm67_sm90_packed_least(const struct mm67_kernel *, const struct mm67_product *);
struct mm67_cost mm67_sm90_packed_cost(const struct mm67_config *, const struct mm67_product *);

#endif
