/* How CUDA releases, PTX versions, driver packages and architectures relate. */
#ifndef MM67_IMAGE_VERSIONS_H
#define MM67_IMAGE_VERSIONS_H

#include <mm67.h>
#include <stdbool.h>

/* Arguments for "%d.%d". */
#define MM67_CUDA_PARTS(version) (int)((version) / 1000), (int)((version) % 1000 / 10)
#define MM67_ARCH_PARTS(arch) (int)((arch) / 10), (int)((arch) % 10)

/* 12040 gives 12000. */
static inline int32_t mm67_cuda_major(int32_t version)
{
    return version / 1000 * 1000;
}

static inline bool mm67_arch_is_plausible(uint64_t arch)
{
    return arch >= 10 && arch < 1000;
}

/* The first release whose driver compiles PTX of this version. */
int32_t mm67_ptx_cuda(int major, int minor);
/* The first release that builds for the architecture; 0 for those before 7.0. */
int32_t mm67_first_cuda(int32_t arch);
/* The last major release that builds for it, such as 12; 0 if the newest known does. */
int32_t mm67_last_cuda_major(int32_t arch);
bool mm67_arch_is_tegra(int32_t arch);
/* What the newest CUDA calls the architecture: 110 for 101, and otherwise the same. */
int32_t mm67_arch_renamed(int32_t arch);

/* Short texts, returned by value so that they can be arguments of a format. */
struct mm67_label {
    char text[64];
};
/* "sm_90a", "compute_75" or "lto_80". */
struct mm67_label mm67_image_label(const mm67_image *image);
/* The reverse, for a cubin's or PTX's label at the start of `text`. */
bool mm67_image_from_label(const char *text, mm67_image *image);
/* "a driver for CUDA 13.0 (package 580 or later)". */
struct mm67_label mm67_driver_label(int32_t version);

#endif
