pkginclude_HEADERS += include/mm67/module.h

library_sources += \
    lib/module/cache.c \
    lib/module/cache.h \
    lib/module/compile.c \
    lib/module/compile.h \
    lib/module/file.c \
    lib/module/file.h \
    lib/module/key.c \
    lib/module/key.h \
    lib/module/module.c \
    lib/module/module.h \
    lib/module/search.c
