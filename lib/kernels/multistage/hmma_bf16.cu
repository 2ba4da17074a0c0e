// BF16 on the tensor cores of sm_80 and later.
#include "kernels/multistage/mma.cuh"

#define KERNEL(f16, bf16, m, n, k, wm, wn, stages, blocks, share)                                  \
    MM67_MMA_KERNEL(bf16, 80, blocks, m / wm * (n / wn) * 32,                                      \
                    mm67::HmmaCore<__nv_bfloat16, m, n, k, wm, wn, stages>)
MM67_HMMA_TILES(KERNEL)
