#include "kernels/sm90/gemm.cuh"

MM67_SM90_KERNEL(mm67_sm90_promoted_128x128, Consumer, Promoted, 128, 128)
MM67_SM90_KERNEL(mm67_sm90_promoted_64x64, Consumer, Promoted, 64, 64)
