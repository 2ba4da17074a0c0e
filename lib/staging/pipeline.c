/* A product with host operands, as a pipeline over the steps of its schedule (staging/schedule.h).
 *
 * A step is fetched (its tiles are given slots and their uploads queued), launched when they have
 * arrived, computed (the download of its tile of C is then queued), and retired. The calling thread
 * moves four cursors through those stages, in order, and drives the copy engine in between. */
#include "staging/pipeline.h"

#include "device/launch.h"
#include "device/memory.h"
#include "device/scratch.h"
#include "staging/level3.h"
#include "staging/partition.h"
#include "staging/transfer.h"

#include <inttypes.h>
#include <stdlib.h>

enum { WINDOW = 32 };            /* steps between the first cursor and the last, usually */
enum { DEFAULT_FRACTION = 4 };   /* of the device's memory, as a budget */
enum { KEPT_BYTES = 128 << 20 }; /* of that, for the next product */

struct slot {
    int64_t id, last_step; /* of the tile that it holds, and that uses it; -1 for none */
};

struct flight {
    struct mm67_scheduled_step step;
    struct mm67_transfer uploads[MM67_ROLES], download;
    cudaEvent_t computed;
};

struct pipeline {
    struct mm67_gpu *gpu;
    const mm67_options *options;
    const struct mm67_schedule *schedule;
    struct mm67_copy_engine *engine;
    bool direct[MM67_ROLES];
    char *memory;
    int64_t fetched, launched, computed, retired; /* steps that have passed each stage */
    bool has_next;                                /* the step to fetch is in its flight */
    bool fetched_all;
    int64_t reported; /* elements of C */
    int64_t window;
    struct flight *flights;
    struct slot slots[];
};

static struct flight *flight_of(struct pipeline *pipe, int64_t step)
{
    return &pipe->flights[step % pipe->window];
}

/* Half a column of a multiply or solve in place would be of no use to the caller. */
static bool reports_whole_columns(const struct mm67_problem *p, const mm67_options *options)
{
    return mm67_is_triangular(p) && p->c.memory == MM67_MEMORY_HOST && options->progress;
}

static void submit(struct pipeline *pipe, struct flight *flight, enum mm67_role role,
                   enum mm67_direction direction)
{
    struct mm67_transfer *t = direction == MM67_UPLOAD ? &flight->uploads[role] : &flight->download;
    t->box = flight->step.tiles[role].box;
    t->device = flight->step.tiles[role].device;
    t->direction = direction;
    t->direct = pipe->direct[role];
    t->whole_columns =
        direction == MM67_DOWNLOAD && reports_whole_columns(pipe->schedule->problem, pipe->options);
    mm67_copy_engine_submit(pipe->engine, t);
}

/* ---- The stages. Each moves its cursor by one step, or says that it cannot yet. ---- */

static bool fetch(struct pipeline *pipe)
{
    const struct mm67_schedule *schedule = pipe->schedule;
    struct flight *flight = flight_of(pipe, pipe->fetched);
    if (pipe->fetched - pipe->retired == pipe->window)
        return false;
    pipe->has_next = pipe->has_next ||
                     schedule->step_at(schedule->self, pipe->fetched, pipe->memory, &flight->step);
    pipe->fetched_all = !pipe->has_next;
    if (pipe->fetched_all)
        return false;

    const struct mm67_tile *tiles = flight->step.tiles;
    for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
        const struct slot *slot = &pipe->slots[tiles[role].slot];
        const int64_t done_with = role == MM67_C ? pipe->retired : pipe->computed;
        if (tiles[role].device && slot->id != tiles[role].id && slot->last_step >= done_with)
            return false;
    }

    flight->download.delivered = 0;
    for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
        struct slot *slot = &pipe->slots[tiles[role].slot];
        if (!tiles[role].device)
            continue;
        if (slot->id != tiles[role].id && tiles[role].is_read)
            submit(pipe, flight, role, MM67_UPLOAD);
        *slot = (struct slot){tiles[role].id, pipe->fetched};
    }
    pipe->has_next = false;
    pipe->fetched++;
    return true;
}

static bool can_launch(struct pipeline *pipe)
{
    bool arrived = pipe->launched < pipe->fetched;
    for (enum mm67_role role = 0; role < MM67_ROLES && arrived; role++)
        arrived = mm67_transfer_is_done(&flight_of(pipe, pipe->launched)->uploads[role]);
    return arrived;
}

static mm67_status launch(struct pipeline *pipe)
{
    const struct mm67_schedule *schedule = pipe->schedule;
    struct flight *flight = flight_of(pipe, pipe->launched++);
    const struct mm67_launcher launcher = {mm67_launch, pipe->options->stream};
    MM67_TRY(schedule->launch(schedule->self, &flight->step, pipe->memory, &launcher));
    if (!flight->computed)
        MM67_TRY(mm67_cuda_check(
            cudaEventCreateWithFlags(&flight->computed, cudaEventDisableTiming), "make an event"));
    return mm67_cuda_check(cudaEventRecord(flight->computed, launcher.stream), "record an event");
}

