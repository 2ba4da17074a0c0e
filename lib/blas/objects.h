/* What the dynamic linker has loaded: the program, its libraries and its plug-ins. Each such object
 * is named here by an address within it. */
#ifndef MM67_BLAS_OBJECTS_H
#define MM67_BLAS_OBJECTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mm67_blas_object {
    const void *address; /* NULL if there is no such object, as for code made at run time */
    uintptr_t begin, end, base;
    int position; /* in the order of loading */
    bool defines_versions;
    char *file; /* "" for the program */
    char *root; /* the file whose loading brought it in: the program, or what dlopen was given */
    unsigned long long generation; /* when this was true */

    /* Its reference to the symbol that was asked about. */
    bool imports; /* it has one, and no definition */
    bool lazy;    /* bound by the first call, and not on loading */
    char *version;
};

/* `symbol` may be NULL. Without memory for the strings, the object is not found. */
struct mm67_blas_object mm67_blas_object_at(const void *address, const char *symbol);
void mm67_blas_object_free(struct mm67_blas_object *object);

/* Whether dlclose has not taken it away, nor dlopen put another in its place. */
bool mm67_blas_object_remains(const struct mm67_blas_object *object);

/* The first object from `*position` on that imports `symbol`, or NULL. Moves `*position` past it.
 */
const void *mm67_blas_next_importer(const char *symbol, int *position);

/* The name of a library that the object behind a dlopen handle links, or NULL past the last. */
const char *mm67_blas_needed(void *handle, int index);

/* Changes whenever an object is loaded or unloaded. */
unsigned long long mm67_blas_generation(void);

#endif
