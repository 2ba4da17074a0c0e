library_sources += lib/plan/general.c lib/plan/tiles.h lib/kernels/general/general.h
cuda_sources += lib/kernels/general/general.cu lib/kernels/general/general.cuh
