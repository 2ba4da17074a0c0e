python_tests = tests/python/on_numpy.py tests/python/on_torch.py tests/python/on_cupy.py \
    tests/python/on_jax.py tests/python/experts.py
if HAVE_PYTHON
TESTS += $(python_tests)
endif
EXTRA_DIST += $(python_tests) tests/python/cases.py tests/python/models.py
