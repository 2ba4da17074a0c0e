/* The caller's memory: where it lies, and allocating and copying it. */
#include "device/memory.h"

#include "base/transform.h"

#include <sys/uio.h>
#include <unistd.h>

static struct cudaPointerAttributes inquire(const void *data)
{
    struct cudaPointerAttributes attributes;
    if (mm67_cuda_succeeds(cudaPointerGetAttributes(&attributes, data)))
        return attributes;
    return (struct cudaPointerAttributes){.type = cudaMemoryTypeUnregistered};
}

bool mm67_is_device_memory(const struct mm67_gpu *gpu, const void *data)
{
    const struct cudaPointerAttributes found = inquire(data);
    return found.type == cudaMemoryTypeManaged ||
           (found.type == cudaMemoryTypeDevice && found.device == gpu->primary->device);
}

static bool is_one_allocation(const void *data, size_t bytes)
{
    unsigned long long ids[2];
    const CUdeviceptr ends[2] = {(uintptr_t)data, (uintptr_t)data + bytes - 1};
    for (int i = 0; i < 2; i++)
        if (mm67_cuda.pointer_attribute(&ids[i], CU_POINTER_ATTRIBUTE_BUFFER_ID, ends[i]))
            return false;
    return ids[0] == ids[1];
}

bool mm67_is_pinned(const void *data, size_t bytes)
{
    return inquire(data).type == cudaMemoryTypeHost && is_one_allocation(data, bytes);
}

static bool is_capturing(void *stream)
{
    enum cudaStreamCaptureStatus capture;
    return mm67_cuda_succeeds(cudaStreamIsCapturing(stream, &capture)) &&
           capture != cudaStreamCaptureStatusNone;
}

/* CUDA does not know what cudaMallocAsync gave during a capture until the graph runs. Unlike the
 * host's own memory, the host cannot read it. */
static struct cudaPointerAttributes inquire_for(const struct mm67_gpu *gpu, const void *data,
                                                void *stream)
{
    const struct cudaPointerAttributes found = inquire(data);
    char byte;
    const struct iovec to = {&byte, 1}, from = {(void *)data, 1};
    if (found.type == cudaMemoryTypeUnregistered && is_capturing(stream) &&
        process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0)
        return (struct cudaPointerAttributes){.type = cudaMemoryTypeDevice,
                                              .device = gpu->primary->device};
    return found;
}

/* For what cannot be staged: only a kernel reads it. */
static mm67_status check_reachable(const struct mm67_gpu *gpu, void *stream, const void *data,
                                   const char *name, const char *field)
{
    if (!data)
        return MM67_OK;
    const struct cudaPointerAttributes found = inquire_for(gpu, data, stream);
    if (found.type == cudaMemoryTypeUnregistered ||
        (found.type == cudaMemoryTypeDevice && found.device != gpu->primary->device))
        return mm67_fail(MM67_ERROR_ARGUMENT,
                         "%s.%s is %p, which is not memory of GPU %d; copy it there", name, field,
                         data, gpu->primary->device);
    return MM67_OK;
}

static mm67_status locate(const struct mm67_gpu *gpu, void *stream, struct mm67_problem *p,
                          enum mm67_role role)
{
    struct mm67_operand *x = mm67_operand_of(p, role);
    if (!x->data || (x->memory == MM67_MEMORY_DEVICE && gpu->device_count == 1))
        return MM67_OK;
    if (mm67_has_pointers(x))
        return check_reachable(gpu, stream, x->data, mm67_role_name(p, role), "data");
    const struct cudaPointerAttributes found = inquire_for(gpu, x->data, stream);
    if (found.type == cudaMemoryTypeDevice && found.device != gpu->primary->device)
        return mm67_fail(MM67_ERROR_ARGUMENT,
                         "%s.data is memory of GPU %d but the context has GPU %d; copy it over, or "
                         "make a context for that GPU",
                         mm67_role_name(p, role), found.device, gpu->primary->device);
    if (found.type == cudaMemoryTypeDevice && x->memory == MM67_MEMORY_HOST)
        return mm67_fail(MM67_ERROR_ARGUMENT,
                         "%s.memory is MM67_MEMORY_HOST but its data is on the GPU",
                         mm67_role_name(p, role));
    if (x->memory == MM67_MEMORY_AUTO)
        x->memory = found.type == cudaMemoryTypeDevice || found.type == cudaMemoryTypeManaged
                        ? MM67_MEMORY_DEVICE
                        : MM67_MEMORY_HOST;
    return MM67_OK;
}

