#include "kernels/sm90/packed/kernel.cuh"

#define KERNEL(m, n) MM67_SM90_PACKED_KERNEL(_grouped, GroupedScheduler, m, n)
MM67_SM90_PACKED_GROUPED_TILES(KERNEL)
