#ifndef MM67_BASE_HASH_H
#define MM67_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* A place in a table of 2^bits, by Fibonacci hashing. */
static inline unsigned mm67_hash(const int64_t *words, size_t count, int bits)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = (hash + (uint64_t)words[i]) * UINT64_C(0x9E3779B97F4A7C15);
    return (unsigned)(hash >> (64 - bits));
}

#endif
