#ifndef MM67_API_VALIDATE_H
#define MM67_API_VALIDATE_H

#include <mm67.h>
#include <stdbool.h>

/* A call of mm67_gemm as the caller made it, but for the options, which have been read. */
struct mm67_arguments {
    double alpha, beta;
    const mm67_matrix *a, *b, *c;
    mm67_options options;
};

/* Refuses all that the contract forbids and that can be told without asking a device. */
mm67_status mm67_validate(const struct mm67_arguments *call);

/* The same for mm67_trmm and mm67_trsm, whose B is both call->b and call->c. */
mm67_status mm67_validate_triangular(const struct mm67_arguments *call);

/* The part of that which concerns structures and complex numbers, for views that agree. */
mm67_status mm67_check_structures(const struct mm67_arguments *call);

/* The parts that concern block scales, gating and groups, for A, B and C with valid fields. */
mm67_status mm67_check_block_scales(const struct mm67_arguments *call);
mm67_status mm67_check_gating(const struct mm67_arguments *call);
mm67_status mm67_check_groups(const struct mm67_arguments *call);
mm67_status mm67_check_group_batch(const char *name, const mm67_matrix *x,
                                   const struct mm67_arguments *call, bool per_group);

/* Whether a valid call has nothing to write. */
static inline bool mm67_is_empty(const struct mm67_arguments *call)
{
    return call->c->rows == 0 || call->c->cols == 0;
}

/* Where a valid call writes. */
static inline const mm67_matrix *mm67_result_of(const struct mm67_arguments *call)
{
    return call->options.output ? call->options.output : call->c;
}

/* C, if the call reads it and writes elsewhere; else NULL. */
const mm67_matrix *mm67_addend_of(const struct mm67_arguments *call);

/* Whether a valid call that is not empty reads A, B and the scales. */
static inline bool mm67_multiplies(const struct mm67_arguments *call)
{
    return (call->alpha != 0 || call->options.alpha_imag != 0) && call->a->cols > 0;
}

#endif
