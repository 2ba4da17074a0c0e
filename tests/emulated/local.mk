check_PROGRAMS += tests/emulated/cpu
TESTS += tests/emulated/cpu
tests_emulated_cpu_CPPFLAGS = $(TEST_CPPFLAGS)
tests_emulated_cpu_LDADD = $(TEST_LDADD)
tests_emulated_cpu_SOURCES = \
    tests/emulated/arithmetic.c \
    tests/emulated/cpu.c tests/emulated/cpu.h \
    tests/emulated/planning.c

if HAVE_CUDA
check_PROGRAMS += tests/emulated/gpu
TESTS += tests/emulated/gpu
endif
tests_emulated_gpu_CPPFLAGS = $(TEST_CPPFLAGS)
tests_emulated_gpu_LDADD = \
    tests/blas/libobjects.la tests/level3/libcases.la tests/gpu/libfixture.la $(TEST_LDADD)
tests_emulated_gpu_LDFLAGS = -Wl,--wrap=mm67_gemm
tests_emulated_gpu_SOURCES = \
    tests/emulated/accuracy.c \
    tests/emulated/calls.c \
    tests/emulated/data.c tests/emulated/data.h \
    tests/emulated/gpu.c tests/emulated/gpu.h \
    tests/emulated/lapack.c
