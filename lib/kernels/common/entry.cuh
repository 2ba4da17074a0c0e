// How a kernel is declared, and how it orders itself against its neighbours in the stream.
#pragma once

#include "base/entry.h"
#include "base/problem.h"

#ifndef MM67_IS_SM90A_UNIT
#define MM67_IS_SM90A_UNIT false
#endif

// Opens the definition of the kernel `name`, whose one parameter is `const Params params`, and
// defines `name##_entry`, through which C launches it. The rest goes to __launch_bounds__.
#define MM67_KERNEL(name, Params, ...)                                                             \
    extern "C" __global__ void __launch_bounds__(__VA_ARGS__)                                      \
        name(const MM67_GRID_CONSTANT Params params);                                              \
    extern "C" {                                                                                   \
    __attribute__((section("mm67_entries"), used, aligned(8)))                                     \
    mm67_entry name##_entry = {reinterpret_cast<const void *>(name), #name, MM67_IS_SM90A_UNIT};   \
    }                                                                                              \
    extern "C" __global__ void __launch_bounds__(__VA_ARGS__)                                      \
        name(const MM67_GRID_CONSTANT Params params)

// Lets a kernel take the address of its parameter without a copy to local memory.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define MM67_GRID_CONSTANT
#else
#define MM67_GRID_CONSTANT __grid_constant__
#endif

namespace mm67
{

// Returns when the grids before this one in the stream have finished and their writes are visible.
__device__ __forceinline__ void wait_for_prior_grids()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Lets the next grid start its prologue once every block of this one has said so or left.
__device__ __forceinline__ void release_next_grid()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Tells the compiler that a warp agrees on `value`. Control flow that it can prove uniform keeps
// its state in uniform registers, which the sums leave free.
__device__ __forceinline__ uint32_t uniform(uint32_t value)
{
    return __shfl_sync(~0u, value, 0);
}

// See mm67_problem.gate. Call it after wait_for_prior_grids.
__device__ __forceinline__ bool gate_closed(const mm67_problem &problem)
{
    return problem.gate && *problem.gate == 0;
}

} // namespace mm67
