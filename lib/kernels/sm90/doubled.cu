// These have no registers to spare, so a user's epilogue module leaves them out.
#include "kernels/sm90/kernel.cuh"

MM67_SM90_KERNEL(mm67_sm90_doubled_192x208, Blocking, Doubled, 192, 208)
MM67_SM90_KERNEL(mm67_sm90_doubled_128x288, Cooperative, Doubled, 128, 288)
MM67_SM90_KERNEL(mm67_sm90_doubled_128x272, Cooperative, Doubled, 128, 272)
