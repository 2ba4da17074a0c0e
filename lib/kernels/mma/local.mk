cuda_sources += \
    lib/kernels/mma/core.cuh \
    lib/kernels/mma/dmma.cu \
    lib/kernels/mma/hmma_bf16.cu \
    lib/kernels/mma/hmma_f16.cu

library_sources += lib/plan/dmma.c lib/plan/hmma.c
