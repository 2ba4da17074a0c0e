#include "kernels/sm90/kernel.cuh"

MM67_SM90_KERNEL(mm67_sm90_integer_128x256, Cooperative, Integer, 128, 256)
MM67_SM90_KERNEL(mm67_sm90_integer_128x128, Cooperative, Integer, 128, 128)
MM67_SM90_KERNEL(mm67_sm90_integer_64x64, Cooperative, Integer, 64, 64)
MM67_SM90_KERNEL(mm67_sm90_integer_alternating_128x128, Pingpong, Integer, 128, 128)
