#ifndef MM67_API_CONTEXT_H
#define MM67_API_CONTEXT_H

#include "base/error.h"

struct mm67_gpu;

struct mm67_context {
    int device;
    struct mm67_gpu *gpu;          /* NULL on the CPU */
    struct mm67_plan_cache *plans; /* likewise */
    int log_level;
    mm67_log_fn *log;
    void *log_user;
    char reason[MM67_MESSAGE_SIZE];
};

void mm67_log(const mm67_context *ctx, int level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Logs the last error unless `status` is MM67_OK, and returns `status`. */
mm67_status mm67_logged(const mm67_context *ctx, mm67_status status);

#endif
