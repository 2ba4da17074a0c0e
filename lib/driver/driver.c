#include "driver/driver.h"
#include "base/error.h"
#include "base/sized.h"
#include "driver/diagnose.h"
#include "image/verdict.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static struct mm67_driver the_driver;
static bool forked;

static void note_fork(void)
{
    forked = true;
}

/* The CUDA version is the same for many packages, whose compilers differ. */
static void identify(struct mm67_driver *d)
{
    Dl_info where;
    struct stat file;
    void *symbol = dlsym(d->library, "cuInit");
    char *path = symbol && dladdr(symbol, &where) ? realpath(where.dli_fname, NULL) : NULL;
    if (path && stat(path, &file) == 0)
        snprintf(d->identity, sizeof d->identity, "%lld %lld %s", (long long)file.st_size,
                 (long long)file.st_mtime, path);
    free(path);
}

static void start(void)
{
    struct mm67_driver *d = &the_driver;
    d->library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!d->library)
        return;
#define LOOK_UP(name, suffix, ...) *(void **)&d->name = dlsym(d->library, #name suffix);
    MM67_DRIVER_FUNCTIONS(LOOK_UP)
#undef LOOK_UP
    identify(d);
    if (MM67_CU(d, cuDriverGetVersion, &d->version) != 0)
        d->version = 0;
    d->init_error = MM67_CU(d, cuInit, 0);
    if (d->init_error == 0) {
        pthread_atfork(NULL, NULL, note_fork);
        d->init_error = MM67_CU(d, cuDeviceGetCount, &d->gpu_count);
    }
}

mm67_status mm67_driver_open(const struct mm67_driver **driver)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *driver = &the_driver;
    if (forked)
        return mm67_fail(MM67_ERROR_FORKED, "the CUDA driver was started before fork(), so this "
                                            "child cannot use it; fork first, or exec");
    pthread_once(&once, start);
    return MM67_OK;
}

bool mm67_driver_green_is_current(int device)
{
    void *green = NULL;
    int current;
    return MM67_CU(&the_driver, cuStreamGetGreenCtx, NULL, &green) == 0 && green &&
           MM67_CU(&the_driver, cuCtxGetDevice, &current) == 0 && current == device;
}

static mm67_status status_of(int result)
{
    switch (result) {
    case MM67_CUDA_OUT_OF_MEMORY:
        return MM67_ERROR_MEMORY;
    case MM67_CUDA_INVALID_IMAGE:
    case MM67_CUDA_INVALID_PTX:
        return MM67_ERROR_FILE;
    case MM67_CUDA_NO_KERNEL_IMAGE:
    case MM67_CUDA_UNSUPPORTED_PTX_VERSION:
    case MM67_CUDA_JIT_DISABLED:
        return MM67_ERROR_NO_IMAGE;
    default:
        return MM67_ERROR_DEVICE;
    }
}

mm67_status mm67_driver_check(const struct mm67_driver *driver, int result, const char *doing)
{
    if (result == 0)
        return MM67_OK;
    const char *text = NULL;
    if (MM67_CU(driver, cuGetErrorString, result, &text) != 0 || !text)
        text = "unknown error";
    return mm67_fail(status_of(result), "%s failed: %s (CUDA error %d)", doing, text, result);
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && strtol(value, NULL, 10) != 0;
}

uint32_t mm67_driver_judge_flags(void)
{
    return (is_set("CUDA_DISABLE_PTX_JIT") ? MM67_JUDGE_NO_JIT : 0u) |
           (is_set("CUDA_FORCE_PTX_JIT") ? MM67_JUDGE_FORCE_JIT : 0u);
}

struct mm67_asker mm67_ask_about(const struct mm67_driver *driver, int index)
{
    struct mm67_asker asker = {.driver = driver};
    asker.error = MM67_CU(driver, cuDeviceGet, &asker.device, index);
    return asker;
}

int32_t mm67_ask(struct mm67_asker *asker, int attribute)
{
    int value = 0;
    if (asker->error == 0)
        asker->error =
            MM67_CU(asker->driver, cuDeviceGetAttribute, &value, attribute, asker->device);
    return value;
}

int32_t mm67_ask_capability(struct mm67_asker *asker)
{
    int32_t major = mm67_ask(asker, MM67_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    return major * 10 + mm67_ask(asker, MM67_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

static void ask_attributes(struct mm67_asker *a, mm67_device_info *info)
{
    info->capability = mm67_ask_capability(a);
    info->sm_count = mm67_ask(a, MM67_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    info->warp_size = mm67_ask(a, MM67_CU_DEVICE_ATTRIBUTE_WARP_SIZE);
    info->threads_per_block = mm67_ask(a, MM67_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    info->threads_per_sm = mm67_ask(a, MM67_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    info->registers_per_block = mm67_ask(a, MM67_CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
    info->registers_per_sm = mm67_ask(a, MM67_CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
    info->shared_bytes_per_block =
        mm67_ask(a, MM67_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
    info->shared_bytes_per_block_optin =
        mm67_ask(a, MM67_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    info->shared_bytes_per_sm =
        mm67_ask(a, MM67_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
    info->l2_bytes = mm67_ask(a, MM67_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
}

mm67_status mm67_driver_query_device(int device, mm67_device_info *info, size_t size)
{
    const struct mm67_driver *d;
    MM67_REQUIRE(info);
    MM67_TRY(mm67_driver_open(&d));
    if (d->gpu_count == 0)
        return mm67_fail_no_gpu(0);
    if (device < 0 || device >= d->gpu_count)
        return mm67_fail(MM67_ERROR_NO_DEVICE, "device is %d, but the GPUs are numbered 0 to %d",
                         device, d->gpu_count - 1);

    mm67_device_info full = {.runtime_version = MM67_CUDA_VERSION, .driver_version = d->version};
    struct mm67_asker a = mm67_ask_about(d, device);
    size_t memory = 0;
    if (a.error == 0)
        a.error = MM67_CU(d, cuDeviceGetName, full.name, sizeof full.name - 1, a.device);
    if (a.error == 0)
        a.error = MM67_CU(d, cuDeviceTotalMem, &memory, a.device);
    ask_attributes(&a, &full);
    MM67_TRY(mm67_driver_check(d, a.error, "asking about the GPU"));
    full.memory_bytes = memory;
    mm67_copy_sized(info, size, &full, sizeof full);
    return MM67_OK;
}
