#include "image/versions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From NVIDIA's release notes. CUDA 12.7 was a driver without a toolkit. */
static const struct release {
    int32_t cuda, branch, ptx; /* the PTX version is major * 10 + minor */
} releases[] = {
    {9000, 384, 60},  {9010, 390, 61},  {9020, 396, 62},  {10000, 410, 63}, {10010, 418, 64},
    {10020, 440, 65}, {11000, 450, 70}, {11010, 455, 71}, {11020, 460, 72}, {11030, 465, 73},
    {11040, 470, 74}, {11050, 495, 75}, {11060, 510, 76}, {11070, 515, 77}, {11080, 520, 78},
    {12000, 525, 80}, {12010, 530, 81}, {12020, 535, 82}, {12030, 545, 83}, {12040, 550, 84},
    {12050, 555, 85}, {12060, 560, 85}, {12070, 565, 86}, {12080, 570, 87}, {12090, 575, 88},
    {13000, 580, 90}, {13010, 590, 91}, {13020, 595, 92}, {13030, 610, 93},
};
enum { RELEASES = sizeof releases / sizeof *releases };

int32_t mm67_driver_branch_version(int32_t branch)
{
    int32_t cuda = 0;
    for (int i = 0; i < RELEASES && releases[i].branch <= branch; i++)
        cuda = releases[i].cuda;
    return cuda;
}

int32_t mm67_ptx_cuda(int major, int minor)
{
    if (major < 6)
        return 0;
    for (int i = 0; i < RELEASES; i++)
        if (releases[i].ptx / 10 == major && releases[i].ptx % 10 == minor)
            return releases[i].cuda;
    /* Later releases are taken to keep the pattern: PTX 9.4 with CUDA 13.4. */
    return (major + 4) * 1000 + (minor < 99 ? minor : 99) * 10;
}

int32_t mm67_first_cuda(int32_t arch)
{
    static const struct {
        int32_t arch, cuda;
    } firsts[] = {{70, 9000},   {75, 10000},  {80, 11000},  {86, 11010},
                  {87, 11040},  {88, 13000},  {89, 11080},  {100, 12080},
                  {103, 12090}, {110, 13000}, {120, 12080}, {121, 12090}};
    int32_t cuda = 0;
    for (size_t i = 0; i < sizeof firsts / sizeof *firsts && firsts[i].arch <= arch; i++)
        cuda = firsts[i].cuda;
    return cuda;
}

int32_t mm67_last_cuda_major(int32_t arch)
{
    if (arch < 30)
        return 8;
    if (arch < 35)
        return 10;
    if (arch < 50)
        return 11;
    return arch < 75 || mm67_arch_renamed(arch) != arch ? 12 : 0;
}

int32_t mm67_arch_renamed(int32_t arch)
{
    return arch == 101 ? 110 : arch;
}

bool mm67_arch_is_tegra(int32_t arch)
{
    return arch == 32 || arch == 53 || arch == 62 || arch == 72 || arch == 87 || arch == 101 ||
           arch == 110;
}

struct mm67_label mm67_image_label(const mm67_image *image)
{
    struct mm67_label label;
    const char suffix[] = {(char)image->suffix, 0};
    const char *prefix = image->kind == MM67_IMAGE_CUBIN ? "sm"
                         : image->kind == MM67_IMAGE_PTX ? "compute"
                                                         : "lto";
    snprintf(label.text, sizeof label.text, "%s_%d%s", prefix, (int)image->arch, suffix);
    return label;
}

bool mm67_image_from_label(const char *text, mm67_image *image)
{
    bool ptx = strncmp(text, "compute_", 8) == 0;
    if (!ptx && strncmp(text, "sm_", 3) != 0)
        return false;
    char *end;
    long arch = strtol(strchr(text, '_') + 1, &end, 10);
    *image = (mm67_image){.kind = ptx ? MM67_IMAGE_PTX : MM67_IMAGE_CUBIN,
                          .arch = (int32_t)arch,
                          .suffix = *end == 'a' || *end == 'f' ? *end : 0};
    return mm67_arch_is_plausible((uint64_t)arch);
}

struct mm67_label mm67_driver_label(int32_t version)
{
    struct mm67_label label;
    for (int i = 0; i < RELEASES; i++) {
        if (releases[i].cuda == version) {
            snprintf(label.text, sizeof label.text, "a driver for CUDA %d.%d (package %d or later)",
                     MM67_CUDA_PARTS(version), (int)releases[i].branch);
            return label;
        }
    }
    snprintf(label.text, sizeof label.text, "a driver for CUDA %d.%d", MM67_CUDA_PARTS(version));
    return label;
}
