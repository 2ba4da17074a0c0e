/* The operands of a model's layer in `mm67 mul`: block scales and the ends of groups. */
#ifndef MM67_TOOLS_MUL_LAYER_H
#define MM67_TOOLS_MUL_LAYER_H

#include "product.h"

enum { MUL_SCALE_BLOCK = 128 };

/* Checks them, and gating, against A, B and the types. Prints a failure, and returns an exit code.
 */
int mul_check_layer(const struct mul_product *product);

/* Once the inputs are converted. Group -1 ends at 0. */
int64_t mul_group_end(const struct mul_product *product, int64_t group);
int64_t mul_group_of(const struct mul_product *product, int64_t row);
/* Copies any ends to the device, for mul_product_call(). The caller frees product->device_ends. */
mm67_status mul_send_ends(struct mul_product *product, mm67_context *ctx);

#endif
