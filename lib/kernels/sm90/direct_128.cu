#include "kernels/sm90/gemm.cuh"

MM67_SM90_KERNEL(mm67_sm90_direct_128x256, Direct, 128, 256)
MM67_SM90_KERNEL(mm67_sm90_direct_128x192, Direct, 128, 192)
MM67_SM90_KERNEL(mm67_sm90_direct_128x128, Direct, 128, 128)
MM67_SM90_KERNEL(mm67_sm90_direct_128x64, Direct, 128, 64)
