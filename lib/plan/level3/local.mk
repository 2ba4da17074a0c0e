library_sources += \
    lib/plan/level3/emulated_f64.c \
    lib/plan/level3/emulation.c lib/plan/level3/emulation.h \
    lib/plan/level3/executor.c lib/plan/level3/executor.h \
    lib/plan/level3/level3.c lib/plan/level3/level3.h \
    lib/plan/level3/product.c \
    lib/plan/level3/triangular.c
