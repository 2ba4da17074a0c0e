/* The library's errors for "no GPU" and "not on this GPU", in the words of `mm67 info`. */
#ifndef MM67_DRIVER_DIAGNOSE_H
#define MM67_DRIVER_DIAGNOSE_H

#include <mm67.h>
#include <stdbool.h>

/* Fails with MM67_ERROR_NO_DEVICE, its cause and remedy. `cuda_error` is the runtime's, or 0. */
mm67_status mm67_fail_no_gpu(int cuda_error);
/* Fails with MM67_ERROR_NO_IMAGE for a GPU on which this build's kernels would not load. */
mm67_status mm67_fail_no_image(int device, const mm67_device_info *info, int cuda_error);

/* Whether the images of this build should run on that GPU. */
bool mm67_build_suits(int device);

#endif
