/* The calls of libmm67 that make one matmul. Once made, it holds no Python object. */
#ifndef MM67_PYTHON_PRODUCT_H
#define MM67_PYTHON_PRODUCT_H

#include "broadcast.h"

struct product {
    double alpha, beta;
    mm67_options options; /* but for its matrices */
    bool ends_on_host;
    struct broadcast broadcast; /* an absent operand has type 0 */
};

/* For HOST it takes a GPU if there is one. */
mm67_status open_context(mm67_context **ctx, int device);

/* With `must_finish` it returns when the result is ready. */
mm67_status product_run(const struct product *p, mm67_context *ctx, bool must_finish);
/* Of the first call. It leaves *info alone if there is none. */
mm67_status product_query(const struct product *p, mm67_context *ctx, mm67_gemm_info *info);

#endif
