#include "kernels/sm90/kernel.cuh"

MM67_SM90_NARROW_TILES(MM67_SM90_KERNEL)
