cuda_sources += \
    lib/kernels/passes/reduce.cu \
    lib/kernels/passes/reduce.cuh \
    lib/kernels/passes/reduce.h \
    lib/kernels/passes/repack.cu \
    lib/kernels/passes/repack.h

library_sources += lib/plan/repack.c lib/plan/repack.h lib/plan/slices.c lib/plan/slices.h

library_sources += lib/kernels/passes/emulated_f32.h lib/plan/split.c
sm90a_sources += lib/kernels/passes/emulated_f32.cu
