# The mm67 command. It uses the library through the public API alone.
bin_PROGRAMS += mm67
mm67_SOURCES = tools/main.c tools/cli.c tools/cli.h tools/element.h
mm67_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/tools
mm67_LDADD = libmm67.la -lm

array_sources = tools/array/array.c tools/array/array.h tools/array/convert.c \
    tools/array/foreign.c tools/array/mtx.c tools/array/npy.c tools/array/parallel.c \
    tools/array/parse.c tools/array/print.c tools/array/survey.c
mm67_SOURCES += $(array_sources) tools/mul/attributes.c tools/mul/attributes.h \
    tools/mul/elements.c tools/mul/elements.h tools/mul/input.c tools/mul/input.h \
    tools/mul/layer.c tools/mul/layer.h tools/mul/mul.c \
    tools/mul/output.c tools/mul/output.h tools/mul/product.c tools/mul/product.h \
    tools/mul/request.c tools/mul/request.h tools/mul/types.c tools/mul/types.h \
    tools/mul/verify.c tools/mul/verify.h

dist_man_MANS += tools/mm67.1

## bash-completion loads a command's file by the command's name.
bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = tools/completion/mm67
mm67_SOURCES += tools/check/check.c tools/check/layer.c tools/check/layer.h \
    tools/check/matrices.c tools/check/matrices.h tools/check/trial.c tools/check/trial.h
mm67_SOURCES += tools/run/child.c tools/run/child.h tools/run/report.c tools/run/report.h \
    tools/run/run.c
