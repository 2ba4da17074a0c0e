/* The shared libraries that a file links, found as ld.so would find them. Nothing is run. */
#ifndef MM67_TOOLS_IMAGE_LIBRARIES_H
#define MM67_TOOLS_IMAGE_LIBRARIES_H

#include "binary.h"

struct library {
    const char *name;            /* by which it is asked for */
    char *path;                  /* NULL if it was not found */
    const struct binary *binary; /* the same; it belongs to the cache */
    ptrdiff_t loader;            /* the library that first asks for it; -1 for the file itself */
};

/* Has each library read once, however many files link it. Starts as zeros, but for `excluded`. */
struct library_cache {
    const char *const *excluded; /* patterns of the names to leave out, ending in NULL */
    struct library_file *files;
    char *system; /* the bytes of ld.so.cache */
    size_t system_size;
};

/* Lists them in the order of loading. Fails, in binary->error, only for lack of memory; the caller
 * frees the array and the paths in either case. */
bool libraries_find(struct binary *binary, const char *path, struct library_cache *cache,
                    struct library **libraries, size_t *count);
void library_cache_free(struct library_cache *cache);

/* Why some or all of its device code cannot be seen, or NULL. */
const char *library_error(const struct library *library);
/* Whether its name matches one of the shell patterns, which end in NULL. */
bool library_matches(const char *name, const char *const *patterns);

#endif
