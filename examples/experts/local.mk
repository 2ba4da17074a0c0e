examples_expertsdir = $(examplesdir)/experts
dist_examples_experts_DATA = examples/experts/main.c examples/experts/layer.c \
    examples/experts/layer.h examples/experts/on_cpu.c examples/experts/on_gpu.cu
