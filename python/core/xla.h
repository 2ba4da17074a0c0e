/* A product as a custom call of XLA, which runs it on its own stream and without Python. */
#ifndef MM67_PYTHON_XLA_H
#define MM67_PYTHON_XLA_H

#include "product.h"

/* The call's one attribute. Its arguments are the inputs that are present, in the order of enum
 * operand, and then any ends. */
struct xla_product {
    int host_device; /* CPU or HOST: who multiplies if XLA's device is the host */
    struct product product;
};

struct xla_call;
struct xla_error *xla_on_host(const struct xla_call *call);
struct xla_error *xla_on_gpu(const struct xla_call *call);

#endif
