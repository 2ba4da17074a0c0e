## For people who change a cost model. `make check` builds it, and nothing installs it.
check_PROGRAMS += tools/tune/tune
tools_tune_tune_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/tools -I$(srcdir)/tests
tools_tune_tune_LDADD = lib/libinternal.la -lm
tools_tune_tune_SOURCES = tools/tune/configs.c tools/tune/configs.h tools/tune/main.c \
	tools/tune/predict.c tools/tune/predict.h \
	$(race_sources)
$(tools_tune_tune_OBJECTS): tools/bench/shapes.inc

EXTRA_DIST += tools/tune/fit.py
