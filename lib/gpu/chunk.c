#include "gpu/chunk.h"

#include "core/stream_copy.h"

#include <string.h>

/* The copy engine is slow on shorter lines. */
enum { LEAST_DIRECT_LINE_BYTES = 512 };
/* The bus takes a chunk of up to this size from the cache sooner than from memory. */
enum { MOST_CACHED_BYTES = 512 << 10 };

/* Chunks are whole matrices, whole lines or parts of a line, and so contiguous on the device. */
void mm67_transfer_cut(struct mm67_transfer *t, int64_t bytes)
{
    const struct mm67_box *box = &t->box;
    const int64_t unit[3] = {box->extent[1] * box->pitch, box->pitch, 1};
    t->chunks = 1;
    for (int i = 0; i < 3; i++) {
        const int64_t fitting = mm67_min(bytes / box->element_size / unit[i], box->extent[i]);
        t->chunk[i] = fitting ? fitting : 1;
        t->count[i] = mm67_ceil_div(box->extent[i], t->chunk[i]);
        t->chunks *= t->count[i];
    }
}

struct mm67_chunk mm67_chunk_of(const struct mm67_transfer *t, int64_t index)
{
    struct mm67_chunk chunk;
    for (int i = 2; i >= 0; index /= t->count[i], i--) {
        chunk.first[i] = index % t->count[i] * t->chunk[i];
        chunk.extent[i] = mm67_min(t->chunk[i], t->box.extent[i] - chunk.first[i]);
    }
    return chunk;
}

/* The chunk as a box of its own, with axes joined where neither side has a gap between them. */
static struct mm67_box box_of(const struct mm67_box *whole, struct mm67_chunk chunk)
{
    struct mm67_box box = *whole;
    for (int i = 0; i < 3; i++) {
        box.host += chunk.first[i] * box.stride[i] * box.element_size;
        box.extent[i] = chunk.extent[i];
    }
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
    if (to_stride == 1 && from_stride == 1)
        mm67_stream_copy(to, from, (size_t)(count * size));
    else if (size == 8)
        copy_strided(to, to_stride * 8, from, from_stride * 8, count, 8);
    else if (size == 4)
        copy_strided(to, to_stride * 4, from, from_stride * 4, count, 4);
    else if (size == 2)
        copy_strided(to, to_stride * 2, from, from_stride * 2, count, 2);
    else
        copy_strided(to, to_stride, from, from_stride, count, 1);
}

static void copy_matrix(const struct mm67_box *box, char *host, char *staged,
                        enum mm67_direction direction)
{
    const int64_t size = box->element_size, lines = box->extent[1];
    const int64_t host_pitch = box->stride[1] * size, pitch = box->pitch * size;
    const size_t bytes = (size_t)(box->extent[2] * size);
    const bool up = direction == MM67_UPLOAD, dense = box->stride[2] == 1;
    int64_t line = 0;
    if (up && dense && box->extent[0] * lines * pitch <= MOST_CACHED_BYTES)
        for (; line < lines; line++)
            memcpy(staged + line * pitch, host + line * host_pitch, bytes);
    /* Whole lines side by side are quicker than the parts of one, which share pages. */
    for (; dense && line + MM67_STREAM_RUNS <= lines; line += MM67_STREAM_RUNS)
        if (up)
            mm67_stream_runs(staged + line * pitch, pitch, host + line * host_pitch, host_pitch,
                             bytes);
        else
            mm67_stream_runs(host + line * host_pitch, host_pitch, staged + line * pitch, pitch,
                             bytes);
    for (; line < lines; line++)
        if (up)
            copy_line(staged + line * pitch, 1, host + line * host_pitch, box->stride[2],
                      box->extent[2], size);
        else
            copy_line(host + line * host_pitch, box->stride[2], staged + line * pitch, 1,
                      box->extent[2], size);
}

static void copy_box(const struct mm67_box *box, char *buffer, enum mm67_direction direction)
{
    const int64_t size = box->element_size;
    for (int64_t matrix = 0; matrix < box->extent[0]; matrix++)
        copy_matrix(box, box->host + matrix * box->stride[0] * size,
                    buffer + matrix * box->extent[1] * box->pitch * size, direction);
    mm67_stream_fence();
}

static cudaError_t send_staged(const struct mm67_lane *lane, const struct mm67_box *box,
                               char *device, enum mm67_direction direction)
{
    const int64_t elements = (box->extent[0] * box->extent[1] - 1) * box->pitch + box->extent[2];
    const size_t bytes = (size_t)(elements * box->element_size);
    if (direction == MM67_DOWNLOAD)
        return cudaMemcpyAsync(lane->buffer, device, bytes, cudaMemcpyDeviceToHost, lane->stream);
    copy_box(box, lane->buffer, direction);
    return cudaMemcpyAsync(device, lane->buffer, bytes, cudaMemcpyHostToDevice, lane->stream);
}

static bool is_pitched(const struct mm67_box *box)
{
    const int64_t size = box->element_size;
    if (box->extent[0] > 1 || box->stride[2] != 1)
        return false;
    return box->extent[1] == 1 ||
           (box->extent[2] * size >= LEAST_DIRECT_LINE_BYTES && box->stride[1] >= box->extent[2] &&
            box->stride[1] * size <= INT32_MAX);
}

bool mm67_box_suits_engine(const struct mm67_box *box)
{
    const struct mm67_chunk all = {{0}, {box->extent[0], box->extent[1], box->extent[2]}};
    const struct mm67_box joined = box_of(box, all);
    return is_pitched(&joined);
}

static cudaError_t send_direct(const struct mm67_lane *lane, const struct mm67_box *box,
                               char *device, enum mm67_direction direction)
{
    const size_t size = (size_t)box->element_size, lines = (size_t)box->extent[1];
    const size_t width = (size_t)box->extent[2] * size;
    const size_t host_pitch = lines > 1 ? (size_t)box->stride[1] * size : width;
    const size_t device_pitch = lines > 1 ? (size_t)box->pitch * size : width;
    if (direction == MM67_DOWNLOAD)
        return cudaMemcpy2DAsync(box->host, host_pitch, device, device_pitch, width, lines,
                                 cudaMemcpyDeviceToHost, lane->stream);
    return cudaMemcpy2DAsync(device, device_pitch, box->host, host_pitch, width, lines,
                             cudaMemcpyHostToDevice, lane->stream);
}

cudaError_t mm67_job_begin(const struct mm67_job *job)
{
    const struct mm67_transfer *t = job->transfer;
    const struct mm67_chunk chunk = mm67_chunk_of(t, job->index);
    const struct mm67_box box = box_of(&t->box, chunk);
    const int64_t line = chunk.first[0] * t->box.extent[1] + chunk.first[1];
    char *device = t->device + (line * t->box.pitch + chunk.first[2]) * box.element_size;
    return t->direct ? send_direct(job->lane, &box, device, t->direction)
                     : send_staged(job->lane, &box, device, t->direction);
}

cudaError_t mm67_job_finish(const struct mm67_job *job)
{
    const struct mm67_transfer *t = job->transfer;
    const cudaError_t error = cudaStreamSynchronize(job->lane->stream);
    if (error == cudaSuccess && t->direction == MM67_DOWNLOAD && !t->direct) {
        const struct mm67_box box = box_of(&t->box, mm67_chunk_of(t, job->index));
        copy_box(&box, job->lane->buffer, MM67_DOWNLOAD);
    }
    return error;
}
