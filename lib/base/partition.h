/* A problem cut along its four axes into parts of equal size, but for the last along each. */
#ifndef MM67_BASE_PARTITION_H
#define MM67_BASE_PARTITION_H

#include "base/transform.h"

enum mm67_axis { MM67_AXIS_BATCH, MM67_AXIS_M, MM67_AXIS_N, MM67_AXIS_K, MM67_AXES };

struct mm67_partition {
    int64_t edge[MM67_AXES], count[MM67_AXES]; /* of a full part; parts along the axis */
};

struct mm67_part {
    int64_t at[MM67_AXES];                     /* its index along each axis */
    int64_t first[MM67_AXES], size[MM67_AXES]; /* its elements */
    bool finishes;                             /* it is the last along k */
};

/* The axes along an operand's rows and columns. */
static inline enum mm67_axis mm67_row_axis(enum mm67_role role)
{
    return role == MM67_B ? MM67_AXIS_K : MM67_AXIS_M;
}

static inline enum mm67_axis mm67_col_axis(enum mm67_role role)
{
    return role == MM67_A ? MM67_AXIS_K : MM67_AXIS_N;
}

static inline int64_t mm67_extent_of(const struct mm67_problem *p, enum mm67_axis axis)
{
    return axis == MM67_AXIS_BATCH ? p->batch
           : axis == MM67_AXIS_M   ? p->m
           : axis == MM67_AXIS_N   ? p->n
                                   : p->k;
}

/* Sets the counts from the edges. */
void mm67_partition_count(struct mm67_partition *cut, const struct mm67_problem *p);

/* Sets the rest of the part from its `at`. */
void mm67_part_locate(struct mm67_part *part, const struct mm67_partition *cut,
                      const struct mm67_problem *p);

/* Moves `at` on, along k first, and returns false after the last part. With `kinds`, it skips the
 * parts that are planned like one that it has passed. */
bool mm67_part_next(struct mm67_part *part, const struct mm67_partition *cut, bool kinds);

/* Where the operand's share of a located part starts. */
void *mm67_part_origin(const struct mm67_part *part, const struct mm67_problem *p,
                       enum mm67_role role);

/* A located part as a problem, which is still to be settled. */
struct mm67_problem mm67_part_problem(const struct mm67_part *part, const struct mm67_problem *p);

/* What a kernel computes for that problem once it is settled: its share of `partials`, or of C if
 * that is NULL. */
struct mm67_problem mm67_part_product(const struct mm67_part *part,
                                      const struct mm67_problem *settled, void *partials);

#endif
