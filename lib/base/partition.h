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
    return role == MM67_B || role == MM67_B_SCALE ? MM67_AXIS_K : MM67_AXIS_M;
}

static inline enum mm67_axis mm67_col_axis(enum mm67_role role)
{
    return role == MM67_A || role == MM67_A_SCALE ? MM67_AXIS_K : MM67_AXIS_N;
}

/* An operand's rows and columns in so much of each axis. */
static inline int64_t mm67_rows_in(const int64_t along[MM67_AXES], enum mm67_role role)
{
    const int64_t rows = along[mm67_row_axis(role)];
    return role == MM67_B_SCALE ? mm67_ceil_div(rows, MM67_SCALE_BLOCK) : rows;
}

static inline int64_t mm67_cols_in(const int64_t along[MM67_AXES], enum mm67_role role,
                                   const struct mm67_problem *p)
{
    const int64_t cols = along[mm67_col_axis(role)];
    if (role == MM67_A_SCALE || role == MM67_B_SCALE)
        return mm67_ceil_div(cols, MM67_SCALE_BLOCK);
    return role == MM67_C && p->flags & MM67_FLAG_GATED ? cols / 2 : cols;
}

/* Sets of axes. */
enum {
    MM67_ALONG_BATCH = 1 << MM67_AXIS_BATCH,
    MM67_ALONG_M = 1 << MM67_AXIS_M,
    MM67_ALONG_N = 1 << MM67_AXIS_N,
    MM67_ALONG_K = 1 << MM67_AXIS_K,
    MM67_ALONG_ALL = (1 << MM67_AXES) - 1,
};

/* Those along which a problem stays whole: only the device knows a group's rows, and a part has no
 * way to say where the second half of a gated B starts. With block scales or 4-bit weights, the
 * edges along n and k are multiples of MM67_SCALE_BLOCK. */
static inline unsigned mm67_whole_axes(const struct mm67_problem *p)
{
    return (p->group_ends ? MM67_ALONG_BATCH | MM67_ALONG_M : 0) |
           (p->flags & MM67_FLAG_GATED ? MM67_ALONG_N : 0);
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
