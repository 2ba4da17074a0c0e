/* Gathers the facts about this machine that lib/image/ draws its conclusions from. */
#include "driver/diagnose.h"
#include "base/error.h"
#include "base/sized.h"
#include "driver/driver.h"
#include "image/diagnosis.h"
#include "image/verdict.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

/* sysfs describes the host, even inside a container. */
static bool has_nvidia_on_pci(void)
{
    glob_t devices = {0};
    bool found = false;
    if (glob("/sys/bus/pci/devices/*/modalias", GLOB_NOSORT, NULL, &devices) != 0)
        return false;
    for (size_t i = 0; i < devices.gl_pathc && !found; i++) {
        char alias[128];
        FILE *file = fopen(devices.gl_pathv[i], "re");
        if (!file)
            continue;
        /* NVIDIA's vendor number, and the class of display controllers. */
        found =
            fgets(alias, sizeof alias, file) && strstr(alias, "v000010DE") && strstr(alias, "bc03");
        fclose(file);
    }
    globfree(&devices);
    return found;
}

static void look_around(struct mm67_machine *m)
{
    struct utsname system;
    m->wsl = uname(&system) == 0 && strcasestr(system.release, "microsoft");
    m->container = exists("/.dockerenv") || exists("/run/.containerenv") ||
                   exists("/.singularity.d") || getenv("KUBERNETES_SERVICE_HOST");
    m->hardware = exists("/proc/driver/nvidia") || has_nvidia_on_pci();
    m->visible_devices = getenv("CUDA_VISIBLE_DEVICES");

    const char *node = m->wsl ? "/dev/dxg" : "/dev/nvidiactl";
    m->node = exists(node);
    m->node_denied = m->node && access(node, R_OK | W_OK) != 0;
}

mm67_status mm67_driver_query(mm67_driver_info *info, size_t size)
{
    const struct mm67_driver *d;
    MM67_REQUIRE(info);
    MM67_TRY(mm67_driver_open(&d));

    struct mm67_machine machine = {.runtime_version = MM67_CUDA_VERSION,
                                   .library = d->library != NULL,
                                   .driver_version = d->version,
                                   .init_error = d->init_error,
                                   .gpu_count = d->gpu_count};
    if (d->gpu_count == 0)
        look_around(&machine);
    mm67_driver_info full = mm67_diagnose(&machine);
    full.judge_flags = mm67_driver_judge_flags();
    mm67_copy_sized(info, size, &full, sizeof full);
    return MM67_OK;
}

mm67_status mm67_fail_no_gpu(int cuda_error)
{
    mm67_driver_info info;
    if (MM67_HAVE_CUDA)
        MM67_TRY(mm67_driver_query(&info, sizeof info));
    else /* no GPU would help, so the driver is not started to look for one */
        info = mm67_diagnose(&(struct mm67_machine){.library = true, .gpu_count = 1});

    if (!info.problem)
        return mm67_fail(MM67_ERROR_NO_DEVICE,
                         "no usable GPU: the driver shows %d, but the runtime fails with CUDA "
                         "error %d. See `mm67 info`",
                         (int)info.gpu_count, cuda_error);
    return mm67_fail(MM67_ERROR_NO_DEVICE, "no usable GPU: %s. Next step: %s", info.cause,
                     info.remedy);
}

struct build {
    mm67_image images[128]; /* more than nvcc has architectures */
    size_t count;
};

static mm67_status keep(void *user, const mm67_image *image)
{
    struct build *build = user;
    if (image->module == 0 && build->count < sizeof build->images / sizeof *build->images)
        build->images[build->count++] = *image;
    return MM67_OK;
}

static mm67_status judge_build(const mm67_device_info *info, mm67_verdict *verdict)
{
    struct build build = {.count = 0};
    struct mm67_platform platform = {info->capability, info->driver_version,
                                     mm67_driver_judge_flags()};
    MM67_TRY(mm67_image_scan_library(keep, &build));
    *verdict = mm67_judge(build.images, build.count, &platform);
    return MM67_OK;
}

bool mm67_build_suits(int device)
{
    mm67_device_info info;
    mm67_verdict verdict;
    return mm67_driver_query_device(device, &info, sizeof info) == MM67_OK &&
           judge_build(&info, &verdict) == MM67_OK && verdict.outcome != MM67_VERDICT_FAILS;
}

mm67_status mm67_fail_no_image(int device, const mm67_device_info *info, int cuda_error)
{
    mm67_verdict verdict;
    MM67_TRY(judge_build(info, &verdict));
    if (verdict.outcome != MM67_VERDICT_FAILS)
        return mm67_fail(MM67_ERROR_NO_IMAGE,
                         "GPU %d (%s) has code in this build, but loading it gave CUDA error %d. "
                         "See `mm67 info`",
                         device, info->name, cuda_error);
    return mm67_fail_verdict(&verdict, "GPU %d (%s) cannot run this build (CUDA error %d)", device,
                             info->name, cuda_error);
}
