#include "kernels/sm90/kernel.cuh"

MM67_SM90_KERNEL(mm67_sm90_promoted_128x128, Cooperative, Promoted, 128, 128)
MM67_SM90_KERNEL(mm67_sm90_promoted_64x64, Cooperative, Promoted, 64, 64)
