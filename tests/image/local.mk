# Images, verdicts, mm67 info and mm67 inspect.
if HAVE_CHECK
check_PROGRAMS += tests/image/scan tests/image/verdict
TESTS += tests/image/scan tests/image/verdict \
    tests/image/machines.py tests/image/binaries.py tests/image/launches.py \
    tests/image/hosts.py
if HAVE_CUDA
check_DATA += tests/image/fixtures.stamp
endif
endif

tests_image_scan_SOURCES = tests/image/scan.c tests/image/forge.c tests/image/forge.h
tests_image_scan_CPPFLAGS = $(TEST_CPPFLAGS)
tests_image_scan_LDADD = $(TEST_LDADD)

tests_image_verdict_SOURCES = tests/image/verdict.c
tests_image_verdict_CPPFLAGS = $(TEST_CPPFLAGS)
tests_image_verdict_LDADD = $(TEST_LDADD)

# Made by nvcc alone, as any project's binaries would be.
image_fixture_sources = tests/image/make-fixtures tests/image/launch.cu tests/image/other.cu
tests/image/fixtures.stamp: $(image_fixture_sources)
	$(AM_V_GEN)AR='$(AR)' $(srcdir)/tests/image/make-fixtures tests/image/built \
	    $(NVCC) $(CUDA_CCBIN) -L'$(CUDA_LIBDIR)' && touch $@

CLEANFILES += tests/image/fixtures.stamp tests/image/built/*
EXTRA_DIST += $(image_fixture_sources) tests/image/binaries.py tests/image/fixtures.py \
    tests/image/hosts.py tests/image/launches.py tests/image/machines.py
