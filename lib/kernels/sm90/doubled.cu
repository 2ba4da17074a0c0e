// These have no registers to spare, so a user's epilogue module leaves them out.
#include "kernels/sm90/gemm.cuh"

MM67_SM90_KERNEL(mm67_sm90_doubled_192x208, Trio, Doubled, 192, 208)
MM67_SM90_KERNEL(mm67_sm90_doubled_128x288, Consumer, Doubled, 128, 288)
MM67_SM90_KERNEL(mm67_sm90_doubled_128x272, Consumer, Doubled, 128, 272)