static mm67_status collect_computed(struct pipeline *pipe)
{
    for (; pipe->computed < pipe->launched; pipe->computed++) {
        struct flight *flight = flight_of(pipe, pipe->computed);
        const cudaError_t state = cudaEventQuery(flight->computed);
        if (state == cudaErrorNotReady) {
            cudaGetLastError();
            break;
        }
        MM67_TRY(mm67_cuda_check(state, "multiply a tile"));
        if (flight->step.tiles[MM67_C].device && flight->step.part.finishes)
            submit(pipe, flight, MM67_C, MM67_DOWNLOAD);
    }
    return MM67_OK;
}

static struct mm67_block block_of(const struct mm67_scheduled_step *step,
                                  const struct mm67_problem *p)
{
    const int64_t *first = step->part.first, *size = step->part.size;
    return (struct mm67_block){
        first[MM67_AXIS_BATCH], first[MM67_AXIS_M],
        first[MM67_AXIS_N],     mm67_min(size[MM67_AXIS_BATCH], mm67_c_batch(p)),
        size[MM67_AXIS_M],      mm67_cols_in(size, MM67_C, p)};
}

static bool retire(struct pipeline *pipe)
{
    const struct flight *flight = flight_of(pipe, pipe->retired);
    if (pipe->retired == pipe->computed || !mm67_transfer_is_done(&flight->download))
        return false;
    if (flight->step.part.finishes)
        mm67_report_progress(pipe->schedule->problem, pipe->options,
                             block_of(&flight->step, pipe->schedule->problem), &pipe->reported);
    pipe->retired++;
    return true;
}

static mm67_status flow(struct pipeline *pipe)
{
    for (;;) {
        while (can_launch(pipe))
            MM67_TRY(launch(pipe));
        MM67_TRY(collect_computed(pipe));
        while (retire(pipe))
            continue;
        while (fetch(pipe))
            continue;
        if (pipe->fetched_all && pipe->retired == pipe->fetched)
            return MM67_OK;
        MM67_TRY(mm67_copy_engine_advance(pipe->engine));
    }
}

/* After a failure: the chunks of unfinished tiles that did reach C. */
static void report_fragments(struct pipeline *pipe)
{
    for (int64_t step = pipe->retired; step < pipe->computed; step++) {
        const struct flight *flight = flight_of(pipe, step);
        const int rows = flight->download.box.by_columns ? 2 : 1, cols = 3 - rows;
        const struct mm67_transfer *t = &flight->download;
        for (int64_t i = 0; i < t->delivered; i++) {
            const struct mm67_chunk chunk = mm67_box_chunk(&t->box, &t->cut, i);
            const struct mm67_block tile = block_of(&flight->step, pipe->schedule->problem);
            const struct mm67_block block = {tile.first_batch + chunk.first[0],
                                             tile.first_row + chunk.first[rows],
                                             tile.first_col + chunk.first[cols],
                                             chunk.box.extent[0],
                                             chunk.box.extent[rows],
                                             chunk.box.extent[cols]};
            mm67_report_progress(pipe->schedule->problem, pipe->options, block, &pipe->reported);
        }
    }
}

/* ---- Setting up ---- */

static mm67_status open_engine(struct pipeline *pipe)
{
    static const enum mm67_role matrices[] = {MM67_A, MM67_B, MM67_C, MM67_ADDEND};
    const struct mm67_problem *p = pipe->schedule->problem;
    const int64_t whole[MM67_AXES] = {p->batch, p->m, p->n, p->k};
    double staged_bytes = 0;
    struct mm67_scheduled_step first;
    pipe->schedule->step_at(pipe->schedule->self, 0, pipe->memory, &first);
    for (int i = 0; i < MM67_COUNT(matrices); i++) {
        const enum mm67_role role = matrices[i];
        const struct mm67_operand *x = mm67_operand_of(p, role);
        if (x->memory != MM67_MEMORY_HOST)
            continue;
        const int64_t rows = mm67_rows_in(whole, role), cols = mm67_cols_in(whole, role, p);
        const size_t size = mm67_type_size(x->type);
        const char *end = (char *)mm67_element(x, p->batch - 1, rows - 1, cols - 1) + size;
        const struct mm67_box box =
            mm67_box_of(x, first.part.size[MM67_AXIS_BATCH], mm67_rows_in(first.part.size, role),
                        mm67_cols_in(first.part.size, role, p), 0);
        /* A fault in the middle of a direct download would change C outside the reported blocks. */
        pipe->direct[role] = !(role == MM67_C && pipe->options->progress) &&
                             mm67_box_suits_engine(&box) &&
                             mm67_is_pinned(x->data, (size_t)(end - (char *)x->data));
        if (!pipe->direct[role] || first.tiles[role].box.triangle)
            staged_bytes += (double)(x->batch_stride ? p->batch : 1) * (double)rows * (double)cols *
                            (double)size;
    }
    return mm67_copy_engine_open(&pipe->engine, pipe->gpu, staged_bytes);
}

