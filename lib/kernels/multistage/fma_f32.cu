// F32 by FMA, on tiles that a block shares.
#include "kernels/multistage/fma.cuh"

MM67_FMA_F32_TILES(MM67_FMA_KERNEL)
