library_sources += \
    lib/kernels/multistage/bind.c \
    lib/kernels/multistage/dmma_tma.h \
    lib/kernels/multistage/params.h \
    lib/kernels/multistage/policy.h \
    lib/kernels/multistage/select.c \
    lib/kernels/multistage/split_k_fixup_bind.c \
    lib/kernels/multistage/table.c \
    lib/kernels/multistage/tiles.def

cuda_sources += \
    lib/kernels/multistage/dmma.cu \
    lib/kernels/multistage/dmma_f32.cu \
    lib/kernels/multistage/fma.cuh \
    lib/kernels/multistage/fma_bf16.cu \
    lib/kernels/multistage/fma_f32.cu \
    lib/kernels/multistage/fma_f64.cu \
    lib/kernels/multistage/fma_small.cu \
    lib/kernels/multistage/hmma_bf16.cu \
    lib/kernels/multistage/hmma_f16.cu \
    lib/kernels/multistage/hmma_fp8.cu \
    lib/kernels/multistage/hmma_scaled.cu \
    lib/kernels/multistage/hmma_tf32.cu \
    lib/kernels/multistage/hmma_unaligned.cu \
    lib/kernels/multistage/imma.cu \
    lib/kernels/multistage/load.cuh \
    lib/kernels/multistage/mma.cuh \
    lib/kernels/multistage/pipeline.cuh \
    lib/kernels/multistage/skinny.cu \
    lib/kernels/multistage/skinny.cuh \
    lib/kernels/multistage/skinny_unaligned.cu \
    lib/kernels/multistage/split_k_fixup.cu \
    lib/kernels/multistage/store.cuh \
    lib/kernels/multistage/tile.cuh \
    lib/kernels/multistage/work.cuh

sm90a_sources += \
    lib/kernels/multistage/dmma_tma.cu
