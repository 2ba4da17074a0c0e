/* How a problem of base/structure.h with host operands is cut. Tiles are square wherever an operand
 * has a triangle, so each is general or a smaller triangle, and only those that are stored travel.
 * A mirror image shares its tile's slot, as does a B that is A transposed.
 *
 * A product finishes one tile of C after the other, adding up along k in C's slot. A triangular
 * multiply or solve holds a panel of whole columns of C, and passes A's tiles over it. */
#ifndef MM67_STAGING_LEVEL3_H
#define MM67_STAGING_LEVEL3_H

#include "staging/schedule.h"

struct mm67_level3_staging {
    struct mm67_problem problem; /* in the orientation that suits the order of the steps */
    struct mm67_planner planner;
    const char *cpu_kernel; /* for tests: the CPU then stands for the device */
    struct mm67_partition cut;
    const char *kernel;
    uint64_t slot_bytes[MM67_ROLES], workspace_bytes;
    int64_t slots[MM67_ROLES];
    bool b_is_a; /* and uses its slots */
};

/* Chooses the tiles, checks that kernels take every step, and spends the budget on slots. The
 * staging is zero before, but for cpu_kernel. */
mm67_status mm67_level3_schedule(struct mm67_schedule *schedule,
                                 struct mm67_level3_staging *staging,
                                 const struct mm67_problem *problem,
                                 const struct mm67_planner *planner, uint64_t budget);

/* Whether the problem is for these schedules: one of level 3, or one whose tiles are EMULATED. */
bool mm67_stages_as_level3(const struct mm67_planner *planner, const struct mm67_problem *p);

#endif
