/* The kernel table. */
#ifndef MM67_PLAN_TABLE_H
#define MM67_PLAN_TABLE_H

#include "base/family.h"

/* NULL-terminated. */
extern const struct mm67_family *const mm67_families[];

/* Why the target cannot run the kernel, to follow "kernel NAME "; or NULL. */
const char *mm67_kernel_unfit(const struct mm67_kernel *kernel, const struct mm67_target *target);

/* The index-th kernel that the target can run; NULL past the last. */
const struct mm67_kernel *mm67_kernel_at(const struct mm67_target *target, int index);

/* The kernel whose name is the first `length` bytes, if the target can run it. */
mm67_status mm67_kernel_find(const struct mm67_kernel **kernel, const struct mm67_target *target,
                             const char *name, size_t length);

#endif
