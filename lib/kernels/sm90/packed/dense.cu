#include "kernels/sm90/packed/kernel.cuh"

#define KERNEL(m, n) MM67_SM90_PACKED_KERNEL(, DenseScheduler, m, n)
MM67_SM90_PACKED_TILES(KERNEL)
