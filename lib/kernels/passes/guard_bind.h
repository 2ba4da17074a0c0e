/* The host's side of the guard (guard.h). */
#ifndef MM67_KERNELS_PASSES_GUARD_BIND_H
#define MM67_KERNELS_PASSES_GUARD_BIND_H

#include "base/family.h"
#include "kernels/passes/guard.h"

/* Returns *next, and moves it past so many bytes of a workspace. */
static inline void *mm67_carve(char **next, uint64_t bytes)
{
    *next += bytes;
    return *next - bytes;
}

struct mm67_guard_terms {
    int64_t copied_k;
    int64_t rejected_share; /* past one line in so many on a side, a native product is as fast */
    bool holds;             /* the recomputed lines */
};

/* Fills in all but the copies and the shares that losses may have. */
void mm67_guard_lay_out(struct mm67_guard *guard, const struct mm67_problem *p,
                        const struct mm67_guard_terms *terms, char **next);

struct mm67_geometry mm67_guard_geometry(const struct mm67_product *x);
/* Also of the kernel that stores what was held. */
struct mm67_geometry mm67_recompute_geometry(const struct mm67_product *x);

#endif
