/* The host's side of the passes of emulated_f64.h. */
#ifndef MM67_KERNELS_PASSES_EMULATED_F64_BIND_H
#define MM67_KERNELS_PASSES_EMULATED_F64_BIND_H

#include "base/family.h"
#include "kernels/passes/emulated_f64.h"

enum { MM67_MOST_EMULATED_LINES = 1 << 19 }; /* of A or B, for the grids' sake */

enum mm67_emulation_pass {
    MM67_EMULATION_SURVEY,
    MM67_EMULATION_SAMPLE,
    MM67_EMULATION_DESCRIBE,
    MM67_EMULATION_GUARD,
    MM67_EMULATION_RESIDUES,
    MM67_EMULATION_REDUCE_SUMS,
    MM67_EMULATION_REBUILD,
    MM67_EMULATION_RECOMPUTE,
};

/* Fills in all but the panels, with as many moduli as the type may have. The workspace starts with
 * `*lasting` bytes that are needed to the end, and goes on with the keys, which only the guard
 * needs. Returns the bytes of both. */
uint64_t mm67_emulation_lay_out(struct mm67_emulated_f64_params *e, const struct mm67_problem *p,
                                int32_t rejected_share, char *workspace, uint64_t *lasting);

/* `planes` counts those that MM67_EMULATION_REDUCE_SUMS takes. */
void mm67_bind_emulation(struct mm67_launch *launch, enum mm67_emulation_pass pass,
                         const struct mm67_emulated_f64_params *e, const struct mm67_product *x,
                         int32_t planes);

#endif
