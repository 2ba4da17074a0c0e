/* Checks of a computed result against its operands, element by element. They take a time in
 * proportion to the matrices' sizes, not to the product's. */
#ifndef MM67_TOOLS_MUL_ELEMENTS_H
#define MM67_TOOLS_MUL_ELEMENTS_H

#include "product.h"

/* Each sets a finding, and returns false if it has no memory to work in. */

/* The index in the result of an Inf or NaN whose operands are all finite, or -1. */
bool mul_find_overflow(const struct mul_product *product, int64_t *index);
/* Whether the result of a product of integers without an activation is the true one. */
bool mul_is_exact(const struct mul_product *product, bool *exact);

#endif
