/* The types that a product is computed and stored in, and where it may round integers. */
#ifndef MM67_TOOLS_MUL_TYPES_H
#define MM67_TOOLS_MUL_TYPES_H

#include "product.h"

/* Settles the types of an opened product. Prints its failure and returns an exit code. */
int mul_choose_types(struct mul_product *product);
/* The type of alpha, beta, the scales and the bias. */
mm67_type mul_epilogue_type(const struct mul_product *product);
/* Whether to refuse an integer of this operand that its conversion would round. */
bool mul_keeps_integers(const struct mul_product *product, enum mul_operand operand);
/* What would let the value of this operand through that its conversion refused, `job.misfit`. */
const char *mul_misfit_remedy(const struct mul_product *product, enum mul_operand operand);

#endif
