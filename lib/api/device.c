/* The entry points for a device's facts, kernels and memory. */
#include "api/context.h"
#include "base/sized.h"
#include "cpu/cpu.h"
#include "device/gpu.h"
#include "plan/table.h"

#include <stdlib.h>
#include <string.h>

mm67_status mm67_device_count(int *count)
{
    MM67_REQUIRE(count);
    return mm67_gpu_count(count);
}

mm67_status mm67_device_query(int device, mm67_device_info *info, size_t size)
{
    MM67_REQUIRE(info);
    if (device < 0)
        return mm67_fail(MM67_ERROR_ARGUMENT, "device is %d; use a GPU's index", device);
    mm67_device_info facts = {.capability = 0};
    MM67_TRY(mm67_gpu_describe(device, &facts));
    mm67_copy_sized(info, size, &facts, sizeof facts);
    return MM67_OK;
}

/* ---- Kernels ---- */

mm67_status mm67_context_warmup(mm67_context *ctx)
{
    MM67_REQUIRE(ctx);
    if (ctx->gpu)
        return mm67_logged(ctx, mm67_gpu_warmup(ctx->gpu));
    mm67_cpu_warmup();
    return MM67_OK;
}

const char *mm67_kernel_name(const mm67_context *ctx, int index)
{
    if (!ctx || index < 0)
        return NULL;
    if (!ctx->gpu)
        return mm67_cpu_kernel_name(index);
    const struct mm67_kernel *kernel = mm67_kernel_at(mm67_gpu_target(ctx->gpu), index);
    return kernel ? kernel->name : NULL;
}

static mm67_status describe_kernel(mm67_context *ctx, const char *name, mm67_kernel_info *info)
{
    if (!ctx->gpu)
        return mm67_cpu_choose(&name, name);
    const struct mm67_kernel *kernel;
    MM67_TRY(mm67_kernel_find(&kernel, mm67_gpu_target(ctx->gpu), name, strcspn(name, ",")));
    info->tile_m = kernel->tile_m;
    info->tile_n = kernel->tile_n;
    info->tile_k = kernel->tile_k;
    return mm67_gpu_describe_kernel(ctx->gpu, kernel->entry, info);
}

mm67_status mm67_kernel_query(mm67_context *ctx, const char *name, mm67_kernel_info *info,
                              size_t size)
{
    MM67_REQUIRE(ctx);
    MM67_REQUIRE(name);
    MM67_REQUIRE(info);
    mm67_kernel_info facts = {0};
    MM67_TRY(mm67_logged(ctx, describe_kernel(ctx, name, &facts)));
    mm67_copy_sized(info, size, &facts, sizeof facts);
    return MM67_OK;
}

/* ---- Memory ---- */

enum { ALLOCATION_ALIGN = 256 };

mm67_status mm67_alloc(mm67_context *ctx, void **data, size_t bytes)
{
    MM67_REQUIRE(ctx);
    MM67_REQUIRE(data);
    *data = NULL;
    if (bytes == 0)
        return MM67_OK;
    if (ctx->gpu)
        return mm67_logged(ctx, mm67_gpu_alloc(ctx->gpu, data, bytes));
    if (posix_memalign(data, ALLOCATION_ALIGN, bytes) != 0)
        return mm67_logged(ctx,
                           mm67_fail(MM67_ERROR_MEMORY, "no host memory for %zu bytes", bytes));
    return MM67_OK;
}

mm67_status mm67_free(mm67_context *ctx, void *data)
{
    MM67_REQUIRE(ctx);
    if (ctx->gpu)
        return data ? mm67_logged(ctx, mm67_gpu_free(ctx->gpu, data)) : MM67_OK;
    free(data);
    return MM67_OK;
}

mm67_status mm67_copy(mm67_context *ctx, void *to, const void *from, size_t bytes, void *stream)
{
    MM67_REQUIRE(ctx);
    if (bytes == 0)
        return mm67_wait(ctx, stream);
    MM67_REQUIRE(to);
    MM67_REQUIRE(from);
    if (ctx->gpu)
        return mm67_logged(ctx, mm67_gpu_copy(ctx->gpu, to, from, bytes, stream));
    memmove(to, from, bytes);
    return MM67_OK;
}

mm67_status mm67_wait(mm67_context *ctx, void *stream)
{
    MM67_REQUIRE(ctx);
    return ctx->gpu ? mm67_logged(ctx, mm67_gpu_wait(ctx->gpu, stream)) : MM67_OK;
}
