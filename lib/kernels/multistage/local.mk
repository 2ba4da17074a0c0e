cuda_sources += \
    lib/kernels/multistage/fma.cuh \
    lib/kernels/multistage/fma_f32.cu \
    lib/kernels/multistage/fma_f64.cu \
    lib/kernels/multistage/fma_small.cu \
    lib/kernels/multistage/load.cuh \
    lib/kernels/multistage/split_k_fixup.cu \
    lib/kernels/multistage/pipeline.cuh \
    lib/kernels/multistage/skinny.cu \
    lib/kernels/multistage/skinny.cuh \
    lib/kernels/multistage/skinny_unaligned.cu \
    lib/kernels/multistage/store.cuh \
    lib/kernels/multistage/tile.cuh \
    lib/kernels/multistage/work.cuh

library_sources += \
    lib/kernels/multistage/params.h \
    lib/plan/fma.c \
    lib/plan/odd_cost.c lib/plan/odd_cost.h \
    lib/plan/skinny.c \
    lib/plan/tiled.c lib/plan/tiled.h \
    lib/kernels/multistage/tiles.def
