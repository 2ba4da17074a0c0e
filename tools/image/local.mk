# mm67 info and mm67 inspect.
mm67_SOURCES += \
    tools/image/binary.c \
    tools/image/binary.h \
    tools/image/info.c \
    tools/image/inspect.c \
    tools/image/show.c \
    tools/image/show.h

if HAVE_LIBELF
mm67_SOURCES += tools/image/host.c
mm67_CPPFLAGS += $(LIBELF_CFLAGS)
mm67_LDADD += $(LIBELF_LIBS)
endif
