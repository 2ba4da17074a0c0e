#include "bench/rig.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/driver.h"
#include "bench/util.h"
#include "cli.h"

static void advise_on_build(const mm67_device_info *info)
{
    if (info->code_arch < info->capability && info->code_from_ptx)
        cli_note("this build runs from PTX for %d on a card of capability %d; "
                 "one configured with --with-cuda-arch=%d would be faster",
                 info->code_arch, info->capability, info->capability);
}

int bench_rig_open(struct bench_rig *rig, int device)
{
    *rig = (struct bench_rig){0};
    mm67_status status = mm67_context_create(&rig->ctx, device);
    if (status != MM67_OK)
        return cli_fail_status(status);

    int index = mm67_context_device(rig->ctx);
    if (index == MM67_DEVICE_CPU) {
        if (device == MM67_DEVICE_AUTO)
            cli_note("timing the CPU: %s", mm67_context_reason(rig->ctx));
        snprintf(rig->info.name, sizeof rig->info.name, "CPU");
        rig->info.memory_bytes =
            (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
        return CLI_EXIT_OK;
    }
    rig->gpu = true;
    if (!bench_ok(mm67_device_query(index, &rig->info, sizeof rig->info)) ||
        !bench_driver_open(index) ||
        !bench_cu_ok(bench_cu.stream_create(&rig->stream, BENCH_CU_STREAM_NON_BLOCKING),
                     "create a stream"))
        return CLI_EXIT_FAILED;
    advise_on_build(&rig->info);
    return CLI_EXIT_OK;
}

void bench_rig_free_weights(struct bench_rig *rig)
{
    while (rig->packed_count > 0)
        mm67_packed_free(rig->ctx, &rig->packed[--rig->packed_count]);
    free(rig->packed);
    rig->packed = NULL;
}

void bench_rig_free_operands(struct bench_rig *rig)
{
    bench_rig_free_weights(rig);
    if (rig->arena.data)
        mm67_free(rig->ctx, rig->arena.data);
}

void bench_rig_close(struct bench_rig *rig)
{
    bench_rig_free_operands(rig);
    if (rig->workspace.data)
        mm67_free(rig->ctx, rig->workspace.data);
    if (rig->stream)
        bench_cu.stream_destroy(rig->stream);
    mm67_context_destroy(rig->ctx);
}

bool bench_reserve(const struct bench_rig *rig, struct bench_buffer *buffer, size_t bytes)
{
    void *data;

    if (bytes <= buffer->bytes)
        return true;
    if (buffer->data && !bench_ok(mm67_free(rig->ctx, buffer->data)))
        return false;
    *buffer = (struct bench_buffer){0};
    if (!bench_ok(mm67_alloc(rig->ctx, &data, bytes)))
        return false;
    *buffer = (struct bench_buffer){data, bytes};
    return true;
}

bool bench_poison(const struct bench_rig *rig, void *data, size_t bytes)
{
    if (rig->gpu)
        return bench_cu_ok(bench_cu.memset_async(data, 0xFF, bytes, rig->stream), "fill memory");
    memset(data, 0xFF, bytes);
    return true;
}
