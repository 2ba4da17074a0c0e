/* Public structs that grow between releases, and so travel with the caller's idea of their size. */
#ifndef MM67_BASE_SIZED_H
#define MM67_BASE_SIZED_H

#include <mm67.h>
#include <string.h>

/* Fills `size` bytes at `to` from a struct of `known` bytes, with zeros for fields that it lacks.
 */
static inline void mm67_copy_sized(void *to, size_t size, const void *from, size_t known)
{
    memcpy(to, from, size < known ? size : known);
    if (size > known)
        memset((char *)to + known, 0, size - known);
}

/* Reads a struct that starts with its own uint64_t size into one of `known` bytes. NULL reads as
 * zeros; a non-zero byte beyond the known ones is refused. `name` is the argument's. */
mm67_status mm67_read_sized(const char *name, void *to, size_t known, const void *given);

#endif
