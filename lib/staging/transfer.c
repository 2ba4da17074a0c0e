#include "staging/transfer.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>

/* Tuned on an H100 with PCIe 5 and 16 cores. */
enum {
    LANE_BYTES = 4 << 20,
    LEAST_CHUNK_BYTES = 512 << 10,
    CHUNKS_TO_OVERLAP = 4, /* a small transfer's copying with its time on the bus */
    LEAST_LANES = 2,
    DIRECT_CHUNK_BYTES = 16 << 20,
    LEAST_DIRECT_LINE_BYTES = 512, /* the copy engine is slow on shorter ones */
};

struct lane {
    void *buffer;
    cudaEvent_t arrival;
    enum { FREE, WITH_CREW, ON_BUS } state;
    struct mm67_transfer *transfer;
    struct mm67_chunk chunk;
};

/* One direction. */
struct way {
    cudaStream_t stream;
    struct lane lanes[MM67_LANES];
    int made, most;                     /* lanes, which are made when first needed */
    struct mm67_transfer *first, *last; /* with chunks that no lane has taken */
    struct lane *on_bus[MM67_LANES];    /* a ring, in the stream's order */
    int64_t sent, arrived;
};

/* Streams and buffers take milliseconds to make, and so are kept. */
struct mm67_bus {
    struct way ways[MM67_DIRECTIONS];
    struct mm67_crew crew;
    uint64_t context_id; /* of the primary context that has them */
    struct mm67_bus *next;
};

/* ---- Making and keeping ---- */

static cudaError_t make_lane(struct way *way)
{
    struct lane *lane = &way->lanes[way->made];
    cudaError_t error = cudaMallocHost(&lane->buffer, LANE_BYTES);
    if (error != cudaSuccess)
        return error;
    error = cudaEventCreateWithFlags(&lane->arrival, cudaEventDisableTiming);
    if (error == cudaSuccess)
        way->made++;
    else
        cudaFreeHost(lane->buffer);
    return error;
}

static void destroy_bus(struct mm67_bus *bus, const struct mm67_primary *primary)
{
    const bool survives = mm67_primary_is(primary, bus->context_id);
    for (struct way *way = bus->ways; survives && way < bus->ways + MM67_DIRECTIONS; way++) {
        if (way->stream)
            cudaStreamDestroy(way->stream);
        for (int i = 0; i < way->made; i++) {
            cudaEventDestroy(way->lanes[i].arrival);
            cudaFreeHost(way->lanes[i].buffer);
        }
    }
    free(bus);
}

/* With a lane each way, a product cannot fail for want of more. */
static cudaError_t make_bus(struct mm67_bus **made, const struct mm67_primary *primary)
{
    struct mm67_bus *bus = calloc(1, sizeof *bus);
    if (!bus)
        return cudaErrorMemoryAllocation;
    bus->context_id = primary->id;
    cudaError_t error = cudaSuccess;
    for (int i = 0; i < MM67_DIRECTIONS && error == cudaSuccess; i++) {
        error = cudaStreamCreateWithFlags(&bus->ways[i].stream, cudaStreamNonBlocking);
        if (error == cudaSuccess)
            error = make_lane(&bus->ways[i]);
    }
    if (error == cudaSuccess)
        *made = bus;
    else
        destroy_bus(bus, primary);
    return error;
}

mm67_status mm67_bus_open(struct mm67_bus **bus, struct mm67_gpu *gpu, double staged_bytes)
{
    pthread_mutex_lock(&gpu->lock);
    if (gpu->idle_buses && gpu->idle_buses->context_id != gpu->primary->id)
        mm67_buses_destroy(gpu);
    *bus = gpu->idle_buses;
    if (*bus)
        gpu->idle_buses = (*bus)->next;
    pthread_mutex_unlock(&gpu->lock);
    if (!*bus)
        MM67_TRY(mm67_cuda_check(make_bus(bus, gpu->primary), "make a pinned buffer"));

    for (struct way *way = (*bus)->ways; way < (*bus)->ways + MM67_DIRECTIONS; way++)
        way->most = (int)fmin(LEAST_LANES + staged_bytes / LANE_BYTES, MM67_LANES);
    mm67_crew_start(&(*bus)->crew, staged_bytes);
    return MM67_OK;
}

void mm67_bus_close(struct mm67_bus *bus, struct mm67_gpu *gpu)
{
    mm67_crew_stop(&bus->crew);
    for (struct way *way = bus->ways; way < bus->ways + MM67_DIRECTIONS; way++) {
        if (way->arrived < way->sent)
            cudaStreamSynchronize(way->stream);
        way->arrived = way->sent;
        way->first = NULL;
        for (int i = 0; i < way->made; i++)
            way->lanes[i].state = FREE;
    }
    pthread_mutex_lock(&gpu->lock);
    bus->next = gpu->idle_buses;
    gpu->idle_buses = bus;
    pthread_mutex_unlock(&gpu->lock);
}

void mm67_buses_destroy(struct mm67_gpu *gpu)
{
    while (gpu->idle_buses) {
        struct mm67_bus *bus = gpu->idle_buses;
        gpu->idle_buses = bus->next;
        destroy_bus(bus, gpu->primary);
    }
}

/* ---- A chunk's way ---- */

bool mm67_box_suits_engine(const struct mm67_box *whole)
{
    const struct mm67_box box = mm67_box_join(*whole);
    const int64_t size = box.element_size;
    if (box.extent[0] > 1 || box.stride[2] != 1)
        return false;
    return box.extent[1] == 1 ||
           (box.extent[2] * size >= LEAST_DIRECT_LINE_BYTES && box.stride[1] >= box.extent[2] &&
            box.stride[1] * size <= INT32_MAX);
}

