TESTS += tests/lint/includes.tap
EXTRA_DIST += build-aux/check-includes.py tests/lint/includes.tap
