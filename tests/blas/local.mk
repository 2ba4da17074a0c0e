check_PROGRAMS += tests/blas/dispatch
TESTS += tests/blas/dispatch $(blas_scripts)
EXTRA_DIST += tests/blas/common.sh tests/blas/fixtures $(blas_scripts)

blas_scripts = \
    tests/blas/binding.sh \
    tests/blas/guest.sh \
    tests/blas/linking.sh \
    tests/blas/loading.sh \
    tests/blas/netlib.sh \
    tests/blas/openblas.sh \
    tests/blas/scalapack.sh

tests_blas_dispatch_CPPFLAGS = $(TEST_CPPFLAGS)
tests_blas_dispatch_LDADD = $(TEST_LDADD)
tests_blas_dispatch_LDFLAGS = \
    -Wl,--wrap=mm67_context_create,--wrap=mm67_context_device,--wrap=mm67_gemm \
    -Wl,--wrap=mm67_device_count,--wrap=mm67_device_query
tests_blas_dispatch_SOURCES = tests/blas/dispatch.c $(blas_sources)
