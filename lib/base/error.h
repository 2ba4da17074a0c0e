#ifndef MM67_BASE_ERROR_H
#define MM67_BASE_ERROR_H

#include <mm67.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MM67_MESSAGE_SIZE = 2048 };

/* Records the text for mm67_last_error() and returns `status`. An argument may be
 * mm67_last_error(). */
mm67_status mm67_fail(mm67_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3), cold));

/* Returns from the calling function if `call` fails. */
#define MM67_TRY(call)                                                                             \
    do {                                                                                           \
        const mm67_status try_status = (call);                                                     \
        if (try_status != MM67_OK)                                                                 \
            return try_status;                                                                     \
    } while (0)

/* Returns from the calling function if the pointer argument is NULL. */
#define MM67_REQUIRE(pointer)                                                                      \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return mm67_fail(MM67_ERROR_ARGUMENT, "%s is NULL", #pointer);                         \
    } while (0)

#ifdef __cplusplus
}
#endif

#endif
