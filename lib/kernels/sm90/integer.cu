#include "kernels/sm90/gemm.cuh"

MM67_SM90_KERNEL(mm67_sm90_integer_128x256, Consumer, Integer, 128, 256)
MM67_SM90_KERNEL(mm67_sm90_integer_128x128, Consumer, Integer, 128, 128)
MM67_SM90_KERNEL(mm67_sm90_integer_64x64, Consumer, Integer, 64, 64)
MM67_SM90_KERNEL(mm67_sm90_integer_alternating_128x128, Alternator, Integer, 128, 128)
