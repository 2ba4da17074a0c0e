## A family's own file is listed beside its kernels, in lib/kernels/*/local.mk.
library_sources += \
    lib/plan/kernel.h \
    lib/plan/plan.c lib/plan/plan.h \
    lib/plan/recall.c \
    lib/plan/table.c \
    lib/staging/steps.c \
    lib/staging/partition.c lib/staging/partition.h \
    lib/plan/user.h
