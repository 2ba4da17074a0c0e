/* The least bytes that pass for a cubin or a fatbin, so that tests need no toolkit. binaries.py
 * holds the same readers to nvcc's own output. */
#ifndef MM67_TESTS_IMAGE_FORGE_H
#define MM67_TESTS_IMAGE_FORGE_H

#include <stddef.h>
#include <stdint.h>

struct forged {
    unsigned char bytes[2048];
    size_t size;
};

/* Writes a little-endian integer, lengthening the file if need be. */
void forge_put(struct forged *file, size_t at, int width, uint64_t value);

/* As the toolkit, such as 129, lays it out for that architecture. */
struct forged forge_cubin(int arch, char suffix, int toolkit);
enum { FORGED_CODE_SIZE_AT = 64 + 32 }; /* where the size of its one section of code lies */

struct forged_entry {
    int kind, major, minor, arch;
    uint64_t flags;
};

/* Appends a container. Entries that are not compressed hold a real cubin. */
void forge_fatbin(struct forged *file, const struct forged_entry *entries, int count);

#endif
