/* Each thread's last failure. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[MM67_MESSAGE_SIZE];

const char *mm67_last_error(void)
{
    return last_error;
}

mm67_status mm67_fail(mm67_status status, const char *format, ...)
{
    char text[MM67_MESSAGE_SIZE]; /* apart, since an argument may be the last error itself */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(last_error, text, strlen(text) + 1);
    return status;
}
