#include "image/diagnosis.h"
#include "image/text.h"
#include "image/verdict.h"
#include "image/versions.h"

#include <string.h>

#define PASS_GPU_IN                                                                                \
    "start it with `docker run --gpus all` (this needs the NVIDIA Container Toolkit)"
#define FREE_GPUS "with no NVIDIA GPU at hand, use the CPU path, or a free T4 on Colab or Kaggle"

static const char *how_to_install(const struct mm67_machine *m)
{
    if (m->container)
        return "this is a container: if its host has a GPU, " PASS_GPU_IN;
    if (m->wsl)
        return "install the NVIDIA driver in Windows, never inside WSL, then run `wsl --shutdown`";
    return "install the driver (Ubuntu: `sudo ubuntu-drivers install`; Debian: `sudo apt install "
           "nvidia-driver`) and reboot";
}

static const char *no_driver(const struct mm67_machine *m, mm67_driver_info *d)
{
    MM67_APPEND(d->cause, "no NVIDIA driver is installed (libcuda.so.1 cannot be loaded)%s",
                m->hardware ? ", though the machine has an NVIDIA GPU" : "");
    MM67_APPEND(d->remedy, "%s%s", how_to_install(m), m->hardware ? "" : "; " FREE_GPUS);
    return "no-driver";
}

static const char *stub_driver(mm67_driver_info *d)
{
    MM67_APPEND(d->cause,
                "the libcuda.so.1 that was loaded is the toolkit's stub library, not a driver");
    MM67_APPEND(d->remedy,
                "take the toolkit's stubs directory out of LD_LIBRARY_PATH, the rpath and "
                "ld.so.conf; it is for linking only");
    return "stub-driver";
}

static const char *container(mm67_driver_info *d)
{
    MM67_APPEND(d->cause, "the host has an NVIDIA GPU, but it was not passed into this container");
    MM67_APPEND(d->remedy, PASS_GPU_IN "; in Kubernetes, request nvidia.com/gpu");
    return "container";
}

static const char *old_driver(const struct mm67_machine *m, mm67_driver_info *d)
{
    MM67_APPEND(
        d->cause,
        "the driver is too old: it takes up to CUDA %d.%d, and libmm67 was built with %d.%d",
        MM67_CUDA_PARTS(m->driver_version), MM67_CUDA_PARTS(m->runtime_version));
    MM67_APPEND(
        d->remedy, "install %s%s", mm67_driver_label(mm67_cuda_major(m->runtime_version)).text,
        m->driver_version >= 12000 ? ", or rebuild libmm67 with CUDA 12 (--with-cuda=DIR)" : "");
    return "old-driver";
}

static const char *hidden(const struct mm67_machine *m, mm67_driver_info *d)
{
    MM67_APPEND(d->cause, "CUDA_VISIBLE_DEVICES is \"%.100s\", so every GPU is hidden",
                m->visible_devices);
    MM67_APPEND(d->remedy,
                "unset CUDA_VISIBLE_DEVICES, or set it to an index that `nvidia-smi -L` lists; "
                "under Slurm, ask for a GPU with --gpus=1");
    return "hidden";
}

static const char *no_access(mm67_driver_info *d)
{
    MM67_APPEND(d->cause, "this user may not open the GPU's device files");
    MM67_APPEND(d->remedy,
                "join the group that `ls -l /dev/nvidia*` shows, often video, and log in again");
    return "no-access";
}

static const char *no_device(const struct mm67_machine *m, mm67_driver_info *d)
{
    MM67_APPEND(d->cause, "the driver is installed, but finds no device");
    if (m->hardware)
        MM67_APPEND(d->remedy,
                    "run `nvidia-smi`; if it fails, the kernel module is not loaded: reboot, "
                    "and see `sudo dmesg` (Secure Boot refuses an unsigned module)");
    else
        MM67_APPEND(d->remedy, "%s; " FREE_GPUS,
                    m->container ? how_to_install(m) : "check that `lspci` shows the card");
    return "no-device";
}

static const char *driver_fault(const struct mm67_machine *m, mm67_driver_info *d)
{
    if (m->init_error == MM67_CUDA_DRIVER_MISMATCH ||
        m->init_error == MM67_CUDA_COMPAT_NOT_SUPPORTED) {
        MM67_APPEND(d->cause,
                    "libcuda.so.1 and the kernel module are of different versions (CUDA error %d)",
                    (int)m->init_error);
        MM67_APPEND(d->remedy, "reboot if the driver was upgraded; otherwise take any cuda/compat "
                               "directory off the library path");
    } else {
        MM67_APPEND(d->cause, "the driver does not start (CUDA error %d)", (int)m->init_error);
        MM67_APPEND(d->remedy, "run `nvidia-smi` and see `sudo dmesg`; a reboot often helps");
    }
    return "driver-fault";
}

static const char *cpu_build(mm67_driver_info *d)
{
    MM67_APPEND(d->cause, "libmm67 was built without CUDA");
    MM67_APPEND(d->remedy, "install the CUDA toolkit, then configure and build libmm67 again");
    return "cpu-build";
}

/* "0", the commonest value, would show a GPU if the driver had one. */
static bool may_hide_all(const char *visible_devices)
{
    return visible_devices && strcmp(visible_devices, "0") != 0;
}

/* The obstacles, in the order in which a user has to remove them. */
static const char *find_problem(const struct mm67_machine *m, mm67_driver_info *d)
{
    bool finds_none = m->init_error == 0 || m->init_error == MM67_CUDA_NO_DEVICE ||
                      m->init_error == MM67_CUDA_INVALID_DEVICE;
    bool too_old = m->driver_version > 0 && m->driver_version < mm67_cuda_major(m->runtime_version);

    if (m->gpu_count > 0 && !too_old)
        return m->runtime_version ? NULL : cpu_build(d);
    if (m->init_error == MM67_CUDA_STUB_LIBRARY)
        return stub_driver(d);
    if (m->container && m->hardware && m->gpu_count == 0 && !(m->library && m->node))
        return container(d);
    if (!m->library)
        return no_driver(m, d);
    if (too_old)
        return old_driver(m, d);
    if (m->node_denied)
        return no_access(d);
    if (!finds_none)
        return driver_fault(m, d);
    return may_hide_all(m->visible_devices) ? hidden(m, d) : no_device(m, d);
}

mm67_driver_info mm67_diagnose(const struct mm67_machine *machine)
{
    bool real = machine->library && machine->init_error != MM67_CUDA_STUB_LIBRARY;
    mm67_driver_info info = {.driver_version = real ? machine->driver_version : 0,
                             .runtime_version = machine->runtime_version,
                             .gpu_count = machine->gpu_count};
    info.problem = find_problem(machine, &info);
    return info;
}
