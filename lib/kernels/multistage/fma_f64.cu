// F64 by FMA, for the cards whose tensor cores do not speed it up.
#include "kernels/multistage/fma.cuh"

MM67_FMA_F64_TILES(MM67_FMA_KERNEL)
