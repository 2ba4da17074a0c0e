# The loader, on a mock driver and on a real one.
if HAVE_CHECK
check_PROGRAMS += tests/module/loader
check_DATA += tests/module/mock/libcuda.so.1
TESTS += tests/module/loader
if HAVE_CUDA
check_PROGRAMS += tests/module/gpu
TESTS += tests/module/gpu
CUDA_MODULES += tests/module/kernels.cu
endif
endif

module_test_sources = tests/module/scratch.c tests/module/scratch.h

tests_module_loader_SOURCES = tests/module/loader.c tests/module/mock_driver.h \
    tests/image/forge.c $(module_test_sources)
tests_module_loader_CPPFLAGS = $(TEST_CPPFLAGS)
tests_module_loader_LDADD = $(TEST_LDADD)

tests_module_gpu_SOURCES = tests/module/gpu.c $(module_test_sources)
tests_module_gpu_CPPFLAGS = $(TEST_CPPFLAGS)
tests_module_gpu_LDADD = $(TEST_LDADD)

# Not through Libtool, which makes no shared library under --disable-shared.
tests/module/mock/libcuda.so.1: tests/module/mock_driver.c tests/module/mock_driver.h lib/driver/driver.h
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(COMPILE) -fvisibility=default -fPIC -shared \
	    -Wl,-soname,libcuda.so.1 -o $@ $(srcdir)/tests/module/mock_driver.c

CLEANFILES += tests/module/mock/libcuda.so.1
EXTRA_DIST += tests/module/kernels.cu tests/module/mock_driver.c
