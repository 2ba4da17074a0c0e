#include "base/partition.h"

#include "base/packed.h"

void mm67_partition_count(struct mm67_partition *cut, const struct mm67_problem *p)
{
    for (enum mm67_axis axis = 0; axis < MM67_AXES; axis++) {
        const int64_t extent = mm67_extent_of(p, axis);
        cut->count[axis] = extent ? mm67_ceil_div(extent, cut->edge[axis]) : 1;
    }
}

void mm67_part_locate(struct mm67_part *part, const struct mm67_partition *cut,
                      const struct mm67_problem *p)
{
    for (enum mm67_axis axis = 0; axis < MM67_AXES; axis++) {
        part->first[axis] = part->at[axis] * cut->edge[axis];
        part->size[axis] = mm67_min(cut->edge[axis], mm67_extent_of(p, axis) - part->first[axis]);
    }
    part->finishes = part->at[MM67_AXIS_K] == cut->count[MM67_AXIS_K] - 1;
}

bool mm67_part_next(struct mm67_part *part, const struct mm67_partition *cut, bool kinds)
{
    /* Beyond so many along an axis, only the last, which may be ragged, is of a new kind. Edges are
     * multiples of 16, but in the batch; and later parts of k have beta 1. */
    static const int64_t distinct[MM67_AXES] = {16, 1, 1, 2};
    for (int axis = MM67_AXES - 1; axis >= 0; axis--) {
        const int64_t next = ++part->at[axis], last = cut->count[axis] - 1;
        if (next <= last) {
            part->at[axis] = kinds && next >= distinct[axis] ? last : next;
            return true;
        }
        part->at[axis] = 0;
    }
    return false;
}

static struct mm67_operand share_of(const struct mm67_part *part, const struct mm67_problem *p,
                                    enum mm67_role role)
{
    return mm67_operand_from(mm67_operand_of(p, role), part->first[MM67_AXIS_BATCH],
                             mm67_rows_in(part->first, role), mm67_cols_in(part->first, role, p));
}

void *mm67_part_origin(const struct mm67_part *part, const struct mm67_problem *p,
                       enum mm67_role role)
{
    return share_of(part, p, role).data;
}

struct mm67_problem mm67_part_problem(const struct mm67_part *part, const struct mm67_problem *p)
{
    struct mm67_problem q = *p;
    q.batch = part->size[MM67_AXIS_BATCH];
    q.m = part->size[MM67_AXIS_M];
    q.n = part->size[MM67_AXIS_N];
    q.k = part->size[MM67_AXIS_K];
    q.user.first_batch += part->first[MM67_AXIS_BATCH];
    q.user.first_row += part->first[p->transposed ? MM67_AXIS_N : MM67_AXIS_M];
    q.user.first_col += part->first[p->transposed ? MM67_AXIS_M : MM67_AXIS_N];
    for (enum mm67_role role = 0; role < MM67_ROLES; role++)
        if (mm67_operand_of(p, role)->data)
            *mm67_operand_of(&q, role) = share_of(part, p, role);
    if (MM67_IS_PACKED(p->b.type))
        mm67_packed_move(&q, part->first[MM67_AXIS_BATCH], part->first[MM67_AXIS_K],
                         part->first[MM67_AXIS_N]);
    return q;
}

struct mm67_problem mm67_part_product(const struct mm67_part *part,
                                      const struct mm67_problem *settled, void *partials)
{
    struct mm67_problem product = *settled;
    if (partials) {
        product = mm67_partials_of(settled, partials);
        mm67_settle(&product);
    }
    if (part->at[MM67_AXIS_K] > 0)
        product.beta = 1;
    mm67_fold_batch(&product);
    return product;
}
