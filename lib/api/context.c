/* Contexts: the choice of a device, and the log. */
#include "api/context.h"

#include "api/gpu.h"
#include "plan/cache.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define QUOTE(x) #x
#define VERSION_TEXT(major, minor, patch) QUOTE(major) "." QUOTE(minor) "." QUOTE(patch)

const char *mm67_version(void)
{
    return VERSION_TEXT(MM67_VERSION_MAJOR, MM67_VERSION_MINOR, MM67_VERSION_PATCH);
}

static mm67_status take(mm67_context *ctx, int device, const char *reason)
{
    if (device != MM67_DEVICE_CPU)
        MM67_TRY(mm67_gpu_open(&ctx->gpu, device));
    ctx->device = device;
    snprintf(ctx->reason, sizeof ctx->reason, "%s", reason);
    return MM67_OK;
}

static mm67_status take_first_usable(mm67_context *ctx)
{
    int count;
    mm67_status status = mm67_gpu_count(&count);
    for (int device = 0; device < count; device++) {
        status = take(ctx, device, "it is the first usable GPU");
        if (status == MM67_OK)
            return MM67_OK;
    }
    /* These are faults to report, where the others are facts about the machine. */
    if (status == MM67_ERROR_FORKED || status == MM67_ERROR_DEVICE)
        return status;
    return take(ctx, MM67_DEVICE_CPU, mm67_last_error());
}

static mm67_status take_from_environment(mm67_context *ctx, const char *value)
{
    const char *reason = "MM67_DEVICE in the environment names it";
    if (strcasecmp(value, "cpu") == 0)
        return take(ctx, MM67_DEVICE_CPU, reason);
    char *end;
    errno = 0;
    const long device = strtol(value, &end, 10);
    if (*end || errno || device < 0 || device > INT_MAX)
        return mm67_fail(MM67_ERROR_ARGUMENT,
                         "MM67_DEVICE is \"%s\"; set it to cpu or a GPU's index, or unset it",
                         value);
    const mm67_status status = take(ctx, (int)device, reason);
    if (status != MM67_OK)
        return mm67_fail(status, "MM67_DEVICE is %s, but %s", value, mm67_last_error());
    return MM67_OK;
}

static mm67_status choose_device(mm67_context *ctx, int device)
{
    if (device < MM67_DEVICE_CPU)
        return mm67_fail(MM67_ERROR_ARGUMENT,
                         "device is %d; use a GPU's index, MM67_DEVICE_AUTO or MM67_DEVICE_CPU",
                         device);
    if (device != MM67_DEVICE_AUTO)
        return take(ctx, device, "the caller asked for it");
    const char *value = getenv("MM67_DEVICE");
    return value && *value ? take_from_environment(ctx, value) : take_first_usable(ctx);
}

mm67_status mm67_context_create(mm67_context **ctx, int device)
{
    MM67_REQUIRE(ctx);
    *ctx = calloc(1, sizeof **ctx);
    if (!*ctx)
        return mm67_fail(MM67_ERROR_MEMORY, "no host memory for a context");
    mm67_status status = choose_device(*ctx, device);
    if (status == MM67_OK && (*ctx)->gpu && !((*ctx)->plans = mm67_plan_cache_create()))
        status = mm67_fail(MM67_ERROR_MEMORY, "no host memory for a context");
    if (status != MM67_OK) {
        mm67_context_destroy(*ctx);
        *ctx = NULL;
    }
    return status;
}

void mm67_context_destroy(mm67_context *ctx)
{
    if (ctx && ctx->gpu) {
        mm67_context_close_gpu(ctx);
        mm67_plan_cache_destroy(ctx->plans);
    }
    free(ctx);
}

int mm67_context_device(const mm67_context *ctx)
{
    return ctx ? ctx->device : MM67_DEVICE_CPU;
}

const char *mm67_context_reason(const mm67_context *ctx)
{
    return ctx ? ctx->reason : "ctx is NULL";
}

void mm67_context_set_log(mm67_context *ctx, int level, mm67_log_fn *log, void *user)
{
    if (!ctx)
        return;
    ctx->log_level = log ? level : 0;
    ctx->log = log;
    ctx->log_user = user;
}

void mm67_log(const mm67_context *ctx, int level, const char *format, ...)
{
    if (level > ctx->log_level)
        return;
    char message[MM67_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    ctx->log(ctx->log_user, level, message);
}

mm67_status mm67_logged(const mm67_context *ctx, mm67_status status)
{
    if (status != MM67_OK)
        mm67_log(ctx, MM67_LOG_ERROR, "%s", mm67_last_error());
    return status;
}
