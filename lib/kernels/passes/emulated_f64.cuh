// What the kernels of emulated_f64.h share.
#pragma once

#include "kernels/common/copy.cuh"
#include "kernels/common/entry.cuh"
#include "kernels/passes/emulated_f64.h"
#include "kernels/passes/residues.cuh"

namespace mm67
{

using Emulation = mm67_emulated_f64_params;

// A thread's run of a k block. Neighbouring lanes take neighbouring k, and then neighbouring lines,
// so that a warp reads whole sectors whichever way the operand lies. The run is then stored in one
// piece, which is what reorders k.
template <int PARTS>
struct Run {
    static constexpr int SIZE = MM67_EMULATED_F64_RUN, ELEMENTS = SIZE / PARTS;
    static constexpr int LANES = MM67_EMULATED_F64_K_BLOCK / ELEMENTS;

    // The grid's y counts blocks of lines.
    const int lane = threadIdx.x % LANES;
    const int line = blockIdx.y * (MM67_EMULATED_F64_LINES / PARTS) + threadIdx.x / LANES;

    // Zero from the end of k on.
    __device__ __forceinline__ void load(double (&parts)[SIZE], const mm67_emulated_f64_operand &x,
                                         int first_line, int first_k, int end_k) const
    {
        const double *from =
            x.from + (first_line + line) * x.line_stride + (first_k + lane) * x.k_stride;
        const int left = end_k - first_k - lane;
#pragma unroll
        for (int i = 0; i < ELEMENTS; i++, from += LANES * x.k_stride) {
#pragma unroll
            for (int part = 0; part < PARTS; part++)
                parts[i * PARTS + part] = i * LANES < left ? from[part] : 0;
        }
    }
};

__device__ __forceinline__ bool is_emulating(const Emulation &e)
{
    return e.guard.state->gates[0];
}

// For a whole block.
__device__ __forceinline__ const mm67_moduli &shared_moduli(const Emulation &e)
{
    __shared__ uint4 copy[sizeof(mm67_moduli) / sizeof(uint4)];
    static_assert(sizeof copy == sizeof(mm67_moduli) &&
                  sizeof copy <= MM67_EMULATED_F64_THREADS * sizeof(uint4));
    if (threadIdx.x < sizeof copy / sizeof *copy)
        copy[threadIdx.x] = reinterpret_cast<const uint4 *>(&e.state->moduli)[threadIdx.x];
    __syncthreads();
    return as<mm67_moduli>(static_cast<const void *>(copy));
}

} // namespace mm67

// Older cards have no integer tensor cores.
#define MM67_EMULATED_F64_KERNEL(name, function, ...)                                              \
    MM67_KERNEL(mm67_emulated_##name, mm67_emulated_f64_params, __VA_ARGS__)                       \
    {                                                                                              \
        mm67::release_next_grid();                                                                 \
        mm67::wait_for_prior_grids();                                                              \
        if (MM67_CODE_ARCH >= 75)                                                                  \
            mm67::function(params);                                                                \
    }

// Of a function that is a template over the parts of an element.
#define MM67_EMULATED_F64_KERNELS(function, ...)                                                   \
    MM67_EMULATED_F64_KERNEL(function##_f64, function<1>, __VA_ARGS__)                             \
    MM67_EMULATED_F64_KERNEL(function##_cf64, function<2>, __VA_ARGS__)
