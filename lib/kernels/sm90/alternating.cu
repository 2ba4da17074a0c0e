#include "kernels/sm90/gemm.cuh"

MM67_SM90_KERNEL(mm67_sm90_alternating_128x176, Alternator, Direct, 128, 176)
MM67_SM90_KERNEL(mm67_sm90_alternating_128x160, Alternator, Direct, 128, 160)
MM67_SM90_KERNEL(mm67_sm90_alternating_128x144, Alternator, Direct, 128, 144)
MM67_SM90_KERNEL(mm67_sm90_alternating_128x128, Alternator, Direct, 128, 128)
MM67_SM90_KERNEL(mm67_sm90_alternating_128x112, Alternator, Direct, 128, 112)
MM67_SM90_KERNEL(mm67_sm90_alternating_128x96, Alternator, Direct, 128, 96)
