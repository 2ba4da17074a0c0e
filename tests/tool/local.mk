# The command: its file formats in C, and the program itself through Python's unittest.
if HAVE_CHECK
check_PROGRAMS += tests/tool/array tests/tool/layers
TESTS += tests/tool/array tests/tool/layers \
    tests/tool/manual.py tests/tool/mul.py tests/tool/mul_complex.py tests/tool/mul_numpy.py \
    tests/tool/mul_layers.py tests/tool/mul_values.py tests/tool/tune.py
endif

tests_tool_array_SOURCES = tests/tool/test_array.c $(array_sources)
tests_tool_array_CPPFLAGS = $(TEST_CPPFLAGS) -I$(srcdir)/tools
tests_tool_array_LDADD = $(TEST_LDADD)

check_layer_sources = tools/check/layer.c tools/check/matrices.c
tests_tool_layers_SOURCES = tests/tool/test_layers.c $(check_layer_sources)
tests_tool_layers_CPPFLAGS = $(TEST_CPPFLAGS) -I$(srcdir)/tools
tests_tool_layers_LDFLAGS = -Wl,--wrap=mm67_gemm
tests_tool_layers_LDADD = $(TEST_LDADD)
tests_judges_judges_SOURCES += $(check_layer_sources)

PY_LOG_COMPILER = env MM67=./mm67$(EXEEXT) CONFIGURED_PYTHON='@PYTHON@' \
    $(SHELL) $(srcdir)/tests/tool/python.sh

EXTRA_DIST += tests/tool/command.py tests/tool/fuzz_array.c tests/tool/manual.py \
    tests/tool/mul.py tests/tool/mul_complex.py tests/tool/mul_numpy.py tests/tool/mul_values.py tests/tool/python.sh \
    tests/tool/mul_layers.py tests/tool/tune.py
