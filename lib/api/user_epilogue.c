/* A module with a user's epilogue: whether it is one, whether it is this release's, and its
 * kernels.
 */
#include "api/gpu.h"
#include "base/user.h"
#include "device/entry.h"
#include "device/state.h"
#include "kernels/user/stamp.h"
#include "module/module.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

extern struct mm67_entry mm67_reduce_entry;

/* Says how to rebuild the file that was loaded, from the source that presumably lies beside it. */
static mm67_status refuse_release(const mm67_module *module, const struct mm67_stamp *stamp)
{
    const char *path = module->path, *end = strrchr(path, '.'), *last_slash = strrchr(path, '/');
    const bool is_cubin = module->source == MM67_SOURCE_CUBIN;
    const char *label = is_cubin ? strstr(last_slash ? last_slash : path, ".sm_") : NULL;
    return mm67_fail(MM67_ERROR_UNSUPPORTED,
                     "%s is an epilogue for another build of libmm67 (%u.%u.%u; this is %s); "
                     "rebuild it: nvcc $(pkg-config --cflags mm67) -arch=%s_%d%s -%s -o '%s' "
                     "'%.*s.cu'",
                     path, stamp->major, stamp->minor, stamp->patch, mm67_version(),
                     is_cubin ? "sm" : "compute", module->image.arch,
                     is_cubin && module->image.arch == 90 ? "a" : "", is_cubin ? "cubin" : "ptx",
                     path, (int)((label ? label : end) - path), path);
}

/* The driver compiles PTX as relocatable code, in which the Hopper kernels lose their registers. */
static mm67_status find_kernels(mm67_module *module, struct mm67_user_kernels *user)
{
    for (const struct mm67_entry *entry = mm67_entries_begin; entry != mm67_entries_end; entry++) {
        if (module->source != MM67_SOURCE_CUBIN && entry != &mm67_reduce_entry)
            continue;
        mm67_function *function;
        const mm67_status status = mm67_module_function(module, entry->symbol, &function);
        if (status == MM67_OK)
            user->kernels[user->count++] = (struct mm67_user_kernel){entry, function};
        else if (status != MM67_ERROR_ARGUMENT || entry == &mm67_reduce_entry)
            return status;
    }
    return MM67_OK;
}

mm67_status mm67_read_epilogue(struct mm67_gpu *gpu, mm67_module *module)
{
    static atomic_uint_fast64_t modules_read;
    struct mm67_stamp stamp;
    void *address;
    size_t size;
    if (mm67_module_global(module, "mm67_epilogue_stamp", &address, &size) != MM67_OK ||
        size != sizeof stamp)
        return MM67_OK;
    CUcontext saved;
    MM67_TRY(mm67_primary_enter(gpu->primary, &saved)); /* a green context may lack that stream */
    const mm67_status copied =
        mm67_gpu_copy(gpu, &stamp, address, sizeof stamp, cudaStreamPerThread);
    mm67_primary_leave(gpu->primary, saved);
    MM67_TRY(copied);
    const struct mm67_stamp ours = MM67_STAMP(stamp.types);
    if (memcmp(&stamp, &ours, sizeof stamp) != 0)
        return refuse_release(module, &stamp);

    const size_t most = (size_t)(mm67_entries_end - mm67_entries_begin);
    module->epilogue = malloc(sizeof *module->epilogue + most * sizeof *module->epilogue->kernels);
    if (!module->epilogue)
        return mm67_fail(MM67_ERROR_MEMORY, "no memory for a module");
    *module->epilogue = (struct mm67_user_kernels){.serial = ++modules_read, .types = stamp.types};
    return find_kernels(module, module->epilogue);
}
