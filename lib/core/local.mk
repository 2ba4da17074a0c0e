library_sources += \
    lib/core/context.c lib/core/context.h \
    lib/core/convert.c lib/core/convert.h \
    lib/core/device.c \
    lib/core/error.c lib/core/error.h \
    lib/core/gemm.c \
    lib/core/hash.h \
    lib/core/matrix.c \
    lib/core/normalise.c lib/core/normalise.h \
    lib/core/options.c lib/core/options.h \
    lib/core/overlap.c lib/core/overlap.h \
    lib/core/problem.h \
    lib/core/sized.c lib/core/sized.h \
    lib/core/stream_copy.h \
    lib/core/validate.c lib/core/validate.h

EXTRA_DIST += lib/libmm67.map
if HAVE_VERSION_SCRIPT
libmm67_la_LDFLAGS += -Wl,--version-script=$(srcdir)/lib/libmm67.map
EXTRA_libmm67_la_DEPENDENCIES += lib/libmm67.map
endif

dist_man_MANS += doc/mm67.3
