#include "mock_driver.h"
#include "driver/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { INVALID_VALUE = 1, INVALID_DEVICE = 101, INVALID_IMAGE = 200, INVALID_CONTEXT = 201 };
enum { INVALID_PTX = 218, NOT_FOUND = 500 };

struct mock mock;

static int capabilities[8], gpu_count;
static _Thread_local int *current; /* a context is its GPU's capability */

struct link {
    char *log;
    int registers;
    struct mock_module output;
};

static int from_environment(const char *name, int otherwise)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

int cuInit(unsigned flags)
{
    const char *list = getenv("MOCK_GPUS");
    char *end;
    if (!list)
        list = "90 90 86";
    for (gpu_count = 0; gpu_count < 8 && *list; list = end)
        capabilities[gpu_count++] = (int)strtol(list, &end, 10);
    return flags ? INVALID_VALUE : from_environment("MOCK_INIT_ERROR", 0);
}

int cuDriverGetVersion(int *version)
{
    *version = from_environment("MOCK_VERSION", 13000);
    return 0;
}

int cuGetErrorString(int error, const char **text)
{
    *text = error == INVALID_PTX ? "a PTX JIT compilation failed" : "mock error";
    return 0;
}

int cuDeviceGetCount(int *count)
{
    *count = gpu_count;
    return 0;
}

int cuDeviceGet(int *device, int index)
{
    *device = index;
    return index >= 0 && index < gpu_count ? 0 : INVALID_DEVICE;
}

int cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, (size_t)size, "Mock \"%d\"", device);
    return 0;
}

/* An H100's figures, but for the capability. */
int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    const int values[] = {
        [MM67_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [MM67_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 49152,
        [MM67_CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
        [MM67_CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK] = 65536,
        [MM67_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
        [MM67_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = 50 << 20,
        [MM67_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
        [MM67_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = capabilities[device] / 10,
        [MM67_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = capabilities[device] % 10,
        [MM67_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 233472,
        [MM67_CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
        [MM67_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = 232448,
    };
    if (attribute < 0 || attribute >= (int)(sizeof values / sizeof *values))
        return INVALID_VALUE;
    *value = values[attribute];
    return 0;
}

int cuDeviceTotalMem_v2(size_t *bytes, int device)
{
    *bytes = (size_t)80 << 30;
    return device < gpu_count ? 0 : INVALID_DEVICE;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    *context = &capabilities[device];
    mock.contexts++;
    return 0;
}

int cuDevicePrimaryCtxRelease_v2(int device)
{
    mock.contexts--;
    return device < gpu_count ? 0 : INVALID_DEVICE;
}

/* The stack holds one context, so that a missing pop shows. */
int cuCtxPushCurrent_v2(void *context)
{
    if (current)
        return INVALID_CONTEXT;
    current = context;
    return 0;
}

int cuCtxPopCurrent_v2(void **context)
{
    *context = current;
    current = NULL;
    return 0;
}

int cuLinkCreate_v2(unsigned count, const int *options, void **values, struct link **link)
{
    if (!current || !(*link = calloc(1, sizeof **link)))
        return INVALID_CONTEXT;
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == MM67_CU_JIT_ERROR_LOG_BUFFER)
            (*link)->log = values[i];
        if (options[i] == MM67_CU_JIT_MAX_REGISTERS)
            (*link)->registers = (int)(intptr_t)values[i];
    }
    return 0;
}

/* Like the real one, it wants the text to end with a NUL and to start without a byte order mark. */
int cuLinkAddData_v2(struct link *link, int type, const char *text, size_t size)
{
    mock.compilations++;
    usleep((useconds_t)mock.compile_microseconds);
    const char *kernel = strstr(text, ".entry ");
    if (type != MM67_CU_JIT_INPUT_PTX || text[size - 1] != 0 || *text & 0x80 || !kernel) {
        snprintf(link->log, 64, "ptxas fatal: no kernel near line 3");
        return INVALID_PTX;
    }
    kernel += strlen(".entry ");
    snprintf(link->output.code, sizeof link->output.code, "%.*s for %d with %d registers",
             (int)strcspn(kernel, "("), kernel, *current, link->registers);
    return 0;
}

int cuLinkComplete(struct link *link, void **cubin, size_t *size)
{
    *cubin = &link->output;
    *size = sizeof link->output;
    return 0;
}

int cuLinkDestroy(struct link *link)
{
    free(link);
    return 0;
}

int cuModuleLoadData(struct mock_module **module, const char *image)
{
    if (mock.refusals > 0) {
        mock.refusals--;
        return INVALID_IMAGE;
    }
    if (!current || !(*module = malloc(sizeof **module)))
        return INVALID_CONTEXT;
    if (*image == '\177')
        snprintf((*module)->code, sizeof(*module)->code, "cubin sm_%d", image[49]);
    else
        memcpy(*module, image, sizeof **module);
    mock.modules++;
    return 0;
}

int cuModuleUnload(struct mock_module *module)
{
    mock.modules--;
    free(module);
    return 0;
}

int cuModuleGetFunction(void **function, struct mock_module *module, const char *name)
{
    *function = module;
    return strncmp(module->code, name, strlen(name)) == 0 ? 0 : NOT_FOUND;
}

int cuFuncGetAttribute(int *value, int attribute)
{
    *value = 1024;
    return attribute == MM67_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES ? 0 : INVALID_VALUE;
}

int cuFuncSetAttribute(void *function, int attribute, int value)
{
    mock.shared_limit = value;
    return function && attribute == MM67_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
               ? 0
               : INVALID_VALUE;
}

int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void *stream, void **arguments)
{
    const unsigned launch[] = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes};
    if (!current)
        return INVALID_CONTEXT;
    if (!function || block_x * block_y * block_z > 1024)
        return INVALID_VALUE;
    memcpy(mock.launch, launch, sizeof launch);
    mock.stream = stream;
    mock.arguments = arguments;
    return 0;
}
