/* The three file formats. Every reader takes untrusted bytes at any alignment. */
#ifndef MM67_IMAGE_FORMAT_H
#define MM67_IMAGE_FORMAT_H

#include <mm67.h>
#include <stdbool.h>

/* Bytes, and where they lie in their file. */
struct mm67_span {
    const unsigned char *bytes;
    uint64_t size, origin;
};

static inline bool mm67_span_holds(struct mm67_span s, uint64_t at, uint64_t size)
{
    return at <= s.size && size <= s.size - at;
}

/* The caller has checked that `s` holds the part, as for the integer below. */
static inline struct mm67_span mm67_span_part(struct mm67_span s, uint64_t at, uint64_t size)
{
    return (struct mm67_span){s.bytes + at, size, s.origin + at};
}

/* A little-endian integer of `width` bytes. */
static inline uint64_t mm67_span_uint(struct mm67_span s, uint64_t at, int width)
{
    uint64_t value = 0;
    while (width-- > 0)
        value = value << 8 | s.bytes[at + (uint64_t)width];
    return value;
}

/* Fails with MM67_ERROR_FILE, naming the offset of byte `at` in the file. */
mm67_status mm67_span_corrupt(struct mm67_span s, uint64_t at, const char *what);

/* An image that fills the span. */
mm67_image mm67_bare_image(struct mm67_span s, int32_t kind);

bool mm67_is_fatbin(struct mm67_span s);
mm67_status mm67_fatbin_scan(struct mm67_span s, mm67_image_fn *visit, void *user);

bool mm67_is_cubin(struct mm67_span s);
/* Succeeds only if every table and section lies inside the span: the driver is given no size. */
mm67_status mm67_cubin_read(struct mm67_span s, mm67_image *image);
/* Adds to the image what the attributes of a .nv.compat section say. */
void mm67_cubin_read_compat(struct mm67_span s, mm67_image *image);

bool mm67_is_ptx(struct mm67_span s);
/* Reads .version and .target alone. The image leaves out a byte order mark and trailing NULs. */
mm67_status mm67_ptx_read(struct mm67_span s, mm67_image *image);
/* Fails if the text ends inside a statement. All other syntax is left to the compiler. */
mm67_status mm67_ptx_check_whole(struct mm67_span s);

#endif
