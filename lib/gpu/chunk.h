/* A tile's way between host and device, one chunk at a time. transfer.h has the threads. */
#ifndef MM67_GPU_CHUNK_H
#define MM67_GPU_CHUNK_H

#include "gpu/runtime.h"
#include "plan/tiling.h"

struct mm67_lane {
    cudaStream_t stream;
    void *buffer;
    struct mm67_lane *next;
};

enum mm67_direction { MM67_UPLOAD, MM67_DOWNLOAD };

struct mm67_transfer {
    struct mm67_box box;
    char *device;
    enum mm67_direction direction;
    bool direct; /* the host memory is pinned, and need not pass through a lane's buffer */

    /* The rest is the crew's. */
    int64_t chunk[3], count[3]; /* a chunk's extents; chunks along each */
    int64_t chunks, taken;
    _Atomic int64_t unfinished;
    struct mm67_transfer *next;
};

/* A chunk that a copier has taken. */
struct mm67_job {
    struct mm67_transfer *transfer; /* NULL for none */
    int64_t index;
    struct mm67_lane *lane;
    cudaError_t error;
};

/* A part of a transfer's box. */
struct mm67_chunk {
    int64_t first[3], extent[3];
};

/* Whether the copy engine takes the box as it lies, and at speed. */
bool mm67_box_suits_engine(const struct mm67_box *box);

/* Cuts the transfer into chunks of up to `bytes`. */
void mm67_transfer_cut(struct mm67_transfer *t, int64_t bytes);
struct mm67_chunk mm67_chunk_of(const struct mm67_transfer *t, int64_t index);

/* The first puts the chunk on the bus; the second returns when it has arrived. */
cudaError_t mm67_job_begin(const struct mm67_job *job);
cudaError_t mm67_job_finish(const struct mm67_job *job);

#endif
