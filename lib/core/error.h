#ifndef MM67_CORE_ERROR_H
#define MM67_CORE_ERROR_H

#include <mm67.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Records the text for mm67_last_error() and returns `status`. */
mm67_status mm67_fail(mm67_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3), cold));

#ifdef __cplusplus
}
#endif

#endif
