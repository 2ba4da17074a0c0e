// Gating. The loader has put the gate's columns of B in the left half of the tile and the matching
// ones of the other factor in the right, so a thread holds both sums of each element of C. It
// leaves the products in the left half, and the rest of the epilogue sees a tile half as wide.
#pragma once

#include "kernels/sm90/epilogue/finish.cuh"

namespace mm67::sm90
{

// It is `gated` of common/epilogue.cuh, operation for operation.
template <typename Acc, int Count>
__device__ __forceinline__ void apply_gate(const mm67_sm90_params &p, Acc (&acc)[Count])
{
    auto &gate = reinterpret_cast<Acc(&)[Count / 2]>(acc);
    if (p.gate_activation == MM67_ACTIVATION_GELU)
        activate_all<MM67_ACTIVATION_GELU>(gate);
    else
        activate_quickly(p.gate_activation, gate);
    transform(gate, [&](int i, float x) { return multiply(x, as<float>(acc[Count / 2 + i])); });
}

} // namespace mm67::sm90
