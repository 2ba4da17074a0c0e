#include "device/primary.h"

#include "device/gpu.h"
#include "driver/driver.h"

#include <stdlib.h>

static struct mm67_primary *primaries;
static pthread_mutex_t primaries_lock = PTHREAD_MUTEX_INITIALIZER;

static mm67_status add(struct mm67_primary **primary, int device)
{
    CUdevice handle;
    size_t memory_bytes;
    cudaError_t error = mm67_cuda.device_get(&handle, device);
    if (error == cudaSuccess)
        error = mm67_cuda.total_memory(&memory_bytes, handle);
    if (error != cudaSuccess)
        return mm67_cuda_fail(error, "ask about GPU %d", device);
    *primary = malloc(sizeof **primary);
    if (!*primary)
        return mm67_fail(MM67_ERROR_MEMORY, "no host memory for a context");
    **primary = (struct mm67_primary){.device = device,
                                      .handle = handle,
                                      .memory_bytes = memory_bytes,
                                      .lock = PTHREAD_MUTEX_INITIALIZER,
                                      .next = primaries};
    primaries = *primary;
    return MM67_OK;
}

mm67_status mm67_primary_find(struct mm67_primary **primary, int device)
{
    pthread_mutex_lock(&primaries_lock);
    for (*primary = primaries; *primary && (*primary)->device != device;)
        *primary = (*primary)->next;
    const mm67_status status = *primary ? MM67_OK : add(primary, device);
    pthread_mutex_unlock(&primaries_lock);
    return status;
}

/* 0 for one that has been reset, and not started again. */
static uint64_t id_of(CUcontext context)
{
    unsigned long long id;
    return context && mm67_cuda.context_id(context, &id) == cudaSuccess ? id : 0;
}

bool mm67_primary_is(const struct mm67_primary *primary, uint64_t id)
{
    return id != 0 && id == id_of(primary->context);
}

/* The context is never released, as the runtime's is not: memory from mm67_alloc outlives an
 * mm67_context. A reset keeps its address. */
static mm67_status start(struct mm67_primary *primary)
{
    CUcontext context, saved = NULL;
    if (!id_of(primary->context)) {
        const cudaError_t error = mm67_cuda.retain_primary(&context, primary->handle);
        if (error != cudaSuccess)
            return mm67_cuda_fail(error, "start GPU %d", primary->device);
        if (!primary->context)
            primary->context = context;
    }
    mm67_cuda.get_current(&saved);
    MM67_TRY(mm67_cuda_check(mm67_cuda.set_current(primary->context), "make the GPU current"));
    const mm67_status status = mm67_entries_load(&primary->code, primary->device);
    mm67_cuda.set_current(saved);
    if (status == MM67_OK)
        primary->id = id_of(primary->context);
    return status;
}

static mm67_status start_if_new(struct mm67_primary *primary)
{
    if (mm67_primary_is(primary, primary->id))
        return MM67_OK;
    const enum cudaStreamCaptureMode mode = mm67_relax_capture();
    pthread_mutex_lock(&primary->lock);
    const mm67_status status = mm67_primary_is(primary, primary->id) ? MM67_OK : start(primary);
    pthread_mutex_unlock(&primary->lock);
    mm67_restore_capture(mode);
    return status;
}

static mm67_status enter(struct mm67_primary *primary, CUcontext *saved, bool keeps_green)
{
    MM67_TRY(mm67_check_fork());
    MM67_TRY(start_if_new(primary));
    CUcontext current = NULL;
    cudaError_t error = mm67_cuda.get_current(&current);
    if (error == cudaSuccess && current != primary->context &&
        !(current && keeps_green && mm67_driver_green_is_current(primary->handle)))
        error = mm67_cuda.set_current(primary->context);
    /* A thread without a context is on device 0 already, and need not switch on every call. */
    *saved = !current && primary->device == 0 ? primary->context : current;
    return mm67_cuda_check(error, "make the GPU current");
}

mm67_status mm67_primary_enter(struct mm67_primary *primary, CUcontext *saved)
{
    return enter(primary, saved, false);
}

mm67_status mm67_primary_enter_for_stream(struct mm67_primary *primary, CUcontext *saved)
{
    return enter(primary, saved, true);
}

void mm67_primary_leave(const struct mm67_primary *primary, CUcontext saved)
{
    if (saved != primary->context)
        mm67_cuda.set_current(saved);
}

CUcontext mm67_primary_replace_green(const struct mm67_primary *primary)
{
    CUcontext saved = NULL;
    mm67_cuda.get_current(&saved);
    mm67_cuda.set_current(primary->context);
    return saved;
}

/* Once the runtime has worked in a primary context it holds on to it, so a GPU that nothing uses is
 * visited in a context of its own. */
mm67_status mm67_primary_visit(struct mm67_primary *primary,
                               mm67_status (*visit)(int device, void *user), void *user)
{
    CUcontext context, saved = NULL;
    unsigned flags;
    int active = 0;
    mm67_cuda.get_current(&saved);
    cudaError_t error = mm67_cuda.primary_state(primary->handle, &flags, &active);
    if (error == cudaSuccess)
        error = active ? mm67_cuda.retain_primary(&context, primary->handle)
                       : mm67_cuda.create_context(&context, NULL, 0, 0, primary->handle);
    if (error != cudaSuccess)
        return mm67_cuda_fail(error, "start GPU %d", primary->device);
    mm67_cuda.set_current(context);
    const enum cudaStreamCaptureMode mode = mm67_relax_capture();
    const mm67_status status = visit(primary->device, user);
    mm67_restore_capture(mode);
    if (active)
        mm67_cuda.release_primary(primary->handle);
    else
        mm67_cuda.destroy_context(context);
    mm67_cuda.set_current(saved);
    return status;
}
