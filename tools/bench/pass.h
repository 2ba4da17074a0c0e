/* An epilogue as a second pass over C, which is what a user of cuBLAS has to write. */
#ifndef MM67_BENCH_PASS_H
#define MM67_BENCH_PASS_H

#include <stdbool.h>

#include "mm67.h"

#ifdef __cplusplus
extern "C" {
#endif

/* All are dense, of C's type and aligned to 16 bytes. A vector whose data is NULL is left out.
 * `sums` is C itself, or twice as wide to gate it. */
struct bench_pass {
    mm67_matrix c, sums, row_scale, col_scale, bias;
    int32_t activation;
};

#if MM67_HAVE_CUDA
bool bench_pass_launch(const struct bench_pass *pass, void *stream);
#else
static inline bool bench_pass_launch(const struct bench_pass *pass, void *stream)
{
    (void)pass;
    (void)stream;
    return false;
}
#endif

#ifdef __cplusplus
}
#endif

#endif
