// The general kernel, once for each type of accumulator.
#include "kernels/general/general.cuh"

MM67_KERNEL(mm67_general_f32, mm67_problem, MM67_GENERAL_THREADS)
{
    mm67::general::product<float>(params);
}

MM67_KERNEL(mm67_general_f64, mm67_problem, MM67_GENERAL_THREADS)
{
    mm67::general::product<double>(params);
}

MM67_KERNEL(mm67_general_i32, mm67_problem, MM67_GENERAL_THREADS)
{
    mm67::general::product<int32_t>(params);
}
