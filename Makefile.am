## One Makefile builds everything. Each directory adds to these lists in its local.mk.

ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr
pkgincludedir = $(includedir)/mm67

## Host code and headers of libmm67.
library_sources =
## Whole-program units.
cuda_sources =
## The same, and ptxas must make no slow code of them.
hot_sources =
## Units that share device code.
rdc_sources =
## Hot units built for sm_90a alone.
sm90a_sources =

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
lib_LTLIBRARIES = libmm67.la
noinst_LTLIBRARIES = lib/libinternal.la
check_LTLIBRARIES =
include_HEADERS = include/mm67.h include/mm67.f90
pkginclude_HEADERS =
noinst_HEADERS =
noinst_DATA =
check_DATA =
dist_man_MANS =
pagesdir = $(docdir)/doc
dist_pages_DATA = $(wildcard $(srcdir)/doc/*.md $(srcdir)/doc/*.svg)
pkgconfig_DATA = mm67.pc
CUDA_MODULES =
TESTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = bootstrap build-aux/abi build-aux/debian build-aux/quickstart lib/abi

## Flags

AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir)/include -I$(srcdir)/lib $(CUDA_CPPFLAGS)
AM_CFLAGS = -std=c11 -fvisibility=hidden -pthread -Wall -Wextra $(werror)

## Without exceptions and guarded statics, the host side of a kernel needs no C++ library.
AM_CXXFLAGS = -fvisibility=hidden -fno-exceptions -fno-threadsafe-statics -Wall -Wextra $(werror)
AM_NVCCFLAGS = -std=c++17 -Xfatbin=-compress-all $(nvcc_werror)

if STRICT
## Warnings are errors in the product, and not in its tests.
werror = $(if $(filter tests/%,$@),,-Werror)
nvcc_werror = $(if $(werror),-Werror=all-warnings)
hot_nvccflags = $(AM_NVCCFLAGS) --hot=error
else
hot_nvccflags = $(AM_NVCCFLAGS) --hot=warn
endif

## The library. Unit tests link libinternal.la, in which hidden symbols can still be reached.

libmm67_la_SOURCES =
libmm67_la_LIBADD = lib/libinternal.la
libmm67_la_LDFLAGS = -version-info $(MM67_VERSION_INFO) -no-undefined
EXTRA_libmm67_la_DEPENDENCIES =

lib_libinternal_la_SOURCES = $(library_sources)
lib_libinternal_la_LIBADD = $(kernel_libraries) $(MM67_CUDA_LIBS)
lib_libinternal_la_DEPENDENCIES = $(kernel_libraries)
noinst_LTLIBRARIES += $(kernel_libraries)

kernel_libraries =
if HAVE_CUDA
kernel_libraries += lib/libwhole.la lib/libhot.la
endif
if CUDA_RDC
kernel_libraries += lib/librdc.la
endif
if HAVE_SM90A
kernel_libraries += lib/libsm90a.la
endif

lib_libwhole_la_SOURCES = $(cuda_sources)

lib_libhot_la_SOURCES = $(hot_sources)
lib_libhot_la_NVCCFLAGS = $(hot_nvccflags)

lib_librdc_la_SOURCES = $(rdc_sources)
lib_librdc_la_CUDA_MODE = lto

lib_libsm90a_la_SOURCES = $(sm90a_sources)
lib_libsm90a_la_NVCCFLAGS = $(hot_nvccflags) -DMM67_IS_SM90A_UNIT=true
lib_libsm90a_la_CUDA_GENCODE = -gencode arch=compute_90a,code=sm_90a

## Tests

TEST_EXTENSIONS = .tap .py .sh
TAP_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(srcdir)/build-aux/tap-driver.sh

## Named through a variable, so that Automake adds to its rule and does not drop it.
if !HAVE_CHECK
check_target = check-am
$(check_target): missing-check
endif
missing-check:
	@echo "make check needs the Check unit-test library: install the package 'check'" \
	    "(Fedora: check-devel), or set CHECK_CFLAGS and CHECK_LIBS, and run configure again." >&2
	@exit 1
.PHONY: missing-check

## distcheck builds as this directory does, unless DISTCHECK_CONFIGURE_FLAGS says otherwise.
cuda_arch_list = $(patsubst sm_%,%-real,$(CUDA_IMAGES))
if HAVE_CUDA
AM_DISTCHECK_CONFIGURE_FLAGS = NVCC='$(NVCC)' --with-cuda-arch='$(cuda_arch_list)'
else
AM_DISTCHECK_CONFIGURE_FLAGS = --without-cuda
endif

## The CUDA kit, for other projects

aclocaldir = $(datadir)/aclocal
aclocal_DATA = m4/cudakit.m4 m4/cudakit-arch.m4 m4/cudakit-link.m4 m4/cudakit-toolkit.m4
cudakitdir = $(datadir)/cudakit
cudakit_DATA = build-aux/cuda.am build-aux/cuda.mk
cudakit_SCRIPTS = build-aux/cuda-arch build-aux/cuda-compile

include build-aux/cuda.am

include lib/base/local.mk
include lib/api/local.mk
include lib/staging/local.mk
include lib/plan/local.mk
include lib/device/local.mk
include lib/cpu/local.mk
include lib/image/local.mk
include lib/driver/local.mk
include lib/module/local.mk
include lib/blas/local.mk
include lib/cublas/local.mk
include lib/kernels/common/local.mk
include lib/kernels/general/local.mk
include lib/kernels/ladder/local.mk
include lib/kernels/packed/local.mk
include lib/kernels/passes/local.mk
include lib/kernels/multistage/local.mk
include lib/kernels/small_batched/local.mk
include lib/kernels/sm90/local.mk
include lib/kernels/user/local.mk
include tools/local.mk
include tools/bench/local.mk
include tools/image/local.mk
include tools/tune/local.mk
include python/local.mk
include cmake/local.mk
include examples/local.mk
include examples/experts/local.mk
include examples/loader/local.mk
include examples/perceptron/local.mk
include tests/local.mk
include tests/kit/local.mk
