library_sources += \
    lib/kernels/sm90/bind.c \
    lib/kernels/sm90/cost.c \
    lib/kernels/sm90/fitted.c \
    lib/kernels/sm90/fitted.h \
    lib/kernels/sm90/grouped.c \
    lib/kernels/sm90/params.h \
    lib/kernels/sm90/policy.h \
    lib/kernels/sm90/scheduler/groups.h \
    lib/kernels/sm90/scheduler/schedule.h \
    lib/kernels/sm90/select.c \
    lib/kernels/sm90/setup.c \
    lib/kernels/sm90/table.c \
    lib/kernels/sm90/tiles.def

sm90a_sources += \
    lib/kernels/sm90/consumer/accumulators.cuh \
    lib/kernels/sm90/consumer/blocking.cuh \
    lib/kernels/sm90/consumer/cluster_split_k.cuh \
    lib/kernels/sm90/consumer/cooperative.cuh \
    lib/kernels/sm90/consumer/mainloop.cuh \
    lib/kernels/sm90/consumer/pingpong.cuh \
    lib/kernels/sm90/consumer/register_a.cuh \
    lib/kernels/sm90/consumer/stream_k_fixup.cuh \
    lib/kernels/sm90/epilogue/copier.cuh \
    lib/kernels/sm90/epilogue/deferred.cuh \
    lib/kernels/sm90/epilogue/finish.cuh \
    lib/kernels/sm90/epilogue/gating.cuh \
    lib/kernels/sm90/epilogue/vectors.cuh \
    lib/kernels/sm90/epilogue/writer.cuh \
    lib/kernels/sm90/fp8.cu \
    lib/kernels/sm90/grouped_direct.cu \
    lib/kernels/sm90/grouped_scaled.cu \
    lib/kernels/sm90/integer.cu \
    lib/kernels/sm90/kernel.cuh \
    lib/kernels/sm90/loader/realign.cuh \
    lib/kernels/sm90/loader/scaled.cuh \
    lib/kernels/sm90/loader/tma.cuh \
    lib/kernels/sm90/mma.cuh \
    lib/kernels/sm90/narrow.cu \
    lib/kernels/sm90/pingpong.cu \
    lib/kernels/sm90/pipeline.cuh \
    lib/kernels/sm90/promoted.cu \
    lib/kernels/sm90/reach.cuh \
    lib/kernels/sm90/realign.cu \
    lib/kernels/sm90/register_a.cu \
    lib/kernels/sm90/scaled.cu \
    lib/kernels/sm90/scheduler/dense.cuh \
    lib/kernels/sm90/scheduler/grouped.cuh \
    lib/kernels/sm90/wide.cu

include lib/kernels/sm90/packed/local.mk
