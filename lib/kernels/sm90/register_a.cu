#include "kernels/sm90/consumer/register_a.cuh"
#include "kernels/sm90/kernel.cuh"

MM67_SM90_KERNEL(mm67_sm90_swapped_128x256, RegisterA, Direct, 128, 256)
MM67_SM90_KERNEL(mm67_sm90_swapped_128x128, RegisterA, Direct, 128, 128)
MM67_SM90_KERNEL(mm67_sm90_swapped_64x128, RegisterA, Direct, 64, 128)
