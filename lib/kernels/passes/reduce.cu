#include "kernels/passes/reduce.cuh"

MM67_KERNEL(mm67_reduce, mm67_reduce_params, MM67_REDUCE_THREADS)
{
    mm67::reduce(params);
}
