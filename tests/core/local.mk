check_PROGRAMS += tests/core/core
TESTS += tests/core/core
tests_core_core_CPPFLAGS = $(TEST_CPPFLAGS)
tests_core_core_LDADD = $(TEST_LDADD)
tests_core_core_SOURCES = \
    tests/core/context.c \
    tests/core/convert.c \
    tests/core/core.c tests/core/core.h \
    tests/core/models.c \
    tests/core/normalise.c \
    tests/core/overlap.c \
    tests/core/staging.c \
    tests/core/stream_copy.c \
    tests/core/validate.c

if HAVE_CUDA
check_PROGRAMS += tests/core/host tests/core/transfer
TESTS += tests/core/host tests/core/transfer
endif
tests_core_host_CPPFLAGS = $(TEST_CPPFLAGS)
tests_core_host_LDADD = $(TEST_LDADD)
tests_core_host_LDFLAGS = -Wl,--wrap=cudaMemcpyAsync,--wrap=cudaMemcpy2DAsync
tests_core_host_SOURCES = tests/core/host.c

tests_core_transfer_CPPFLAGS = $(TEST_CPPFLAGS)
tests_core_transfer_LDADD = $(TEST_LDADD)
tests_core_transfer_LDFLAGS = \
    -Wl,--wrap=cudaMallocHost,--wrap=cudaFreeHost,--wrap=cudaMemcpyAsync,--wrap=cudaMemcpy2DAsync \
    -Wl,--wrap=cudaStreamCreateWithFlags,--wrap=cudaStreamSynchronize,--wrap=cudaStreamDestroy \
    -Wl,--wrap=cudaEventCreateWithFlags,--wrap=cudaEventRecord,--wrap=cudaEventQuery \
    -Wl,--wrap=cudaEventDestroy,--wrap=cudaGetLastError,--wrap=mm67_primary_is \
    -Wl,--wrap=mm67_primary_replace_green
tests_core_transfer_SOURCES = tests/core/transfer.c
