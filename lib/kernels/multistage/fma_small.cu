// Batches of small F32 and F64 matrices. A tile takes at most a warp, and a block holds many.
#include "kernels/multistage/fma.cuh"

MM67_FMA_SMALL_TILES(MM67_FMA_KERNEL)
