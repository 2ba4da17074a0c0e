// F64 on the tensor cores of sm_80 and later.
#include "kernels/multistage/mma.cuh"

#define KERNEL(name, m, n, k, wm, wn, stages, blocks, share)                                       \
    MM67_MMA_KERNEL(name, 80, blocks, m / wm * (n / wn) * 32,                                      \
                    mm67::DmmaCore<m, n, k, wm, wn, stages>)
MM67_DMMA_TILES(KERNEL)
