/* The device code in one file of any kind. */
#ifndef MM67_TOOLS_IMAGE_BINARY_H
#define MM67_TOOLS_IMAGE_BINARY_H

#include <stdbool.h>

#include "cli.h"

struct binary_member {
    uint64_t offset;
    char *name;
};

/* What ld.so reads of an executable or a shared library. Each text may be NULL. */
struct binary_dynamic {
    char **needed;
    size_t needed_count;
    char *soname, *rpath, *runpath;
    bool no_default_path; /* -z nodefaultlib */
};

/* Starts as zeros. Each function that returns false has set `error`. */
struct binary {
    const char *format; /* "executable", "cubin" and so on */
    mm67_image *images;
    size_t count;
    struct binary_member *members; /* of an archive, by offset */
    size_t member_count;
    uint32_t machine; /* an ELF file's class and machine, which its libraries share; else 0 */
    struct binary_dynamic dynamic;
    bool lacks_device_link; /* it is linked for the host, but some of its -rdc code is not linked */
    /* After a read that succeeded: empty, or why there is device code that `images` lacks. */
    char error[512];
};

bool binary_read_file(struct binary *binary, const char *path);
/* libelf may write to the bytes. */
bool binary_read(struct binary *binary, unsigned char *bytes, size_t size);
/* What this build of libmm67 holds. */
bool binary_read_library(struct binary *binary);
void binary_free(struct binary *binary);

/* The archive member that holds the image, or NULL. */
const char *binary_member_of(const struct binary *binary, const mm67_image *image);

/* Makes room for one more element of an array that only this has allocated. NULL on failure. */
void *binary_grow(void *array, size_t count, size_t element);

/* ---- For the readers of the host's own formats ---- */

bool binary_read_host(struct binary *binary, unsigned char *bytes, size_t size);
/* mm67_image_scan() into the binary. Bytes of another kind set no error. */
mm67_status binary_scan(struct binary *binary, const void *bytes, size_t size, uint64_t origin);
bool binary_add_member(struct binary *binary, uint64_t offset, const char *name);
bool binary_fail(struct binary *binary, const char *format, ...) CLI_PRINTF(2, 3);

#endif
