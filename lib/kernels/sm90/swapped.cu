#include "kernels/sm90/gemm.cuh"
#include "kernels/sm90/swapped.cuh"

MM67_SM90_KERNEL(mm67_sm90_swapped_128x256, Swapped, Direct, 128, 256)
MM67_SM90_KERNEL(mm67_sm90_swapped_128x128, Swapped, Direct, 128, 128)
MM67_SM90_KERNEL(mm67_sm90_swapped_64x128, Swapped, Direct, 64, 128)
