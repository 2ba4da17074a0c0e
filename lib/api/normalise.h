#ifndef MM67_API_NORMALISE_H
#define MM67_API_NORMALISE_H

#include "api/validate.h"
#include "base/transform.h"

/* The problem of a valid call that is not empty. Each operand's `memory` is still what the caller
 * said, and the data of one that is not read is NULL. */
void mm67_normalise(struct mm67_problem *p, const struct mm67_arguments *call);

#endif
