#include "kernels/sm90/kernel.cuh"

MM67_SM90_REGISTER_A_TILES(MM67_SM90_KERNEL)
