#include "bench/driver.h"

#include "bench/util.h"
#include "cli.h"

struct bench_driver bench_cu;

bool bench_cu_ok(int result, const char *action)
{
    const char *text = NULL;

    if (result == 0)
        return true;
    bench_cu.error_string(result, &text);
    cli_note("cannot %s: %s (CUDA error %d)", action, text ? text : "unknown error", result);
    return false;
}

bool bench_driver_open(int device)
{
    static const char *const sonames[] = {"libcuda.so.1", NULL};
    static const struct bench_symbol symbols[] = {
        {"cuInit", &bench_cu.init},
        {"cuGetErrorString", &bench_cu.error_string},
        {"cuDeviceGet", &bench_cu.device_get},
        {"cuDevicePrimaryCtxRetain", &bench_cu.context_retain},
        {"cuCtxSetCurrent", &bench_cu.context_set},
        {"cuStreamCreate", &bench_cu.stream_create},
        {"cuStreamDestroy_v2", &bench_cu.stream_destroy},
        {"cuModuleLoadData", &bench_cu.module_load},
        {"cuModuleGetFunction", &bench_cu.module_function},
        {"cuLaunchKernel", &bench_cu.launch},
        {"cuStreamBeginCapture_v2", &bench_cu.begin_capture},
        {"cuStreamEndCapture", &bench_cu.end_capture},
        {"cuGraphInstantiateWithFlags", &bench_cu.graph_instantiate},
        {"cuGraphDestroy", &bench_cu.graph_destroy},
        {"cuGraphLaunch", &bench_cu.graph_launch},
        {"cuGraphExecDestroy", &bench_cu.executable_destroy},
        {"cuEventCreate", &bench_cu.event_create},
        {"cuEventDestroy_v2", &bench_cu.event_destroy},
        {"cuEventRecord", &bench_cu.event_record},
        {"cuEventElapsedTime", &bench_cu.event_elapsed},
        {"cuMemsetD8Async", &bench_cu.memset_async},
        {"cuMemsetD16_v2", &bench_cu.memset_16},
        {"cuStreamSynchronize", &bench_cu.stream_wait},
        {"cuMemGetInfo_v2", &bench_cu.memory_info},
        {"cuMemAlloc_v2", &bench_cu.alloc},
        {"cuMemAllocHost_v2", &bench_cu.alloc_pinned},
        {"cuMemFreeHost", &bench_cu.free_pinned},
        {"cuMemcpyAsync", &bench_cu.copy_async},
    };
    const char *reason = bench_bind(sonames, symbols, CLI_COUNT(symbols));
    void *context;
    int handle;

    if (reason) {
        cli_note("cannot load the CUDA driver: %s", reason);
        return false;
    }
    return bench_cu_ok(bench_cu.init(0), "start the driver") &&
           bench_cu_ok(bench_cu.device_get(&handle, device), "find the GPU") &&
           bench_cu_ok(bench_cu.context_retain(&context, handle), "create a CUDA context") &&
           bench_cu_ok(bench_cu.context_set(context), "select the GPU");
}