mm67_status mm67_locate_operands(const struct mm67_gpu *gpu, void *stream, struct mm67_problem *p,
                                 bool *any_on_host)
{
    *any_on_host = false;
    for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
        MM67_TRY(locate(gpu, stream, p, role));
        *any_on_host |= mm67_operand_of(p, role)->memory == MM67_MEMORY_HOST;
    }
    MM67_TRY(check_reachable(gpu, stream, p->device_alpha, "options", "device_alpha"));
    MM67_TRY(check_reachable(gpu, stream, p->fallbacks, "options", "fallbacks"));
    MM67_TRY(check_reachable(gpu, stream, p->group_ends, "options", "group_ends"));
    return check_reachable(gpu, stream, p->device_beta, "options", "device_beta");
}

mm67_status mm67_gpu_check_host_only(const struct mm67_problem *p)
{
    for (enum mm67_role role = 0; role < MM67_ROLES && mm67_driver_is_running(); role++) {
        const struct mm67_operand *x = mm67_operand_of(p, role);
        if (x->data && x->memory != MM67_MEMORY_HOST &&
            inquire(x->data).type == cudaMemoryTypeDevice)
            return mm67_fail(MM67_ERROR_ARGUMENT,
                             "%s.data is memory of a GPU but the context has the CPU; copy it "
                             "over, or make a context for that GPU",
                             mm67_role_name(p, role));
    }
    static const char *const names[] = {"device_alpha", "device_beta", "group_ends"};
    const void *const options[] = {p->device_alpha, p->device_beta, p->group_ends};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (options[i] && mm67_driver_is_running() &&
            inquire(options[i]).type == cudaMemoryTypeDevice)
            return mm67_fail(MM67_ERROR_ARGUMENT,
                             "options.%s is memory of a GPU but the context has the CPU", names[i]);
    return MM67_OK;
}

mm67_status mm67_gpu_alloc(struct mm67_gpu *gpu, void **data, size_t bytes)
{
    CUcontext saved;
    MM67_TRY(mm67_primary_enter(gpu->primary, &saved));
    const cudaError_t error = cudaMalloc(data, bytes);
    mm67_primary_leave(gpu->primary, saved);
    if (error != cudaSuccess)
        return mm67_cuda_fail(error, "allocate %zu bytes on GPU %d", bytes, gpu->primary->device);
    return MM67_OK;
}

mm67_status mm67_gpu_free(struct mm67_gpu *gpu, void *data)
{
    CUcontext saved;
    MM67_TRY(mm67_primary_enter(gpu->primary, &saved));
    const cudaError_t error = cudaFree(data);
    mm67_primary_leave(gpu->primary, saved);
    return error == cudaSuccess ? MM67_OK : mm67_cuda_fail(error, "free %p", data);
}

mm67_status mm67_gpu_copy(struct mm67_gpu *gpu, void *to, const void *from, size_t bytes,
                          void *stream)
{
    CUcontext saved;
    MM67_TRY(mm67_primary_enter_for_stream(gpu->primary, &saved));
    cudaError_t error = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
    if (error == cudaSuccess)
        error = cudaStreamSynchronize(stream);
    mm67_primary_leave(gpu->primary, saved);
    if (error != cudaSuccess)
        return mm67_cuda_fail(error, "copy %zu bytes from %p to %p", bytes, from, to);
    return MM67_OK;
}

mm67_status mm67_gpu_wait(struct mm67_gpu *gpu, void *stream)
{
    CUcontext saved;
    MM67_TRY(mm67_primary_enter_for_stream(gpu->primary, &saved));
    const cudaError_t error = cudaStreamSynchronize(stream);
    mm67_primary_leave(gpu->primary, saved);
    return mm67_cuda_check(error, "finish the stream's work");
}
