/* The part of the ABI of XLA's foreign function interface, as of 0.1, that is used here. Its header
 * comes only inside jaxlib, and one build of the package serves programs with and without that.
 * XLA refuses a handler whose version it no longer speaks. */
#ifndef MM67_PYTHON_XLA_FFI_H
#define MM67_PYTHON_XLA_FFI_H

#include <stddef.h>
#include <stdint.h>

enum { XLA_MAJOR = 0, XLA_MINOR = 1 };
enum { XLA_METADATA_EXTENSION = 1 };
enum { XLA_INVALID_ARGUMENT = 3, XLA_RESOURCE_EXHAUSTED = 8, XLA_INTERNAL = 13 };

/* Nearly every struct starts with this. */
struct xla_head {
    size_t size;
    struct xla_metadata_extension *extension; /* or one of another type */
};

struct xla_version {
    struct xla_head head;
    int major, minor;
};

struct xla_metadata_extension {
    size_t size;
    int type;
    void *next;
    struct {
        size_t size;
        struct xla_version version;
        uint32_t traits;
    } * metadata;
};

struct xla_error;

struct xla_error_request {
    struct xla_head head;
    const char *message;
    int code;
};

struct xla_stream_request {
    struct xla_head head;
    void *context, *stream;
};

struct xla_device_request {
    struct xla_head head;
    void *context;
    int32_t device;
};

struct xla_api {
    struct xla_head head;
    struct xla_version version;
    const void *internal;
    struct xla_error *(*create_error)(struct xla_error_request *);
    void (*unused[3])(void);
    struct xla_error *(*get_stream)(struct xla_stream_request *);
    void (*unused_too[12])(void);
    struct xla_error *(*get_device)(struct xla_device_request *);
};

struct xla_buffer {
    struct xla_head head;
    int type;
    void *data;
};

struct xla_buffers {
    struct xla_head head;
    int64_t count;
    const int *kinds;
    const struct xla_buffer *const *items;
};

struct xla_string {
    const char *bytes;
    size_t size;
};

struct xla_call {
    struct xla_head head;
    const struct xla_api *api;
    void *context;
    int stage;
    struct xla_buffers arguments, results;
    struct {
        struct xla_head head;
        int64_t count;
        const int *kinds;
        const struct xla_string *const *names, *const *strings; /* ours are all strings */
    } attributes;
};

#endif
