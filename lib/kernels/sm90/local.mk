library_sources += \
    lib/gpu/tensor_map.h \
    lib/kernels/sm90/params.h \
    lib/kernels/sm90/schedule.h \
    lib/plan/sm90.c \
    lib/plan/sm90.h \
    lib/plan/sm90_choice.c \
    lib/plan/sm90_config.c \
    lib/plan/sm90_cost.c \
    lib/plan/sm90_fitted.h \
    lib/plan/sm90_foot.c \
    lib/plan/sm90_launch.c \
    lib/plan/sm90_seats.c \
    lib/plan/sm90_shifting.c \
    lib/plan/sm90_swapped.c

if HAVE_CUDA
library_sources += lib/gpu/tensor_map.c
endif

sm90a_sources += \
    lib/kernels/sm90/alternating.cu \
    lib/kernels/sm90/alternator.cuh \
    lib/kernels/sm90/arithmetic.cuh \
    lib/kernels/sm90/combine.cuh \
    lib/kernels/sm90/consumer.cuh \
    lib/kernels/sm90/copier.cuh \
    lib/kernels/sm90/direct_narrow.cu \
    lib/kernels/sm90/direct_short.cu \
    lib/kernels/sm90/direct_wide.cu \
    lib/kernels/sm90/doubled.cu \
    lib/kernels/sm90/finish.cuh \
    lib/kernels/sm90/gather.cuh \
    lib/kernels/sm90/gemm.cuh \
    lib/kernels/sm90/held.cuh \
    lib/kernels/sm90/integer.cu \
    lib/kernels/sm90/ledger.cuh \
    lib/kernels/sm90/pipeline.cuh \
    lib/kernels/sm90/producer.cuh \
    lib/kernels/sm90/promoted.cu \
    lib/kernels/sm90/reader.cuh \
    lib/kernels/sm90/shifter.cuh \
    lib/kernels/sm90/shifting.cu \
    lib/kernels/sm90/sums.cuh \
    lib/kernels/sm90/swapped.cu \
    lib/kernels/sm90/swapped.cuh \
    lib/kernels/sm90/trio.cuh \
    lib/kernels/sm90/usher.cuh \
    lib/kernels/sm90/vectors.cuh \
    lib/kernels/sm90/writer.cuh
