# mm67 info and mm67 inspect.
mm67_SOURCES += \
    tools/image/binary.c \
    tools/image/binary.h \
    tools/image/info.c \
    tools/image/inspect.c \
    tools/image/libraries.c \
    tools/image/libraries.h \
    tools/image/program.c \
    tools/image/program.h \
    tools/image/report.c \
    tools/image/report.h \
    tools/image/show.c \
    tools/image/show.h

if HAVE_LIBELF
mm67_SOURCES += tools/image/archive.c tools/image/host.c tools/image/host.h tools/image/object.c
mm67_CPPFLAGS += $(LIBELF_CFLAGS)
mm67_LDADD += $(LIBELF_LIBS)
endif
