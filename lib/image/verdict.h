/* The rules of compatibility, for the loader and the library's own errors. */
#ifndef MM67_IMAGE_VERDICT_H
#define MM67_IMAGE_VERDICT_H

#include <mm67.h>

/* The values of cudaError_t, which CUresult shares, that this library tells apart. */
enum {
    MM67_CUDA_INVALID_VALUE = 1,
    MM67_CUDA_OUT_OF_MEMORY = 2,
    MM67_CUDA_STUB_LIBRARY = 34,
    MM67_CUDA_INSUFFICIENT_DRIVER = 35,
    MM67_CUDA_NO_DEVICE = 100,
    MM67_CUDA_INVALID_DEVICE = 101,
    MM67_CUDA_INVALID_IMAGE = 200,
    MM67_CUDA_NO_KERNEL_IMAGE = 209,
    MM67_CUDA_INVALID_PTX = 218,
    MM67_CUDA_UNSUPPORTED_PTX_VERSION = 222,
    MM67_CUDA_JIT_DISABLED = 223,
    MM67_CUDA_INVALID_SOURCE = 300,
    MM67_CUDA_NOT_FOUND = 500,
    MM67_CUDA_DRIVER_MISMATCH = 803,
    MM67_CUDA_COMPAT_NOT_SUPPORTED = 804,
};

struct mm67_platform {
    int32_t capability;
    int32_t driver_version; /* 0: new enough */
    uint32_t flags;         /* MM67_JUDGE_* */
};

/* 0 if the platform cannot run the image. Otherwise the higher, the better: cubins before PTX, then
 * the nearest architecture, then the most specific. */
int mm67_image_rank(const mm67_image *image, const struct mm67_platform *platform);

mm67_verdict mm67_judge(const mm67_image *images, size_t count,
                        const struct mm67_platform *platform);

/* Fails with MM67_ERROR_NO_IMAGE: the text, then the verdict's reason and remedies. */
mm67_status mm67_fail_verdict(const mm67_verdict *verdict, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Visits the images that a list of nvcc's -gencode options makes, as module 0. */
mm67_status mm67_gencode_scan(const char *gencode, int32_t toolkit, mm67_image_fn *visit,
                              void *user);

#endif
