library_sources += \
    lib/api/context.c lib/api/context.h \
    lib/base/convert.c lib/base/convert.h \
    lib/api/device.c \
    lib/base/error.c lib/base/error.h \
    lib/api/gemm.c \
    lib/base/hash.h \
    lib/base/matrix.c \
    lib/api/normalise.c lib/api/normalise.h \
    lib/api/options.c lib/api/options.h \
    lib/api/overlap.c lib/api/overlap.h \
    lib/base/problem.h \
    lib/base/sized.c lib/base/sized.h \
    lib/base/stream_copy.h \
    lib/api/validate.c lib/api/validate.h

EXTRA_DIST += lib/libmm67.map
if HAVE_VERSION_SCRIPT
libmm67_la_LDFLAGS += -Wl,--version-script=$(srcdir)/lib/libmm67.map
EXTRA_libmm67_la_DEPENDENCIES += lib/libmm67.map
endif

dist_man_MANS += doc/mm67.3
