/* Loading a module on a context's GPU. */
#include "module/module.h"
#include "api/gpu.h"

mm67_status mm67_module_load(mm67_context *ctx, mm67_module **module, const char *path,
                             const mm67_module_options *options)
{
    MM67_REQUIRE(module);
    *module = NULL;
    MM67_REQUIRE(ctx);
    if (ctx->device == MM67_DEVICE_CPU)
        return mm67_logged(ctx,
                           mm67_fail(MM67_ERROR_NO_DEVICE,
                                     "a module needs a GPU, but ctx has the CPU: %s", ctx->reason));
    mm67_status status = mm67_check_fork();
    if (status == MM67_OK)
        status = mm67_module_open(ctx->device, module, path, options);
    if (status == MM67_OK)
        status = mm67_read_epilogue(ctx->gpu, *module);
    if (status != MM67_OK) {
        mm67_module_unload(*module);
        *module = NULL;
    }
    if (*module)
        mm67_log(ctx, MM67_LOG_INFO, "loaded %s: %s", (*module)->path, (*module)->reason);
    return mm67_logged(ctx, status);
}
