cuda_sources += \
    lib/kernels/mma/core.cuh \
    lib/kernels/mma/dmma.cu \
    lib/kernels/mma/gathering.cu \
    lib/kernels/mma/hmma_bf16.cu \
    lib/kernels/mma/hmma_f16.cu \
    lib/kernels/mma/hmma_odd.cu \
    lib/kernels/mma/whole.cu

sm90a_sources += lib/kernels/mma/dmma_tma.cu

library_sources += \
    lib/kernels/mma/dmma_tma.h \
    lib/kernels/mma/whole.h \
    lib/plan/dmma.c \
    lib/plan/dmma_tma.c \
    lib/plan/gathering.c \
    lib/plan/hmma.c \
    lib/plan/whole.c
