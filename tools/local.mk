# The mm67 command. It uses the library through the public API alone.
bin_PROGRAMS += mm67
mm67_SOURCES = tools/main.c tools/cli.c tools/cli.h
mm67_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/tools
mm67_LDADD = libmm67.la -lm
