## mm67 bench. It opens the CUDA driver and cuBLAS at run time.
mm67_SOURCES += \
	tools/bench/arithmetic.c tools/bench/arithmetic.h \
	tools/bench/bounds.c tools/bench/bounds.h \
	tools/bench/cublas.c tools/bench/cublas.h \
	tools/bench/draw.c tools/bench/draw.h \
	tools/bench/driver.c tools/bench/driver.h \
	tools/bench/eager.c \
	tools/bench/features.c tools/bench/features.h \
	tools/bench/footprint.c \
	tools/bench/host.c \
	tools/bench/input.c tools/bench/input.h \
	tools/bench/list.c \
	tools/bench/lt.c tools/bench/lt.h \
	tools/bench/main.c \
	tools/bench/options.c \
	tools/bench/parts.c tools/bench/parts.h \
	tools/bench/pass.h \
	tools/bench/peer.c tools/bench/peer.h \
	tools/bench/product.c tools/bench/product.h \
	tools/bench/products.c \
	tools/bench/race.c tools/bench/race.h \
	tools/bench/ratios.c tools/bench/ratios.h \
	tools/bench/report.c tools/bench/report.h \
	tools/bench/request.h \
	tools/bench/rig.c tools/bench/rig.h \
	tools/bench/routing.c tools/bench/routing.h \
	tools/bench/scales.c tools/bench/scales.h \
	tools/bench/select.c \
	tools/bench/settings.h \
	tools/bench/shape.c tools/bench/shape.h \
	tools/bench/util.c tools/bench/util.h \
	tools/bench/verdict.c tools/bench/verdict.h \
	tools/bench/weights.c tools/bench/weights.h

if HAVE_CUDA
mm67_SOURCES += tools/bench/pass.cu
mm67_LDADD += $(CUDART_LIBS)
endif

## What other programs need to time a product.
race_sources = tools/bench/driver.c tools/bench/features.c tools/bench/input.c tools/bench/list.c \
	tools/bench/product.c tools/bench/race.c tools/bench/rig.c tools/bench/routing.c \
	tools/bench/scales.c tools/bench/shape.c tools/bench/util.c tools/bench/verdict.c \
	tools/bench/weights.c tools/cli.c
## And to time cuBLAS beside it, with the pass.
peer_sources = tools/bench/arithmetic.c tools/bench/cublas.c tools/bench/lt.c tools/bench/parts.c \
	tools/bench/peer.c

## The shape list is compiled in, as a string.
$(mm67_OBJECTS): tools/bench/shapes.inc
tools/bench/shapes.inc: tools/bench/shapes.tsv
	$(AM_V_GEN)$(MKDIR_P) tools/bench && \
	sed -e '/^#/d' -e 's/.*/"&\\n"/' $(srcdir)/tools/bench/shapes.tsv >$@.tmp && mv $@.tmp $@

CLEANFILES += tools/bench/shapes.inc
EXTRA_DIST += tools/bench/shapes.tsv build-aux/plot-sweep.py
