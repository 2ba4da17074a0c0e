/* Making a struct mm67_problem, and making one from another. */
#ifndef MM67_API_NORMALISE_H
#define MM67_API_NORMALISE_H

#include "api/validate.h"
#include "base/problem.h"

/* A problem's operands, in the order of its fields. */
enum mm67_role { MM67_A, MM67_B, MM67_C, MM67_ROW_SCALE, MM67_COL_SCALE, MM67_BIAS, MM67_ROLES };

static inline struct mm67_operand *mm67_operand_of(const struct mm67_problem *p,
                                                   enum mm67_role role)
{
    const struct mm67_operand *const operands[MM67_ROLES] = {
        &p->a, &p->b, &p->c, &p->row_scale, &p->col_scale, &p->bias};
    return (struct mm67_operand *)operands[role];
}

/* The operand's name as the caller knows it: "a" may be p->b. */
const char *mm67_role_name(const struct mm67_problem *p, enum mm67_role role);

/* The address of element (row, col) of one matrix of the batch. */
static inline void *mm67_element(const struct mm67_operand *x, int64_t batch, int64_t row,
                                 int64_t col)
{
    const int64_t offset = batch * x->batch_stride + row * x->row_stride + col * x->col_stride;
    return (char *)x->data + offset * (int64_t)mm67_type_size(x->type);
}

/* The problem of a valid call that is not empty. Each operand's `memory` is still what the caller
 * said, and the data of one that is not read is NULL. */
void mm67_normalise(struct mm67_problem *p, const struct mm67_arguments *call);

/* Restores what struct mm67_problem promises about strides, after a change of extents or strides.
 */
void mm67_settle(struct mm67_problem *p);

/* Turns it into C' = B' A'. The other functions here take that back. */
void mm67_transpose(struct mm67_problem *p);

/* The same for a kernel's own use. The scales keep their places, and so the order in which they
 * multiply. */
void mm67_exchange(struct mm67_problem *p);

/* Turns a batch into one tall product, if B is shared and the other rows are evenly spaced. */
void mm67_fold_batch(struct mm67_problem *p);

/* A part of C, in the problem's orientation. */
struct mm67_block {
    int64_t first_batch, first_row, first_col;
    int64_t batch, rows, cols;
};

/* Tells the caller's progress callback, if any, that `block` is final. *done counts the elements
 * reported so far. */
void mm67_report_progress(const struct mm67_problem *p, const mm67_options *options,
                          struct mm67_block block, int64_t *done);

#endif
