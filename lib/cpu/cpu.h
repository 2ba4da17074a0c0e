/* Products without a GPU: the system's BLAS where there is one, else plain loops. */
#ifndef MM67_CPU_CPU_H
#define MM67_CPU_CPU_H

#include "base/problem.h"

/* Opens the BLAS now. */
void mm67_cpu_warmup(void);

/* "cpu_blas" if there is a BLAS, then "cpu_loops", then NULL. */
const char *mm67_cpu_kernel_name(int index);

/* Sets *kernel to the best kernel or, if `name` is not NULL, to that one. */
mm67_status mm67_cpu_choose(const char **kernel, const char *name);

/* `kernel` is from mm67_cpu_choose. */
mm67_status mm67_cpu_gemm(const struct mm67_problem *p, const mm67_options *options,
                          const char *kernel);

#endif
