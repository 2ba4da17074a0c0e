library_sources += lib/device/gpu.h lib/device/threads.h

if HAVE_CUDA
library_sources += \
    lib/device/device.c \
    lib/device/entry.c lib/device/entry.h \
    lib/device/launch.c lib/device/launch.h \
    lib/device/memory.c lib/device/memory.h \
    lib/device/overlap.c lib/device/overlap.h \
    lib/device/pool.c lib/device/pool.h \
    lib/device/primary.c lib/device/primary.h \
    lib/device/runtime.c lib/device/runtime.h \
    lib/device/scratch.c lib/device/scratch.h \
    lib/device/state.h \
    lib/device/target.c \
    lib/device/tensor_map.c
endif

cuda_sources += lib/kernels/probe/any.cu
sm90a_sources += lib/kernels/probe/sm90a.cu
