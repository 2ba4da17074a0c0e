#include "kernels/sm90/kernel.cuh"

MM67_SM90_KERNEL(mm67_sm90_direct_128x144, Cooperative, Direct, 128, 144)
MM67_SM90_KERNEL(mm67_sm90_direct_128x128, Cooperative, Direct, 128, 128)
MM67_SM90_KERNEL(mm67_sm90_direct_128x112, Cooperative, Direct, 128, 112)
MM67_SM90_KERNEL(mm67_sm90_direct_128x96, Cooperative, Direct, 128, 96)
MM67_SM90_KERNEL(mm67_sm90_direct_128x80, Cooperative, Direct, 128, 80)
MM67_SM90_KERNEL(mm67_sm90_direct_128x64, Cooperative, Direct, 128, 64)
