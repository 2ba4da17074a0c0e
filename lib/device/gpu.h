/* What the entry points need of a GPU. Needs no CUDA header; a build without CUDA has
 * api/no_gpu.c behind it. Every function leaves the caller's current device as it was. */
#ifndef MM67_DEVICE_GPU_H
#define MM67_DEVICE_GPU_H

#include "base/entry.h"
#include "base/target.h"
#include "base/transform.h"

struct mm67_gpu; /* one context's device */

/* MM67_ERROR_FORKED in a child of the process that started the driver. */
mm67_status mm67_check_fork(void);

/* *count is 0 on failure. */
mm67_status mm67_gpu_count(int *count);
mm67_status mm67_gpu_describe(int device, mm67_device_info *info);

mm67_status mm67_gpu_open(struct mm67_gpu **gpu, int device);
/* `release` frees what other folders keep there. The GPU is current then, unless it was reset. */
void mm67_gpu_close(struct mm67_gpu *gpu, void (*release)(struct mm67_gpu *));

const struct mm67_target *mm67_gpu_target(const struct mm67_gpu *gpu);
mm67_status mm67_gpu_warmup(struct mm67_gpu *gpu);
/* Fills in what the compiler decided. */
mm67_status mm67_gpu_describe_kernel(struct mm67_gpu *gpu, const struct mm67_entry *entry,
                                     mm67_kernel_info *info);

mm67_status mm67_gpu_alloc(struct mm67_gpu *gpu, void **data, size_t bytes);
mm67_status mm67_gpu_free(struct mm67_gpu *gpu, void *data);
mm67_status mm67_gpu_copy(struct mm67_gpu *gpu, void *to, const void *from, size_t bytes,
                          void *stream);
mm67_status mm67_gpu_wait(struct mm67_gpu *gpu, void *stream);

/* Refuses an operand that the CPU cannot reach, as far as can be told without starting the driver.
 */
mm67_status mm67_gpu_check_host_only(const struct mm67_problem *p);

#endif
