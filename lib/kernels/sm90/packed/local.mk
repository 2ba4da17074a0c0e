library_sources += \
    lib/kernels/sm90/packed/bind.c \
    lib/kernels/sm90/packed/cost.c \
    lib/kernels/sm90/packed/family.c \
    lib/kernels/sm90/packed/params.h \
    lib/kernels/sm90/packed/policy.h \
    lib/kernels/sm90/packed/tiles.def

sm90a_sources += \
    lib/kernels/common/wgmma_registers.cuh \
    lib/kernels/sm90/packed/dense.cu \
    lib/kernels/sm90/packed/epilogue.cuh \
    lib/kernels/sm90/packed/grouped.cu \
    lib/kernels/sm90/packed/kernel.cuh \
    lib/kernels/sm90/packed/loader.cuh
