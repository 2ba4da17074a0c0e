library_sources += lib/device/gpu.h lib/device/launch.h

if HAVE_CUDA
library_sources += \
    lib/staging/chunk.c lib/staging/chunk.h \
    lib/staging/copy_pool.c lib/staging/copy_pool.h \
    lib/device/device.c \
    lib/device/entry.c lib/device/entry.h \
    lib/device/gemm.c \
    lib/staging/pipeline.c lib/staging/pipeline.h \
    lib/device/launch.c \
    lib/device/memory.c lib/device/memory.h \
    lib/device/pool.c lib/device/pool.h \
    lib/device/primary.c lib/device/primary.h \
    lib/device/runtime.c lib/device/runtime.h \
    lib/device/scratch.c lib/device/scratch.h \
    lib/device/state.h \
    lib/device/target.c \
    lib/staging/transfer.c lib/staging/transfer.h \
    lib/device/user.c
else
library_sources += lib/device/absent.c
endif

cuda_sources += lib/kernels/probe/any.cu
sm90a_sources += lib/kernels/probe/sm90a.cu
