#include "kernels/sm90/gemm.cuh"

MM67_SM90_SHIFTING_KERNEL(mm67_sm90_shifting_128x192, Trio, 128, 192)
MM67_SM90_SHIFTING_KERNEL(mm67_sm90_shifting_128x128, Consumer, 128, 128)
MM67_SM90_SHIFTING_KERNEL(mm67_sm90_shifting_128x64, Consumer, 128, 64)
MM67_SM90_SHIFTING_KERNEL(mm67_sm90_shifting_64x128, Consumer, 64, 128)
MM67_SM90_SHIFTING_KERNEL(mm67_sm90_shifting_64x64, Consumer, 64, 64)
