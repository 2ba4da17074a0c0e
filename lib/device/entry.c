#include "device/entry.h"

#include "base/integers.h"
#include "device/threads.h"
#include "driver/diagnose.h"

/* If driver 580 runs out of memory as it loads a kernel, every later launch of that kernel fails
 * with error 999. So it is not asked without this much to spare, for one and for all. */
enum { ROOM_FOR_ONE = 16 << 20, ROOM_FOR_ALL = 64 << 20 };

static mm67_status check_room(size_t bytes, int device)
{
    size_t available, total;
    cudaError_t error = cudaMemGetInfo(&available, &total);
    if (error == cudaSuccess && available < bytes)
        error = cudaErrorMemoryAllocation;
    return error == cudaSuccess ? MM67_OK
                                : mm67_cuda_fail(error,
                                                 "load kernels on GPU %d, which takes %zu "
                                                 "MiB of free memory",
                                                 device, bytes >> 20);
}

static int attribute_of(int device, enum cudaDeviceAttr attribute)
{
    int value = 0;
    mm67_cuda_succeeds(cudaDeviceGetAttribute(&value, attribute, device));
    return value;
}

mm67_status mm67_code_probe(struct mm67_code *code, int device)
{
    const struct mm67_entry *sm90a = MM67_IF_SM90A(&mm67_sm90_probe_entry);
    struct cudaFuncAttributes attributes;
    MM67_TRY(check_room(ROOM_FOR_ONE, device));
    code->error = cudaFuncGetAttributes(&code->probe, mm67_probe_entry.function);
    code->sm90a = mm67_cuda_succeeds(code->error) && sm90a &&
                  attribute_of(device, cudaDevAttrComputeCapabilityMajor) == 9 &&
                  mm67_cuda_succeeds(cudaFuncGetAttributes(&attributes, sm90a->function));
    return MM67_OK;
}

mm67_status mm67_code_explain(const struct mm67_code *code, int device)
{
    mm67_device_info info;
    const mm67_status status = mm67_cuda_fail(code->error, "load a kernel on GPU %d", device);
    if (status != MM67_ERROR_NO_IMAGE)
        return status;
    MM67_TRY(mm67_driver_query_device(device, &info, sizeof info));
    return mm67_fail_no_image(device, &info, (int)code->error);
}

static bool is_taken(const struct mm67_entry *entry, const struct mm67_code *code)
{
    return !entry->needs_sm90a || code->sm90a;
}

/* Half of the time to load a kernel goes to unpacking its unit. The driver does that on whichever
 * thread asks first, and for several units at once, so other threads run ahead of the caller. */
enum { MOST_THREADS = 8 };

struct unpacker {
    const struct mm67_entry *begin, *end;
    const struct mm67_code *code;
    CUcontext context;
    pthread_t thread;
};

/* The caller meets any failure again, and reports it. */
static void *unpack(void *argument)
{
    const struct unpacker *u = argument;
    cudaKernel_t kernel;
    cudaError_t error = mm67_cuda.set_current(u->context);
    mm67_relax_capture(); /* a new thread does not inherit the caller's mode */
    for (const struct mm67_entry *entry = u->begin; entry != u->end && !error; entry++)
        if (is_taken(entry, u->code))
            error = cudaGetKernel(&kernel, entry->function);
    return NULL;
}

/* Returns how many have started. The first share of the entries is the caller's. */
static int start_unpackers(struct unpacker *unpackers, const struct mm67_code *code)
{
    const ptrdiff_t entries = mm67_entries_end - mm67_entries_begin;
    const int shares = (int)mm67_min(mm67_count_cores(), MOST_THREADS);
    CUcontext context = NULL;
    mm67_cuda.get_current(&context);
    const sigset_t saved = mm67_block_signals();
    int started = 0;
    for (int i = 1; i < shares; i++) {
        struct unpacker *u = &unpackers[started];
        *u = (struct unpacker){mm67_entries_begin + entries * i / shares,
                               mm67_entries_begin + entries * (i + 1) / shares, code,
                               .context = context};
        started += pthread_create(&u->thread, NULL, unpack, u) == 0;
    }
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return started;
}

static mm67_status load_each(const struct mm67_code *code, int device)
{
    const int most = attribute_of(device, cudaDevAttrMaxSharedMemoryPerBlockOptin);
    for (const struct mm67_entry *entry = mm67_entries_begin; entry != mm67_entries_end; entry++) {
        struct cudaFuncAttributes attributes;
        if (!is_taken(entry, code))
            continue;
        cudaError_t error = cudaFuncGetAttributes(&attributes, entry->function);
        if (error == cudaSuccess)
            error =
                cudaFuncSetAttribute(entry->function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     most - (int)attributes.sharedSizeBytes);
        if (error != cudaSuccess)
            return mm67_cuda_fail(error, "load kernel %s", entry->symbol);
    }
    return MM67_OK;
}

mm67_status mm67_entries_load(struct mm67_code *code, int device)
{
    MM67_TRY(check_room(ROOM_FOR_ALL, device));
    MM67_TRY(mm67_code_probe(code, device));
    if (code->error != cudaSuccess)
        return mm67_code_explain(code, device);
    struct unpacker unpackers[MOST_THREADS];
    const int count = start_unpackers(unpackers, code);
    const mm67_status status = load_each(code, device);
    for (int i = 0; i < count; i++)
        pthread_join(unpackers[i].thread, NULL);
    return status;
}
