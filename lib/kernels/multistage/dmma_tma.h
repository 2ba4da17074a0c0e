/* What the kernels of dmma_tma.cuh and their planner share. */
#ifndef MM67_KERNELS_MULTISTAGE_DMMA_TMA_H
#define MM67_KERNELS_MULTISTAGE_DMMA_TMA_H

#include "base/tensor_map.h"
#include "kernels/multistage/params.h"

/* A box is 16 lines of 16 elements. Each stage has two barriers. */
enum { MM67_DMMA_BOX = 16, MM67_DMMA_BARRIER_BYTES = 16 };

/* Warps, which share each side's boxes evenly. */
#define MM67_DMMA_PRODUCERS(m, n) ((m) % 64 || (n) % 64 ? 2 : 4)

struct mm67_dmma_tma_params {
    struct mm67_tensor_map a, b; /* of 4-byte words, two to an element */
    struct mm67_multistage_params tiled;
    double factor[2]; /* a complex alpha that is not real, in place of the problem's */
};

#endif
