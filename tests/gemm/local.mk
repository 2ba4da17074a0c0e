check_LTLIBRARIES += tests/gemm/libsuite.la
tests_gemm_libsuite_la_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gemm_libsuite_la_SOURCES = \
    tests/gemm/cases.c tests/gemm/cases.h \
    tests/gemm/suite.c tests/gemm/suite.h \
    tests/gemm/sweep.c tests/gemm/sweep.h

check_PROGRAMS += tests/gemm/cpu tests/gemm/gpu
TESTS += tests/gemm/cpu tests/gemm/gpu

tests_gemm_cpu_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gemm_cpu_LDADD = tests/gemm/libsuite.la $(TEST_LDADD)
tests_gemm_gpu_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gemm_gpu_LDADD = tests/gemm/libsuite.la $(TEST_LDADD)

if HAVE_CUDA
check_PROGRAMS += tests/gemm/models
TESTS += tests/gemm/models
endif
tests_gemm_models_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gemm_models_LDADD = tests/gpu/libfixture.la $(TEST_LDADD)
