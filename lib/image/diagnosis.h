/* Why a machine offers no GPU: a pure function of what lib/driver/ found on it. */
#ifndef MM67_IMAGE_DIAGNOSIS_H
#define MM67_IMAGE_DIAGNOSIS_H

#include <mm67.h>
#include <stdbool.h>

struct mm67_machine {
    int32_t runtime_version; /* of this build; 0 without CUDA */
    bool library;            /* libcuda.so.1 could be loaded */
    int32_t driver_version;
    int32_t init_error; /* from cuInit */
    int32_t gpu_count;
    const char *visible_devices; /* CUDA_VISIBLE_DEVICES, or NULL */
    bool hardware;               /* an NVIDIA GPU on the PCI bus, or its kernel module, shows */
    bool node, node_denied;      /* /dev/nvidiactl or /dev/dxg exists; this user may not open it */
    bool container, wsl;
};

/* Everything but judge_flags. */
mm67_driver_info mm67_diagnose(const struct mm67_machine *machine);

#endif
