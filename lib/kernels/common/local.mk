EXTRA_DIST += \
    lib/kernels/common/bulk.cuh \
    lib/kernels/common/cluster.cuh \
    lib/kernels/common/copy.cuh \
    lib/kernels/common/entry.cuh \
    lib/kernels/common/epilogue.cuh \
    lib/kernels/common/mbarrier.cuh \
    lib/kernels/common/mma.cuh \
    lib/kernels/common/prefetch.cuh \
    lib/kernels/common/tma.cuh \
    lib/kernels/common/wgmma.cuh
library_sources += \
    lib/kernels/common/divider.h \
    lib/kernels/common/fitted.c lib/kernels/common/fitted.h \
    lib/kernels/common/grid.c lib/kernels/common/grid.h \
    lib/kernels/common/prefetch.c lib/kernels/common/prefetch.h
