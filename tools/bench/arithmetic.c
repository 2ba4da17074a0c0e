#include "bench/arithmetic.h"

int bench_cuda_type(mm67_type type)
{
    static const int types[] = {
        [MM67_F32] = BENCH_CUDA_R_32F,        [MM67_F64] = BENCH_CUDA_R_64F,
        [MM67_F16] = BENCH_CUDA_R_16F,        [MM67_BF16] = BENCH_CUDA_R_16BF,
        [MM67_F8E4M3] = BENCH_CUDA_R_8F_E4M3, [MM67_F8E5M2] = BENCH_CUDA_R_8F_E5M2,
        [MM67_I8] = BENCH_CUDA_R_8I,          [MM67_I32] = BENCH_CUDA_R_32I,
        [MM67_CF32] = BENCH_CUDA_C_32F,       [MM67_CF64] = BENCH_CUDA_C_64F,
    };
    return types[type];
}

/* SPLIT and EMULATED are as accurate as plain FP32 and FP64, so those are their peers. */
struct bench_arithmetic bench_arithmetic_of(const struct bench_type *type)
{
    static const _Alignas(8) float f32[] = {1, 0, 0, 0}; /* serves as complex 1 and 0 too */
    static const _Alignas(16) double f64[] = {1, 0, 0, 0};
    static const int32_t i32[] = {1, 0};

    if (element_real_type(type->input) == MM67_F64)
        return (struct bench_arithmetic){BENCH_CUBLAS_COMPUTE_64F, bench_cuda_type(type->input),
                                         f64, f64 + 2};
    if (type->input == MM67_I8)
        return (struct bench_arithmetic){BENCH_CUBLAS_COMPUTE_32I, BENCH_CUDA_R_32I, i32, i32 + 1};
    int compute = type->precision == MM67_PRECISION_TF32 ? BENCH_CUBLAS_COMPUTE_32F_FAST_TF32
                                                         : BENCH_CUBLAS_COMPUTE_32F;
    return (struct bench_arithmetic){
        compute, type->input == MM67_CF32 ? BENCH_CUDA_C_32F : BENCH_CUDA_R_32F, f32, f32 + 2};
}
