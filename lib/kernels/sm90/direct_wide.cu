#include "kernels/sm90/kernel.cuh"

MM67_SM90_KERNEL(mm67_sm90_direct_192x192, Blocking, Direct, 192, 192)
MM67_SM90_KERNEL(mm67_sm90_direct_192x160, Blocking, Direct, 192, 160)
MM67_SM90_KERNEL(mm67_sm90_direct_192x144, Blocking, Direct, 192, 144)
MM67_SM90_KERNEL(mm67_sm90_direct_192x112, Blocking, Direct, 192, 112)
MM67_SM90_KERNEL(mm67_sm90_direct_192x96, Blocking, Direct, 192, 96)
MM67_SM90_KERNEL(mm67_sm90_direct_128x256, Cooperative, Trimming, 128, 256)
MM67_SM90_KERNEL(mm67_sm90_direct_128x224, Cooperative, Direct, 128, 224)
MM67_SM90_KERNEL(mm67_sm90_direct_128x208, Cooperative, Direct, 128, 208)
MM67_SM90_KERNEL(mm67_sm90_direct_128x192, Cooperative, Direct, 128, 192)
MM67_SM90_KERNEL(mm67_sm90_direct_128x160, Cooperative, Direct, 128, 160)
