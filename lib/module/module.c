/* A module's life, and its kernels. */
#include "module/module.h"
#include "base/error.h"
#include "base/sized.h"
#include "driver/diagnose.h"
#include "image/verdict.h"
#include "module/compile.h"

#include <inttypes.h>
#include <stdlib.h>

enum { KNOWN_FLAGS = MM67_MODULE_NO_CUBIN | MM67_MODULE_NO_CACHE | MM67_MODULE_LINE_INFO };
enum { MOST_REGISTERS = 255 };

static unsigned long long context_id(const mm67_module *module)
{
    unsigned long long id;
    return MM67_CU(module->driver, cuCtxGetId, module->context, &id) == 0 ? id : 0;
}

static bool was_reset(const mm67_module *module)
{
    return context_id(module) != module->context_id;
}

mm67_status mm67_module_check(const mm67_module *module)
{
    const struct mm67_driver *d;
    MM67_TRY(mm67_driver_open(&d));
    if (was_reset(module))
        return mm67_fail(
            MM67_ERROR_ARGUMENT,
            "GPU %d was reset after %s was loaded; unload the module and load it again",
            module->index, module->path);
    return MM67_OK;
}

/* Makes the module's GPU current on this thread until leave(). */
static mm67_status enter(const mm67_module *module)
{
    const struct mm67_driver *d = module->driver;
    MM67_TRY(mm67_module_check(module));
    return mm67_driver_check(d, MM67_CU(d, cuCtxPushCurrent, module->context), "selecting the GPU");
}

static void leave(const mm67_module *module)
{
    void *context;
    MM67_CU(module->driver, cuCtxPopCurrent, &context);
}

static mm67_status read_options(mm67_module_options *options, const mm67_module_options *given)
{
    MM67_TRY(mm67_read_sized("options", options, sizeof *options, given));
    if (options->flags & ~(uint32_t)KNOWN_FLAGS)
        return mm67_fail(MM67_ERROR_ARGUMENT, "options.flags is %#x; use only MM67_MODULE_* bits",
                         options->flags);
    if (options->max_registers < 0 || options->max_registers > MOST_REGISTERS)
        return mm67_fail(MM67_ERROR_ARGUMENT,
                         "options.max_registers is %d; use up to %d, or 0 for no limit",
                         options->max_registers, MOST_REGISTERS);
    return MM67_OK;
}

