#include "kernels/sm90/kernel.cuh"

MM67_SM90_GROUPED_TILES(MM67_SM90_GROUPED_KERNEL)
