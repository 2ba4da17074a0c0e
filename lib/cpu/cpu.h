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

/* The CPU is its own device, so the scalars that lie there can be read at once, and must be. */
void mm67_cpu_read_scalars(struct mm67_problem *p);

/* `kernel` is from mm67_cpu_choose, and the scratch has the bytes that the first asks for. */
uint64_t mm67_cpu_scratch(const struct mm67_problem *p, const char *kernel);
void mm67_cpu_gemm(const struct mm67_problem *p, const mm67_options *options, const char *kernel,
                   void *scratch);

/* The passes of kernels/passes/pack.h and substitute.h, and mm67_swap_rows. */
struct mm67_pack_step;
void mm67_cpu_pack(const struct mm67_pack_step *pack);
void mm67_cpu_substitute(const struct mm67_problem *p);
void mm67_cpu_swap_rows(const struct mm67_problem *p, const int64_t *pivots, int64_t count);

#endif
