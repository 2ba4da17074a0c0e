examples_loaderdir = $(examplesdir)/loader
dist_examples_loader_DATA = examples/loader/load_add1.c

noinst_PROGRAMS += examples/loader/load_add1
examples_loader_load_add1_LDADD = libmm67.la
