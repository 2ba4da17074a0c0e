#include "gpu/chunk.h"

#include "core/stream_copy.h"

#include <string.h>

struct mm67_cut mm67_box_cut(const struct mm67_box *box, int64_t bytes)
{
    const int64_t unit[3] = {box->extent[1] * box->pitch, box->pitch, 1};
    struct mm67_cut cut = {.chunks = 1};
    for (int i = 0; i < 3; i++) {
        const int64_t fitting = mm67_min(bytes / box->element_size / unit[i], box->extent[i]);
        cut.extent[i] = fitting ? fitting : 1;
        cut.count[i] = mm67_ceil_div(box->extent[i], cut.extent[i]);
        cut.chunks *= cut.count[i];
    }
    return cut;
}

struct mm67_chunk mm67_box_chunk(const struct mm67_box *box, const struct mm67_cut *cut,
                                 int64_t index)
{
    struct mm67_chunk chunk = {.box = *box};
    for (int i = 2; i >= 0; index /= cut->count[i], i--) {
        chunk.first[i] = index % cut->count[i] * cut->extent[i];
        chunk.box.extent[i] = mm67_min(cut->extent[i], box->extent[i] - chunk.first[i]);
        chunk.box.host += chunk.first[i] * box->stride[i] * box->element_size;
    }
    const int64_t line = chunk.first[0] * box->extent[1] + chunk.first[1];
    chunk.offset = (line * box->pitch + chunk.first[2]) * box->element_size;
    chunk.bytes = mm67_box_bytes(&chunk.box);
    return chunk;
}

int64_t mm67_box_bytes(const struct mm67_box *box)
{
    return ((box->extent[0] * box->extent[1] - 1) * box->pitch + box->extent[2]) *
           box->element_size;
}

struct mm67_box mm67_box_join(struct mm67_box box)
{
    if (box.extent[2] == 1)
        box.stride[2] = 1;
    if (box.extent[1] == 1)
        box.stride[1] = box.stride[0];
    if (box.stride[0] == box.extent[1] * box.stride[1]) {
        box.extent[1] *= box.extent[0];
        box.extent[0] = 1;
    }
    if (box.extent[0] == 1 && box.extent[2] == box.pitch &&
        box.stride[1] == box.extent[2] * box.stride[2]) {
        box.pitch = box.extent[2] *= box.extent[1];
        box.extent[1] = 1;
    }
    return box;
}

/* Strides are in bytes. */
static inline void copy_strided(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                                int64_t count, size_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, size);
}

/* Strides are in elements. A constant size lets the compiler drop the inner memcpy. */
static void copy_line(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                      int64_t count, int64_t size)
{
    if (size == 8)
        copy_strided(to, to_stride * 8, from, from_stride * 8, count, 8);
    else if (size == 4)
        copy_strided(to, to_stride * 4, from, from_stride * 4, count, 4);
    else if (size == 2)
        copy_strided(to, to_stride * 2, from, from_stride * 2, count, 2);
    else
        copy_strided(to, to_stride, from, from_stride, count, 1);
}

/* Through the cache, from which the bus takes it without a pass through memory. */
static void fill_buffer(const struct mm67_box *box, const char *host, char *buffer)
{
    const int64_t size = box->element_size, count = box->extent[2];
    for (int64_t line = 0; line < box->extent[1]; line++) {
        char *to = buffer + line * box->pitch * size;
        const char *from = host + line * box->stride[1] * size;
        if (box->stride[2] == 1)
            memcpy(to, from, (size_t)(count * size));
        else
            copy_line(to, 1, from, box->stride[2], count, size);
    }
}

/* Past the cache, which would first read what is about to be overwritten. */
static void empty_buffer(const struct mm67_box *box, char *host, const char *buffer)
{
    const int64_t size = box->element_size, lines = box->extent[1], count = box->extent[2];
    const int64_t host_pitch = box->stride[1] * size, pitch = box->pitch * size;
    const size_t bytes = (size_t)(count * size);
    const bool dense = box->stride[2] == 1;
    int64_t line = 0;
    /* Whole lines side by side are quicker than the parts of one, which share pages. */
    for (; dense && line + MM67_STREAM_RUNS <= lines; line += MM67_STREAM_RUNS)
        mm67_stream_runs(host + line * host_pitch, host_pitch, buffer + line * pitch, pitch, bytes);
    for (; line < lines; line++)
        if (dense)
            mm67_stream_copy(host + line * host_pitch, buffer + line * pitch, bytes);
        else
            copy_line(host + line * host_pitch, box->stride[2], buffer + line * pitch, 1, count,
                      size);
}

void mm67_box_copy(const struct mm67_box *box, char *buffer, enum mm67_direction direction)
{
    const struct mm67_box joined = mm67_box_join(*box);
    for (int64_t matrix = 0; matrix < joined.extent[0]; matrix++) {
        char *host = joined.host + matrix * joined.stride[0] * joined.element_size;
        char *staged = buffer + matrix * joined.extent[1] * joined.pitch * joined.element_size;
        if (direction == MM67_UPLOAD)
            fill_buffer(&joined, host, staged);
        else
            empty_buffer(&joined, host, staged);
    }
    mm67_stream_fence();
}
