library_sources += \
    lib/kernels/passes/pack.h \
    lib/kernels/passes/pack_bind.c \
    lib/kernels/passes/passes.h \
    lib/kernels/passes/reduce.h \
    lib/kernels/passes/reduce_bind.c \
    lib/kernels/passes/repack.h \
    lib/kernels/passes/repack_bind.c \
    lib/kernels/passes/substitute.h \
    lib/kernels/passes/substitute_bind.c \
    lib/kernels/passes/swap_rows.h \
    lib/kernels/passes/swap_rows_bind.c

EXTRA_DIST += lib/kernels/common/groups.cuh

cuda_sources += \
    lib/kernels/passes/number.cuh \
    lib/kernels/passes/pack.cu \
    lib/kernels/passes/reduce.cu \
    lib/kernels/passes/reduce.cuh \
    lib/kernels/passes/repack.cu \
    lib/kernels/passes/substitute.cu \
    lib/kernels/passes/swap_rows.cu

include lib/kernels/passes/emulated_f32.mk
include lib/kernels/multistage/dmma_tma.mk
