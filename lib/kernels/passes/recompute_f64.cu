// recompute.cuh for EMULATED.
#include "kernels/passes/recompute.cuh"

#define KERNEL(type, T)                                                                            \
    MM67_KERNEL(mm67_guard_recompute_##type, mm67_guard, threads, 1)                               \
    {                                                                                              \
        if (MM67_CODE_ARCH >= 75)                                                                  \
            recompute<T>(params);                                                                  \
    }
KERNEL(f64, double)
KERNEL(cf64, double2)
