#include "kernels/sm90/kernel.cuh"

MM67_SM90_REALIGN_KERNEL(mm67_sm90_shifting_128x192, Blocking, 128, 192)
MM67_SM90_REALIGN_KERNEL(mm67_sm90_shifting_128x128, Cooperative, 128, 128)
MM67_SM90_REALIGN_KERNEL(mm67_sm90_shifting_128x64, Cooperative, 128, 64)
MM67_SM90_REALIGN_KERNEL(mm67_sm90_shifting_64x128, Cooperative, 64, 128)
MM67_SM90_REALIGN_KERNEL(mm67_sm90_shifting_64x64, Cooperative, 64, 64)
