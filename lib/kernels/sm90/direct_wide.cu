#include "kernels/sm90/gemm.cuh"

MM67_SM90_KERNEL(mm67_sm90_direct_192x192, Trio, Direct, 192, 192)
MM67_SM90_KERNEL(mm67_sm90_direct_192x160, Trio, Direct, 192, 160)
MM67_SM90_KERNEL(mm67_sm90_direct_192x144, Trio, Direct, 192, 144)
MM67_SM90_KERNEL(mm67_sm90_direct_192x112, Trio, Direct, 192, 112)
MM67_SM90_KERNEL(mm67_sm90_direct_192x96, Trio, Direct, 192, 96)
MM67_SM90_KERNEL(mm67_sm90_direct_128x256, Consumer, Trimming, 128, 256)
MM67_SM90_KERNEL(mm67_sm90_direct_128x224, Consumer, Direct, 128, 224)
MM67_SM90_KERNEL(mm67_sm90_direct_128x208, Consumer, Direct, 128, 208)
MM67_SM90_KERNEL(mm67_sm90_direct_128x192, Consumer, Direct, 128, 192)
MM67_SM90_KERNEL(mm67_sm90_direct_128x160, Consumer, Direct, 128, 160)
