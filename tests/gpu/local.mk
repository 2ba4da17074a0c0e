if HAVE_CUDA
check_LTLIBRARIES += tests/gpu/libfixture.la
check_PROGRAMS += tests/gpu/contract tests/gpu/configs tests/gpu/no_pools tests/gpu/alone
TESTS += tests/gpu/contract tests/gpu/configs tests/gpu/no_pools tests/gpu/alone
endif

tests_gpu_libfixture_la_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gpu_libfixture_la_SOURCES = tests/gpu/fixture.c tests/gpu/fixture.h \
    tests/gpu/planning.c tests/gpu/planning.h

tests_gpu_contract_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gpu_contract_LDADD = tests/gpu/libfixture.la $(TEST_LDADD)
tests_gpu_contract_SOURCES = tests/gpu/contract.c tests/gpu/bits.c tests/gpu/device.c \
    tests/gpu/green.c tests/gpu/memory.c tests/gpu/panels.c tests/gpu/split.c tests/gpu/streams.c \
    tests/gpu/overlap.c tests/gpu/subnormal.c tests/gpu/windows.c

tests_gpu_no_pools_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gpu_no_pools_LDADD = tests/gpu/libfixture.la $(TEST_LDADD)
tests_gpu_no_pools_LDFLAGS = -Wl,--wrap=cudaMemPoolCreate
tests_gpu_no_pools_SOURCES = tests/gpu/no_pools.c tests/gpu/streams.c

tests_gpu_configs_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gpu_configs_LDADD = tests/gpu/libfixture.la $(TEST_LDADD)

tests_gpu_alone_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gpu_alone_LDADD = tests/gpu/libfixture.la tests/gemm/libsuite.la $(TEST_LDADD)
tests_gpu_alone_SOURCES = tests/gpu/alone.c tests/gpu/exhaustion.c tests/gpu/huge.c

## It takes all of the GPU's memory, so under make -j it waits for the other tests. The name is in a
## variable so that Automake still writes its own rule for the log.
alone_log = tests/gpu/alone.log
$(alone_log): $(filter-out $(alone_log),$(TEST_LOGS))
