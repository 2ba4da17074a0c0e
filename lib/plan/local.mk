library_sources += \
    lib/plan/cache.c lib/plan/cache.h \
    lib/plan/config.c lib/plan/config.h \
    lib/plan/placeholder.c lib/plan/placeholder.h \
    lib/plan/plan.c lib/plan/plan.h \
    lib/plan/recipes/emulated_f32.c \
    lib/plan/recipes/panels.c \
    lib/plan/recipes/recipes.h \
    lib/plan/recipes/repack.c \
    lib/plan/recipes/split_k.c \
    lib/plan/run.c \
    lib/plan/select.c lib/plan/select.h \
    lib/plan/table.c lib/plan/table.h

include lib/plan/level3/local.mk
