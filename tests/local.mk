## A test program takes these two. It links the library's objects, hidden symbols included.
TEST_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/tests $(CHECK_CFLAGS)
TEST_LDADD = tests/libsupport.la lib/libinternal.la $(CHECK_LIBS)

check_LTLIBRARIES += tests/libsupport.la
tests_libsupport_la_CPPFLAGS = $(TEST_CPPFLAGS)
tests_libsupport_la_SOURCES = \
    tests/support/data.c tests/support/data.h \
    tests/support/h100.h \
    tests/support/harness.c tests/support/harness.h \
    tests/support/hopper_paths.h \
    tests/support/product.c tests/support/product.h \
    tests/support/reference.c tests/support/reference.h \
    tests/support/routing.c tests/support/routing.h \
    tests/support/verify.c

include tests/gemm/local.mk
include tests/gpu/local.mk
include tests/level3/local.mk
include tests/emulated/local.mk
include tests/packed/local.mk
include tests/judges/local.mk
include tests/tool/local.mk
include tests/bench/local.mk
include tests/core/local.mk
include tests/blas/local.mk
include tests/image/local.mk
include tests/module/local.mk
include tests/fuzz/local.mk
include tests/epilogue/local.mk
include tests/plan/local.mk
include tests/lint/local.mk
