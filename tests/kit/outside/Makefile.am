include build-aux/cuda.am

ARFLAGS = cr
LDADD = $(CUDA_LIBS)
TESTS = $(bin_PROGRAMS)
noinst_HEADERS = verdict.cuh

## A __device__ variable that two units share.
bin_PROGRAMS = variable
variable_SOURCES = variable.cu counter.cu
variable_CUDA_MODE = lto

## Virtual calls across the units of a library, which a C program links both ways.
lib_LTLIBRARIES = libshapes.la
libshapes_la_SOURCES = shapes.cu square.cu shapes.cuh
libshapes_la_CUDA_MODE = lto
libshapes_la_LIBADD = $(CUDA_LIBS)

bin_PROGRAMS += virtual-shared virtual-static
virtual_shared_SOURCES = virtual.c
virtual_shared_LDADD = libshapes.la
virtual_static_SOURCES = virtual.c
virtual_static_LDADD = libshapes.la
virtual_static_LDFLAGS = -static

## Dynamic parallelism.
bin_PROGRAMS += nested
nested_SOURCES = nested.cu
nested_CUDA_MODE = separate
nested_DEVICE_LIBS = -lcudadevrt

## A device library, and a program that passes it a callback.
lib_LIBRARIES = libfold.a
libfold_a_SOURCES = fold.cu fold.cuh
libfold_a_CUDA_MODE = relocatable

bin_PROGRAMS += callback
callback_SOURCES = callback.cu
callback_CUDA_MODE = separate
callback_DEVICE_LIBS = libfold.a
callback_LDADD = libfold.a $(CUDA_LIBS)

if HAVE_STATIC_CUFFT
bin_PROGRAMS += fft
endif
fft_SOURCES = fft.cu
fft_CUDA_MODE = separate
fft_DEVICE_LIBS = -lcufft_static
fft_LDADD = -lcufft_static -lculibos $(CUDA_LIBS)
