/* The images that nvcc makes of options such as "-gencode arch=compute_90a,code=sm_90a". */
#include "base/error.h"
#include "image/verdict.h"
#include "image/versions.h"

#include <string.h>

mm67_status mm67_gencode_scan(const char *gencode, int32_t toolkit, mm67_image_fn *visit,
                              void *user)
{
    static const char separators[] = "=,[]\\\"";
    for (const char *at = gencode; (at = strstr(at, ",code=")) != NULL;) {
        for (at += strlen(",code"); *at && *at != ' ';) {
            at += strspn(at, separators);
            mm67_image image;
            if (mm67_image_from_label(at, &image)) {
                bool ptx = image.kind == MM67_IMAGE_PTX;
                image.driver_version = ptx ? toolkit : mm67_cuda_major(toolkit);
                MM67_TRY(visit(user, &image));
            }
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
