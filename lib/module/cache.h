/* Compiled PTX on disk. Nothing here can fail a load: trouble is returned as words for its reason.
 *
 * There are no locks. An entry appears by rename(), so a reader sees a whole one or none, and the
 * checksum covers what a crash of the machine may leave. */
#ifndef MM67_MODULE_CACHE_H
#define MM67_MODULE_CACHE_H

#include "module/file.h"
#include "module/key.h"

enum { MM67_CACHE_BYTES = 256 << 20 };

struct mm67_cache {
    int directory; /* -1 if there is none to trust */
    uint64_t limit;
    char trouble[384]; /* why the last call gave false */
};

/* Finds, and if need be makes, the user's cache directory. Close it whatever the result. */
bool mm67_cache_open(struct mm67_cache *cache);
void mm67_cache_close(struct mm67_cache *cache);

/* The cubin is at *cubin, inside entry->bytes, which the caller frees. */
bool mm67_cache_find(struct mm67_cache *cache, const struct mm67_key *key, struct mm67_file *entry,
                     const void **cubin);
/* Also drops the entries that have gone unused longest, to stay within the limit. */
bool mm67_cache_store(struct mm67_cache *cache, const struct mm67_key *key, const void *cubin,
                      size_t size);

#endif
