#ifndef MM67_BASE_HASH_H
#define MM67_BASE_HASH_H

#include <stdint.h>
#include <string.h>

/* Of whole 8-byte words, by multiplying with the golden ratio. */
static inline uint32_t mm67_hash(const void *data, size_t bytes)
{
    uint64_t hash = 0, word;
    for (size_t at = 0; at < bytes; at += sizeof word) {
        memcpy(&word, (const char *)data + at, sizeof word);
        hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
        hash ^= hash >> 32;
    }
    return (uint32_t)(hash * UINT64_C(0x9E3779B97F4A7C15) >> 32);
}

#endif
