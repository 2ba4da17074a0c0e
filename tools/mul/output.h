/* A file that appears whole or not at all: it is written beside its path, then renamed over it, or
 * copied into an old file that a new one cannot stand in for. Pipes, devices and inherited
 * descriptors are written directly. One output may be open at a time. */
#ifndef MM67_TOOLS_MUL_OUTPUT_H
#define MM67_TOOLS_MUL_OUTPUT_H

#include <limits.h>

#include "array/array.h"

struct output {
    FILE *stream;
    bool staged; /* the stream is a new regular file, which can be mapped */
    char path[PATH_MAX];
    void *map;
    size_t map_size;
};

/* "-" is standard output. output_close() is needed whatever the result. */
bool output_open(struct output *output, const char *path, struct array_job *job);
/* Whether the disk under a staged output has `size` bytes free. */
bool output_has_room(const struct output *output, uint64_t size, struct array_job *job);
/* Reserves and maps the whole of a staged output, in place of writing to its stream. */
void *output_map(struct output *output, size_t size, struct array_job *job);
bool output_commit(struct output *output, struct array_job *job);
/* Discards what was not committed. */
void output_close(struct output *output);

#endif
