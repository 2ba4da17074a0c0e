#include "kernels/sm90/kernel.cuh"

MM67_SM90_KERNEL(mm67_sm90_direct_64x192, Cooperative, Direct, 64, 192)
MM67_SM90_KERNEL(mm67_sm90_direct_64x128, Cooperative, Direct, 64, 128)
MM67_SM90_KERNEL(mm67_sm90_direct_64x112, Cooperative, Direct, 64, 112)
MM67_SM90_KERNEL(mm67_sm90_direct_64x96, Cooperative, Direct, 64, 96)
MM67_SM90_KERNEL(mm67_sm90_direct_64x80, Cooperative, Direct, 64, 80)
MM67_SM90_KERNEL(mm67_sm90_direct_64x64, Cooperative, Direct, 64, 64)
MM67_SM90_KERNEL(mm67_sm90_direct_64x48, Cooperative, Direct, 64, 48)
MM67_SM90_KERNEL(mm67_sm90_direct_64x32, Cooperative, Direct, 64, 32)
