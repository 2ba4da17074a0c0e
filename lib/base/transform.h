/* A problem's operands by role, and ways to make one problem from another. */
#ifndef MM67_BASE_TRANSFORM_H
#define MM67_BASE_TRANSFORM_H

#include "base/integers.h"
#include "base/problem.h"
#include "base/types.h"

/* A problem's operands, in the order of its fields. */
enum mm67_role {
    MM67_A,
    MM67_B,
    MM67_C,
    MM67_ROW_SCALE,
    MM67_COL_SCALE,
    MM67_BIAS,
    MM67_ADDEND,
    MM67_A_SCALE,
    MM67_B_SCALE,
    MM67_ROLES
};

static inline struct mm67_operand *mm67_operand_of(const struct mm67_problem *p,
                                                   enum mm67_role role)
{
    const struct mm67_operand *const operands[MM67_ROLES] = {
        &p->a,    &p->b,      &p->c,       &p->row_scale, &p->col_scale,
        &p->bias, &p->addend, &p->a_scale, &p->b_scale};
    return (struct mm67_operand *)operands[role];
}

/* C's own extents: groups share one matrix, and gating halves the columns. */
static inline int64_t mm67_c_batch(const struct mm67_problem *p)
{
    return p->group_ends ? 1 : p->batch;
}

static inline int64_t mm67_c_cols(const struct mm67_problem *p)
{
    return p->flags & MM67_FLAG_GATED ? p->n / 2 : p->n;
}

static inline int64_t mm67_c_elements(const struct mm67_problem *p)
{
    return mm67_c_batch(p) * p->m * mm67_c_cols(p);
}

/* The operand's name as the caller knows it: "a" may be p->b. */
const char *mm67_role_name(const struct mm67_problem *p, enum mm67_role role);

static inline bool mm67_has_pointers(const struct mm67_operand *x)
{
    return x->memory == MM67_MEMORY_POINTERS;
}

/* The operand from element (row, col) of one matrix of the batch on. */
static inline struct mm67_operand mm67_operand_from(const struct mm67_operand *x, int64_t batch,
                                                    int64_t row, int64_t col)
{
    const int64_t between = batch * x->batch_stride,
                  within = row * x->row_stride + col * x->col_stride;
    struct mm67_operand rest = *x;
    if (mm67_has_pointers(x)) {
        rest.data = (void **)x->data + between;
        rest.offset += within;
    } else {
        rest.data = (char *)x->data + (between + within) * mm67_bytes_of(x->type);
    }
    return rest;
}

static inline struct mm67_operand mm67_transposed_operand(struct mm67_operand x)
{
    const int64_t row_stride = x.col_stride;
    x.col_stride = x.row_stride;
    x.row_stride = row_stride;
    return x;
}

/* The address of that element. An array of pointers must be the host's to read. */
static inline void *mm67_element(const struct mm67_operand *x, int64_t batch, int64_t row,
                                 int64_t col)
{
    const struct mm67_operand rest = mm67_operand_from(x, batch, row, col);
    return mm67_has_pointers(x) ? *(char **)rest.data + rest.offset * mm67_bytes_of(x->type)
                                : rest.data;
}

/* Makes C row-major, by computing C' = B' A' if need be, unless the problem is one-sided. */
void mm67_orient(struct mm67_problem *p);

/* Restores all that struct mm67_problem promises about strides, after a change of extents or
 * strides. */
void mm67_settle(struct mm67_problem *p);

/* C' = B' A' for a kernel's own use, whatever C's order. The scales keep their places, and so the
 * order in which they multiply. Block scales follow their operands; nothing in the problem says
 * that its groups or gating now lie along the other axis. */
void mm67_swap_ab(struct mm67_problem *p);

/* Turns a batch into one tall product, if B is shared and the other rows are evenly spaced. */
void mm67_fold_batch(struct mm67_problem *p);

enum { MM67_WORKSPACE_ALIGN = 256 };

/* a * b * c * d bytes of scratch, rounded up to MM67_WORKSPACE_ALIGN. Broadcast operands can make
 * that overflow, so it stops at a size that no allocation will meet. */
static inline uint64_t mm67_scratch_bytes(int64_t a, int64_t b, int64_t c, int64_t d)
{
    const double bytes = (double)a * (double)b * (double)c * (double)d;
    return bytes < 0x1p52 ? (uint64_t)mm67_round_up((int64_t)bytes, MM67_WORKSPACE_ALIGN)
                          : UINT64_C(1) << 52;
}

enum { MM67_PARTIALS_RUN = 4 };

/* The problem of leaving the accumulators in scratch, for the reduce pass to finish: alpha 1, no
 * epilogue or gating, and a C of their type whose rows are whole runs. Where k is split, split s of
 * product b starts (b * splits + s) * m rows into that C. Groups share their rows: b counts as 0.
 */
struct mm67_problem mm67_partials_of(const struct mm67_problem *p, void *partials);
uint64_t mm67_partials_bytes(const struct mm67_problem *p, int64_t splits);

/* A part of C, in the problem's orientation but with C's own columns and batch. */
struct mm67_block {
    int64_t first_batch, first_row, first_col;
    int64_t batch, rows, cols;
};

/* Tells the caller's progress callback, if any, that `block` is final. *done counts the elements
 * reported so far. */
void mm67_report_progress(const struct mm67_problem *p, const mm67_options *options,
                          struct mm67_block block, int64_t *done);

#endif
