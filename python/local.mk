## The Python package. setup.py builds the same for pip.
python_files = python/mm67/__init__.py python/mm67/_libraries.py python/mm67/_operands.py \
    python/mm67/_core.pyi python/mm67/py.typed
EXTRA_DIST += $(python_files) python/bench/host_time.py python/bench/model_times.py \
    python/pyproject.toml python/setup.py

if HAVE_PYTHON
## With "exec" in its name, it is installed with the libraries.
pyexec_packagedir = $(pyexecdir)/mm67
pyexec_package_DATA = $(python_files)
pyexec_package_LTLIBRARIES = python/_core.abi3.la

## Libtool links it again as it installs, against the installed libmm67. The target is named
## through a variable, so that Automake keeps its own rule.
install_python_core = install-pyexec_packageLTLIBRARIES
$(install_python_core): install-libLTLIBRARIES

## The package as it is installed, for PYTHONPATH.
noinst_DATA += python/site/mm67/_core.abi3.so
python/site/mm67/_core.abi3.so: python/_core.abi3.la $(python_files)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp -f $(filter-out %.la,$^) python/.libs/_core.abi3.so $(@D)
CLEANFILES += $(python_files:python/%=python/site/%) python/site/mm67/_core.abi3.so

## Nothing links with the module, so Libtool's description of it is only clutter.
install-exec-hook:
	rm -f '$(DESTDIR)$(pyexec_packagedir)/_core.abi3.la'
uninstall-hook:
	rm -rf '$(DESTDIR)$(pyexec_packagedir)'/__pycache__ '$(DESTDIR)$(pyexec_packagedir)'/_core.abi3.so
	-rmdir '$(DESTDIR)$(pyexec_packagedir)'
endif

python__core_abi3_la_SOURCES = \
    python/core/broadcast.c python/core/broadcast.h \
    python/core/call.h \
    python/core/dlpack_1.h \
    python/core/module.c \
    python/core/product.c python/core/product.h \
    python/core/shapes.c python/core/shapes.h \
    python/core/tensors.c \
    python/core/view.c python/core/view.h \
    python/core/xla.c python/core/xla.h python/core/xla_ffi.h
python__core_abi3_la_CPPFLAGS = -I$(srcdir)/include $(PYTHON_CPPFLAGS)
python__core_abi3_la_LDFLAGS = -module -avoid-version -shared
python__core_abi3_la_LIBTOOLFLAGS = --tag=disable-static
python__core_abi3_la_LIBADD = libmm67.la

include tests/python/local.mk
