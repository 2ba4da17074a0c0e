/* The images that nvcc makes of options such as "-gencode arch=compute_90a,code=sm_90a". */
#include "core/error.h"
#include "image/verdict.h"
#include "image/versions.h"

#include <stdlib.h>
#include <string.h>

/* Reads one name of a code= list, such as "sm_90a". */
static bool read_code(const char *text, int32_t toolkit, mm67_image *image)
{
    bool ptx = strncmp(text, "compute_", 8) == 0;
    if (!ptx && strncmp(text, "sm_", 3) != 0)
        return false;

    char *end;
    long arch = strtol(strchr(text, '_') + 1, &end, 10);
    *image = (mm67_image){.kind = ptx ? MM67_IMAGE_PTX : MM67_IMAGE_CUBIN,
                          .arch = (int32_t)arch,
                          .suffix = *end == 'a' || *end == 'f' ? *end : 0,
                          .driver_version = ptx ? toolkit : mm67_cuda_major(toolkit)};
    return mm67_arch_is_plausible((uint64_t)arch);
}

mm67_status mm67_gencode_scan(const char *gencode, int32_t toolkit, mm67_image_fn *visit,
                              void *user)
{
    static const char separators[] = "=,[]\\\"";
    for (const char *at = gencode; (at = strstr(at, ",code=")) != NULL;) {
        for (at += strlen(",code"); *at && *at != ' ';) {
            at += strspn(at, separators);
            mm67_image image;
            if (read_code(at, toolkit, &image))
                MM67_TRY(visit(user, &image));
            at += strcspn(at, " =,[]\\\"");
        }
    }
    return MM67_OK;
}

mm67_status mm67_image_scan_library(mm67_image_fn *visit, void *user)
{
    MM67_REQUIRE(visit);
    MM67_TRY(mm67_gencode_scan(MM67_CUDA_GENCODE, MM67_CUDA_VERSION, visit, user));
    const mm67_image hopper = {.module = 1,
                               .kind = MM67_IMAGE_CUBIN,
                               .arch = 90,
                               .suffix = 'a',
                               .driver_version = mm67_cuda_major(MM67_CUDA_VERSION)};
    return MM67_HAVE_SM90A ? visit(user, &hopper) : MM67_OK;
}
