// Stands for the ordinary units: the driver loads it as it would load them, in a fraction of the
// time, and it says which of their images that was.
#include "kernels/common/entry.cuh"

using ArchPointer = int32_t *;

MM67_KERNEL(mm67_probe, ArchPointer, 1)
{
#ifdef __CUDA_ARCH__
    int32_t *arch = params;
    *arch = __CUDA_ARCH__ / 10;
#endif
}
