/* The device code in one file of any kind. */
#ifndef MM67_TOOLS_IMAGE_BINARY_H
#define MM67_TOOLS_IMAGE_BINARY_H

#include <stdbool.h>

#include "cli.h"

struct binary_member {
    uint64_t offset;
    char *name;
};

/* Starts as zeros. Each function that returns false has set `error`. */
struct binary {
    const char *format; /* "executable", "cubin" and so on */
    mm67_image *images;
    size_t count;
    struct binary_member *members; /* of an archive, by offset */
    size_t member_count;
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

/* ---- For host.c, which reads the host's own formats ---- */

bool binary_read_host(struct binary *binary, unsigned char *bytes, size_t size);
/* mm67_image_scan() into the binary. */
mm67_status binary_scan(struct binary *binary, const void *bytes, size_t size, uint64_t origin);
bool binary_add_member(struct binary *binary, uint64_t offset, const char *name);
bool binary_fail(struct binary *binary, const char *format, ...) CLI_PRINTF(2, 3);

#endif
