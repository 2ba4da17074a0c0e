check_LTLIBRARIES += tests/packed/libcases.la
tests_packed_libcases_la_CPPFLAGS = $(TEST_CPPFLAGS)
tests_packed_libcases_la_SOURCES = \
    tests/packed/case.c tests/packed/case.h \
    tests/packed/products.c \
    tests/packed/refusals.c

check_PROGRAMS += tests/packed/cpu
TESTS += tests/packed/cpu
tests_packed_cpu_CPPFLAGS = $(TEST_CPPFLAGS)
tests_packed_cpu_LDADD = tests/packed/libcases.la $(TEST_LDADD)

if HAVE_CUDA
check_PROGRAMS += tests/packed/gpu
TESTS += tests/packed/gpu
endif
tests_packed_gpu_CPPFLAGS = $(TEST_CPPFLAGS)
tests_packed_gpu_LDADD = tests/packed/libcases.la tests/gpu/libfixture.la $(TEST_LDADD)

if HAVE_PYTHON
TESTS += tests/python/checkpoints.py
endif
EXTRA_DIST += tests/python/checkpoints.py

check_PROGRAMS += tests/packed/plan
TESTS += tests/packed/plan
tests_packed_plan_CPPFLAGS = $(TEST_CPPFLAGS)
tests_packed_plan_LDADD = $(TEST_LDADD)
tests_packed_plan_SOURCES = tests/packed/plan.c tests/plan/fixture.c tests/plan/fixture.h
