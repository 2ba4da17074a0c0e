pkginclude_HEADERS += include/mm67/image.h

library_sources += \
    lib/image/cubin.c \
    lib/image/diagnosis.c \
    lib/image/diagnosis.h \
    lib/image/fatbin.c \
    lib/image/format.h \
    lib/image/gencode.c \
    lib/image/ptx.c \
    lib/image/scan.c \
    lib/image/tally.h \
    lib/image/text.h \
    lib/image/verdict.c \
    lib/image/verdict.h \
    lib/image/versions.c \
    lib/image/versions.h \
    lib/image/wording.c
