cuda_sources += \
    lib/kernels/simt/fma.cuh \
    lib/kernels/simt/fma_f32.cu \
    lib/kernels/simt/fma_f64.cu \
    lib/kernels/simt/fma_small.cu \
    lib/kernels/simt/load.cuh \
    lib/kernels/simt/pieces.cu \
    lib/kernels/simt/pipeline.cuh \
    lib/kernels/simt/skinny.cu \
    lib/kernels/simt/skinny.cuh \
    lib/kernels/simt/skinny_odd.cu \
    lib/kernels/simt/store.cuh \
    lib/kernels/simt/tile.cuh \
    lib/kernels/simt/work.cuh

library_sources += \
    lib/kernels/simt/params.h \
    lib/plan/fma.c \
    lib/plan/odd_cost.c lib/plan/odd_cost.h \
    lib/plan/skinny.c \
    lib/plan/tiled.c lib/plan/tiled.h \
    lib/plan/tiled_shapes.h
