// F16 and BF16 from operands that 16-byte loads cannot read, without repacking them.
#include "kernels/multistage/mma.cuh"

#define KERNEL(name, T, least, m, n, k, wm, wn, stages, blocks, share)                             \
    MM67_MMA_KERNEL(name, least, blocks, m / wm * (n / wn) * 32,                                   \
                    mm67::HmmaCore<T, m, n, k, wm, wn, stages, true>)
#define KERNELS(f16, bf16, ...)                                                                    \
    KERNEL(f16, __half, 75, __VA_ARGS__) KERNEL(bf16, __nv_bfloat16, 80, __VA_ARGS__)
MM67_HMMA_ODD_TILES(KERNELS)
