// Residues (residues.h) four to a word.
#pragma once

#include "kernels/passes/residues.h"

namespace mm67
{

__device__ __forceinline__ uint32_t low_bytes(uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    return __byte_perm(__byte_perm(a, b, 0x40), __byte_perm(c, d, 0x40), 0x5410);
}

__device__ __forceinline__ uint32_t sum_residues(const mm67_modulus &m, int2 first, int2 second)
{
    return low_bytes(mm67_sum_residue(&m, first.x), mm67_sum_residue(&m, first.y),
                     mm67_sum_residue(&m, second.x), mm67_sum_residue(&m, second.y));
}

} // namespace mm67
