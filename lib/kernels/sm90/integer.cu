#include "kernels/sm90/gemm.cuh"

MM67_SM90_KERNEL(mm67_sm90_integer_128x256, Consumer, Integer, 128, 256)
MM67_SM90_KERNEL(mm67_sm90_integer_128x128, Consumer, Integer, 128, 128)
MM67_SM90_KERNEL(mm67_sm90_integer_64x64, Consumer, Integer, 64, 64)
#ifndef MM67_USER_EPILOGUE // it would leave the function no registers
MM67_SM90_KERNEL(mm67_sm90_integer_alternating_128x176, Alternator, Integer, 128, 176)
#endif
MM67_SM90_KERNEL(mm67_sm90_integer_alternating_128x128, Alternator, Integer, 128, 128)
