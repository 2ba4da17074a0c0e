#include "base/sized.h"

#include "base/error.h"

#include <inttypes.h>

/* A larger size is an uninitialised struct, whose tail would be unsafe to read. */
enum { LARGEST_SIZE = 4096 };

mm67_status mm67_read_sized(const char *name, void *to, size_t known, const void *given)
{
    if (!given) {
        memset(to, 0, known);
        return MM67_OK;
    }
    uint64_t size;
    memcpy(&size, given, sizeof size);
    if (size < sizeof size || size > LARGEST_SIZE)
        return mm67_fail(MM67_ERROR_ARGUMENT,
                         "%s.size is %" PRIu64 "; set it to the struct's size, as its _INIT macro "
                         "does",
                         name, size);
    for (size_t i = known; i < size; i++)
        if (((const unsigned char *)given)[i] != 0)
            return mm67_fail(MM67_ERROR_ARGUMENT,
                             "%s has a non-zero byte at offset %zu, past the %zu bytes that "
                             "libmm67 %s knows; that field needs a newer release",
                             name, i, known, mm67_version());
    mm67_copy_sized(to, known, given, size);
    return MM67_OK;
}
