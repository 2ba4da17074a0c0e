#ifndef MM67_MODULE_FILE_H
#define MM67_MODULE_FILE_H

#include <stddef.h>
#include <sys/stat.h>

/* A file's contents from malloc(), with a NUL after them. */
struct mm67_file {
    unsigned char *bytes;
    size_t size;
    struct stat status;
};

/* Reads a regular file of up to `limit` bytes; `directory` and `flags` are for openat(). Returns 0
 * or an errno. */
int mm67_file_read(struct mm67_file *file, int directory, const char *name, int flags,
                   size_t limit);

#endif
