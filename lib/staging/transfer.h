/* Moving tiles between host and device, a chunk at a time.
 *
 * Each direction has a stream and some lanes. A lane carries one chunk, through a pinned buffer
 * that the crew (crew.h) fills or empties while other lanes have the bus. Nothing moves on but in
 * mm67_bus_advance, so one thread makes all the CUDA calls. A transfer that is done needs no
 * further synchronisation. */
#ifndef MM67_STAGING_TRANSFER_H
#define MM67_STAGING_TRANSFER_H

#include "device/state.h"
#include "staging/copy_pool.h"

struct mm67_transfer {
    struct mm67_box box;
    char *device;
    enum mm67_direction direction;
    bool direct; /* the host memory is pinned, and need not pass through a lane's buffer */

    /* The rest is the bus's. */
    struct mm67_cut cut;
    int64_t taken, unfinished; /* chunks */
    int64_t delivered; /* of a download: those that have changed the host once the bus is closed */
    struct mm67_transfer *next;
};

/* Whether the copy engine takes the box as it lies, and at speed. */
bool mm67_box_suits_engine(const struct mm67_box *box);

struct mm67_bus;

/* For one product, which will pass those bytes through buffers. */
mm67_status mm67_bus_open(struct mm67_bus **bus, struct mm67_gpu *gpu, double staged_bytes);
/* Abandons what is not done. */
void mm67_bus_close(struct mm67_bus *bus, struct mm67_gpu *gpu);

/* The transfer must stay where it is until it is done or the bus is closed. */
void mm67_bus_submit(struct mm67_bus *bus, struct mm67_transfer *transfer);

/* Moves each lane on as far as it can go, and then copies a piece or yields the CPU. */
mm67_status mm67_bus_advance(struct mm67_bus *bus);

static inline bool mm67_transfer_is_done(const struct mm67_transfer *transfer)
{
    return transfer->unfinished == 0;
}

/* Frees the buses that the GPU keeps between products. */
void mm67_buses_destroy(struct mm67_gpu *gpu);

#endif
