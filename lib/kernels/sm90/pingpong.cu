#include "kernels/sm90/kernel.cuh"

MM67_SM90_KERNEL(mm67_sm90_pingpong_128x176, Pingpong, Direct, 128, 176)
MM67_SM90_KERNEL(mm67_sm90_pingpong_128x160, Pingpong, Direct, 128, 160)
MM67_SM90_KERNEL(mm67_sm90_pingpong_128x144, Pingpong, Direct, 128, 144)
MM67_SM90_KERNEL(mm67_sm90_pingpong_128x128, Pingpong, Direct, 128, 128)
MM67_SM90_KERNEL(mm67_sm90_pingpong_128x112, Pingpong, Direct, 128, 112)
MM67_SM90_KERNEL(mm67_sm90_pingpong_128x96, Pingpong, Direct, 128, 96)