static mm67_status attach(mm67_module *module, int index)
{
    MM67_TRY(mm67_driver_open(&module->driver));
    const struct mm67_driver *d = module->driver;
    if (d->gpu_count == 0)
        return mm67_fail_no_gpu(0);

    struct mm67_asker a = mm67_ask_about(d, index);
    module->index = index;
    module->device = a.device;
    module->capability = mm67_ask_capability(&a);
    module->shared_bytes_limit =
        mm67_ask(&a, MM67_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    if (a.error == 0)
        a.error = MM67_CU(d, cuDevicePrimaryCtxRetain, &module->context, a.device);
    if (a.error == 0)
        module->context_id = context_id(module);
    return mm67_driver_check(d, a.error, "opening the GPU");
}

mm67_status mm67_module_open(int index, mm67_module **module, const char *path,
                             const mm67_module_options *options)
{
    mm67_module_options known;
    *module = NULL;
    MM67_REQUIRE(path);
    MM67_TRY(read_options(&known, options));

    mm67_module *made = calloc(1, sizeof *made);
    if (!made)
        return mm67_fail(MM67_ERROR_MEMORY, "no memory for a module");
    mm67_status status = attach(made, index);
    if (status == MM67_OK)
        status = enter(made);
    if (status == MM67_OK) {
        status = mm67_module_fill(made, path, &known);
        leave(made);
    }
    if (status == MM67_OK)
        *module = made;
    else
        mm67_module_unload(made);
    return status;
}

void mm67_module_unload(mm67_module *module)
{
    if (!module)
        return;
    /* After fork() the driver's objects belong to the parent, and a lock may be held for ever. */
    const struct mm67_driver *d;
    if (module->context && mm67_driver_open(&d) == MM67_OK) {
        if (module->handle && !was_reset(module) && enter(module) == MM67_OK) {
            MM67_CU(d, cuModuleUnload, module->handle);
            leave(module);
        }
        MM67_CU(d, cuDevicePrimaryCtxRelease, module->device);
        mm67_compilation_release(module->compilation);
    }
    free(module->epilogue);
    free(module->path);
    free(module);
}

mm67_status mm67_module_query(const mm67_module *module, mm67_module_info *info, size_t size)
{
    MM67_REQUIRE(module);
    MM67_REQUIRE(info);
    const mm67_module_info full = {module->path, module->reason, module->source,
                                   module->image.arch};
    mm67_copy_sized(info, size, &full, sizeof full);
    return MM67_OK;
}

static mm67_status check_lookup(const mm67_module *module, int result, const char *what,
                                const char *name)
{
    if (result == MM67_CUDA_NOT_FOUND)
        return mm67_fail(MM67_ERROR_ARGUMENT,
                         "%s has no %s named \"%s\"; C++ mangles a name unless it is extern \"C\"",
                         module->path, what, name);
    return mm67_driver_check(module->driver, result, "looking up a symbol");
}

/* Done once and for the most, since launches on other threads could not agree on a smaller limit.
 */
static int allow_all_shared_memory(const mm67_module *module, void *function)
{
    int fixed = 0;
    int result = MM67_CU(module->driver, cuFuncGetAttribute, &fixed,
                         MM67_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
    if (result != 0 || fixed >= module->shared_bytes_limit)
        return result;
    return MM67_CU(module->driver, cuFuncSetAttribute, function,
                   MM67_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                   module->shared_bytes_limit - fixed);
}

mm67_status mm67_module_function(const mm67_module *module, const char *name,
                                 mm67_function **function)
{
    MM67_REQUIRE(function);
    *function = NULL;
    MM67_REQUIRE(module);
    MM67_REQUIRE(name);
    MM67_TRY(enter(module));
    void *found = NULL;
    int result = MM67_CU(module->driver, cuModuleGetFunction, &found, module->handle, name);
    if (result == 0)
        result = allow_all_shared_memory(module, found);
    leave(module);
    MM67_TRY(check_lookup(module, result, "kernel", name));
    *function = found;
    return MM67_OK;
}

mm67_status mm67_module_global(const mm67_module *module, const char *name, void **address,
                               size_t *size)
{
    MM67_TRY(enter(module));
    int result = MM67_CU(module->driver, cuModuleGetGlobal, address, size, module->handle, name);
    leave(module);
    return check_lookup(module, result, "variable", name);
}

mm67_status mm67_module_launch(const mm67_module *module, mm67_function *function, void **arguments,
                               const mm67_launch_options *options)
{
    mm67_launch_options o;
    MM67_REQUIRE(module);
    MM67_REQUIRE(function);
    MM67_TRY(mm67_read_sized("options", &o, sizeof o, options));
    if (o.shared_bytes > (uint64_t)module->shared_bytes_limit)
        return mm67_fail(MM67_ERROR_ARGUMENT,
                         "options.shared_bytes is %" PRIu64 ", but this GPU gives a block %d",
                         o.shared_bytes, module->shared_bytes_limit);
    for (int i = 0; i < 3; i++) {
        o.grid[i] += o.grid[i] == 0;
        o.block[i] += o.block[i] == 0;
    }

    const bool green = mm67_driver_green_is_current(module->device);
    MM67_TRY(green ? mm67_module_check(module) : enter(module));
    int result = MM67_CU(module->driver, cuLaunchKernel, function, o.grid[0], o.grid[1], o.grid[2],
                         o.block[0], o.block[1], o.block[2], (unsigned)o.shared_bytes, o.stream,
                         arguments, NULL);
    if (!green)
        leave(module);
    if (result == MM67_CUDA_INVALID_VALUE)
        return mm67_fail(
            MM67_ERROR_ARGUMENT,
            "the driver refuses %u x %u x %u blocks of %u x %u x %u threads and %" PRIu64
            " shared bytes for this kernel%s; `mm67 info` has the limits",
            o.grid[0], o.grid[1], o.grid[2], o.block[0], o.block[1], o.block[2], o.shared_bytes,
            arguments ? "" : ", or arguments being NULL");
    return mm67_driver_check(module->driver, result, "launching the kernel");
}
