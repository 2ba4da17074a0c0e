#include "plan/table.h"

#include "base/error.h"
#include "kernels/packed/packed.h"
#include "kernels/sm90/packed/policy.h"

#include <string.h>

extern const struct mm67_family mm67_sm90_family, mm67_sm90_grouped_family, mm67_multistage_family,
    mm67_small_batched_family, mm67_ladder_family, mm67_general_family;

/* Under MM67_FLAG_BATCH_INVARIANT the first that takes a problem serves it. The last takes all. */
const struct mm67_family *const mm67_families[] = {
    &mm67_sm90_family,       &mm67_sm90_grouped_family,
    &mm67_multistage_family, &mm67_small_batched_family,
    &mm67_ladder_family,     &mm67_sm90_packed_family,
    &mm67_packed_family,     &mm67_packed_general_family,
    &mm67_general_family,    NULL,
};

const char *mm67_kernel_unfit(const struct mm67_kernel *kernel, const struct mm67_target *target)
{
    if (kernel->needs_sm90a && !target->sm90a)
        return "needs a GPU of capability 9.0 and a build for 90";
    if (kernel->min_arch > target->capability)
        return "needs a newer GPU";
    if (kernel->min_arch > target->code_arch)
        return "needs code for a newer architecture; add this GPU to --with-cuda-arch";
    return kernel->family->unfit ? kernel->family->unfit(kernel, target) : NULL;
}

const struct mm67_kernel *mm67_kernel_at(const struct mm67_target *target, int index)
{
    for (const struct mm67_family *const *f = mm67_families; *f; f++)
        for (int i = 0; i < (*f)->count; i++)
            if (!mm67_kernel_unfit(&(*f)->kernels[i], target) && index-- == 0)
                return &(*f)->kernels[i];
    return NULL;
}

mm67_status mm67_kernel_find(const struct mm67_kernel **kernel, const struct mm67_target *target,
                             const char *name, size_t length)
{
    for (const struct mm67_family *const *f = mm67_families; *f; f++)
        for (*kernel = (*f)->kernels; *kernel < (*f)->kernels + (*f)->count; ++*kernel) {
            if (strncmp((*kernel)->name, name, length) != 0 || (*kernel)->name[length])
                continue;
            const char *reason = mm67_kernel_unfit(*kernel, target);
            return reason
                       ? mm67_fail(MM67_ERROR_UNSUPPORTED, "kernel %s %s", (*kernel)->name, reason)
                       : MM67_OK;
        }
    return mm67_fail(MM67_ERROR_UNSUPPORTED,
                     "no GPU kernel is named \"%.*s\"; mm67_kernel_name() lists them", (int)length,
                     name);
}
