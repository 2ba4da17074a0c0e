#ifndef MM67_API_NORMALISE_H
#define MM67_API_NORMALISE_H

#include "api/validate.h"
#include "base/structure.h"

/* The problem of a valid call that is not empty. Each operand's `memory` is still what the caller
 * said, and the data of one that is not read is NULL. */
void mm67_normalise(struct mm67_problem *p, const struct mm67_arguments *call);
void mm67_normalise_triangular(struct mm67_problem *p, const struct mm67_arguments *call,
                               enum mm67_operation operation);
/* A copy or, if `from` is NULL, swaps of rows. */
void mm67_normalise_move(struct mm67_problem *p, const mm67_matrix *to, const mm67_matrix *from);

/* Absent for NULL. */
struct mm67_operand mm67_operand_from_view(const mm67_matrix *x);

#endif
