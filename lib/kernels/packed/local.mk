library_sources += \
    lib/api/pack.c lib/api/pack.h \
    lib/api/packed_view.c lib/api/packed_view.h \
    lib/base/packed.c lib/base/packed.h \
    lib/kernels/common/estimate.h \
    lib/kernels/packed/decode_bind.c \
    lib/kernels/packed/encode.h \
    lib/kernels/packed/encode_bind.c \
    lib/kernels/packed/family.c \
    lib/kernels/packed/packed.h \
    lib/kernels/packed/params.h \
    lib/plan/recipes/decode.c

if HAVE_CUDA
library_sources += lib/api/pack_gpu.c
endif

cuda_sources += \
    lib/kernels/packed/decode.cu \
    lib/kernels/packed/encode.cu \
    lib/kernels/packed/general.cu

hot_sources += \
    lib/kernels/common/copy_once.cuh \
    lib/kernels/common/decode.cuh \
    lib/kernels/packed/few_rows.cu \
    lib/kernels/packed/tile.cuh
