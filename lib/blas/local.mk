lib_LTLIBRARIES += libmm67-blas.la

blas_sources = \
    lib/blas/dispatch.c \
    lib/blas/forward.c \
    lib/blas/gemm.h \
    lib/blas/interface.c \
    lib/blas/multiply.c \
    lib/blas/next.c lib/blas/next.h \
    lib/blas/objects.c lib/blas/objects.h \
    lib/blas/policy.c lib/blas/policy.h \
    lib/blas/thread.c lib/blas/thread.h

libmm67_blas_la_SOURCES = $(blas_sources)
libmm67_blas_la_LIBADD = libmm67.la
## Its four functions never change. They carry no symbol version, so that they can stand in for any
## other BLAS's.
libmm67_blas_la_LDFLAGS = -version-info 0:0:0 -no-undefined
