#include "kernels/sm90/gemm.cuh"

MM67_SM90_KERNEL(mm67_sm90_direct_64x128, Direct, 64, 128)
MM67_SM90_KERNEL(mm67_sm90_direct_64x96, Direct, 64, 96)
MM67_SM90_KERNEL(mm67_sm90_direct_64x64, Direct, 64, 64)
MM67_SM90_KERNEL(mm67_sm90_direct_64x32, Direct, 64, 32)
