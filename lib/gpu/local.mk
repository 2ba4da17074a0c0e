library_sources += lib/gpu/gpu.h lib/gpu/launch.h

if HAVE_CUDA
library_sources += \
    lib/gpu/chunk.c lib/gpu/chunk.h \
    lib/gpu/crew.c lib/gpu/crew.h \
    lib/gpu/device.c \
    lib/gpu/entry.c lib/gpu/entry.h \
    lib/gpu/gemm.c \
    lib/gpu/host.c lib/gpu/host.h \
    lib/gpu/launch.c \
    lib/gpu/memory.c lib/gpu/memory.h \
    lib/gpu/pool.c lib/gpu/pool.h \
    lib/gpu/primary.c lib/gpu/primary.h \
    lib/gpu/runtime.c lib/gpu/runtime.h \
    lib/gpu/scratch.c lib/gpu/scratch.h \
    lib/gpu/state.h \
    lib/gpu/target.c \
    lib/gpu/transfer.c lib/gpu/transfer.h \
    lib/gpu/user.c
else
library_sources += lib/gpu/absent.c
endif

cuda_sources += lib/kernels/probe/any.cu
sm90a_sources += lib/kernels/probe/sm90a.cu
