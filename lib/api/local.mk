library_sources += \
    lib/api/context.c lib/api/context.h \
    lib/api/cpu.c lib/api/cpu.h \
    lib/api/device.c \
    lib/api/gemm.c \
    lib/api/gpu.h \
    lib/api/module.c \
    lib/api/move.c \
    lib/api/normalise.c lib/api/normalise.h \
    lib/api/options.c lib/api/options.h \
    lib/api/overlap.c lib/api/overlap.h \
    lib/api/validate.c lib/api/validate.h \
    lib/api/validate_models.c \
    lib/api/validate_structure.c \
    lib/api/view.c lib/api/view.h

if HAVE_CUDA
library_sources += lib/api/gpu.c lib/api/user_epilogue.c
else
library_sources += lib/api/no_gpu.c
endif

EXTRA_DIST += lib/libmm67.map
if HAVE_VERSION_SCRIPT
libmm67_la_LDFLAGS += -Wl,--version-script=$(srcdir)/lib/libmm67.map
EXTRA_libmm67_la_DEPENDENCIES += lib/libmm67.map
endif

dist_man_MANS += doc/mm67.3
