/* The split-K fixup, which adds up the partial sums and finishes C. */
#ifndef MM67_KERNELS_PASSES_REDUCE_H
#define MM67_KERNELS_PASSES_REDUCE_H

#include "base/problem.h"

enum { MM67_REDUCE_THREADS = 128, MM67_REDUCE_RUN = 4, MM67_REDUCE_IN_FLIGHT = 16 };

struct mm67_reduce_params {
    struct mm67_problem problem;
    struct mm67_operand
        sums; /* split s of product b is matrix b * splits + s; groups share b = 0 */
    int32_t splits;
    /* F32 sums are gated or need only alpha, and C's rows are aligned runs of MM67_REDUCE_RUN. */
    int32_t by_runs;
    int32_t only_alpha; /* there are no scales, bias or function of the user's */
    int32_t lanes_log2; /* that share the splits of a run */
};

#endif
