/* What the entry points need of a GPU. Needs no CUDA header; a build without CUDA has absent.c
 * behind it. Every function leaves the caller's current device as it was. */
#ifndef MM67_DEVICE_GPU_H
#define MM67_DEVICE_GPU_H

#include "plan/kernel.h"

struct mm67_gpu; /* one context's device */

/* MM67_ERROR_FORKED in a child of the process that started the driver. */
mm67_status mm67_check_fork(void);

/* *count is 0 on failure. */
mm67_status mm67_gpu_count(int *count);
mm67_status mm67_gpu_describe(int device, mm67_device_info *info);

mm67_status mm67_gpu_open(struct mm67_gpu **gpu, int device);
void mm67_gpu_close(struct mm67_gpu *gpu);

const struct mm67_target *mm67_gpu_target(const struct mm67_gpu *gpu);
mm67_status mm67_gpu_warmup(struct mm67_gpu *gpu);
/* Fills in what the compiler decided. */
mm67_status mm67_gpu_describe_kernel(struct mm67_gpu *gpu, const struct mm67_kernel *kernel,
                                     mm67_kernel_info *info);

/* Sets module->epilogue if the module has a user's epilogue; refuses one of another release. */
mm67_status mm67_gpu_read_epilogue(struct mm67_gpu *gpu, mm67_module *module);

mm67_status mm67_gpu_alloc(struct mm67_gpu *gpu, void **data, size_t bytes);
mm67_status mm67_gpu_free(struct mm67_gpu *gpu, void *data);
mm67_status mm67_gpu_copy(struct mm67_gpu *gpu, void *to, const void *from, size_t bytes,
                          void *stream);
mm67_status mm67_gpu_wait(struct mm67_gpu *gpu, void *stream);

/* Finds where the operands lie, plans the product and, if `run`, carries it out. Changes *p. */
mm67_status mm67_gpu_gemm(struct mm67_gpu *gpu, struct mm67_problem *p, const mm67_options *options,
                          bool run, mm67_gemm_info *info);

/* Refuses an operand that the CPU cannot reach, as far as can be told without starting the driver.
 */
mm67_status mm67_gpu_check_host_only(const struct mm67_problem *p);

#endif