static mm67_status run_pipeline(struct mm67_gpu *gpu, const struct mm67_schedule *schedule,
                                const mm67_options *options, void *memory)
{
    MM67_TRY(mm67_gpu_wait(gpu, options->stream)); /* for the memory, which other streams fill */
    const size_t slots = (size_t)schedule->slots;
    struct pipeline *pipe = calloc(1, sizeof *pipe + slots * sizeof(struct slot));
    /* The second half's panels should be on their way before C needs the copiers. */
    const int64_t window = mm67_max(WINDOW, 2 * schedule->open_tiles);
    struct flight *flights = calloc((size_t)window, sizeof *flights);
    if (!pipe || !flights) {
        free(pipe);
        free(flights);
        return mm67_fail(MM67_ERROR_MEMORY, "no host memory to track %zu tiles", slots);
    }
    pipe->window = window;
    pipe->flights = flights;
    pipe->gpu = gpu;
    pipe->options = options;
    pipe->schedule = schedule;
    pipe->memory = memory;
    for (size_t i = 0; i < slots; i++)
        pipe->slots[i] = (struct slot){-1, -1};

    mm67_status status = open_engine(pipe);
    if (status == MM67_OK) {
        status = flow(pipe);
        mm67_copy_engine_close(pipe->engine, gpu);
    }
    if (status != MM67_OK) {
        cudaStreamSynchronize(options->stream);
        report_fragments(pipe);
    }
    for (int64_t i = 0; i < window && flights[i].computed; i++)
        cudaEventDestroy(flights[i].computed);
    if (status != MM67_OK)
        cudaGetLastError();
    free(flights);
    free(pipe);
    return status;
}

/* Where the device has less than the budget to spare, fewer slots give the same bits. */
static mm67_status take_memory(struct mm67_allocation *scratch, struct mm67_gpu *gpu,
                               struct mm67_schedule *schedule, const mm67_options *options)
{
    for (;;) {
        const uint64_t bytes = schedule->bytes;
        const mm67_status status = mm67_scratch_take(scratch, gpu, options, bytes);
        if (status != MM67_ERROR_MEMORY)
            return status;
        *schedule = schedule->within(schedule->self, bytes / 2);
        if (schedule->bytes >= bytes)
            return status;
    }
}

static mm67_status refuse_capture(void *stream)
{
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    MM67_TRY(mm67_cuda_check(cudaStreamIsCapturing(stream, &capture), "use options.stream"));
    if (capture != cudaStreamCaptureStatusNone)
        return mm67_fail(MM67_ERROR_UNSUPPORTED,
                         "options.stream is being captured, but a product with a host operand "
                         "finishes before it returns; put every operand on the device");
    return MM67_OK;
}

static mm67_status run(struct mm67_gpu *gpu, struct mm67_schedule *schedule,
                       const mm67_options *options)
{
    struct mm67_allocation scratch;
    MM67_TRY(mm67_gpu_wait(gpu, options->stream)); /* its work may be writing the operands */
    mm67_status status = take_memory(&scratch, gpu, schedule, options);
    if (status == MM67_OK)
        status = run_pipeline(gpu, schedule, options, scratch.data);
    mm67_pool_free(&scratch);
    if (schedule->bytes > KEPT_BYTES && mm67_cuda_succeeds(cudaStreamSynchronize(options->stream)))
        mm67_pool_trim(gpu->primary, KEPT_BYTES);
    return status;
}

mm67_status mm67_staged_gemm(struct mm67_gpu *gpu, const struct mm67_planner *planner,
                             const struct mm67_problem *p, const mm67_options *options, bool runs,
                             mm67_gemm_info *info)
{
    const uint64_t memory = gpu->primary->memory_bytes;
    const uint64_t given = options->memory_budget;
    const uint64_t budget = !given ? memory / DEFAULT_FRACTION : given < memory ? given : memory;
    if (reports_whole_columns(p, options) && p->m * mm67_bytes_of(p->c.type) > MM67_BUFFER_BYTES)
        return mm67_fail(MM67_ERROR_UNSUPPORTED,
                         "b.rows is %" PRId64 ", but options.progress takes host columns of up to "
                         "%d bytes",
                         p->m, MM67_BUFFER_BYTES);
    struct mm67_schedule schedule;
    struct mm67_staging general;
    struct mm67_level3_staging level3 = {.cpu_kernel = NULL};
    if (mm67_stages_as_level3(planner, p)) {
        MM67_TRY(mm67_level3_schedule(&schedule, &level3, p, planner, budget));
    } else {
        MM67_TRY(mm67_staging_choose(&general, p, planner, budget));
        schedule = mm67_staging_schedule(&general);
    }
    *info = (mm67_gemm_info){schedule.kernel, mm67_workspace_for(schedule.bytes)};
    if (!runs)
        return MM67_OK;

    MM67_TRY(refuse_capture(options->stream));
    const enum cudaStreamCaptureMode mode = mm67_relax_capture();
    const mm67_status status = run(gpu, &schedule, options);
    mm67_restore_capture(mode);
    return status;
}
