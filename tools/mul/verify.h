/* Refuses a result that overflowed, or whose integers were rounded or wrapped. */
#ifndef MM67_TOOLS_MUL_VERIFY_H
#define MM67_TOOLS_MUL_VERIFY_H

#include "product.h"

/* For a computed result that is not empty. Prints its failure and returns an exit code. */
int mul_verify(const struct mul_product *product, mm67_context *ctx);

#endif
