/* Public structs that grow between releases, and so travel with the caller's idea of their size. */
#ifndef MM67_CORE_SIZED_H
#define MM67_CORE_SIZED_H

#include <string.h>

/* Fills `size` bytes at `to` from a struct of `known` bytes, with zeros for fields that it lacks.
 */
static inline void mm67_copy_sized(void *to, size_t size, const void *from, size_t known)
{
    memcpy(to, from, size < known ? size : known);
    if (size > known)
        memset((char *)to + known, 0, size - known);
}

#endif
