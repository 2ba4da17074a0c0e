library_sources += \
    lib/kernels/general/bind.c \
    lib/kernels/general/general.h

cuda_sources += \
    lib/kernels/general/general.cu \
    lib/kernels/general/general.cuh
