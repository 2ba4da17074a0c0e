cuda_sources += \
    lib/kernels/multistage/mma.cuh \
    lib/kernels/multistage/dmma.cu \
    lib/kernels/multistage/hmma_unaligned.cu \
    lib/kernels/multistage/hmma_bf16.cu \
    lib/kernels/multistage/hmma_f16.cu \
    lib/kernels/small_batched/kernel.cu

sm90a_sources += lib/kernels/multistage/dmma_tma.cu

library_sources += \
    lib/kernels/multistage/dmma_tma.h \
    lib/kernels/small_batched/params.h \
    lib/plan/dmma.c \
    lib/plan/dmma_tma.c \
    lib/plan/gathering.c \
    lib/plan/hmma.c \
    lib/plan/whole.c
