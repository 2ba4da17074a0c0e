// How kernels report to the guard (guard.h). Which lines end up rejected, and whether the gates
// turn, does not depend on the order of the calls.
#pragma once

#include "kernels/passes/guard.h"

namespace mm67
{

// For all threads of a kernel that comes before any other call.
__device__ __forceinline__ void reset_guard(const mm67_guard &guard, int side)
{
    const int64_t thread = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (side == 0 && thread == 0)
        *guard.state = {{1, 0}, 0, 0};
    for (int64_t batch = thread; batch < guard.problem.batch;
         batch += int64_t(gridDim.x) * blockDim.x)
        guard.sides[side].lengths[batch] = 0;
}

__device__ __forceinline__ void give_up(const mm67_guard &guard)
{
    guard.state->gates[0] = 0;
    guard.state->gates[1] = 1;
}

__device__ __forceinline__ void reject_line(const mm67_guard &guard, int side, int64_t batch,
                                            int64_t line)
{
    const mm67_guard_side &x = guard.sides[side];
    if (atomicExch(&x.lines[batch * x.count + line].rejected, 1))
        return;
    const uint32_t place = atomicAdd(&x.lengths[batch], 1);
    if (place == 0)
        guard.state->any_rejected = 1;
    if (place < x.capacity)
        x.lists[batch * x.capacity + place] = line;
    else if (place == x.capacity)
        give_up(guard);
}

// Once for each line. One that is not `usable` has no say about the lines that cross it.
__device__ __forceinline__ void describe_line(const mm67_guard &guard, int side, int64_t batch,
                                              int64_t line, bool usable,
                                              const mm67_guard_measures &measures)
{
    const mm67_guard_side &x = guard.sides[side];
    x.lines[batch * x.count + line] = {usable ? measures : mm67_guard_measures{}, 0};
    if (!usable)
        reject_line(guard, side, batch, line);
    else if (measures.loss > 0)
        atomicAdd(&guard.state->lossy_lines, 1);
}

} // namespace mm67
