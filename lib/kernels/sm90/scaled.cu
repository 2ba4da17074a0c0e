#include "kernels/sm90/kernel.cuh"

MM67_SM90_SCALED_TILES(MM67_SM90_KERNEL)
