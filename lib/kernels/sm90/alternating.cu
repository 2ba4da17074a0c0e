#include "kernels/sm90/gemm.cuh"

MM67_SM90_KERNEL(mm67_sm90_alternating_128x176, Alternator, Direct, 128, 176)
MM67_SM90_KERNEL(mm67_sm90_alternating_128x144, Alternator, Direct, 128, 144)
MM67_SM90_KERNEL(mm67_sm90_alternating_128x128, Alternator, Direct, 128, 128)
