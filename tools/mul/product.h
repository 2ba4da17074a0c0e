/* From the arrays in the files to the arguments of mm67_gemm(): shapes and types. */
#ifndef MM67_TOOLS_MUL_PRODUCT_H
#define MM67_TOOLS_MUL_PRODUCT_H

#include "input.h"
#include "request.h"

struct mul_product {
    const struct mul_request *request;
    struct array_job job;
    struct input inputs[MUL_OPERANDS];
    mm67_type input_type; /* what A and B are rounded to */
    mm67_type type;       /* what they are multiplied in: the same, or F64 for an F64 result */
    struct array result;  /* the caller gives it its elements; if `integers`, they must be exact */
    void *device_ends;
};

/* These print their failure and return an exit code. */

/* Reads the files, checks their shapes, and settles the types and the result's shape.
 * mul_product_close() is needed whatever the outcome. */
int mul_product_open(struct mul_product *product, const struct mul_request *request);
/* Rounds the inputs to their types, and copies the addend to `result`, the result's elements. */
int mul_product_convert(struct mul_product *product, void *result);
void mul_product_close(struct mul_product *product);

/* An input as the product uses it: transposed if asked, and a vector turned the right way. */
mm67_matrix mul_operand_view(const struct mul_product *product, enum mul_operand operand);
mm67_matrix mul_result_view(const struct mul_product *product);
/* Whether the result depends on this operand: it is there, and alpha or beta does not cancel it. */
bool mul_product_reads(const struct mul_product *product, enum mul_operand operand);

/* The arguments of mm67_gemm(). `options` points into `views`, so it must not be copied. */
struct mul_call {
    mm67_matrix views[MUL_OPERANDS], c;
    mm67_options options;
};
void mul_product_call(const struct mul_product *product, struct mul_call *call);

#endif
