if HAVE_CUDA
check_PROGRAMS += tests/epilogue/gpu
TESTS += tests/epilogue/gpu
check_DATA += tests/epilogue/function.ptx tests/epilogue/stale.ptx
endif
if HAVE_SM90A
check_DATA += tests/epilogue/function.sm_90a.cubin
endif

tests_epilogue_gpu_CPPFLAGS = $(TEST_CPPFLAGS)
tests_epilogue_gpu_LDADD = tests/gpu/libfixture.la $(TEST_LDADD)
tests_epilogue_gpu_SOURCES = tests/epilogue/function.h tests/epilogue/gpu.c

## PyTorch compiles extensions with these.
no_conversions = $(foreach what,HALF_OPERATORS HALF2_OPERATORS HALF_CONVERSIONS \
    BFLOAT16_CONVERSIONS,-D__CUDA_NO_$(what)__)

## Not in CUDA_MODULES, which `make` builds: the cubin is slow to compile.
compile_epilogue = $(MKDIR_P) .cuda $(@D) && $(NVCC) $(CUDA_CCBIN) $(nvcc_werror) $(no_conversions) \
    -I$(srcdir)/include -I$(srcdir)/lib -MMD -MP -MT $@ -MF .cuda/epilogue-$(@F).d -o $@
tests/epilogue/function.ptx: tests/epilogue/function.cu
	$(AM_V_GEN)$(compile_epilogue) -ptx $(srcdir)/tests/epilogue/function.cu
tests/epilogue/function.sm_90a.cubin: tests/epilogue/function.cu
	$(AM_V_GEN)$(compile_epilogue) -arch=sm_90a -cubin $(srcdir)/tests/epilogue/function.cu
tests/epilogue/stale.ptx: tests/epilogue/stale.cu
	$(AM_V_GEN)$(compile_epilogue) -ptx $(srcdir)/tests/epilogue/stale.cu

CLEANFILES += tests/epilogue/function.ptx tests/epilogue/function.sm_90a.cubin \
    tests/epilogue/stale.ptx
EXTRA_DIST += tests/epilogue/function.cu tests/epilogue/stale.cu
