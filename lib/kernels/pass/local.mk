cuda_sources += \
    lib/kernels/pass/reduce.cu \
    lib/kernels/pass/reduce.cuh \
    lib/kernels/pass/reduce.h \
    lib/kernels/pass/repack.cu \
    lib/kernels/pass/repack.h

library_sources += lib/plan/repack.c lib/plan/repack.h lib/plan/slices.c lib/plan/slices.h

library_sources += lib/kernels/pass/split.h lib/plan/split.c
sm90a_sources += lib/kernels/pass/split.cu
