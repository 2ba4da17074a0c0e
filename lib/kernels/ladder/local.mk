library_sources += lib/kernels/ladder/bind.c lib/kernels/ladder/ladder.h
cuda_sources += \
    lib/kernels/ladder/direct.cu \
    lib/kernels/ladder/ladder.cuh \
    lib/kernels/ladder/registers.cu

noinst_HEADERS += lib/kernels/ladder/fma.cuh
if CUDA_RDC
rdc_sources += lib/kernels/ladder/fma.cu lib/kernels/ladder/tiled.cu
else
cuda_sources += lib/kernels/ladder/tiled.cu
endif