void mm67_bus_submit(struct mm67_bus *bus, struct mm67_transfer *t)
{
    const int64_t share = mm67_max(mm67_box_bytes(&t->box) / CHUNKS_TO_OVERLAP, LEAST_CHUNK_BYTES);
    t->direct = t->direct && mm67_box_suits_engine(&t->box);
    t->cut = mm67_box_cut(&t->box, t->direct ? DIRECT_CHUNK_BYTES : mm67_min(share, LANE_BYTES));
    t->taken = t->delivered = 0;
    t->unfinished = t->cut.chunks;
    t->next = NULL;

    struct way *way = &bus->ways[t->direction];
    if (way->first)
        way->last->next = t;
    else
        way->first = t;
    way->last = t;
}

static cudaError_t enqueue(const struct lane *lane, cudaStream_t stream)
{
    const struct mm67_transfer *t = lane->transfer;
    const bool up = t->direction == MM67_UPLOAD;
    char *const device = t->device + lane->chunk.offset;
    if (!t->direct) {
        const size_t bytes = (size_t)mm67_box_bytes(&lane->chunk.box);
        return up ? cudaMemcpyAsync(device, lane->buffer, bytes, cudaMemcpyHostToDevice, stream)
                  : cudaMemcpyAsync(lane->buffer, device, bytes, cudaMemcpyDeviceToHost, stream);
    }
    const struct mm67_box box = mm67_box_join(lane->chunk.box);
    const size_t size = (size_t)box.element_size, lines = (size_t)box.extent[1];
    const size_t width = (size_t)box.extent[2] * size;
    const size_t host_pitch = lines > 1 ? (size_t)box.stride[1] * size : width;
    const size_t device_pitch = lines > 1 ? (size_t)box.pitch * size : width;
    return up ? cudaMemcpy2DAsync(device, device_pitch, box.host, host_pitch, width, lines,
                                  cudaMemcpyHostToDevice, stream)
              : cudaMemcpy2DAsync(box.host, host_pitch, device, device_pitch, width, lines,
                                  cudaMemcpyDeviceToHost, stream);
}

static cudaError_t send(struct way *way, struct lane *lane)
{
    lane->state = ON_BUS;
    way->on_bus[way->sent++ % MM67_LANES] = lane;
    const cudaError_t error = enqueue(lane, way->stream);
    return error == cudaSuccess ? cudaEventRecord(lane->arrival, way->stream) : error;
}

static void hand_to_crew(struct mm67_bus *bus, struct lane *lane)
{
    const enum mm67_direction direction = lane->transfer->direction;
    lane->state = WITH_CREW;
    mm67_crew_post(&bus->crew, direction, (int)(lane - bus->ways[direction].lanes),
                   &lane->chunk.box, lane->buffer);
}

static void finish(struct lane *lane)
{
    lane->state = FREE;
    lane->transfer->unfinished--;
}

static cudaError_t collect_from_bus(struct mm67_bus *bus, enum mm67_direction direction)
{
    struct way *way = &bus->ways[direction];
    for (; way->arrived < way->sent; way->arrived++) {
        struct lane *lane = way->on_bus[way->arrived % MM67_LANES];
        const cudaError_t state = cudaEventQuery(lane->arrival);
        if (state == cudaErrorNotReady) {
            cudaGetLastError();
            break;
        }
        if (state != cudaSuccess)
            return state;
        lane->transfer->delivered++;
        if (direction == MM67_DOWNLOAD && !lane->transfer->direct)
            hand_to_crew(bus, lane);
        else
            finish(lane);
    }
    return cudaSuccess;
}

static cudaError_t collect_from_crew(struct mm67_bus *bus, enum mm67_direction direction)
{
    struct way *way = &bus->ways[direction];
    cudaError_t error = cudaSuccess;
    for (int i = 0; i < way->made && error == cudaSuccess; i++) {
        if (way->lanes[i].state != WITH_CREW || !mm67_crew_has_done(&bus->crew, direction, i))
            continue;
        if (direction == MM67_UPLOAD)
            error = send(way, &way->lanes[i]);
        else
            finish(&way->lanes[i]);
    }
    return error;
}

/* NULL if there is none. */
static struct lane *free_lane(struct way *way)
{
    for (int i = 0; i < way->made; i++)
        if (way->lanes[i].state == FREE)
            return &way->lanes[i];
    if (way->made >= way->most)
        return NULL;
    if (make_lane(way) == cudaSuccess)
        return &way->lanes[way->made - 1];
    cudaGetLastError();
    way->most = way->made;
    return NULL;
}

static cudaError_t take_chunks(struct mm67_bus *bus, enum mm67_direction direction)
{
    struct way *way = &bus->ways[direction];
    cudaError_t error = cudaSuccess;
    for (struct lane *lane; error == cudaSuccess && way->first && (lane = free_lane(way));) {
        struct mm67_transfer *t = lane->transfer = way->first;
        lane->chunk = mm67_box_chunk(&t->box, &t->cut, t->taken++);
        if (t->taken == t->cut.chunks)
            way->first = t->next;
        if (direction == MM67_UPLOAD && !t->direct)
            hand_to_crew(bus, lane);
        else
            error = send(way, lane);
    }
    return error;
}

mm67_status mm67_bus_advance(struct mm67_bus *bus)
{
    for (enum mm67_direction direction = 0; direction < MM67_DIRECTIONS; direction++) {
        MM67_TRY(mm67_cuda_check(collect_from_crew(bus, direction), "copy a tile"));
        MM67_TRY(mm67_cuda_check(collect_from_bus(bus, direction), "copy a tile"));
        MM67_TRY(mm67_cuda_check(take_chunks(bus, direction), "copy a tile"));
    }
    if (!mm67_crew_help(&bus->crew))
        sched_yield();
    return MM67_OK;
}
